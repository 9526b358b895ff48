#include <arrow/buffer.h>
#include <fmt/format.h>

#include <filesystem>
#include <optional>
#include <utility>

#include "catalog/metadata_file.h"
#include "catalog/open.h"
#include "io/blocking.h"
#include "io/relocate.h"
#include "io/uri.h"

namespace calve::catalog {
namespace {

constexpr std::string_view kMetadataFolder = "metadata";

// The caller may name a table by where it was, or by where it is.
std::string WhereToLook(const std::string& location, const std::vector<Relocation>& relocations) {
  std::string place = io::Absolute(io::WithoutTrailingSlashes(location));
  const Relocation* const relocation = io::FindRelocation(relocations, place);
  if (relocation && io::Below(relocation->to, place)) return place;
  return io::Relocated(relocations, place);
}

// For a place that is no table's folder. It might be a huge data file, so its start is read first.
Result<MetadataFile> OpenOddlyNamedFile(io::Store& store, const std::string& place,
                                        const SharedMetadata& shared) {
  const Result<io::ReadResult> start = io::StartRead(store, place, {0, 2}).get();
  if (start.ok()) {
    const std::string_view bytes(*start->bytes);
    if (bytes.starts_with('{') || IsGzip(bytes)) return ReadMetadataFile(store, place, shared);
  }
  return io::NotFound(fmt::format(
      "{}: no Iceberg table is there; give a table's folder, which holds metadata/*.metadata.json, "
      "one of those files, or namespace.table in a catalog",
      place));
}

Result<MetadataFile> FindMetadata(io::Store& store, std::string place, const SharedMetadata& shared,
                                  const Notify& notify) {
  if (ParseMetadataName(io::BaseName(place))) return ReadMetadataFile(store, place, shared);
  if (place.ends_with(".json") || place.ends_with(".json.gz")) {
    Result<MetadataFile> file = ReadMetadataFile(store, place, shared);
    if (!io::IsNotFound(file.status())) return file;
  }
  if (io::BaseName(place) == kVersionHintName) place = std::string(io::Parent(place));

  // A table may be called "metadata", and its metadata folder may be called anything.
  std::vector<std::string> folders = {io::Join(place, kMetadataFolder), place};
  if (io::BaseName(place) == kMetadataFolder) std::swap(folders[0], folders[1]);
  for (const std::string& folder : folders) {
    ARROW_ASSIGN_OR_RAISE(auto file, OpenMetadataFolder(store, folder, shared, notify));
    if (file) return std::move(*file);
  }
  return OpenOddlyNamedFile(store, place, shared);
}

// The table's folder, for a file that lies in its metadata folder.
std::optional<std::string> TableFolderOf(std::string_view file) {
  const std::string_view folder = io::Parent(file);
  if (io::BaseName(folder) != kMetadataFolder) return std::nullopt;
  return std::string(io::Parent(folder));
}

// The first file that a scan would read, or null where there is none.
const std::string* FirstFileOf(const format::TableMetadata& metadata) {
  if (metadata.snapshots.empty()) return nullptr;
  const format::Snapshot* snapshot =
      metadata.current_snapshot_id ? metadata.FindSnapshot(*metadata.current_snapshot_id) : nullptr;
  if (!snapshot) snapshot = &metadata.snapshots.back();
  if (!snapshot->manifest_list.empty()) return &snapshot->manifest_list;
  return snapshot->manifests.empty() ? nullptr : &snapshot->manifests.front();
}

bool IsSameLocalFolder(const std::string& first, const std::string& second) {
  std::error_code missing;
  return io::IsLocal(first) && io::IsLocal(second) &&
         std::filesystem::equivalent(io::Canonical(io::Absolute(first)), io::Canonical(second),
                                     missing);
}

// The relocation that reads a copied table from the copy, if `table` is one.
Result<std::optional<Relocation>> FindCopy(io::Store& store, const LoadedTable& table,
                                           const Notify& notify) {
  const std::optional<std::string> opened = TableFolderOf(table.metadata_location);
  const std::string* const first_file = FirstFileOf(*table.metadata);
  if (!opened || !first_file || io::FindRelocation(table.relocations, table.metadata->location) ||
      io::FindRelocation(table.relocations, *first_file)) {
    return std::nullopt;
  }
  if (io::Below(table.metadata->location, *opened) == "") return std::nullopt;
  // Tools that rewrite a table's paths do not always rewrite its location too.
  const std::optional<std::string> recorded = io::Below(table.metadata->location, *first_file)
                                                  ? table.metadata->location
                                                  : TableFolderOf(*first_file);
  if (!recorded || io::Below(*recorded, *opened) == "") return std::nullopt;

  Relocation copy{recorded->empty() ? "." : *recorded, *opened};
  // A link or a relative path: no copy, but plans should not depend on the working folder.
  if (IsSameLocalFolder(copy.from, copy.to)) return copy;

  const Status present =
      io::StartRead(store, io::Relocated({copy}, *first_file), {0, 1}).get().status();
  if (io::IsNotFound(present) || io::IsAccessDenied(present)) return std::nullopt;
  ARROW_RETURN_NOT_OK(present);
  notify(fmt::format("the table records its location as {}; reading the copy at {}", copy.from,
                     copy.to));
  return copy;
}

}  // namespace

Result<std::vector<Relocation>> WithAbsoluteTargets(std::vector<Relocation> relocations) {
  for (Relocation& relocation : relocations) {
    if (relocation.from.empty() || relocation.to.empty()) {
      return Status::Invalid("the relocation '", relocation.from, "=", relocation.to,
                             "' has an empty side; write . for the working folder");
    }
    relocation.to = io::Absolute(relocation.to);
  }
  return relocations;
}

Result<LoadedTable> LoadTableByPath(const std::shared_ptr<io::Store>& store,
                                    const std::string& location, const StorageOptions& options,
                                    const SharedMetadata& shared) {
  if (location.empty()) return Status::Invalid("the table's location is empty");
  const Notify notify = [&](const std::string& line) {
    if (options.on_notice) options.on_notice(line);
  };
  ARROW_ASSIGN_OR_RAISE(auto relocations, WithAbsoluteTargets(options.relocations));
  ARROW_ASSIGN_OR_RAISE(MetadataFile file,
                        FindMetadata(*store, WhereToLook(location, relocations), shared, notify));
  LoadedTable table{std::move(file.location), std::move(file.metadata), std::move(relocations)};
  ARROW_ASSIGN_OR_RAISE(auto copy, FindCopy(*store, table, notify));
  if (copy) table.relocations.push_back(std::move(*copy));
  return table;
}

}  // namespace calve::catalog
