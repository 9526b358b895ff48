#include "output/sink.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include <functional>
#include <map>
#include <utility>

namespace calve::output {
namespace {

// Arrow and Parquet write many small pieces: lengths, padding, headers.
constexpr size_t kSmallWrite = size_t{32} << 10U;
// What an unfinished file costs in memory before it has any rows.
constexpr int64_t kBytesPerFile = 1024;

using WriteBytes = std::function<Status(std::string_view)>;

class FileStream final : public arrow::io::OutputStream {
 public:
  explicit FileStream(WriteBytes write) : write_(std::move(write)) {}

  Status Write(const void* data, int64_t size) override {
    if (!write_) return Status::OK();
    const std::string_view bytes(static_cast<const char*>(data), size);
    position_ += size;
    if (pending_.size() + bytes.size() >= kSmallWrite) ARROW_RETURN_NOT_OK(Flush());
    if (bytes.size() >= kSmallWrite) return write_(bytes);
    pending_.append(bytes);
    return Status::OK();
  }

  // Frees the buffer too, since a folder may have thousands of these.
  Status Flush() override {
    const std::string bytes = std::move(pending_);
    pending_.clear();
    return write_ && !bytes.empty() ? write_(bytes) : Status::OK();
  }

  Result<int64_t> Tell() const override { return position_; }
  Status Close() override { return Flush(); }
  bool closed() const override { return false; }

  // Drops every later write.
  void Detach() { write_ = nullptr; }

 private:
  WriteBytes write_;
  std::string pending_;
  int64_t position_ = 0;
};

// Writes nothing before the first piece: a header alone would pass for a result with no rows.
class FileSink final : public Sink {
 public:
  FileSink(WriteBytes write, const Encoder& encoder)
      : stream_(std::make_shared<FileStream>(std::move(write))), encoder_(encoder) {}

  // Arrow's compressor ends its stream when destroyed, which would pass a part off as the whole.
  ~FileSink() override { stream_->Detach(); }

  Status Append(const std::string& /*partition*/, const Piece& piece) override {
    ARROW_RETURN_NOT_OK(Begin());
    ARROW_RETURN_NOT_OK(assembler_->Append(piece));
    piece_bytes_ += piece.file_bytes;
    return stream_->Flush();
  }

  Status Finish() override {
    ARROW_RETURN_NOT_OK(Begin());
    ARROW_RETURN_NOT_OK(assembler_->Finish());
    return stream_->Flush();
  }

  int64_t piece_bytes() const { return piece_bytes_; }
  int64_t held_bytes() const { return assembler_ ? kBytesPerFile + assembler_->held_bytes() : 0; }

 private:
  Status Begin() { return assembler_ ? Status::OK() : encoder_.Begin(stream_).Value(&assembler_); }

  std::shared_ptr<FileStream> stream_;
  const Encoder& encoder_;
  std::unique_ptr<Assembler> assembler_;
  int64_t piece_bytes_ = 0;
};

class FolderSink final : public Sink {
 public:
  FolderSink(OutputFolder& folder, const Encoder& encoder, FolderLayout layout)
      : folder_(folder), encoder_(encoder), layout_(std::move(layout)) {}

  Status Append(const std::string& partition, const Piece& piece) override {
    std::unique_ptr<FileSink>& file = unfinished_[partition];
    if (file) held_bytes_ -= file->held_bytes();
    if (file && piece.file_bytes > layout_.room - file->piece_bytes()) {
      ARROW_RETURN_NOT_OK(std::exchange(file, nullptr)->Finish());
    }
    if (!file) {
      ARROW_ASSIGN_OR_RAISE(WriteBytes write, AddFile(partition));
      file = std::make_unique<FileSink>(std::move(write), encoder_);
    }
    ARROW_RETURN_NOT_OK(file->Append(partition, piece));
    held_bytes_ += file->held_bytes();
    return held_bytes_ > layout_.endings_bytes ? FinishFiles() : Status::OK();
  }

  Status Finish() override {
    if (files_ > 0) return FinishFiles();
    ARROW_ASSIGN_OR_RAISE(const WriteBytes write, AddFile(""));
    return write(std::string_view(*layout_.empty_file));
  }

 private:
  // One count over all partitions, so that nothing of a finished one need be remembered.
  Result<WriteBytes> AddFile(const std::string& partition) {
    std::string name = fmt::format("{}part-{:08}{}", partition, files_++, layout_.ending);
    ARROW_RETURN_NOT_OK(folder_.Create(name));
    return WriteBytes([this, name = std::move(name)](std::string_view bytes) {
      return folder_.Append(name, bytes);
    });
  }

  Status FinishFiles() {
    for (const auto& [partition, file] : unfinished_) ARROW_RETURN_NOT_OK(file->Finish());
    unfinished_.clear();
    held_bytes_ = 0;
    return Status::OK();
  }

  OutputFolder& folder_;
  const Encoder& encoder_;
  const FolderLayout layout_;
  std::map<std::string, std::unique_ptr<FileSink>> unfinished_;
  int64_t held_bytes_ = 0;
  int64_t files_ = 0;
};

}  // namespace

std::unique_ptr<Sink> MakeFileSink(OutputFile& file, const Encoder& encoder) {
  return std::make_unique<FileSink>([&file](std::string_view bytes) { return file.Write(bytes); },
                                    encoder);
}

std::unique_ptr<Sink> MakeFolderSink(OutputFolder& folder, const Encoder& encoder,
                                     FolderLayout layout) {
  return std::make_unique<FolderSink>(folder, encoder, std::move(layout));
}

}  // namespace calve::output
