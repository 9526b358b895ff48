#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Avro's binary encoding, piece by piece, so that a test can also get it wrong.
namespace calve::test {

inline constexpr std::string_view kAvroSync = "<sync of 16 by.>";

inline std::string AvroLong(int64_t value) {
  uint64_t rest = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  std::string bytes;
  for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
  return bytes + static_cast<char>(rest);
}

inline std::string AvroBytes(std::string_view bytes) {
  return AvroLong(std::ssize(bytes)) + std::string(bytes);
}

inline std::string AvroHeader(std::string_view schema, std::string_view codec = "null") {
  return "Obj\x01" + AvroLong(2) + AvroBytes("avro.schema") + AvroBytes(schema) +
         AvroBytes("avro.codec") + AvroBytes(codec) + AvroLong(0) + std::string(kAvroSync);
}

inline std::string AvroBlock(int64_t records, std::string_view data) {
  return AvroLong(records) + AvroBytes(data) + std::string(kAvroSync);
}

/// One block for each record.
inline std::string AvroFile(std::string_view schema, const std::vector<std::string>& records) {
  std::string file = AvroHeader(schema);
  for (const std::string& record : records) file += AvroBlock(1, record);
  return file;
}

}  // namespace calve::test
