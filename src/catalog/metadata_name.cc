#include "catalog/metadata_name.h"

#include <algorithm>

#include "base/text.h"
#include "io/uri.h"

namespace calve::catalog {
namespace {

constexpr size_t kLongestHint = 4096;
// Leaves room to count on from it.
constexpr uint64_t kHighestVersion = INT64_MAX / 2;

// Hadoop tables stage a commit under a bare UUID, whose first group may be all digits.
bool IsUuid(std::string_view stem) {
  return stem.size() == 36 && stem[8] == '-' && stem[13] == '-' && stem[18] == '-' &&
         stem[23] == '-';
}

MetadataName ParseStem(std::string_view stem) {
  MetadataName name{std::string(stem)};
  const bool lettered = stem.starts_with('v');
  const size_t dash = stem.find('-');
  const auto version = ParseNumber<uint64_t>(stem.substr(0, dash).substr(lettered ? 1 : 0));
  if (!version || *version > kHighestVersion || IsUuid(stem)) return name;
  name.version = static_cast<int64_t>(*version);
  name.style = lettered && dash == stem.npos ? MetadataName::Style::kFileSystem
                                             : MetadataName::Style::kCatalog;
  return name;
}

// The text as an editor or a shell may have saved it, PowerShell's UTF-16 included.
std::string PlainWord(std::string_view contents) {
  for (const std::string_view mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
    if (contents.starts_with(mark)) contents.remove_prefix(mark.size());
  }
  std::string word(contents);
  std::erase(word, '\0');
  constexpr std::string_view kPadding = " \t\r\n\"'";
  word.erase(word.find_last_not_of(kPadding) + 1);
  word.erase(0, word.find_first_not_of(kPadding));
  return word;
}

}  // namespace

std::optional<MetadataName> ParseMetadataName(std::string_view name) {
  // Such as the `._` twins that macOS leaves in archives.
  if (name.starts_with('.')) return std::nullopt;
  for (const std::string_view ending : kMetadataEndings) {
    if (name.ends_with(ending)) return ParseStem(name.substr(0, name.size() - ending.size()));
  }
  return std::nullopt;
}

std::optional<MetadataName> ParseVersionHint(std::string_view contents) {
  if (contents.size() > kLongestHint) return std::nullopt;
  const std::string word(io::BaseName(PlainWord(contents)));
  if (word.empty() || std::ranges::any_of(word, [](unsigned char c) { return c <= ' '; })) {
    return std::nullopt;
  }
  if (auto name = ParseMetadataName(word)) return name;
  MetadataName name = ParseStem(word);
  const bool number = word.find_first_not_of("0123456789") == std::string::npos;
  return number && name.version >= 0 ? ParseStem("v" + std::to_string(name.version)) : name;
}

}  // namespace calve::catalog
