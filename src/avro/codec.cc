#include "avro/codec.h"

#include <bzlib.h>
#include <libdeflate.h>
#include <lzma.h>
#include <snappy.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "avro/small_inflater.h"

namespace calve::avro {
namespace {

// In the order of `Codec`.
constexpr std::array<std::string_view, 6> kCodecNames = {"null",      "deflate", "snappy",
                                                         "zstandard", "bzip2",   "xz"};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;

class Uncompressed final : public Decompressor {
 public:
  Result<std::string_view> Decompress(std::string_view block) override { return block; }
};

// No codec's blocks have to state their size, so each tries again with twice the room. The room is
// kept, which makes that rare.
class Buffered : public Decompressor {
 public:
  Buffered(Codec codec, size_t max_size) : codec_(codec), max_size_(max_size) {}

  Result<std::string_view> Decompress(std::string_view block) final {
    constexpr size_t kLeastRoom = 16 << 10;
    if (block.size() > max_size_) return TooLarge();
    if (room_ < block.size() || !buffer_) Resize(std::max(kLeastRoom, 4 * block.size()));
    while (true) {
      size_t size = room_;
      const Outcome outcome = Try(block, buffer_.get(), size);
      if (outcome == Outcome::kDone) return std::string_view(buffer_.get(), size);
      if (outcome == Outcome::kDamaged) {
        return Status::Invalid("a block's ", kCodecNames[static_cast<size_t>(codec_)],
                               " data is damaged");
      }
      if (room_ == max_size_) return TooLarge();
      Resize(2 * room_);
    }
  }

 protected:
  enum class Outcome : uint8_t { kDone, kNeedsRoom, kDamaged };

  /// `size` comes in as the room at `out`, and leaves as the bytes written.
  virtual Outcome Try(std::string_view block, char* out, size_t& size) = 0;

  static Outcome Judge(bool done, bool needs_room) {
    if (done) return Outcome::kDone;
    return needs_room ? Outcome::kNeedsRoom : Outcome::kDamaged;
  }

 private:
  // Unlike a vector, this leaves the pages untouched until they are needed.
  using Bytes = char[];  // NOLINT(modernize-avoid-c-arrays)

  void Resize(size_t room) {
    room_ = std::min(room, max_size_);
    buffer_.reset();
    buffer_ = std::make_unique_for_overwrite<Bytes>(room_);
  }

  Status TooLarge() const {
    return Status::Invalid("a block inflates to more than ", max_size_, " bytes");
  }

  const Codec codec_;
  const size_t max_size_;
  std::unique_ptr<Bytes> buffer_;
  size_t room_ = 0;
};

template <typename T>
T* Allocated(T* state) {
  if (state == nullptr) throw std::bad_alloc();
  return state;
}

class Deflate final : public Buffered {
  using Buffered::Buffered;

  Outcome Try(std::string_view block, char* out, size_t& size) override {
    if (block.size() <= SmallInflater::kMaxInput) {
      if (!small_) small_ = std::make_unique<SmallInflater>();
      if (const std::optional<size_t> written = small_->Inflate(block, {out, size})) {
        size = *written;
        return Outcome::kDone;
      }
    }
    const libdeflate_result result =
        libdeflate_deflate_decompress(state_.get(), block.data(), block.size(), out, size, &size);
    return Judge(result == LIBDEFLATE_SUCCESS, result == LIBDEFLATE_INSUFFICIENT_SPACE);
  }

  Owned<libdeflate_decompressor, libdeflate_free_decompressor> state_{
      Allocated(libdeflate_alloc_decompressor())};
  std::unique_ptr<SmallInflater> small_;
};

class Snappy final : public Buffered {
  using Buffered::Buffered;

  Outcome Try(std::string_view block, char* out, size_t& size) override {
    // The densest element of the format turns 3 bytes into 64.
    constexpr size_t kMaxRatio = 22;
    uint32_t big_endian_crc = 0;
    if (block.size() < sizeof(big_endian_crc)) return Outcome::kDamaged;
    const size_t length = block.size() - sizeof(big_endian_crc);
    std::memcpy(&big_endian_crc, block.data() + length, sizeof(big_endian_crc));
    const size_t room = size;
    if (!snappy::GetUncompressedLength(block.data(), length, &size) || size > kMaxRatio * length) {
      return Outcome::kDamaged;
    }
    if (size > room) return Outcome::kNeedsRoom;
    return Judge(snappy::RawUncompress(block.data(), length, out) &&
                     libdeflate_crc32(0, out, size) == __builtin_bswap32(big_endian_crc),
                 false);
  }
};

class Zstandard final : public Buffered {
  using Buffered::Buffered;

  Outcome Try(std::string_view block, char* out, size_t& size) override {
    size = ZSTD_decompressDCtx(state_.get(), out, size, block.data(), block.size());
    return Judge(ZSTD_isError(size) == 0, ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall);
  }

  Owned<ZSTD_DCtx, ZSTD_freeDCtx> state_{Allocated(ZSTD_createDCtx())};
};

class Bzip2 final : public Buffered {
  using Buffered::Buffered;

  Outcome Try(std::string_view block, char* out, size_t& size) override {
    auto written = static_cast<unsigned>(size);
    const int result = BZ2_bzBuffToBuffDecompress(out, &written, const_cast<char*>(block.data()),
                                                  static_cast<unsigned>(block.size()), 0, 0);
    size = written;
    return Judge(result == BZ_OK, result == BZ_OUTBUFF_FULL);
  }
};

class Xz final : public Buffered {
  using Buffered::Buffered;

  Outcome Try(std::string_view block, char* out, size_t& size) override {
    // The strongest preset needs 65 MiB.
    constexpr uint64_t kMemoryLimit = uint64_t{128} << 20;
    // The library's one-call decoder takes a cut block for a lack of room.
    lzma_stream stream = LZMA_STREAM_INIT;
    const Owned<lzma_stream, lzma_end> ending(&stream);
    if (lzma_stream_decoder(&stream, kMemoryLimit, 0) != LZMA_OK) throw std::bad_alloc();
    stream.next_in = reinterpret_cast<const uint8_t*>(block.data());
    stream.avail_in = block.size();
    stream.next_out = reinterpret_cast<uint8_t*>(out);
    stream.avail_out = size;
    const lzma_ret result = lzma_code(&stream, LZMA_FINISH);
    size = stream.total_out;
    return Judge(result == LZMA_STREAM_END, result == LZMA_OK && stream.avail_out == 0);
  }
};

}  // namespace

Result<Codec> ParseCodec(std::string_view name) {
  const auto* found = std::ranges::find(kCodecNames, name);
  if (found != kCodecNames.end()) return static_cast<Codec>(found - kCodecNames.begin());
  return Status::NotImplemented("the Avro codec '", name, "' is not supported");
}

std::unique_ptr<Decompressor> Decompressor::Make(Codec codec, size_t max_size) {
  switch (codec) {
    case Codec::kDeflate:
      return std::make_unique<Deflate>(codec, max_size);
    case Codec::kSnappy:
      return std::make_unique<Snappy>(codec, max_size);
    case Codec::kZstandard:
      return std::make_unique<Zstandard>(codec, max_size);
    case Codec::kBzip2:
      return std::make_unique<Bzip2>(codec, max_size);
    case Codec::kXz:
      return std::make_unique<Xz>(codec, max_size);
    case Codec::kNull:
      break;
  }
  return std::make_unique<Uncompressed>();
}

}  // namespace calve::avro
