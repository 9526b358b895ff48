#include "io/s3/profile.h"

#include <arrow/util/string.h>

namespace calve::io {
namespace {

std::string Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\"";
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  return std::string(text.substr(std::min(text.find_first_not_of(kSpace), text.size())));
}

// "profile NAME" or "services NAME". Only the config file spells the kind out.
std::string SectionName(std::string_view heading, bool is_config) {
  const std::string name = Trimmed(heading.substr(0, heading.find(']')));
  if (!is_config || name == "default") return "profile " + name;
  const size_t space = std::min(name.find_first_of(" \t"), name.size());
  return name.substr(0, space) + " " + Trimmed(std::string_view(name).substr(space));
}

std::string PathOf(const Settings& settings, const std::string& variable, const char* name) {
  std::string path = settings.Text({variable});
  if (path.empty()) path = std::string("~/.aws/") + name;
  if (!path.starts_with("~/")) return path;
  const std::string home = settings.Text({"HOME"});
  return home.empty() ? "" : home + path.substr(1);
}

}  // namespace

AwsProfiles::AwsProfiles(const Settings& settings) {
  Load(PathOf(settings, "AWS_CONFIG_FILE", "config"), true);
  Load(PathOf(settings, "AWS_SHARED_CREDENTIALS_FILE", "credentials"), false);
}

void AwsProfiles::Load(const std::string& path, bool is_config) {
  const std::string text = ReadSmallFile(path).ValueOr("");
  Properties* section = nullptr;
  // The key with no value that opened a block, and how far it was indented.
  std::string block;
  size_t block_indent = 0;
  for (std::string_view line : arrow::internal::SplitString(text, '\n')) {
    const size_t indent = line.find_first_not_of(" \t\r");
    if (indent == line.npos || line[indent] == '#' || line[indent] == ';') continue;
    if (indent <= block_indent) block.clear();
    if (line[indent] == '[') {
      section = &sections_[SectionName(line.substr(indent + 1), is_config)];
      continue;
    }
    line = line.substr(0, std::min(line.find(" #"), line.find(" ;")));
    const size_t equals = line.find('=');
    if (!section || equals == line.npos) continue;
    const std::string key = arrow::internal::AsciiToLower(Trimmed(line.substr(0, equals)));
    const std::string value = Trimmed(line.substr(equals + 1));
    (*section)[block + key] = value;
    if (value.empty() && block.empty()) {
      block = key + ".";
      block_indent = indent;
    }
  }
}

std::string AwsProfiles::ValueIn(const std::string& section, const std::string& key) const {
  const auto found = sections_.find(section);
  return found != sections_.end() && found->second.contains(key) ? found->second.at(key) : "";
}

std::string AwsProfiles::Text(const std::string& profile, const std::string& key) const {
  const std::string section = "profile " + profile;
  std::string value = ValueIn(section, key);
  return value.empty() ? ValueIn("services " + ValueIn(section, "services"), key) : value;
}

std::optional<Setting> AwsProfiles::Find(const std::string& profile, const std::string& key) const {
  std::string value = Text(profile, key);
  if (value.empty()) return std::nullopt;
  return Setting{key + " in the AWS profile '" + profile + "'", std::move(value)};
}

}  // namespace calve::io
