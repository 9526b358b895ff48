#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include "base/durable.h"
#include "changes/checkpoint.h"

namespace calve::changes {
namespace {

// Room for a very long filter, but not for a file of data that was named by mistake.
constexpr off_t kLargestCheckpoint = off_t{256} << 20U;

Status CannotUse(const std::string& path, int code = errno) {
  return Status::IOError("cannot use the checkpoint ", path, ": ",
                         std::generic_category().message(code));
}

Result<std::optional<Checkpoint>> ReadCheckpoint(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) {
    if (errno == ENOENT) return std::nullopt;
    return CannotUse(path);
  }
  if (!S_ISREG(info.st_mode) || info.st_size > kLargestCheckpoint) {
    return Status::Invalid(path, " is no checkpoint; name a file of calve's, or a new one");
  }
  const std::ifstream file(path, std::ios::binary);
  if (!file) return CannotUse(path);
  std::ostringstream text;
  text << file.rdbuf();
  Result<Checkpoint> checkpoint = Checkpoint::FromJson(text.view());
  const Status& status = checkpoint.status();
  if (status.ok()) return *std::move(checkpoint);
  if (!status.IsInvalid())
    return status.WithMessage("the checkpoint ", path, " ", status.message());
  return Status::Invalid("the checkpoint ", path, " is damaged: ", status.message(),
                         "; restore it, or remove it to start again");
}

}  // namespace

CheckpointFile::CheckpointFile(std::string path, std::string lock_path)
    : path_(std::move(path)),
      lock_path_(std::move(lock_path)),
      lock_(open(lock_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)) {}

Result<std::unique_ptr<CheckpointFile>> CheckpointFile::Hold(const std::string& path) {
  if (path.find("://") != path.npos || path.ends_with('/')) {
    return Status::Invalid("the checkpoint ", path, " must be a local file");
  }
  // Every way to the file leads to one lock, and a link stays a link.
  std::error_code error;
  const auto whole =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) return CannotUse(path, error.value());
  const auto lock_path = whole.parent_path() / ("." + whole.filename().string() + ".calve-lock");
  while (true) {
    std::unique_ptr<CheckpointFile> file(new CheckpointFile(whole, lock_path));
    if (!file->lock_.valid()) return CannotUse(path);
    if (flock(file->lock_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return CannotUse(path);
      return Status::IOError("the checkpoint ", path,
                             " is in use: another run holds it; end that, or name another");
    }
    // Its last holder may have removed it since it was opened.
    struct stat info{};
    if (fstat(file->lock_.get(), &info) != 0) return CannotUse(path);
    if (info.st_nlink == 0) continue;
    file->holder_ = getpid();
    return file;
  }
}

CheckpointFile::~CheckpointFile() {
  if (holder_ == getpid()) unlink(lock_path_.c_str());
}

Result<std::optional<Checkpoint>> CheckpointFile::Read() const { return ReadCheckpoint(path_); }

std::optional<Checkpoint> CheckpointFile::ReadNext() const {
  return ReadCheckpoint(next_path()).ValueOr(std::nullopt);
}

Status CheckpointFile::WriteAtomically(const std::string& target,
                                       const Checkpoint& checkpoint) const {
  const std::string staged = lock_path_ + ".tmp";
  std::ofstream file(staged, std::ios::binary);
  file << checkpoint.ToJson();
  file.close();
  Status status = file ? MakeDurable(staged) : CannotUse(target);
  if (status.ok() && rename(staged.c_str(), target.c_str()) != 0) status = CannotUse(target);
  if (!status.ok()) unlink(staged.c_str());
  return status;
}

Status CheckpointFile::WriteNext(const Checkpoint& next) {
  ARROW_RETURN_NOT_OK(WriteAtomically(next_path(), next));
  written_next_ = next;
  return MakeDurable(std::filesystem::path(path_).parent_path());
}

Status CheckpointFile::RemoveNext() {
  written_next_.reset();
  return unlink(next_path().c_str()) == 0 || errno == ENOENT ? Status::OK()
                                                             : CannotUse(next_path());
}

Status CheckpointFile::Replace(const Checkpoint& checkpoint) {
  if (written_next_ != checkpoint) {
    ARROW_RETURN_NOT_OK(WriteAtomically(path_, checkpoint));
  } else if (rename(next_path().c_str(), path_.c_str()) != 0) {
    return CannotUse(path_);
  }
  ARROW_RETURN_NOT_OK(MakeDurable(std::filesystem::path(path_).parent_path()));
  return written_next_ && written_next_->steps > checkpoint.steps ? Status::OK() : RemoveNext();
}

}  // namespace calve::changes
