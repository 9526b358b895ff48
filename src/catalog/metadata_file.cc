#include "catalog/metadata_file.h"

#include <arrow/buffer.h>
#include <libdeflate.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "io/blocking.h"
#include "io/uri.h"

namespace calve::catalog {
namespace {

constexpr size_t kLargestInflatedMetadata = size_t{512} << 20;
// Parsed, a value takes up to fifty times its text, so size alone does not bound a gzipped file.
constexpr int64_t kMostInflatedValues = 20'000'000;
// About what JSON shrinks by. The size in a trailer only holds growth back, as anyone may set it.
constexpr size_t kUsualRatio = 8;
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

// That of the last member, once inflated.
size_t SizeInTrailer(std::string_view gzip) {
  return LoadAs<uint32_t>(&gzip[gzip.size() - sizeof(uint32_t)]);
}

// One of these comes before every value but the root. Those inside strings are few.
int64_t CountValues(std::string_view json) {
  return std::ranges::count_if(json, [](char c) { return c == ',' || c == '[' || c == '{'; });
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

bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

Result<std::string> Gunzip(std::string_view bytes, size_t limit) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) return Status::OutOfMemory("out of memory");

  std::string text(std::min(limit, bytes.size() * kUsualRatio), '\0');
  size_t filled = 0;
  do {
    size_t used = 0;
    size_t made = 0;
    const libdeflate_result outcome =
        libdeflate_gzip_decompress_ex(inflater.get(), bytes.data(), bytes.size(),
                                      text.data() + filled, text.size() - filled, &used, &made);
    if (outcome == LIBDEFLATE_SUCCESS) {
      bytes.remove_prefix(used);
      filled += made;
    } else if (outcome != LIBDEFLATE_INSUFFICIENT_SPACE) {
      return Status::Invalid("the gzip data is damaged or cut short");
    } else if (text.size() == limit) {
      return Status::Invalid("the gzip data inflates to more than the limit of ", limit, " bytes");
    } else {
      // The member is begun again, so its room is given back first rather than copied.
      size_t room = std::min(limit, 4 * text.size());
      if (const size_t said = filled + SizeInTrailer(bytes); said > text.size()) {
        room = std::min(room, said);
      }
      text.resize(filled);
      text.shrink_to_fit();
      text.resize(room);
    }
  } while (!bytes.empty());
  text.resize(filled);
  return text;
}

Result<std::string> MetadataText(const std::string& location, const arrow::Buffer& bytes) {
  const std::string_view stored(bytes);
  if (!IsGzip(stored)) return std::string(stored);
  Result<std::string> text = Gunzip(stored, kLargestInflatedMetadata);
  ARROW_RETURN_NOT_OK(Within(location, text.status()));
  if (std::ssize(*text) > kMostInflatedValues && CountValues(*text) > kMostInflatedValues) {
    return Status::Invalid(location, ": the gzip data inflates to more than the limit of ",
                           kMostInflatedValues, " JSON values");
  }
  return text;
}

Result<MetadataFile> ParseMetadataFile(const std::string& location, const arrow::Buffer& bytes,
                                       const SharedMetadata& shared) {
  std::string_view text(bytes);
  std::string inflated;
  if (IsGzip(text)) {
    ARROW_ASSIGN_OR_RAISE(inflated, MetadataText(location, bytes));
    text = inflated;
  }
  Result<format::TableMetadataPtr> metadata = shared.Parse(location, text);
  ARROW_RETURN_NOT_OK(Within(location, metadata.status()));
  return MetadataFile{location, std::move(metadata).ValueUnsafe()};
}

Result<MetadataFile> ReadMetadataFile(io::Store& store, const std::string& location,
                                      const SharedMetadata& shared) {
  if (auto known = shared.Find(location)) return MetadataFile{location, std::move(known)};
  ARROW_ASSIGN_OR_RAISE(const auto bytes, io::ReadWhole(store, location));
  return ParseMetadataFile(location, *bytes, shared);
}

}  // namespace calve::catalog
