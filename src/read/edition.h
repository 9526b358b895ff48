#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>

#include "format/content_file.h"
#include "stream/unit.h"

namespace calve::read {

/// A file may be removed from a table, written anew under its name, and added again. It then has
/// another sequence number. Where there are none, as in version 1, the scanned snapshot stands in.
inline stream::Edition EditionOf(const format::ContentFile& file,
                                 std::optional<int64_t> snapshot_id = std::nullopt) {
  const int64_t sequence_number = file.sequence_number.value_or(0);
  if (sequence_number > 0) return fmt::format("{}#{}", file.file_size, sequence_number);
  if (snapshot_id) return fmt::format("{}@{}", file.file_size, *snapshot_id);
  return std::nullopt;
}

}  // namespace calve::read
