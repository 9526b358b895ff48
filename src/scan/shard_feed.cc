#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <deque>
#include <set>
#include <system_error>

#include "io/descriptor.h"
#include "runtime/cancellation.h"
#include "scan/worker.h"
#include "task/object_splitter.h"
#include "task/task_json.h"

namespace calve::scan {
namespace {

constexpr size_t kReadSize = size_t{256} * 1024;
constexpr int kNoTimeout = -1;
// A planner that writes to the pipe seldom pauses for longer.
constexpr int kMomentMs = 200;

Status LastError() { return Status::IOError(std::generic_category().message(errno)); }

// What can be refused before any row is given. The rest shows when a file's turn comes.
Status CheckFiles(const std::vector<std::string>& paths) {
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& path : paths) {
    struct stat file{};
    if (path == "-" || stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
    if (file.st_size == 0) return Status::Invalid(path, ": ", task::ObjectSplitter::kBlank);
    if (!seen.emplace(file.st_dev, file.st_ino).second)
      return Status::Invalid(path, ": this file is given twice, so its rows would come twice");
  }
  return Status::OK();
}

class FileFeed final : public ShardFeed {
 public:
  explicit FileFeed(std::vector<std::string> paths)
      : paths_(std::move(paths)), cancelled_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    failure_ = cancelled_.valid() ? CheckFiles(paths_) : LastError();
  }

  Result<std::optional<task::Shard>> Next() override {
    Fill(kNoTimeout);
    ARROW_RETURN_NOT_OK(failure_);
    if (objects_.empty()) return std::nullopt;
    const task::ObjectSplitter::Object object = std::move(objects_.front());
    objects_.pop_front();
    Result<task::Shard> shard = Parse(object.text);
    if (shard.ok()) return *std::move(shard);
    failure_ =
        shard.status().WithMessage(name_, ": line ", object.line, ": ", shard.status().message());
    return failure_;
  }

  bool ready() const override { return !objects_.empty(); }

  bool Stalls() override { return !Fill(kMomentMs); }

  void Cancel() override { eventfd_write(cancelled_.get(), 1); }

 private:
  // Reads as far as an object, a failure or the end. False if nothing came for so long.
  bool Fill(int timeout_ms) {
    while (failure_.ok() && objects_.empty() && (file_ || next_path_ < paths_.size())) {
      std::array<pollfd, 2> watched = {
          {{cancelled_.get(), POLLIN, 0}, {file_ ? file_->get() : -1, POLLIN, 0}}};
      const int events = poll(watched.data(), watched.size(), file_ ? timeout_ms : 0);
      if (events == 0 && file_) return false;
      if (events < 0 && errno == EINTR) continue;
      Status status = events < 0 ? LastError() : Status::OK();
      if (watched[0].revents != 0) status = runtime::CancelledStatus();
      if (status.ok()) status = file_ ? ReadMore(*file_) : OpenNext();
      if (!status.ok()) failure_ = status.WithMessage(name_, ": ", status.message());
    }
    return true;
  }

  Status OpenNext() {
    const std::string& path = paths_[next_path_++];
    name_ = path == "-" ? "standard input" : path;
    splitter_ = {};
    // Not blocking, so that the wait for a FIFO's writer can be cancelled too.
    file_.emplace(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    return file_->valid() ? Status::OK() : LastError();
  }

  Status ReadMore(const io::Descriptor& file) {
    const ssize_t count = ::read(file.get(), buffer_.data(), buffer_.size());
    if (count < 0) return errno == EINTR || errno == EAGAIN ? Status::OK() : LastError();
    if (count > 0) return splitter_.Feed({buffer_.data(), static_cast<size_t>(count)}, objects_);
    file_.reset();
    return splitter_.Finish();
  }

  Result<task::Shard> Parse(const std::string& text) {
    ARROW_ASSIGN_OR_RAISE(const JsonDocument document, JsonDocument::Parse(text));
    if (task::IsShard(document.root())) return task::ShardFromJson(document.root());
    task::Shard shard;
    ARROW_ASSIGN_OR_RAISE(shard.groups.emplace_back().emplace_back(),
                          parser_.Parse(document.root()));
    shard.context = shard.groups[0][0].context;
    return shard;
  }

  const std::vector<std::string> paths_;
  size_t next_path_ = 0;
  std::string name_;
  std::optional<io::Descriptor> file_;
  // An event that wakes the reader.
  const io::Descriptor cancelled_;
  std::vector<char> buffer_ = std::vector<char>(kReadSize);
  task::ObjectSplitter splitter_;
  std::deque<task::ObjectSplitter::Object> objects_;
  task::TaskParser parser_;
  Status failure_;
};

}  // namespace

std::unique_ptr<ShardFeed> FeedFromFiles(std::vector<std::string> paths) {
  return std::make_unique<FileFeed>(std::move(paths));
}

}  // namespace calve::scan
