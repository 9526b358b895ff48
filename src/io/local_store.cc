#include <arrow/buffer.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <mutex>
#include <system_error>
#include <utility>

#include "io/descriptor.h"
#include "io/open_store.h"
#include "io/uri.h"
#include "runtime/cancellation.h"

namespace calve::io {
namespace {

// A long read looks at its stop token this often.
constexpr int64_t kLongestRead = int64_t{16} << 20;
// The cache is sampled this far apart. A wrong guess costs only a wait.
constexpr int64_t kProbeStep = 512 << 10;

Status LocalFailure(const std::string& uri, int error) {
  if (error == ENOENT || error == ENOTDIR) return NotFound(uri + ": no such file");
  if (error == EISDIR) return NotFound(uri + ": is a folder, not a file");
  std::string message = uri + ": " + std::generic_category().message(error);
  if (error == EACCES || error == EPERM) return AccessDenied(std::move(message));
  if (error == EMFILE) message += "; raise the limit with `ulimit -n`";
  return Status::IOError(message);
}

// An open regular file. Failures name `uri`. Thread-safe.
class LocalFile {
 public:
  static Result<std::unique_ptr<LocalFile>> Open(const std::string& uri, const std::string& path) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return LocalFailure(uri, errno);
    std::unique_ptr<LocalFile> file(new LocalFile(uri, descriptor));
    struct stat facts{};
    if (fstat(descriptor, &facts) != 0) return LocalFailure(uri, errno);
    if (S_ISDIR(facts.st_mode)) return LocalFailure(uri, EISDIR);
    if (!S_ISREG(facts.st_mode)) return Status::IOError(uri, ": is not a regular file");
    file->size_ = facts.st_size;
    return file;
  }

  // When it was opened.
  int64_t size() const { return size_; }

  // Blocks. The range must lie within `size`.
  Status Read(ByteRange range, uint8_t* out) const {
    for (int64_t filled = 0; filled < range.length;) {
      const ssize_t count =
          pread(descriptor_.get(), out + filled, range.length - filled, range.offset + filled);
      if (count == 0) return Status::IOError(uri_, ": the file shrank while it was read");
      if (count < 0 && errno != EINTR) return LocalFailure(uri_, errno);
      filled += std::max<ssize_t>(count, 0);
    }
    return Status::OK();
  }

  // Whether the kernel seems to hold these ranges in memory, so that `Read` would not wait.
  bool IsCached(std::span<const ByteRange> ranges) const {
    return std::ranges::all_of(ranges, [&](const ByteRange& range) {
      for (int64_t offset = range.offset; offset < range.end(); offset += kProbeStep) {
        if (!descriptor_.IsInMemory(offset)) return false;
      }
      return descriptor_.IsInMemory(range.end() - 1);
    });
  }

 private:
  LocalFile(std::string uri, int descriptor) : uri_(std::move(uri)), descriptor_(descriptor) {}

