#include "store/connection.h"

#include <fmt/format.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

namespace calve::store {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLongestHead = 64 << 10;
// About 3 ms at 90 MB/s: an even flow, for few wake-ups.
constexpr uint64_t kChunkBytes = 256 << 10;
// A thread that woke late may catch up by this much. A client that stalled earns no burst.
constexpr auto kCatchUp = std::chrono::milliseconds(5);

}  // namespace

std::optional<Request> Connection::Receive() {
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  size_t end = received_.find(kBlankLine);
  while (end == std::string::npos) {
    std::array<char, 4096> buffer;
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (count <= 0 || received_.size() > kLongestHead) return std::nullopt;
    received_.append(buffer.data(), count);
    end = received_.find(kBlankLine);
  }
  auto request = ParseRequest(std::string_view(received_).substr(0, end));
  received_.erase(0, end + kBlankLine.size());
  return request;
}

bool Connection::Send(const Response& response, bool with_body, uint64_t bytes_per_second) {
  const std::string start =
      fmt::format("HTTP/1.1 {} \r\nContent-Length: {}\r\n{}\r\n{}", response.status,
                  response.text.size() + response.range.length, response.headers,
                  with_body ? response.text : "");
  const bool with_file = with_body && response.range.length > 0;
  return SendText(start, with_file) &&
         (!with_file || SendFile(response.file.get(), response.range, bytes_per_second));
}

bool Connection::SendText(std::string_view text, bool more_follows) {
  while (!text.empty()) {
    const ssize_t sent = send(socket_.get(), text.data(), text.size(), more_follows ? MSG_MORE : 0);
    if (sent <= 0) return false;
    text.remove_prefix(sent);
  }
  return true;
}

bool Connection::SendFile(int file, ByteRange range, uint64_t bytes_per_second) {
  auto offset = static_cast<off_t>(range.offset);
  auto due = Clock::now();
  while (range.length > 0) {
    const uint64_t chunk = std::min(range.length, kChunkBytes);
    if (bytes_per_second > 0) {
      due = std::max(due, Clock::now() - kCatchUp) +
            std::chrono::nanoseconds(chunk * std::nano::den / bytes_per_second);
      std::this_thread::sleep_until(due);
    }
    const ssize_t sent = sendfile(socket_.get(), file, &offset, chunk);
    if (sent <= 0) return false;
    range.length -= sent;
  }
  return true;
}

}  // namespace calve::store
