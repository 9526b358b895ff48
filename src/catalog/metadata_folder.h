#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/metadata_file.h"
#include "io/store.h"

namespace calve::catalog {

inline constexpr std::string_view kVersionHintName = "version-hint.text";

using Notify = std::function<void(const std::string&)>;

/// The current file of a folder of metadata files: by its version hint, or where that is missing
/// or stale the highest version, with a notice. Nothing where the folder has no such file; a
/// failure where the choice is ambiguous. Usually two round trips. Blocks.
Result<std::optional<MetadataFile>> OpenMetadataFolder(io::Store& store, const std::string& folder,
                                                       const Notify& notify);

}  // namespace calve::catalog
