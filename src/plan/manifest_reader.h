#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "avro/container.h"
#include "format/content_file.h"
#include "format/manifest_file.h"
#include "format/schema.h"
#include "plan/entry_program.h"
#include "plan/value_range.h"

namespace calve::plan {

/// Fails, naming the manifest, where the table has no such spec.
Result<format::PartitionSpecPtr> FindSpec(const format::SpecsById& specs, int32_t spec_id,
                                          std::string_view manifest_path);

/// Numbered as in the spec.
enum class EntryStatus : uint8_t { kExisting, kAdded, kDeleted };

/// Walks the live entries of one manifest, with inheritance applied. The parts of an entry are
/// decoded only when asked for, so one that is passed over allocates nothing. Not thread-safe.
class ManifestReader {
 public:
  /// `bytes`, `manifest` and `programs` must outlive the reader.
  static Result<std::unique_ptr<ManifestReader>> Open(std::string_view bytes,
                                                      const format::ManifestFile& manifest,
                                                      const format::SpecsById& specs,
                                                      EntryPrograms& programs);

  const format::PartitionSpec& spec() const { return *spec_; }

  /// Has `Next` stop at the entries of deleted files too.
  void IncludeDeleted() { includes_deleted_ = true; }
  /// False at the end.
  Result<bool> Next();

  /// The entry's content, spec id, record count, size, sequence number and first row id, and what
  /// has been loaded.
  const format::ContentFile& file() const { return file_; }
  /// False for a file that an earlier manifest already had.
  bool IsAdded() const { return status() == EntryStatus::kAdded; }
  EntryStatus status() const { return static_cast<EntryStatus>(slots_[kStatus].integer); }
  /// Of the commit that added the file, which a rewrite does not keep as it does the data's.
  std::optional<int64_t> FileSequenceNumber() const;
  /// Of the snapshot that added the file.
  std::optional<int64_t> SnapshotId() const;
  std::string_view Path() const { return slots_[kPath].bytes; }
  /// Equal for two entries of one manifest only where their partitions are.
  std::string_view EncodedPartition() const;

  /// A field's limits, for far less than its metrics cost. Its type must have an agreed order.
  ValueRange RangeOf(int32_t field_id, const format::Type& type) const;

  /// Whether the entry's first top-level primitive column has another count than the entry.
  bool ContradictsItsCount(const format::Schema& schema) const;
  /// The sum of the record counts so far.
  int64_t rows() const { return rows_; }
  /// At the end: whether the manifest's list, or its snapshot, has other row counts.
  bool ContradictsItsList() const;

  Status LoadPartition();
  /// Loads the metrics of exactly these fields, whose ids are sorted and distinct.
  void LoadMetrics(std::span<const int32_t> field_ids);
  void LoadAllMetrics();
  /// Loads everything but metrics.
  Status LoadRest();
  /// A copy of `file`, less the fields of which no metric is known.
  format::ContentFile Copy() const;

 private:
  using enum EntryProgram::Field;

  ManifestReader(std::string_view bytes, const avro::Header& header,
                 const format::ManifestFile& manifest, format::PartitionSpecPtr spec,
                 const EntryProgram& program);
  Status Inherit();
  Status CheckComplete() const;

  const format::ManifestFile& manifest_;
  const format::PartitionSpecPtr spec_;
  const EntryProgram& program_;
  const int64_t true_length_;
  avro::RecordReader records_;
  std::array<avro::Slot, kFieldCount> slots_;
  bool includes_deleted_ = false;
  int64_t entries_ = 0;
  int64_t rows_ = 0;
  std::optional<int64_t> next_row_id_;
  /// Reused from entry to entry, so that its strings and vectors keep their memory.
  format::ContentFile file_;
};

}  // namespace calve::plan
