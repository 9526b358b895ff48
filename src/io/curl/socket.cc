#include "io/socket.h"

#include <curl/curl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <climits>

#include "io/curl/connection.h"

namespace calve::io {
namespace {

class CurlSocket final : public Socket {
 public:
  Status Connect(const std::string& address, const SocketOptions& options) {
    const auto milliseconds = [](double seconds) {
      return static_cast<int>(std::clamp<double>(seconds * 1000, 1, INT_MAX));
    };
    stall_milliseconds_ = milliseconds(options.http.stall_timeout);
    CURLcode code = easy_ ? CURLE_OK : CURLE_OUT_OF_MEMORY;
    const auto set = [&](CURLoption option, auto value) {
      if (code == CURLE_OK) code = curl_easy_setopt(easy_.get(), option, value);
    };
    const auto set_file = [&](CURLoption option, const std::string& path) {
      if (!path.empty()) set(option, path.c_str());
    };
    // The scheme only chooses TLS: no request is sent.
    set(CURLOPT_URL, ((options.tls ? "https://" : "http://") + address).c_str());
    set(CURLOPT_CONNECT_ONLY, 1L);
    set(CURLOPT_SSL_ENABLE_ALPN, 0L);
    set(CURLOPT_PROXY, "");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_CONNECTTIMEOUT_MS, long{milliseconds(options.http.connect_timeout)});
    set_file(CURLOPT_CAINFO, CaBundle(options.http));
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    set_file(CURLOPT_SSLCERT, options.http.client_certificate);
    set_file(CURLOPT_SSLKEY, options.http.client_key);
    set(CURLOPT_KEYPASSWD, "");
    if (code == CURLE_OK) code = curl_easy_perform(easy_.get());
    if (code == CURLE_OK) code = curl_easy_getinfo(easy_.get(), CURLINFO_ACTIVESOCKET, &socket_);
    return StatusOf(code);
  }

  Status Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      size_t sent = 0;
      const CURLcode code = curl_easy_send(easy_.get(), bytes.data(), bytes.size(), &sent);
      ARROW_RETURN_NOT_OK(code == CURLE_AGAIN ? WaitFor(POLLOUT) : StatusOf(code));
      bytes.remove_prefix(sent);
    }
    return Status::OK();
  }

  Result<std::string_view> ReadSome() override {
    while (true) {
      size_t size = 0;
      const CURLcode code = curl_easy_recv(easy_.get(), buffer_.data(), buffer_.size(), &size);
      ARROW_RETURN_NOT_OK(code == CURLE_AGAIN ? WaitFor(POLLIN) : StatusOf(code));
      if (size > 0) return std::string_view(buffer_.data(), size);
      if (code == CURLE_OK) return Status::IOError("the server closed the connection");
    }
  }

 private:
  Status StatusOf(CURLcode code) const {
    if (code == CURLE_OK) return Status::OK();
    return Status::IOError(error_[0] == '\0' ? curl_easy_strerror(code) : error_.data());
  }

  Status WaitFor(short event) const {
    pollfd wanted{socket_, event, 0};
    if (poll(&wanted, 1, stall_milliseconds_) != 0) return Status::OK();
    return Status::IOError("the server was silent for ", stall_milliseconds_ / 1000.0, " s");
  }

  // Before the handle, which may write to it until its end.
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::array<char, 64 << 10> buffer_{};
  const CurlPtr<CURL> easy_{curl_easy_init()};
  curl_socket_t socket_ = CURL_SOCKET_BAD;
  int stall_milliseconds_ = 0;
};

}  // namespace
}  // namespace calve::io

void calve_connect_socket(const std::string& address, const calve::io::SocketOptions& options,
                          calve::Result<std::unique_ptr<calve::io::Socket>>& socket) {
  auto made = std::make_unique<calve::io::CurlSocket>();
  if (const calve::Status status = made->Connect(address, options); status.ok()) {
    socket = std::unique_ptr<calve::io::Socket>(std::move(made));
  } else {
    socket = status;
  }
}
