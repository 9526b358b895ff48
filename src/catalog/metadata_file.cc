#include "catalog/metadata_file.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <utility>

#include "catalog/name.h"
#include "io/blocking.h"
#include "io/gzip.h"

namespace calve::catalog {
namespace {

constexpr size_t kLargestInflatedMetadata = size_t{512} << 20;
// Parsed, a value takes up to fifty times its text, so size alone does not bound a gzipped file.
constexpr int64_t kMostInflatedValues = 20'000'000;

// One of these comes before every value but the root. Those inside strings are few.
int64_t CountValues(std::string_view json) {
  return std::ranges::count_if(json, [](char c) { return c == ',' || c == '[' || c == '{'; });
}

}  // namespace

Result<std::string> MetadataText(const std::string& location, const arrow::Buffer& bytes) {
  const std::string_view stored(bytes);
  if (!io::IsGzip(stored)) return std::string(stored);
  Result<std::string> text = io::Gunzip(stored, kLargestInflatedMetadata);
  ARROW_RETURN_NOT_OK(Within(location, text.status()));
  if (std::ssize(*text) > kMostInflatedValues && CountValues(*text) > kMostInflatedValues) {
    return Status::Invalid(location, ": the gzip data inflates to more than the limit of ",
                           kMostInflatedValues, " JSON values");
  }
  return text;
}

Result<MetadataFile> ParseMetadataFile(const std::string& location, const arrow::Buffer& bytes) {
  ARROW_ASSIGN_OR_RAISE(const std::string text, MetadataText(location, bytes));
  const Result<JsonDocument> document = JsonDocument::Parse(text);
  ARROW_RETURN_NOT_OK(Within(location, document.status()));
  if (document->root().Has("view-uuid")) return RefuseView(location);
  Result<format::TableMetadataPtr> metadata = format::TableMetadataFromJson(document->root());
  ARROW_RETURN_NOT_OK(Within(location, metadata.status()));
  return MetadataFile{location, std::move(metadata).ValueUnsafe()};
}

Result<MetadataFile> ReadMetadataFile(io::Store& store, const std::string& location) {
  ARROW_ASSIGN_OR_RAISE(const auto bytes, io::ReadWhole(store, location));
  return ParseMetadataFile(location, *bytes);
}

}  // namespace calve::catalog
