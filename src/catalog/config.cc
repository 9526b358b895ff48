#include "catalog/config.h"

#include <sys/stat.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/text.h"
#include "io/remote/settings.h"
#include "io/uri.h"

namespace calve::catalog {
namespace {

// Aliases can make a small file endless, or enormous.
constexpr size_t kLongestKey = 1024;
constexpr int kMostNodes = 100'000;

struct Settings {
  std::string default_name;
  std::map<std::string, Properties> by_catalog;
};

Status Flatten(const YAML::Node& map, const std::string& prefix, int& nodes, Properties& out) {
  for (const auto& member : map) {
    const std::string key = prefix + AsciiLower(member.first.Scalar());
    if (++nodes > kMostNodes || key.size() > kLongestKey) {
      return Status::Invalid("it is too large or too deeply nested");
    }
    if (member.second.IsMap()) {
      ARROW_RETURN_NOT_OK(Flatten(member.second, key + ".", nodes, out));
    } else if (!member.second.IsSequence()) {
      out[key] = member.second.Scalar();
    }
  }
  return Status::OK();
}

Status ReadDocument(const YAML::Node& root, Settings& settings) {
  if (!root.IsMap()) return Status::Invalid("expected a map with the key 'catalog'");
  int nodes = 0;
  for (const auto& member : root) {
    const std::string key = AsciiLower(member.first.Scalar());
    if (key == "default-catalog") settings.default_name = member.second.Scalar();
    if (key != "catalog" || member.second.IsNull()) continue;
    if (!member.second.IsMap()) return Status::Invalid("'catalog' must map names to settings");
    for (const auto& catalog : member.second) {
      if (!catalog.second.IsMap()) {
        return Status::Invalid("line ", catalog.first.Mark().line + 1,
                               ": a catalog's settings must be a map");
      }
      Properties& properties = settings.by_catalog[AsciiLower(catalog.first.Scalar())];
      ARROW_RETURN_NOT_OK(Flatten(catalog.second, "", nodes, properties));
    }
  }
  return Status::OK();
}

// The first file that holds anything counts, alone.
Status ReadFile(Settings& settings) {
  const char* const working_folder = ".";
  for (const char* folder : std::initializer_list<const char*>{
           std::getenv("PYICEBERG_HOME"), std::getenv("HOME"), working_folder}) {
    if (folder == nullptr || *folder == '\0') continue;
    const std::string path = io::Join(folder, ".pyiceberg.yaml");
    struct stat found{};
    if (stat(path.c_str(), &found) != 0 || !S_ISREG(found.st_mode)) continue;
    try {
      const YAML::Node root = YAML::LoadFile(path);
      if (!root.IsNull()) return Within(path, ReadDocument(root, settings));
    } catch (const YAML::BadFile&) {
      return Status::IOError(path, ": cannot be opened; check its permissions");
    } catch (const YAML::Exception& error) {
      // The parser's own words may quote a secret.
      return Status::Invalid(path, ": line ", error.mark.line + 1, " is not valid YAML");
    }
  }
  return Status::OK();
}

// A variable's name spells a dot as two underscores, and a dash as one.
std::string KeyOf(std::string_view spelled) {
  std::string key(spelled);
  for (size_t at = 0; (at = key.find("__", at)) != std::string::npos;) key.replace(at, 2, ".");
  std::ranges::replace(key, '_', '-');
  return key;
}

void ReadVariables(Settings& settings) {
  constexpr std::string_view kCatalog = "pyiceberg_catalog__";
  for (const auto& [spelled, value] : io::ProcessVariables()) {
    const std::string name = AsciiLower(spelled);
    if (name == "pyiceberg_default_catalog") settings.default_name = value;
    if (!name.starts_with(kCatalog)) continue;
    const std::string path = KeyOf(std::string_view(name).substr(kCatalog.size()));
    if (const size_t dot = path.find('.'); dot != std::string::npos) {
      settings.by_catalog[path.substr(0, dot)][path.substr(dot + 1)] = value;
    }
  }
}

}  // namespace

bool CatalogConfig::names_a_catalog() const {
  return !Lookup(properties, {"type", "uri", "catalog-impl", "py-catalog-impl"}).empty();
}

Result<CatalogConfig> LoadConfig(std::string_view name, const Properties& given) {
  Settings file;
  ARROW_RETURN_NOT_OK(ReadFile(file));
  Settings variables;
  ReadVariables(variables);

  CatalogConfig config{std::string(name)};
  if (config.name.empty()) config.name = variables.default_name;
  if (config.name.empty()) config.name = file.default_name;
  if (config.name.empty()) config.name = "default";
  const std::string lower = AsciiLower(config.name);
  config.properties =
      Merged(Merged(std::move(file.by_catalog[lower]), variables.by_catalog[KeyOf(lower)]), given);
  return config;
}

Properties Merged(Properties base, const Properties& over) {
  for (const auto& [key, value] : over) base.insert_or_assign(key, value);
  return base;
}

std::string Lookup(const Properties& properties, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const auto found = properties.find(key);
    if (found != properties.end() && !found->second.empty()) return found->second;
  }
  return "";
}

}  // namespace calve::catalog
