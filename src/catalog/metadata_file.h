#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/shared_metadata.h"
#include "io/store.h"

namespace calve::catalog {

/// How the name of a metadata file may end. The first also ends in the second.
inline constexpr std::array<std::string_view, 3> kMetadataEndings = {
    ".gz.metadata.json", ".metadata.json", ".metadata.json.gz"};
inline constexpr std::string_view kVersionHintName = "version-hint.text";

/// What a metadata file's name says of it.
struct MetadataName {
  enum class Style {
    /// `v3`: creating the file is the commit.
    kFileSystem,
    /// `00003-uuid`: committed only if a catalog came to point at it.
    kCatalog,
    kUnnumbered,
  };

  /// The name without its ending.
  std::string stem;
  Style style = Style::kUnnumbered;
  /// -1 for an unnumbered file.
  int64_t version = -1;
};

/// Nothing where this is no metadata file's name.
std::optional<MetadataName> ParseMetadataName(std::string_view name);

/// The file that a version hint's contents name, by number or by name. Nothing where they are
/// blank or not one word.
std::optional<MetadataName> ParseVersionHint(std::string_view contents);

struct MetadataFile {
  std::string location;
  format::TableMetadataPtr metadata;
};

/// Whether `bytes` start with gzip's magic number.
bool IsGzip(std::string_view bytes);

/// The contents of every member of a gzip file. Fails where they exceed `limit` bytes.
Result<std::string> Gunzip(std::string_view bytes, size_t limit);

/// The JSON in a metadata file's bytes, which may be gzipped whatever its name says.
Result<std::string> MetadataText(const std::string& location, const arrow::Buffer& bytes);

Result<MetadataFile> ParseMetadataFile(const std::string& location, const arrow::Buffer& bytes,
                                       const SharedMetadata& shared);

/// At most one request. Blocks.
Result<MetadataFile> ReadMetadataFile(io::Store& store, const std::string& location,
                                      const SharedMetadata& shared);

using Notify = std::function<void(const std::string&)>;

/// The current file of a folder of metadata files: by its version hint, or where that is missing
/// or stale the highest version, with a notice. Nothing where the folder has no such file; a
/// failure where the choice is ambiguous. Usually two round trips. Blocks.
Result<std::optional<MetadataFile>> OpenMetadataFolder(io::Store& store, const std::string& folder,
                                                       const SharedMetadata& shared,
                                                       const Notify& notify);

}  // namespace calve::catalog
