#include "catalog/config.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <sys/stat.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <map>
#include <utility>

#include "base/text.h"
#include "io/uri.h"

namespace calve::catalog {
namespace {

// Aliases can make a small file endless, or enormous.
constexpr size_t kLongestKey = 1024;
constexpr int kMostNodes = 100'000;

struct Configured {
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
    } else if (key.ends_with(".scopes")) {
      for (const auto& scope : member.second) out[key] += scope.Scalar() + " ";
    }
  }
  return Status::OK();
}

Status ReadDocument(const YAML::Node& root, Configured& settings) {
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
Status ReadFile(Configured& settings) {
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
  return absl::StrReplaceAll(spelled, {{"__", "."}, {"_", "-"}});
}

void ReadVariables(Configured& settings) {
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

std::string CatalogConfig::HowToConfigure() const {
  return "the catalog '" + name +
         "' is not configured; give it a uri or a type in .pyiceberg.yaml, in PYICEBERG_CATALOG__* "
         "variables or in the properties, or choose another with the catalog option" +
         (others.empty() ? "" : ": " + absl::StrJoin(others, ", "));
}

Result<CatalogConfig> LoadConfig(std::string_view name, Properties given) {
  Configured file;
  ARROW_RETURN_NOT_OK(ReadFile(file));
  Configured variables;
  ReadVariables(variables);

  std::string chosen(name);
  if (chosen.empty()) chosen = variables.default_name;
  if (chosen.empty()) chosen = file.default_name;
  if (chosen.empty()) chosen = "default";
  // A merge leaves a key that is there as it is.
  const auto take = [&](Configured& source, const std::string& key) {
    if (auto found = source.by_catalog.extract(key)) given.merge(found.mapped());
  };
  take(variables, KeyOf(AsciiLower(chosen)));
  take(file, AsciiLower(chosen));
  std::set<std::string> others;
  for (const Configured* source : {&file, &variables}) {
    for (const auto& [other, settings] : source->by_catalog) others.insert(other);
  }
  return CatalogConfig{std::move(chosen), io::Settings(std::move(given)), std::move(others)};
}

}  // namespace calve::catalog
