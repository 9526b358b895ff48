#include "io/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace calve::io {
namespace {

// The cache is sampled this far apart. A wrong guess costs only a wait.
constexpr int64_t kProbeStep = 512 << 10;

}  // namespace

Status LocalFailure(const std::string& uri, int error) {
  if (error == ENOENT || error == ENOTDIR) return NotFound(uri + ": no such file");
  if (error == EISDIR) return NotFound(uri + ": is a folder, not a file");
  std::string message = uri + ": " + std::generic_category().message(error);
  if (error == EACCES || error == EPERM) return AccessDenied(std::move(message));
  if (error == EMFILE) message += "; raise the limit with `ulimit -n`";
  return Status::IOError(message);
}

Result<std::unique_ptr<LocalFile>> LocalFile::Open(const std::string& uri,
                                                   const std::string& path) {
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

Status LocalFile::Read(ByteRange range, uint8_t* out) const {
  for (int64_t filled = 0; filled < range.length;) {
    const ssize_t count =
        pread(descriptor_.get(), out + filled, range.length - filled, range.offset + filled);
    if (count == 0) return Status::IOError(uri_, ": the file shrank while it was read");
    if (count < 0 && errno != EINTR) return LocalFailure(uri_, errno);
    filled += std::max<ssize_t>(count, 0);
  }
  return Status::OK();
}

bool LocalFile::IsCached(std::span<const ByteRange> ranges) const {
  const auto has = [&](int64_t offset) {
    uint8_t byte = 0;
    const iovec into{&byte, 1};
    return preadv2(descriptor_.get(), &into, 1, offset, RWF_NOWAIT) == 1;
  };
  return std::ranges::all_of(ranges, [&](const ByteRange& range) {
    for (int64_t offset = range.offset; offset < range.end(); offset += kProbeStep) {
      if (!has(offset)) return false;
    }
    return has(range.end() - 1);
  });
}

}  // namespace calve::io
