#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "avro/value_reader.h"
#include "format/partition_spec.h"

namespace calve::plan {

/// Reads the partition records of one writer's schema as values of one spec. It points into the
/// Avro schema. Immutable and thread-safe.
class PartitionReader {
 public:
  /// `record` is null where the manifest has no partition field.
  static Result<PartitionReader> Make(const avro::Node* record, const format::PartitionSpec& spec);

  /// `encoded` is one record, or empty where that is null.
  Status Read(std::string_view encoded, format::PartitionValues& values) const;

 private:
  struct Step {
    const avro::Node* node = nullptr;
    /// Unset where the spec has no use for the value.
    std::optional<avro::ValueReader> reader;
    size_t index = 0;
    /// Values of an unknown transform or type count as text, whatever they were written as.
    bool as_text = false;
  };

  std::vector<Step> steps_;
  size_t size_ = 0;
};

}  // namespace calve::plan
