#pragma once

#include <arrow/type_fwd.h>

#include <string>

#include "format/table_metadata.h"
#include "io/store.h"

namespace calve::catalog {

struct MetadataFile {
  std::string location;
  format::TableMetadataPtr metadata;
};

/// The JSON in a metadata file's bytes, which may be gzipped whatever its name says.
Result<std::string> MetadataText(const std::string& location, const arrow::Buffer& bytes);

Result<MetadataFile> ParseMetadataFile(const std::string& location, const arrow::Buffer& bytes);

/// One request. Blocks.
Result<MetadataFile> ReadMetadataFile(io::Store& store, const std::string& location);

}  // namespace calve::catalog
