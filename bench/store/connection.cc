#include "store/connection.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <array>

namespace calve::store {
namespace {

constexpr size_t kLongestHead = 64 << 10;
constexpr char kHandshakeRecord = 0x16;
constexpr int kTlsBuffer = 256 << 10;

}  // namespace

Connection::Connection(Descriptor socket, SSL_CTX* tls) : socket_(std::move(socket)) {
  char first = 0;
  if (!tls || recv(socket_.get(), &first, 1, MSG_PEEK) != 1 || first != kHandshakeRecord) return;
  tls_.reset(SSL_new(tls));
  // Else each record of 16 KiB would be a system call, and a wake-up for the client.
  BIO* const out = BIO_push(BIO_new(BIO_f_buffer()), BIO_new_socket(socket_.get(), BIO_NOCLOSE));
  BIO_set_write_buffer_size(out, kTlsBuffer);
  SSL_set_bio(tls_.get(), BIO_new_socket(socket_.get(), BIO_NOCLOSE), out);
  SSL_accept(tls_.get());
}

std::optional<Request> Connection::Receive() {
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  size_t end = received_.find(kBlankLine);
  while (end == std::string::npos) {
    std::array<char, 4096> buffer;
    const ssize_t count = tls_ ? SSL_read(tls_.get(), buffer.data(), buffer.size())
                               : recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (count <= 0 || received_.size() > kLongestHead) return std::nullopt;
    received_.append(buffer.data(), count);
    end = received_.find(kBlankLine);
  }
  auto request = ParseRequest(std::string_view(received_).substr(0, end));
  received_.erase(0, end + kBlankLine.size());
  return request;
}

bool Connection::SendHead(const Response& response, bool with_body) {
  return SendText(fmt::format("HTTP/1.1 {} \r\nContent-Length: {}\r\n{}\r\n{}", response.status,
                              response.text.size() + response.range.length, response.headers,
                              with_body ? response.text : ""),
                  with_body && response.range.length > 0);
}

bool Connection::SendText(std::string_view text, bool more_follows) {
  if (tls_) {
    return SSL_write(tls_.get(), text.data(), static_cast<int>(text.size())) > 0 &&
           (more_follows || BIO_flush(SSL_get_wbio(tls_.get())) == 1);
  }
  while (!text.empty()) {
    const ssize_t sent = send(socket_.get(), text.data(), text.size(), more_follows ? MSG_MORE : 0);
    if (sent <= 0) return false;
    text.remove_prefix(sent);
  }
  return true;
}

bool Connection::HasHungUp() const {
  pollfd watched{socket_.get(), POLLRDHUP, 0};
  return poll(&watched, 1, 0) > 0;
}

bool Connection::SendFile(int file, ByteRange range) {
  auto offset = static_cast<off_t>(range.offset);
  if (tls_) {
    const auto bytes = std::make_unique_for_overwrite<char[]>(range.length);
    return std::cmp_equal(pread(file, bytes.get(), range.length, offset), range.length) &&
           SendText({bytes.get(), range.length}, false);
  }
  while (range.length > 0) {
    const ssize_t sent = sendfile(socket_.get(), file, &offset, range.length);
    if (sent <= 0) return false;
    range.length -= sent;
  }
  return true;
}

}  // namespace calve::store
