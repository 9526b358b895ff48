#include "cli/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace calve::cli {
namespace {

constexpr auto kQuietTime = std::chrono::seconds(1);
constexpr int64_t kBarWidth = 20;

// There is nowhere to report a failure to write here.
void WriteToStderr(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

// 999, 1.2k, 34.5M.
std::string Rounded(int64_t count, std::string_view space) {
  if (count < 1000) return fmt::format("{}{}", count, space);
  auto value = static_cast<double>(count) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; value >= 999.95; value /= 1000) prefixes.remove_prefix(1);
  return fmt::format("{:.1f}{}{}", value, space, prefixes.front());
}

std::string Describe(const Metrics& metrics) {
  std::string read =
      fmt::format("{} rows, {}B read", Rounded(metrics.rows, ""), Rounded(metrics.bytes, " "));
  if (!metrics.planning_finished) {
    return fmt::format("planning: {} of {}+ files, {}", metrics.files_finished,
                       metrics.files_planned, read);
  }
  // A Flight server does not tell its client of files.
  if (metrics.files_planned == 0) return read;
  // A file that was split finishes once for each part.
  const int64_t finished = std::min(metrics.files_finished, metrics.files_planned);
  const int64_t percent = finished * 100 / metrics.files_planned;
  return fmt::format("[{:<{}}] {:>3}%  {} of {} files, {}",
                     std::string(percent * kBarWidth / 100, '='), kBarWidth, percent, finished,
                     metrics.files_planned, read);
}

// A line that wraps, or fills the last column, cannot be drawn over.
size_t Room() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

bool InBackground() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

void Progress::Follow(std::shared_ptr<const Reader> reader) {
  if (isatty(STDERR_FILENO) == 0) return;
  const std::scoped_lock lock(mutex_);
  reader_ = std::move(reader);
  due_ = std::chrono::steady_clock::now() + kQuietTime;
}

void Progress::Hide() {
  const std::scoped_lock lock(mutex_);
  hidden_ = true;
  Erase();
}

void Progress::TryHide() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  hidden_ = true;
  Erase();
}

void Progress::Allow() {
  const std::scoped_lock lock(mutex_);
  hidden_ = false;
}

void Progress::Redraw() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || hidden_ || !reader_) return;
  if (std::chrono::steady_clock::now() < due_ || InBackground()) return;
  std::string line = Describe(reader_->metrics());
  line.resize(std::min(std::max(line.size(), shown_.size()), Room()), ' ');
  // A scan that waits on a pager must not draw over it.
  if (line == shown_) return;
  shown_ = line;
  WriteToStderr('\r' + line);
}

void Progress::Print(std::string_view lines) {
  const std::scoped_lock lock(mutex_);
  Erase();
  WriteToStderr(lines);
}

// With spaces, which need no escape sequence and so work on any terminal. The two more cover "^C".
void Progress::Erase() {
  if (shown_.empty()) return;
  WriteToStderr('\r' + std::string(std::min(shown_.size() + 2, Room()), ' ') + '\r');
  shown_.clear();
}

}  // namespace calve::cli
