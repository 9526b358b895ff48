#include "read/orc/fetched_input.h"

#include <arrow/buffer.h>

#include <algorithm>

namespace calve::read::orc_format {
namespace {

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

}  // namespace

std::unique_ptr<orc::Reader> OpenFetched(const stream::FileBytes& bytes,
                                         const orc::ReaderOptions& options) {
  return orc::createReader(std::make_unique<FetchedInput>(bytes), options);
}

}  // namespace calve::read::orc_format
