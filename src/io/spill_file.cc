#include "io/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <system_error>
#include <utility>

#include "base/variables.h"

namespace calve::io {
namespace {

// Repeats a `pread` or `pwrite` until it has moved all the bytes. Gives the error's number, or 0.
template <typename Move>
int MoveAll(int64_t size, const Move& move) {
  for (int64_t done = 0; done < size;) {
    const ssize_t moved = move(done);
    if (moved == 0) return EIO;
    if (moved < 0 && errno != EINTR) return errno;
    if (moved > 0) done += moved;
  }
  return 0;
}

// No part of the file is written twice.
encryption::Nonce NonceOf(const SpillFile::Extent& extent) {
  encryption::Nonce nonce{};
  std::memcpy(nonce.data(), &extent.offset, sizeof(extent.offset));
  return nonce;
}

}  // namespace

SpillFile::SpillFile(const std::string& directory, std::string contents)
    : directory_(FolderForSpills(directory)), contents_(std::move(contents)) {}

Status SpillFile::Open() {
  ARROW_ASSIGN_OR_RAISE(key_, encryption::RandomKey());
  int number = -1;
#ifdef O_TMPFILE
  number = open(directory_.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
#endif
  if (number < 0) {
    std::string path = directory_ + "/calve-spill-XXXXXX";
    number = mkostemp(path.data(), O_CLOEXEC);
    if (number < 0) return Failure("make", errno);
    unlink(path.c_str());
  }
  file_.emplace(number);
  return Status::OK();
}

Status SpillFile::Failure(const char* action, int error) const {
  return Status::IOError(
      "the ", contents_, " pass the memory limit, and calve cannot ", action,
      " a temporary file in ", directory_, ": ", std::generic_category().message(error),
      "; raise the limit, or name another folder with the spill option or TMPDIR");
}

Result<SpillFile::Extent> SpillFile::Write(std::span<const uint8_t> bytes) {
  Extent extent{.size = std::ssize(bytes)};
  {
    const std::lock_guard lock(mutex_);
    if (!file_) ARROW_RETURN_NOT_OK(Open());
    extent.offset = size_.fetch_add(extent.size);
  }
  const auto stored = std::make_unique_for_overwrite<uint8_t[]>(bytes.size());
  ARROW_ASSIGN_OR_RAISE(extent.tag,
                        encryption::Encrypt(key_, NonceOf(extent), "", bytes, stored.get()));
  const int error = MoveAll(extent.size, [&](int64_t done) {
    return pwrite(file_->get(), stored.get() + done, extent.size - done, extent.offset + done);
  });
  if (error != 0) return Failure("write to", error);
  return extent;
}

Status SpillFile::Read(Extent extent, uint8_t* into) const {
  const int error = MoveAll(extent.size, [&](int64_t done) {
    return pread(file_->get(), into + done, extent.size - done, extent.offset + done);
  });
  if (error != 0) return Failure("read from", error);
  const encryption::Bytes stored(into, extent.size);
  if (encryption::Decrypt(key_, NonceOf(extent), "", stored, extent.tag, into)) return Status::OK();
  return Failure("read from", EBADMSG);
}

Status SpillFile::Take(Extent extent, uint8_t* into) const {
  ARROW_RETURN_NOT_OK(Read(extent, into));
#ifdef FALLOC_FL_PUNCH_HOLE
  // Where this fails, the space comes back when the file is closed.
  static_cast<void>(fallocate(file_->get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                              extent.offset, extent.size));
#endif
  return Status::OK();
}

}  // namespace calve::io
