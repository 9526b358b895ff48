#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

namespace calve::io {

/// The addresses of one host, in turn. A store's name stands for several servers, each with its own
/// limits, and libcurl would take the first for every connection. Times are seconds. Not
/// thread-safe.
class Addresses {
 public:
  /// Gives a host's addresses of the same family as one that works. It may block.
  using LookUp = std::function<std::vector<std::string>(std::string host, std::string like)>;
  static std::vector<std::string> AskResolver(const std::string& host, const std::string& like);

  explicit Addresses(LookUp look_up = AskResolver) : look_up_(std::move(look_up)) {}

  /// Where the next connection goes. Empty leaves that to libcurl.
  std::string Next(double now);

  /// A connection was made with no proxy. Others are then looked up, on a thread of their own.
  void NoteReached(double now, const std::string& host, const std::string& address);
  /// For a while libcurl then chooses, since it tries one address after another.
  void NoteUnreachable(double now);

 private:
  const LookUp look_up_;
  std::future<std::vector<std::string>> coming_;
  std::vector<std::string> known_;
  size_t turn_ = 0;
  double known_until_ = 0;
  double next_look_ = 0;
};

}  // namespace calve::io
