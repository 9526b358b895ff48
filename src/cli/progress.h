#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "calve/reader.h"

namespace calve::cli {

/// Owns stderr, so that messages and the progress bar never share a line. Thread-safe.
class Progress {
 public:
  /// Shows this reader's progress from a second from now, if stderr is a terminal.
  void Follow(std::shared_ptr<const Reader> reader);
  /// Erases the bar, and keeps it away until it is allowed again.
  void Hide();
  void Allow();
  /// Call it a few times a second.
  void Redraw();
  /// As `Hide`, but does nothing rather than wait for another thread.
  void TryHide();

  void Print(std::string_view lines);

 private:
  void Erase();

  std::mutex mutex_;
  std::shared_ptr<const Reader> reader_;
  std::chrono::steady_clock::time_point due_;
  bool hidden_ = false;
  std::string shown_;
};

}  // namespace calve::cli