  const std::string uri_;
  const Descriptor descriptor_;
  int64_t size_ = 0;
};

Result<std::string> PathOf(const std::string& uri) {
  // The system would stop at the NUL, and open another file.
  if (uri.find('\0') != std::string::npos)
    return Status::Invalid(uri, ": the path has a NUL in it");
  std::string path = Canonical(uri);
  return path.empty() ? "." : std::move(path);
}

Status Fill(const LocalFile& file, const ByteRange& range, const ReadRequest& request) {
  for (int64_t filled = 0; filled < range.length; filled += kLongestRead) {
    if (request.context.stop.stop_requested()) return runtime::CancelledStatus();
    const ByteRange piece{range.offset + filled, std::min(range.length - filled, kLongestRead)};
    ARROW_RETURN_NOT_OK(file.Read(piece, request.destination->mutable_data() + filled));
  }
  return Status::OK();
}

Result<ReadResult> ReadFile(ReadRequest request) {
  if (request.context.stop.stop_requested()) return runtime::CancelledStatus();
  ARROW_RETURN_NOT_OK(CheckRequest(request));
  ARROW_ASSIGN_OR_RAISE(const std::string path, PathOf(request.uri));
  const auto& recorder = request.context.recorder;
  if (recorder) recorder->Add(&Metrics::requests);

  ARROW_ASSIGN_OR_RAISE(const auto file, LocalFile::Open(request.uri, path));
  const ByteRange range = Clip(request.range, file->size());
  if (request.range.length == ByteRange::kToEnd) {
    auto allocated = arrow::AllocateBuffer(range.length);
    ARROW_RETURN_NOT_OK(Within(request.uri, allocated.status()));
    request.destination = std::move(allocated).ValueUnsafe();
  }
  ARROW_RETURN_NOT_OK(Fill(*file, range, request));
  if (recorder) recorder->Add(&Metrics::bytes, range.length);
  return ReadResult{arrow::SliceMutableBuffer(std::move(request.destination), 0, range.length),
                    range.offset, file->size()};
}

Result<Listing> ListFolder(const std::string& folder, const CallContext& context) {
  if (context.stop.stop_requested()) return runtime::CancelledStatus();
  ARROW_ASSIGN_OR_RAISE(const std::string path, PathOf(folder));
  if (context.recorder) context.recorder->Add(&Metrics::requests);

  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (context.stop.stop_requested()) return runtime::CancelledStatus();
    // A broken link is listed, so that reading it reports the fault.
    std::error_code broken;
    if (!entry->is_directory(broken)) names.push_back(entry->path().filename());
  }
  if (error) {
    const Status failure = LocalFailure(folder, error.value());
    if (!IsNotFound(failure)) return failure;
  }
  std::ranges::sort(names);
  return Listing{std::move(names)};
}

// A file whose wanted bytes were in the kernel's cache. It holds a descriptor only from the first
// `Read` on, since thousands may be waiting for their turn. It is read and not mapped, since a
// mapped file that shrank would kill the process.
class CachedFile final : public BytesAtHand {
 public:
  CachedFile(std::string uri, std::string path, int64_t size)
      : uri_(std::move(uri)), path_(std::move(path)), size_(size) {}

  Status Read(ByteRange range, uint8_t* out) override {
    std::call_once(opened_, [&] { failure_ = LocalFile::Open(uri_, path_).Value(&file_); });
    ARROW_RETURN_NOT_OK(failure_);
    if (file_->size() != size_) {
      return Status::IOError(uri_, ": the file changed while it was being read");
    }
    return file_->Read(range, out);
  }

 private:
  const std::string uri_;
  const std::string path_;
  const int64_t size_;
  std::once_flag opened_;
  Status failure_;
  std::unique_ptr<LocalFile> file_;
};

class LocalStore final : public Store {
 public:
  explicit LocalStore(std::shared_ptr<runtime::Executor> blocking)
      : blocking_(std::move(blocking)) {}

  void Read(ReadRequest request, ReadCallback done) override {
    blocking_->Submit([request = std::move(request), done = std::move(done)]() mutable {
      done(Guarded([&] { return ReadFile(std::move(request)); }));
    });
  }

  void List(std::string folder, CallContext context, ListCallback done) override {
    blocking_->Submit(
        [folder = std::move(folder), context = std::move(context), done = std::move(done)] {
          done(Guarded([&] { return ListFolder(folder, context); }));
        });
  }

  AccessHints Hints(std::string_view /*uri*/) const override {
    return {.merge_gap = 8 << 10,
            .whole_file = 128 << 10,
            .useful_read_ahead = 4 << 20,
            .is_far = false};
  }

  std::shared_ptr<BytesAtHand> FindAtHand(const WantedAtHand& wanted) override {
    const auto& [uri, size, ranges, recorder, cache] = wanted;
    // Whatever is wrong here, the read that follows reports.
    std::string path = PathOf(uri).ValueOr("");
    const auto file = LocalFile::Open(uri, path);
    if (!file.ok() || (*file)->size() != size || !(*file)->IsCached(ranges)) return nullptr;
    recorder->Update([&](Metrics& metrics) {
      metrics.requests += std::ssize(ranges);
      for (const ByteRange& range : ranges) metrics.bytes += range.length;
    });
    return std::make_shared<CachedFile>(uri, std::move(path), size);
  }

 private:
  const std::shared_ptr<runtime::Executor> blocking_;
};

}  // namespace

std::shared_ptr<Store> MakeLocalStore(std::shared_ptr<runtime::Executor> blocking) {
  return std::make_shared<LocalStore>(std::move(blocking));
}

}  // namespace calve::io
