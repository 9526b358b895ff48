#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/store.h"

// How to tell, in one small request, that a table without a catalog has had no commit.
namespace calve::catalog {

/// Whether `metadata_file` is still the current one of its folder; false where that is in doubt.
/// There are two signs of a `vN` file's successor, each of which can miss one. So looks that count
/// their `turn` take them in turn, and turn 0 takes both. Blocks.
Result<bool> IsCurrentInFolder(io::Store& store, const std::string& metadata_file, int64_t turn);

/// The last of the files `0000N-uuid` from this one on, in requests that do not grow with the
/// earlier ones. Nothing where that is in doubt. Blocks.
std::optional<std::string> FindLatestNumbered(io::Store& store, std::string metadata_file);

/// Whether a version hint and the names `vN` lead from this file to every later one.
bool HasPredictableSuccessor(const std::string& metadata_file);

/// The same store without the right to list, so that a table's folder is opened by its hint, in
/// requests that do not grow with its files.
std::shared_ptr<io::Store> WithoutListing(std::shared_ptr<io::Store> store);

}  // namespace calve::catalog
