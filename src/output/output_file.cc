#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <mutex>
#include <utility>

#include "base/durable.h"
#include "base/status.h"
#include "base/text.h"
#include "calve/output.h"
#include "output/staging.h"

namespace calve {
namespace {

constexpr int kMaxLinks = 40;
constexpr int kDefaultTerminalWidth = 80;

// Such a name may lead to a regular file that the shell opened, perhaps to append to. That file
// must be written through its descriptor, never replaced.
std::optional<int> DescriptorNamed(std::string_view path) {
  if (path.empty() || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view prefix : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(prefix)) return ParseNumber<int>(path.substr(prefix.size()));
  }
  return std::nullopt;
}

// A link stays a link: what it points to is replaced, or made.
std::string FollowLinks(std::string path) {
  std::array<char, PATH_MAX> target{};
  for (int i = 0; i < kMaxLinks && !DescriptorNamed(path); ++i) {
    const ssize_t length = readlink(path.c_str(), target.data(), target.size());
    if (length <= 0) break;
    path = target[0] == '/' ? std::string() : output::FolderOf(path);
    path.append(target.data(), length);
  }
  return path;
}

}  // namespace

struct OutputFile::State {
  Status Error(int code) const { return WriteError(path.empty() ? "standard output" : path, code); }

  Status Adopt(int opened) {
    if (opened < 0) return Error(errno);
    struct stat info{};
    const std::scoped_lock lock(mutex);
    descriptor = opened;
    is_terminal = isatty(opened) != 0;
    is_pipe = fstat(opened, &info) == 0 && (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode));
    return Status::OK();
  }

  // Holds the lock throughout, so that `Discard` cannot miss a file that is being made.
  Status Stage(std::optional<mode_t> older_mode) {
    const std::scoped_lock lock(mutex);
    if (discarded) return Error(ECANCELED);
    temporary = output::StageBeside(target, [&](const char* name) {
      descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, older_mode.value_or(0666));
      return descriptor >= 0;
    });
    if (temporary.empty()) return Error(errno);
    is_staged = true;
    // The umask may have narrowed the mode. Some file systems have no modes to set.
    if (older_mode) static_cast<void>(fchmod(descriptor, *older_mode));
    return Status::OK();
  }

  std::string path;
  std::string target;
  bool is_staged = false;
  std::atomic<bool> is_terminal = false;
  std::atomic<bool> discarded = false;
  std::atomic<int64_t> bytes_written = 0;

  // Guards changes to these three, and reads by any thread but the owner.
  std::mutex mutex;
  int descriptor = -1;
  bool is_pipe = false;
  std::string temporary;
};

OutputFile::OutputFile(std::string path) : state_(std::make_unique<State>()) {
  if (path != "-") state_->path = std::move(path);
}

OutputFile::~OutputFile() {
  Discard();
  if (state_->descriptor >= 0) close(state_->descriptor);
}

Status OutputFile::Open() {
  State& state = *state_;
  if (state.descriptor >= 0) return Status::Invalid("the output is open already");
  state.target = FollowLinks(state.path);
  if (const auto named = DescriptorNamed(state.target)) {
    return state.Adopt(fcntl(*named, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  }
  struct stat info{};
  if (stat(state.path.c_str(), &info) != 0) {
    return errno == ENOENT ? state.Stage(std::nullopt) : state.Error(errno);
  }
  if (!S_ISREG(info.st_mode)) {
    return state.Adopt(open(state.path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  }
  // A rename would replace a file that was made read-only to protect it.
  if (access(state.path.c_str(), W_OK) != 0) return state.Error(errno);
  return state.Stage(info.st_mode & 0777U);
}

Status OutputFile::Write(std::string_view bytes) {
  State& state = *state_;
  while (!bytes.empty()) {
    if (state.discarded) return state.Error(ECANCELED);
    const ssize_t written = write(state.descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
      state.bytes_written += written;
    } else if (errno == EAGAIN) {
      // Whoever shares the descriptor has made it non-blocking.
      pollfd wanted{.fd = state.descriptor, .events = POLLOUT};
      poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return state.Error(errno);
    }
  }
  return Status::OK();
}

Status OutputFile::Commit() {
  State& state = *state_;
  int descriptor = -1;
  {
    const std::scoped_lock lock(state.mutex);
    std::swap(descriptor, state.descriptor);
  }
  // A network file system may report a full disk only here.
  if (close(descriptor) != 0 && errno != EINTR) return state.Error(errno);
  const std::scoped_lock lock(state.mutex);
  if (state.discarded) return state.Error(ECANCELED);
  if (state.is_staged && rename(state.temporary.c_str(), state.target.c_str()) != 0) {
    return state.Error(errno);
  }
  state.temporary.clear();
  return Status::OK();
}

void OutputFile::Discard() {
  const std::scoped_lock lock(state_->mutex);
  state_->discarded = true;
  if (!state_->temporary.empty()) unlink(state_->temporary.c_str());
  state_->temporary.clear();
}

const std::string& OutputFile::path() const { return state_->path; }
bool OutputFile::is_staged() const { return state_->is_staged; }
bool OutputFile::is_terminal() const { return state_->is_terminal; }
int64_t OutputFile::bytes_written() const { return state_->bytes_written; }

int OutputFile::terminal_width() const {
  if (!is_terminal()) return 0;
  winsize size{};
  const bool known = ioctl(state_->descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : kDefaultTerminalWidth;
}

bool OutputFile::reader_is_gone() const {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->is_pipe || state_->descriptor < 0) return false;
  pollfd watched{.fd = state_->descriptor, .events = POLLOUT};
  return poll(&watched, 1, 0) > 0 && (watched.revents & (POLLERR | POLLHUP)) != 0;
}

}  // namespace calve
