#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace calve::catalog {

/// How the name of a metadata file may end. The first also ends in the second.
inline constexpr std::array<std::string_view, 3> kMetadataEndings = {
    ".gz.metadata.json", ".metadata.json", ".metadata.json.gz"};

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

}  // namespace calve::catalog
