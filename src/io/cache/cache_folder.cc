#include "io/cache/cache_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <mutex>
#include <system_error>
#include <tuple>
#include <vector>

namespace calve::io {
namespace {

constexpr int64_t kPage = 4096;
// One byte for each page in use, so that an append both reserves room and reads the total. A writer
// that dies leaves it too long, never too short.
constexpr const char* kTally = "tally";
// By `Worth`.
constexpr std::array<std::string_view, 3> kEndings = {".data", ".index", ".plan"};
// Within these shares of the limit, the newest files of a kind outlast all others.
constexpr std::array kShelteredShares = {0.0, 0.25, 0.5};
// A sweep looks at every file, so it frees enough to be rare.
constexpr double kShareAfterSweep = 0.9;

int64_t PagesOf(int64_t bytes) { return (bytes + kPage - 1) / kPage; }

// Does not wait, since the holder may be a suspended process.
class FileLock {
 public:
  FileLock(int file, int kind) : file_(file), held_(flock(file, kind | LOCK_NB) == 0) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  // Closing would not do: a child that was forked meanwhile shares the lock.
  ~FileLock() { flock(file_, LOCK_UN); }

  bool held() const { return held_; }

 private:
  const int file_;
  const bool held_;
};

struct KeptFile {
  std::string name;
  size_t kind;
  int64_t pages;
  std::pair<int64_t, int64_t> last_used;
  bool is_sheltered = false;
};

std::vector<KeptFile> FilesIn(int folder, const std::string& path) {
  std::vector<KeptFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const auto* const ending = std::ranges::find(kEndings, entry->path().extension().native());
    struct stat facts{};
    if (ending == kEndings.end() || fstatat(folder, name.c_str(), &facts, 0) != 0) continue;
    files.push_back({name,
                     static_cast<size_t>(ending - kEndings.begin()),
                     PagesOf(facts.st_size),
                     {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec}});
  }
  return files;
}

}  // namespace

std::shared_ptr<CacheFolder> CacheFolder::Of(const runtime::Resources& resources) {
  return resources.cache_dir.empty() ? nullptr : resources.kept->Get<CacheFolder>(resources);
}

// The named folder may be one that other users, programs or versions of the format share.
CacheFolder::CacheFolder(const runtime::Resources& resources)
    : named_(resources.cache_dir),
      path_(fmt::format("{}/calve-1-{}", named_, geteuid())),
      // The tally takes room too.
      most_pages_(resources.cache_size.ValueOr(0) / (kPage + 1) - 1),
      say_(resources.on_outage) {
  if (!resources.cache_size.ok()) {
    say_("nothing is cached: CALVE_CACHE_SIZE: " + resources.cache_size.status().message());
  }
}

std::string CacheFolder::FileName(const std::string& stem, Worth worth) {
  return stem + std::string(kEndings.at(static_cast<size_t>(worth)));
}

Descriptor CacheFolder::Open() const {
  const int folder = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  struct stat facts{};
  if (folder < 0 || (fstat(folder, &facts) == 0 && facts.st_uid == geteuid() &&
                     (facts.st_mode & (S_IRWXG | S_IRWXO)) == 0)) {
    return Descriptor(folder);
  }
  close(folder);
  errno = EPERM;
  return Descriptor(-1);
}

Descriptor CacheFolder::OpenOrMake() {
  if (access(path_.c_str(), F_OK) != 0) {
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(named_).parent_path(), ignored);
    mkdir(named_.c_str(), S_IRWXU);
    if (mkdir(path_.c_str(), S_IRWXU) != 0 && errno != EEXIST) return Descriptor(-1);
  }
  return Open();
}

void CacheFolder::Write(int64_t bytes, const std::function<void(int)>& write) {
  const int64_t pages = PagesOf(bytes);
  if (pages > most_pages_ / 2) return;
  const Descriptor folder = OpenOrMake();
  const Descriptor tally(
      folder.valid() ? openat(folder.get(), kTally, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)
                     : -1);
  if (!tally.valid()) {
    const int error = errno;
    // Whoever deletes the folder in mid-scan needs no word of it.
    if (error == ENOENT && access(named_.c_str(), F_OK) == 0) return;
    if (has_complained_.exchange(true)) return;
    say_(fmt::format("nothing is cached in {}: {}", path_,
                     error == EPERM ? "it must be yours, and closed to others"
                                    : std::generic_category().message(error)));
    return;
  }
  {
    const std::shared_lock among_threads(mutex_);
    const FileLock lock(tally.get(), LOCK_SH);
    if (!lock.held()) return;
    // An empty tally is new, and the files may not be.
    if (lseek(tally.get(), 0, SEEK_END) > 0) {
      const std::string marks(pages, '\0');
      if (::write(tally.get(), marks.data(), pages) == pages &&
          lseek(tally.get(), 0, SEEK_CUR) <= most_pages_) {
        return write(folder.get());
      }
    }
  }
  const std::unique_lock among_threads(mutex_);
  const FileLock lock(tally.get(), LOCK_EX);
  if (!lock.held()) return;
  int64_t used = lseek(tally.get(), 0, SEEK_END);
  // Another thread may have swept meanwhile.
  if (used <= 0 || used + pages > most_pages_) used = Sweep(folder.get(), pages);
  if (ftruncate(tally.get(), used + pages) == 0 && used + pages <= most_pages_) write(folder.get());
}

int64_t CacheFolder::Sweep(int folder, int64_t wanted_pages) const {
  const auto share = [&](double part) {
    return static_cast<int64_t>(part * static_cast<double>(most_pages_));
  };
  std::vector<KeptFile> files = FilesIn(folder, path_);
  std::ranges::sort(files, std::greater(), &KeptFile::last_used);
  std::array<int64_t, kEndings.size()> by_kind{};
  int64_t used = 0;
  for (KeptFile& file : files) {
    used += file.pages;
    file.is_sheltered =
        (by_kind.at(file.kind) += file.pages) <= share(kShelteredShares.at(file.kind));
  }
  std::ranges::sort(
      files, {}, [](const KeptFile& file) { return std::tie(file.is_sheltered, file.last_used); });
  for (const KeptFile& file : files) {
    if (file.is_sheltered || used + wanted_pages <= share(kShareAfterSweep)) break;
    if (unlinkat(folder, file.name.c_str(), 0) == 0) used -= file.pages;
  }
  return used;
}

}  // namespace calve::io
