#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/durable.h"
#include "calve/output.h"
#include "output/staging.h"

namespace calve {

struct OutputFolder::State {
  Status Error(int code, std::string_view name = {}) const {
    return WriteError(path + std::string(name), code);
  }

  Status Refusal(std::string_view reason) const {
    return Status::IOError("cannot write to ", path, ": ", reason);
  }

  Status NotEmpty() const { return Refusal("the folder is not empty; remove it, or name another"); }

  // Sets `target`, and gives the mode of the empty folder that is there, if one is.
  Result<std::optional<mode_t>> FindTarget() {
    if (!inner_name.empty()) {
      target = path + inner_name;
      return std::nullopt;
    }
    target = path.substr(0, path.find_last_not_of('/') + 1);
    struct stat info{};
    if (!target.empty() && lstat(target.c_str(), &info) != 0) {
      if (errno != ENOENT) return Error(errno);
      return std::nullopt;
    }
    if (stat(path.c_str(), &info) != 0 || access(path.c_str(), W_OK) != 0) return Error(errno);
    std::error_code error;
    target = std::filesystem::canonical(path, error);
    const bool is_empty = !error && std::filesystem::is_empty(target, error);
    if (error) return Error(error.value());
    if (!is_empty) return NotEmpty();
    // A rename fails on the first, and would leave the caller's shell in a folder that is gone.
    struct stat parent{};
    if ((stat(output::FolderOf(target).c_str(), &parent) == 0 && parent.st_dev != info.st_dev) ||
        std::filesystem::equivalent(target, ".", error)) {
      return Refusal("a mount point or the working folder cannot be replaced; name a folder in it");
    }
    return info.st_mode & 07777U;
  }

  // Holds the lock, so that `Discard` cannot miss what is being made.
  Result<int> OpenFile(const std::string& name, int flags) {
    const std::scoped_lock lock(mutex);
    if (temporary.empty()) return Error(ECANCELED);
    const std::string file = temporary + '/' + name + (inner_name.empty() ? "" : kUnfinished);
    const auto open_file = [&] { return open(file.c_str(), flags | O_WRONLY | O_CLOEXEC, 0666); };
    int descriptor = open_file();
    if (descriptor < 0 && errno == ENOENT && (flags & O_CREAT) != 0) {
      for (size_t end = name.find('/'); end != name.npos; end = name.find('/', end + 1)) {
        const std::string folder = temporary + '/' + name.substr(0, end);
        if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) return Error(errno, name);
      }
      descriptor = open_file();
    }
    if (descriptor < 0) return Error(errno, name);
    return descriptor;
  }

  Status Write(const std::string& name, int flags, std::string_view bytes) {
    if (name.starts_with('/') || ('/' + name + '/').find("/../") != name.npos) {
      return Refusal("the name " + name + " leads out of the folder");
    }
    ARROW_ASSIGN_OR_RAISE(const int descriptor, OpenFile(name, flags));
    int failure = 0;
    while (!bytes.empty() && failure == 0) {
      const ssize_t written = write(descriptor, bytes.data(), bytes.size());
      if (written >= 0) bytes.remove_prefix(written);
      if (written < 0 && errno != EINTR) failure = errno;
    }
    // A network file system may report a full disk only here.
    if (close(descriptor) != 0 && errno != EINTR && failure == 0) failure = errno;
    return failure == 0 ? Status::OK() : Error(failure, name);
  }

  // Last of all the files get their names, so that a search for those finds only whole ones.
  Status Settle() const {
    namespace fs = std::filesystem;
    const std::vector<fs::directory_entry> entries(fs::recursive_directory_iterator(temporary), {});
    for (const fs::directory_entry& entry : entries) {
      if (entry.is_regular_file()) ARROW_RETURN_NOT_OK(MakeDurable(entry.path()));
    }
    for (const fs::directory_entry& entry : entries) {
      if (!entry.is_directory()) fs::rename(entry, fs::path(entry).replace_extension());
    }
    for (const fs::directory_entry& entry : entries) {
      if (entry.is_directory()) ARROW_RETURN_NOT_OK(MakeDurable(entry.path()));
    }
    return MakeDurable(temporary);
  }

  static constexpr const char* kUnfinished = ".tmp";

  std::string path;
  std::string inner_name;
  std::string target;

  // Guards the rest.
  std::mutex mutex;
  std::string temporary;
  bool discarded = false;
};

OutputFolder::OutputFolder(std::string path) : state_(std::make_unique<State>()) {
  state_->path = IsNamedBy(path) ? std::move(path) : (path.empty() ? "." : path) + '/';
}

OutputFolder::OutputFolder(std::string path, std::string name) : OutputFolder(std::move(path)) {
  state_->inner_name = std::move(name);
}

OutputFolder::~OutputFolder() { Discard(); }

Status OutputFolder::Open() {
  State& state = *state_;
  if (!state.target.empty()) return Status::Invalid("the output is open already");
  ARROW_ASSIGN_OR_RAISE(const std::optional<mode_t> older_mode, state.FindTarget());
  const std::scoped_lock lock(state.mutex);
  if (state.discarded) return state.Error(ECANCELED);
  state.temporary = output::StageBeside(
      state.target, [&](const char* name) { return mkdir(name, older_mode.value_or(0777)) == 0; });
  if (state.temporary.empty()) return state.Error(errno);
  // The umask may have narrowed the mode. Some file systems have no modes to set.
  if (older_mode) static_cast<void>(chmod(state.temporary.c_str(), *older_mode));
  return Status::OK();
}

Status OutputFolder::Create(const std::string& name) {
  return state_->Write(name, O_CREAT | O_EXCL, {});
}

Status OutputFolder::Append(const std::string& name, std::string_view bytes) {
  return state_->Write(name, O_APPEND, bytes);
}

Status OutputFolder::Commit() {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  if (state.temporary.empty()) return state.Error(ECANCELED);
  const bool is_inner = !state.inner_name.empty();
  if (is_inner) ARROW_RETURN_NOT_OK(Guarded([&] { return state.Settle(); }));
  // A folder replaces nothing but an empty folder, so whatever has appeared meanwhile is safe.
  if (rename(state.temporary.c_str(), state.target.c_str()) != 0) {
    return errno == ENOTEMPTY || errno == EEXIST ? state.NotEmpty() : state.Error(errno);
  }
  state.temporary.clear();
  return is_inner ? MakeDurable(state.path) : Status::OK();
}

void OutputFolder::Discard() {
  const std::scoped_lock lock(state_->mutex);
  state_->discarded = true;
  std::error_code ignored;
  if (!state_->temporary.empty()) std::filesystem::remove_all(state_->temporary, ignored);
  state_->temporary.clear();
}

const std::string& OutputFolder::path() const { return state_->path; }

}  // namespace calve
