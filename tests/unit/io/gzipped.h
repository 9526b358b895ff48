#pragma once

#include <arrow/util/compression.h>

#include <string>

#include "support/results.h"

namespace calve::test {

/// Compressed by zlib, not by the library under test.
inline std::string Gzipped(const std::string& text) {
  const auto codec = Ok(arrow::util::Codec::Create(arrow::Compression::GZIP));
  const auto* const input = reinterpret_cast<const uint8_t*>(text.data());
  std::string packed(codec->MaxCompressedLen(std::ssize(text), input), '\0');
  packed.resize(Ok(codec->Compress(std::ssize(text), input, std::ssize(packed),
                                   reinterpret_cast<uint8_t*>(packed.data()))));
  return packed;
}

}  // namespace calve::test
