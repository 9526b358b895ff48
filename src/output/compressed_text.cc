#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>

#include <string>
#include <utility>

#include "output/encoder.h"
#include "runtime/recycling_pool.h"

namespace calve::output {
namespace {

using arrow::io::CompressedOutputStream;
using CodecPtr = std::unique_ptr<arrow::util::Codec>;

Result<CodecPtr> MakeCodec(arrow::Compression::type type) {
  // Arrow's defaults for these two, 9 and 8, favour size far over speed.
  if (type == arrow::Compression::GZIP) return arrow::util::Codec::Create(type, 6);
  if (type == arrow::Compression::BROTLI) return arrow::util::Codec::Create(type, 4);
  return arrow::util::Codec::Create(type);
}

// A whole member or frame. Arrow has no other way than a stream to make one in every codec.
Result<std::shared_ptr<arrow::Buffer>> CompressApart(arrow::Compression::type type,
                                                     const arrow::Buffer& text) {
  arrow::MemoryPool* const pool = runtime::RecyclingPool();
  ARROW_ASSIGN_OR_RAISE(const CodecPtr codec, MakeCodec(type));
  ARROW_ASSIGN_OR_RAISE(const auto out,
                        arrow::io::BufferOutputStream::Create(text.size() / 2 + 64, pool));
  ARROW_ASSIGN_OR_RAISE(const auto stream, CompressedOutputStream::Make(codec.get(), out, pool));
  if (text.size() > 0) ARROW_RETURN_NOT_OK(stream->Write(text.data(), text.size()));
  ARROW_RETURN_NOT_OK(stream->Close());
  return out->Finish();
}

// Output that stopped between two members would pass for whole, so the last byte always waits.
class MemberAssembler final : public Assembler {
 public:
  MemberAssembler(StreamPtr stream, const arrow::Buffer& header, bool header_is_blank)
      : stream_(std::move(stream)),
        withheld_(header.ToString()),
        may_drop_withheld_(header_is_blank) {}

  Status Append(const Piece& piece) override {
    if (std::exchange(may_drop_withheld_, false)) withheld_.clear();
    const std::string_view member(*static_cast<const TextPiece&>(piece).bytes);
    ARROW_RETURN_NOT_OK(stream_->Write(std::exchange(withheld_, std::string(1, member.back()))));
    return stream_->Write(member.substr(0, member.size() - 1));
  }

  Status Finish() override { return stream_->Write(withheld_); }

 private:
  StreamPtr stream_;
  std::string withheld_;
  // A member with no text is needed only where it is the only one.
  bool may_drop_withheld_;
};

class MemberEncoder final : public Encoder {
 public:
  MemberEncoder(std::unique_ptr<const Encoder> text, arrow::Compression::type codec)
      : text_(std::move(text)), codec_(codec) {}

  Status Prepare() {
    ARROW_ASSIGN_OR_RAISE(const auto header, EmptyFile(*text_));
    header_is_blank_ = header->size() == 0;
    return CompressApart(codec_, *header).Value(&header_);
  }

  Result<PiecePtr> Encode(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(const PiecePtr plain, text_->Encode(rows));
    auto piece = std::make_unique<TextPiece>();
    ARROW_ASSIGN_OR_RAISE(piece->bytes,
                          CompressApart(codec_, *static_cast<const TextPiece&>(*plain).bytes));
    piece->rows = plain->rows;
    piece->file_bytes = piece->bytes->size();
    piece->memory_bytes = piece->bytes->capacity();
    return piece;
  }

  MadeAssembler Begin(const StreamPtr& stream) const override {
    return std::make_unique<MemberAssembler>(stream, *header_, header_is_blank_);
  }

 private:
  std::unique_ptr<const Encoder> text_;
  arrow::Compression::type codec_;
  std::shared_ptr<arrow::Buffer> header_;
  bool header_is_blank_ = false;
};

// Compresses a file as one stream, on whichever thread appends to it.
class StreamAssembler final : public Assembler {
 public:
  Status Begin(const Encoder& text, arrow::Compression::type type, const StreamPtr& stream) {
    ARROW_ASSIGN_OR_RAISE(codec_, MakeCodec(type));
    ARROW_ASSIGN_OR_RAISE(compressed_, CompressedOutputStream::Make(codec_.get(), stream));
    return text.Begin(compressed_).Value(&text_);
  }

  Status Append(const Piece& piece) override { return text_->Append(piece); }

  Status Finish() override {
    ARROW_RETURN_NOT_OK(text_->Finish());
    return compressed_->Close();
  }

 private:
  CodecPtr codec_;
  StreamPtr compressed_;
  std::unique_ptr<Assembler> text_;
};

class StreamEncoder final : public Encoder {
 public:
  StreamEncoder(std::unique_ptr<const Encoder> text, arrow::Compression::type codec)
      : text_(std::move(text)), codec_(codec) {}

  Result<PiecePtr> Encode(Rows rows) const override { return text_->Encode(rows); }

  MadeAssembler Begin(const StreamPtr& stream) const override {
    auto assembler = std::make_unique<StreamAssembler>();
    ARROW_RETURN_NOT_OK(assembler->Begin(*text_, codec_, stream));
    return assembler;
  }

 private:
  std::unique_ptr<const Encoder> text_;
  arrow::Compression::type codec_;
};

}  // namespace

MadeEncoder Compress(std::unique_ptr<const Encoder> text, const Encoding& encoding) {
  if (!encoding.compresses_apart()) {
    return std::make_unique<StreamEncoder>(std::move(text), encoding.codec);
  }
  auto encoder = std::make_unique<MemberEncoder>(std::move(text), encoding.codec);
  ARROW_RETURN_NOT_OK(encoder->Prepare());
  return encoder;
}

}  // namespace calve::output
