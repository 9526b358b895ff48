#pragma once

#include <parquet/properties.h>

#include <algorithm>
#include <cstdint>

namespace calve::read::parquet_format {

/// For libparquet to parse `size` bytes. It makes room for a list or a string on the strength of
/// its stated length, and neither can have more items than there are bytes.
inline parquet::ReaderProperties PropertiesToParse(int64_t size) {
  parquet::ReaderProperties properties;
  // Thrift takes zero for no limit.
  const auto within = [&](int32_t limit) {
    return static_cast<int32_t>(std::clamp<int64_t>(size, 1, limit));
  };
  properties.set_thrift_container_size_limit(within(properties.thrift_container_size_limit()));
  properties.set_thrift_string_size_limit(within(properties.thrift_string_size_limit()));
  return properties;
}

}  // namespace calve::read::parquet_format
