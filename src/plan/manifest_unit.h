#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/manifest_reader.h"
#include "stream/execution.h"
#include "stream/file_bytes.h"
#include "stream/unit.h"

namespace calve::plan {

/// A unit that fetches all of a manifest or a manifest list before it decodes any. Its decoding
/// counts as planning time.
class WholeFileUnit : public stream::Unit {
 public:
  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override;
  const std::string& name() const final { return bytes_.uri(); }

 protected:
  /// `also` is waited for together with the bytes, and may be null.
  WholeFileUnit(const std::string& uri, std::optional<int64_t> recorded_size,
                std::optional<std::string> key_metadata, stream::Execution execution,
                std::shared_ptr<stream::SharedWork> also = nullptr);

  /// The first step with the file at hand. `file` lives as long as the unit.
  virtual Result<stream::Step> Open(std::string_view file) = 0;
  /// Every later step.
  virtual Result<stream::Step> Continue() = 0;

  const stream::Execution& execution() const { return execution_; }

 private:
  stream::Execution execution_;
  stream::FileBytes bytes_;
  /// Until the first step.
  std::optional<std::string> key_metadata_;
  std::shared_ptr<stream::SharedWork> also_;
  std::shared_ptr<arrow::Buffer> file_;
};

/// A manifest, and what it is read with. All must outlive the unit that walks it.
struct ManifestSource {
  const format::ManifestFile& manifest;
  const format::SpecsById& specs;
  EntryPrograms& programs;
  bool includes_deleted = false;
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
  EntryStatus status = EntryStatus::kAdded;
  std::optional<int64_t> file_sequence_number;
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
