#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <utility>

#include "store/request.h"

namespace calve::store {

// Owns a file descriptor; a negative one is none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (valid()) close(number_);
  }

  bool valid() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_ = -1;
};

struct Response {
  int status = 200;
  // Whole lines, each ending in CRLF. Content-Length is added on sending.
  std::string headers;
  // The body is `text` followed by `range` of `file`.
  std::string text;
  Descriptor file;
  ByteRange range;
};

// One client's blocking socket, used by one thread.
class Connection {
 public:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}

  // Nothing once the client has left or has sent something other than a request.
  std::optional<Request> Receive();

  // Sends no faster than the rate, unless that is zero. False if the client has left.
  bool Send(const Response& response, bool with_body, uint64_t bytes_per_second = 0);

 private:
  bool SendText(std::string_view text, bool more_follows);
  bool SendFile(int file, ByteRange range, uint64_t bytes_per_second);

  Descriptor socket_;
  std::string received_;
};

}  // namespace calve::store
