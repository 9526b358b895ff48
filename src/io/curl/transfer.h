#pragma once

#include <curl/curl.h>

#include <functional>

#include "io/curl/connection.h"
#include "io/http/message.h"

namespace calve::io {

/// One request and its reply, in libcurl's terms. For one thread.
class Transfer {
 public:
  explicit Transfer(HttpRequest request) : request_(std::move(request)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  const HttpRequest& request() const { return request_; }

  /// Sets up `connection`, which is new or reset, and must not run once this is destroyed.
  /// `on_answer` is called when a reply begins.
  CURLcode Configure(const Connection& connection, const HttpOptions& options,
                     std::function<void()> on_answer);

  /// Empty unless the request made a connection. Through a proxy it has no address.
  struct Route {
    std::optional<double> seconds_to_connect;
    std::string host;
    std::string address;
  };
  Route RouteTaken(CURL* easy) const;

  /// Bytes of the reply so far, headers included.
  int64_t progress() const { return header_bytes_ + body_bytes_; }
  int64_t body_bytes() const { return body_bytes_; }

  /// Each gives up the reply, and lets go of the request's `on_body`.
  HttpResponse Finish(CURLcode code, CURL* easy, const HttpOptions& options);
  HttpResponse Abandon(HttpResponse::Outcome outcome, std::string error);

 private:
  bool TakeHeader(std::string_view line);
  bool TakeBody(std::string_view piece);

  template <bool (Transfer::*Take)(std::string_view)>
  static size_t Receive(char* data, size_t size, size_t count, void* self) noexcept;

  HttpRequest request_;
  HttpResponse response_;
  std::function<void()> on_answer_;
  CurlPtr<CURLU> url_;
  CurlPtr<curl_slist> header_lines_;
  int64_t header_bytes_ = 0;
  int64_t body_bytes_ = 0;
  bool had_enough_ = false;
};

}  // namespace calve::io
