#include "read/parquet/page_source.h"

#include <arrow/util/compression.h>
#include <libdeflate.h>
#include <parquet/types.h>
#include <zstd.h>

#include <cstring>
#include <map>
#include <vector>

namespace calve::read::parquet_format {
namespace {

constexpr int64_t kUsualHeaderSize = 256;

// Arrow's codec makes a new zstd context for each page, which costs more than a small page does.
ZSTD_DCtx* ZstdContext() {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  return context.get();
}

// Only the run of levels that starts a version 1 page, behind its length. False where that fails.
bool InflateFirstLevels(Bytes input, std::span<uint8_t> output) {
  ZSTD_DCtx* const context = ZstdContext();
  uint32_t length = 0;
  if (!context || output.size() < sizeof(length)) return false;
  ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
  ZSTD_inBuffer in{input.data(), input.size(), 0};
  ZSTD_outBuffer out{output.data(), 0, 0};
  const auto fill_to = [&](size_t size) {
    out.size = std::min(size, output.size());
    return ZSTD_isError(ZSTD_decompressStream(context, &out, &in)) == 0 && out.pos == out.size;
  };
  if (!fill_to(sizeof(length))) return false;
  std::memcpy(&length, output.data(), sizeof(length));
  return fill_to(sizeof(length) + length);
}

Result<int64_t> InflateZstd(Bytes input, std::span<uint8_t> output) {
  ZSTD_DCtx* const context = ZstdContext();
  if (!context) return Status::OutOfMemory("out of memory");
  const size_t size =
      ZSTD_decompressDCtx(context, output.data(), output.size(), input.data(), input.size());
  if (ZSTD_isError(size) != 0) return Status::Invalid("not Zstandard");
  return static_cast<int64_t>(size);
}

Result<int64_t> Inflate(arrow::Compression::type type, Bytes input, std::span<uint8_t> output) {
  if (type == arrow::Compression::ZSTD) return InflateZstd(input, output);
  thread_local std::map<arrow::Compression::type, std::unique_ptr<arrow::util::Codec>> codecs;
  std::unique_ptr<arrow::util::Codec>& codec = codecs[type];
  if (!codec) {
    ARROW_ASSIGN_OR_RAISE(codec, arrow::util::Codec::Create(type));
  }
  return codec->Decompress(std::ssize(input), input.data(), std::ssize(output), output.data());
}

// Whether a page can have the size that it claims. Deflate reaches 1032 to 1, and snappy and LZ4
// less. Zstandard and Brotli have no useful bound, so past that their pages are measured in little
// room.
Result<bool> CanInflateTo(arrow::Compression::type type, Bytes input, int64_t size) {
  constexpr int64_t kUsualRatio = 1032;
  if (size <= LargePages::kLeastSize || size <= kUsualRatio * std::ssize(input)) return true;
  if (type != arrow::Compression::ZSTD && type != arrow::Compression::BROTLI) return false;
  ARROW_ASSIGN_OR_RAISE(const auto codec, arrow::util::Codec::Create(type));
  ARROW_ASSIGN_OR_RAISE(const auto stream, codec->MakeDecompressor());
  std::vector<uint8_t> room(128 << 10);
  while (size > 0) {
    const auto step =
        stream->Decompress(std::ssize(input), input.data(), std::ssize(room), room.data());
    if (!step.ok() || step->bytes_read + step->bytes_written == 0) return false;
    input = input.subspan(step->bytes_read);
    size -= step->bytes_written;
  }
  return true;
}

Status Undecodable(std::string_view reason) {
  return Status::Invalid("a page cannot be decompressed (", reason, "): the file is damaged");
}

}  // namespace

std::optional<int64_t> PageSource::JumpToward(int64_t row) {
  size_t target = run_;
  while (target + 1 < chunk_.runs.size() && chunk_.runs[target + 1].rows.first <= row) ++target;
  if (target == run_) return std::nullopt;
  StartRun(target);
  return indexed_row();
}

void PageSource::StartRun(size_t run) {
  run_ = run;
  offset_ = 0;
  pages_passed_ = 0;
  header_.reset();
}

int32_t PageSource::Ordinal(const ChunkCipher& cipher) const {
  return std::max(chunk_.runs[run_].ordinal, cipher.first_page) + pages_passed_;
}

Result<PageHeader> PageSource::DecryptHeader(const ChunkCipher& cipher, int64_t left) {
  ARROW_ASSIGN_OR_RAISE(Bytes stored, BytesAt(offset_, kUsualHeaderSize));
  if (const int64_t size = ChunkCipher::ModuleSize(stored); size <= left) {
    ARROW_ASSIGN_OR_RAISE(stored, BytesAt(offset_, size));
  }
  return cipher.ReadHeader(Ordinal(cipher), stored, left, decrypted_);
}

Result<Bytes> PageSource::BytesAt(int64_t offset, int64_t size) {
  const ChunkBytes::Run& run = chunk_.runs[run_];
  if (run.bytes) return Bytes(run.bytes->data() + offset, run.size() - offset);
  const int64_t start = run.range.offset + offset;
  const int64_t left = run.size() - offset;
  if (start < window_offset_ || start + std::min(size, left) > window_offset_ + window_.size()) {
    const io::ByteRange range{start, std::min(size + kReadBeyond, left)};
    window_.SetSize(0);
    ARROW_RETURN_NOT_OK(window_.Reserve(range.length));
    ARROW_RETURN_NOT_OK(chunk_.file->Read(range, window_.data()));
    window_.SetSize(range.length);
    window_offset_ = start;
  }
  const int64_t skipped = start - window_offset_;
  return Bytes(window_.data() + skipped, std::min(window_.size() - skipped, left));
}

Result<const PageHeader*> PageSource::Peek() {
  int64_t header_room = kUsualHeaderSize;
  while (!header_) {
    const int64_t left = chunk_.runs[run_].size() - offset_;
    if (left == 0) {
      if (run_ + 1 == chunk_.runs.size()) return nullptr;
      StartRun(run_ + 1);
      continue;
    }
    if (chunk_.cipher) {
      ARROW_ASSIGN_OR_RAISE(header_, DecryptHeader(*chunk_.cipher, left));
      if (header_->kind == PageHeader::Kind::kOther) Drop();
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const Bytes start, BytesAt(offset_, header_room));
    const Result<PageHeader> header = ParsePageHeader(start, left - std::ssize(start));
    if (header.ok()) {
      header_ = *header;
      if (header->kind == PageHeader::Kind::kOther) Drop();
    } else if (std::ssize(start) < left) {
      // A header's statistics can be of any length.
      header_room = 4 * std::ssize(start);
    } else {
      return header.status();
    }
  }
  return &*header_;
}

Result<GrowingBuffer> PageSource::TakeDictionary() {
  ARROW_ASSIGN_OR_RAISE(const PageBody body, Take());
  GrowingBuffer page = std::exchange(inflated_, {});
  if (body.rest.data() == page.data()) {
    page.SetSize(std::ssize(body.rest));
  } else {
    ARROW_RETURN_NOT_OK(page.Reserve(std::ssize(body.rest) + kSpareRoom));
    ARROW_RETURN_NOT_OK(page.Append(body.rest.data(), std::ssize(body.rest)));
  }
  // A dictionary is mostly much larger than the pages that follow.
  window_ = {};
  decrypted_ = {};
  return page;
}

void PageSource::Drop() {
  if (!header_) return;
  offset_ += int64_t{header_->header_size} + header_->compressed_size;
  ++pages_passed_;
  header_.reset();
}

Result<PageBody> PageSource::Take() {
  SharedPage* const shared = chunk_.runs[run_].shared.get();
  if (shared == nullptr) return Open(false);
  const std::scoped_lock lock(shared->mutex);
  if (!shared->body) {
    // The buffers stay with the page, so they start at its size.
    inflated_ = {};
    ARROW_ASSIGN_OR_RAISE(shared->body, Open(false));
    shared->stored = std::exchange(chunk_.cipher ? decrypted_ : window_, {});
    shared->inflated = std::exchange(inflated_, {});
    shared->memory.Resize(shared->stored.size() + shared->inflated.room());
  }
  Drop();
  return *shared->body;
}

Result<PageBody> PageSource::Open(bool only_repetitions) {
  const PageHeader header = header_.value_or(PageHeader{});
  ARROW_ASSIGN_OR_RAISE(const Bytes page,
                        BytesAt(offset_, int64_t{header.header_size} + header.compressed_size));
  Bytes stored = page.subspan(header.header_size, header.compressed_size);
  if (const auto& cipher = chunk_.cipher) {
    ARROW_ASSIGN_OR_RAISE(stored, cipher->ReadPage(Ordinal(*cipher), header, stored, decrypted_));
  }
  Drop();
  if (!only_repetitions && !chunk_.cipher && header.crc &&
      *header.crc != libdeflate_crc32(0, stored.data(), stored.size())) {
    return Status::Invalid("a page fails its checksum: the file is damaged");
  }
  const int32_t levels_size = header.repetition_size + header.definition_size;
  const PageBody body{stored.first(levels_size), stored.subspan(levels_size)};
  if (chunk_.codec == arrow::Compression::UNCOMPRESSED || !header.is_compressed) return body;

  const int32_t size = header.uncompressed_size - levels_size;
  if (size == 0 || (only_repetitions && header.kind == PageHeader::Kind::kDataV2))
    return PageBody{body.levels, {}};
  if (size > counted_) {
    ARROW_ASSIGN_OR_RAISE(const bool is_possible, CanInflateTo(chunk_.codec, body.rest, size));
    if (!is_possible) return Undecodable("wrong size");
  }
  if (size > std::max(counted_, LargePages::kLeastSize) && chunk_.large_pages) {
    ARROW_RETURN_NOT_OK(chunk_.large_pages->Add(size - std::exchange(counted_, size)));
  }
  ARROW_RETURN_NOT_OK(inflated_.Reserve(size + kSpareRoom));
  const std::span<uint8_t> output(inflated_.data(), size);
  if (only_repetitions && chunk_.codec == arrow::Compression::ZSTD &&
      header.repetition_encoding == parquet::Encoding::RLE &&
      InflateFirstLevels(body.rest, output)) {
    return PageBody{body.levels, output};
  }
  const Result<int64_t> inflated = Inflate(chunk_.codec, body.rest, output);
  if (inflated.ok() && *inflated == size) return PageBody{body.levels, output};
  if (inflated.status().IsOutOfMemory()) return Status::OutOfMemory("out of memory");
  const std::string& codec = arrow::util::Codec::GetCodecAsString(chunk_.codec);
  if (inflated.status().IsNotImplemented()) {
    return Status::NotImplemented("pages compressed with ", codec, " are not supported");
  }
  return Undecodable(inflated.ok() ? "wrong size" : "it is not valid " + codec);
}

}  // namespace calve::read::parquet_format
