#pragma once

#include <openssl/ssl.h>
#include <unistd.h>

#include <memory>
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
  // Waits for the client's first byte, and with `tls` shakes hands if that is what it begins.
  Connection(Descriptor socket, SSL_CTX* tls);

  bool resumed_session() const { return tls_ && SSL_session_reused(tls_.get()) == 1; }

  // Nothing once the client has left or has sent something other than a request.
  std::optional<Request> Receive();

  // Each is false if the client has left. The head comes with the response's text.
  bool SendHead(const Response& response, bool with_body);
  bool SendFile(int file, ByteRange range);
  // A write shows this only two chunks later, which would hold a slow link for nobody.
  bool HasHungUp() const;

 private:
  bool SendText(std::string_view text, bool more_follows);

  Descriptor socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
  std::string received_;
};

}  // namespace calve::store
