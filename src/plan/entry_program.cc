#include "plan/entry_program.h"

#include <array>

namespace calve::plan {
namespace {

using enum avro::Wanted::Shape;

// In the order of `EntryProgram::Field`.
constexpr auto kFields = std::to_array<avro::Wanted>({
    {0, "status", kInteger, true},
    {1, "snapshot_id"},
    {3, "sequence_number", kInteger, false, "data_sequence_number"},
    {4, "file_sequence_number"},
    {2, "data_file", kInline, true},
    {134, "content"},
    {100, "file_path", kBytes, true},
    {101, "file_format", kBytes, true},
    {102, "partition", kEncoded},
    {103, "record_count", kInteger, true},
    {104, "file_size_in_bytes", kInteger, true},
    {108, "column_sizes", kEncoded},
    {109, "value_counts", kEncoded},
    {110, "null_value_counts", kEncoded},
    {137, "nan_value_counts", kEncoded},
    {125, "lower_bounds", kEncoded},
    {128, "upper_bounds", kEncoded},
    {131, "key_metadata", kBytes},
    {132, "split_offsets", kEncoded},
    {135, "equality_ids", kEncoded},
    {140, "sort_order_id"},
    {142, "first_row_id"},
    {143, "referenced_data_file", kBytes},
    {144, "content_offset"},
    {145, "content_size_in_bytes"},
});
static_assert(kFields.size() == EntryProgram::kFieldCount);

}  // namespace

Result<const EntryProgram*> EntryPrograms::Get(std::string_view avro_schema,
                                               const format::PartitionSpec& spec) {
  const std::lock_guard lock(mutex_);
  auto& programs = by_spec_[spec.spec_id];
  if (const auto found = programs.find(avro_schema); found != programs.end()) return &found->second;

  EntryProgram program;
  ARROW_ASSIGN_OR_RAISE(program.schema, avro::ParseSchema(avro_schema));
  ARROW_ASSIGN_OR_RAISE(program.projection, avro::Projection::Compile(*program.schema, kFields));
  ARROW_ASSIGN_OR_RAISE(
      program.partition,
      PartitionReader::Make(program.projection.TypeOf(EntryProgram::kPartition), spec));
  return &programs.emplace(avro_schema, std::move(program)).first->second;
}

}  // namespace calve::plan
