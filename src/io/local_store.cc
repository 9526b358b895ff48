#include "io/local_store.h"

#include <arrow/buffer.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "io/descriptor.h"
#include "io/uri.h"
#include "runtime/cancellation.h"

namespace calve::io {
namespace {

// A long read looks at its stop token this often.
constexpr int64_t kLongestRead = int64_t{16} << 20;

Status Failure(const std::string& uri, int error) {
  if (error == ENOENT || error == ENOTDIR) return NotFound(uri + ": no such file");
  if (error == EISDIR) return NotFound(uri + ": is a folder, not a file");
  std::string message = uri + ": " + std::generic_category().message(error);
  if (error == EACCES || error == EPERM) return AccessDenied(std::move(message));
  if (error == EMFILE) message += "; raise the limit with `ulimit -n`";
  return Status::IOError(message);
}

Result<std::string> PathOf(const std::string& uri) {
  // The system would stop at the NUL, and open another file.
  if (uri.find('\0') != std::string::npos)
    return Status::Invalid(uri, ": the path has a NUL in it");
  std::string path = Canonical(uri);
  return path.empty() ? "." : std::move(path);
}

Status Fill(const Descriptor& file, const ByteRange& range, const ReadRequest& request) {
  for (int64_t filled = 0; filled < range.length;) {
    if (request.context.stop.stop_requested()) return runtime::CancelledStatus();
    const ssize_t count =
        pread(file.get(), request.destination->mutable_data() + filled,
              std::min(range.length - filled, kLongestRead), range.offset + filled);
    if (count == 0) return Status::IOError(request.uri, ": the file shrank while it was read");
    if (count < 0 && errno != EINTR) return Failure(request.uri, errno);
    filled += std::max<ssize_t>(count, 0);
  }
  return Status::OK();
}

Result<ReadResult> ReadFile(ReadRequest request) {
  if (request.context.stop.stop_requested()) return runtime::CancelledStatus();
  ARROW_RETURN_NOT_OK(CheckRequest(request));
  ARROW_ASSIGN_OR_RAISE(const std::string path, PathOf(request.uri));
  const auto& recorder = request.context.recorder;
  if (recorder) recorder->Add(&Metrics::requests);

  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat facts{};
  if (!file.valid() || fstat(file.get(), &facts) != 0) return Failure(request.uri, errno);
  if (S_ISDIR(facts.st_mode)) return Failure(request.uri, EISDIR);
  if (!S_ISREG(facts.st_mode)) return Status::IOError(request.uri, ": is not a regular file");

  const ByteRange range = Clip(request.range, facts.st_size);
  if (request.range.length == ByteRange::kToEnd) {
    auto allocated = arrow::AllocateBuffer(range.length);
    ARROW_RETURN_NOT_OK(Within(request.uri, allocated.status()));
    request.destination = std::move(allocated).ValueUnsafe();
  }
  ARROW_RETURN_NOT_OK(Fill(file, range, request));
  if (recorder) recorder->Add(&Metrics::bytes, range.length);
  return ReadResult{arrow::SliceMutableBuffer(std::move(request.destination), 0, range.length),
                    range.offset, facts.st_size};
}

Result<std::vector<std::string>> ListFolder(const std::string& folder, const CallContext& context) {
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
    const Status failure = Failure(folder, error.value());
    if (!IsNotFound(failure)) return failure;
  }
  std::ranges::sort(names);
  return names;
}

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
    return {.merge_gap = 8 << 10, .whole_file = 128 << 10, .useful_read_ahead = 16 << 20};
  }

 private:
  const std::shared_ptr<runtime::Executor> blocking_;
};

}  // namespace

std::shared_ptr<Store> MakeLocalStore(std::shared_ptr<runtime::Executor> blocking) {
  return std::make_shared<LocalStore>(std::move(blocking));
}

}  // namespace calve::io
