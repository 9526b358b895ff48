#pragma once

#include <cstdint>

namespace calve::read::parquet_format {

/// How far past its last group an unpacker may read.
inline constexpr int kUnpackOverread = 16;

/// Widens `groups` groups of eight values, each `width` bits (1 to 32), lowest bit first. It uses
/// AVX2 where the processor has it.
void UnpackGroups(const uint8_t* packed, int width, int64_t groups, uint32_t* out);
/// The same on any processor.
void UnpackGroupsPortably(const uint8_t* packed, int width, int64_t groups, uint32_t* out);

}  // namespace calve::read::parquet_format
