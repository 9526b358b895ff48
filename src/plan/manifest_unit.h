#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "plan/manifest_reader.h"
#include "plan/whole_file_unit.h"

namespace calve::plan {

/// A manifest, and what it is read with. All must outlive the unit that walks it.
struct ManifestSource {
  const format::ManifestFile& manifest;
  const format::SpecsById& specs;
  EntryPrograms& programs;
};

/// Walks the live entries of one manifest, a bounded number at each step, and gives what is made of
/// them as items. What came before a fault is given first.
class ManifestUnit : public WholeFileUnit {
 protected:
  ManifestUnit(const ManifestSource& source, stream::Execution execution,
               std::shared_ptr<stream::SharedWork> also = nullptr);

  /// Looks at the entry that `reader` stands on. True once enough has gathered for an item.
  virtual Result<bool> Visit(ManifestReader& reader) = 0;
  /// What has gathered, if anything is to be given now. `ended` is null before the last entry.
  virtual std::optional<stream::Item> TakeItem(const ManifestReader* ended) = 0;

 private:
  Result<stream::Step> Open(std::string_view file) final;
  Result<stream::Step> Continue() final;
  /// True at the end.
  Result<bool> Walk();

  const ManifestSource source_;
  std::unique_ptr<ManifestReader> reader_;
  std::optional<Status> end_;
};

struct Entry {
  format::ContentFilePtr file;
  /// Of the snapshot that added it.
  std::optional<int64_t> snapshot_id;
  /// Why the entry alone shows that the file cannot be read.
  Status fault;
};

/// Entries in order. Those of a manifest's last item also tell of the whole manifest.
struct Entries {
  std::vector<Entry> entries;
  /// Set on the last: the sum of its files' rows, where the manifest's list has another.
  std::optional<int64_t> unlisted_rows;
};

/// A unit whose items are `Entries`. `load_metrics` is called for each, after `LoadRest`.
stream::UnitPtr MakeEntriesUnit(const ManifestSource& source, stream::Execution execution,
                                std::function<void(ManifestReader&)> load_metrics);

}  // namespace calve::plan
