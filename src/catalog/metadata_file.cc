#include "catalog/metadata_file.h"

#include <arrow/buffer.h>

#include <utility>

#include "io/blocking.h"
#include "io/gzip.h"

namespace calve::catalog {
namespace {

constexpr size_t kLargestInflatedMetadata = size_t{1} << 30;

}  // namespace

Result<std::string> MetadataText(const std::string& location, const arrow::Buffer& bytes) {
  const std::string_view stored(bytes);
  if (!io::IsGzip(stored)) return std::string(stored);
  Result<std::string> text = io::Gunzip(stored, kLargestInflatedMetadata);
  ARROW_RETURN_NOT_OK(Within(location, text.status()));
  return text;
}

Result<MetadataFile> ParseMetadataFile(const std::string& location, const arrow::Buffer& bytes) {
  ARROW_ASSIGN_OR_RAISE(const std::string text, MetadataText(location, bytes));
  Result<format::TableMetadataPtr> metadata = format::ParseTableMetadata(text);
  ARROW_RETURN_NOT_OK(Within(location, metadata.status()));
  return MetadataFile{location, std::move(metadata).ValueUnsafe()};
}

Result<MetadataFile> ReadMetadataFile(io::Store& store, const std::string& location) {
  ARROW_ASSIGN_OR_RAISE(const auto bytes, io::ReadWhole(store, location));
  return ParseMetadataFile(location, *bytes);
}

}  // namespace calve::catalog
