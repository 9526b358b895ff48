#pragma once

#include <arrow/buffer.h>
#include <orc/OrcFile.hh>

#include <algorithm>

#include "stream/file_bytes.h"

namespace calve::read::orc_format {

/// Thrown through liborc when it reads what has not been fetched.
struct MissingBytes : std::runtime_error {
  explicit MissingBytes(io::ByteRange range)
      : std::runtime_error("the file refers to bytes outside its stripe: it is damaged"),
        range(range) {}
  io::ByteRange range;
};

/// liborc's view of a copy of `bytes`, which never blocks.
class FetchedInput final : public orc::InputStream {
 public:
  explicit FetchedInput(stream::FileBytes bytes) : bytes_(std::move(bytes)) {}

  uint64_t getLength() const override { return bytes_.size(); }
  uint64_t getNaturalReadSize() const override { return kBlockSize; }
  const std::string& getName() const override { return bytes_.uri(); }

  void read(void* out, uint64_t length, uint64_t offset) override {
    const io::ByteRange range{static_cast<int64_t>(offset), static_cast<int64_t>(length)};
    const auto part = bytes_.Get(range);
    if (!part.ok()) throw MissingBytes(range);
    std::copy_n((*part)->data(), length, static_cast<uint8_t*>(out));
  }

 private:
  static constexpr uint64_t kBlockSize = 256 << 10;

  stream::FileBytes bytes_;
};

}  // namespace calve::read::orc_format
