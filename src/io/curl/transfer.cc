#include "io/curl/transfer.h"

#include <bit>
#include <cmath>
#include <utility>

#include "io/curl/failure.h"

namespace calve::io {
namespace {

using Outcome = HttpResponse::Outcome;

constexpr size_t kLongestErrorBody = size_t{64} << 10;
// One buffer serves all transfers, and its size sets how many system calls a body costs.
constexpr long kReceiveBuffer = 512L << 10;

}  // namespace

template <bool (Transfer::*Take)(std::string_view)>
size_t Transfer::Receive(char* data, size_t size, size_t count, void* self) noexcept {
  try {
    const std::string_view bytes(data, size * count);
    return (static_cast<Transfer*>(self)->*Take)(bytes) ? bytes.size() : CURL_WRITEFUNC_ERROR;
  } catch (const std::exception&) {
    return CURL_WRITEFUNC_ERROR;
  }
}

CURLcode Transfer::Configure(const Connection& connection, const HttpOptions& options,
                             std::function<void()> on_answer) {
  CURL* const easy = connection.easy();
  on_answer_ = std::move(on_answer);
  response_.attempted = true;
  CURLcode code = CURLE_OK;
  const auto set = [&](CURLoption option, auto value) {
    if (code == CURLE_OK) code = curl_easy_setopt(easy, option, value);
  };
  set(CURLOPT_HEADERFUNCTION, &Receive<&Transfer::TakeHeader>);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &Receive<&Transfer::TakeBody>);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  // Stores limit each connection's speed, so many connections beat many streams on one.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_BUFFERSIZE, kReceiveBuffer);
  set(CURLOPT_USERAGENT, "calve/" CALVE_VERSION);
  set(CURLOPT_CONNECTTIMEOUT_MS, std::lround(std::ceil(options.connect_timeout * 1000)));
  set(CURLOPT_CONNECT_TO, connection.detour());
  if (options.proxy) {
    set(CURLOPT_PROXY, options.proxy->c_str());
    set(CURLOPT_NOPROXY, "");
  }
  if (!options.ca_bundle.empty()) {
    set(CURLOPT_CAINFO, options.ca_bundle.c_str());
    // With a folder as well, libcurl would parse the bundle again for every connection.
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (!options.client_certificate.empty()) {
    set(CURLOPT_SSLCERT, options.client_certificate.c_str());
    if (!options.client_key.empty()) set(CURLOPT_SSLKEY, options.client_key.c_str());
    // Without this, OpenSSL would ask the terminal for an encrypted key's password.
    set(CURLOPT_KEYPASSWD, "");
  }
  if (request_.takes_gzip) set(CURLOPT_ACCEPT_ENCODING, "gzip");
  if (code != CURLE_OK) return code;

  // libcurl refuses to sign under CURLOPT_PATH_AS_IS, but takes a parsed URL as it finds it.
  url_.reset(curl_url());
  if (curl_url_set(url_.get(), CURLUPART_URL, request_.url.c_str(), CURLU_PATH_AS_IS) !=
      CURLUE_OK) {
    return CURLE_URL_MALFORMAT;
  }
  for (const auto& [name, value] : request_.headers) {
    std::string line = name;
    line.append(": ").append(value);
    if (line.find_first_of("\r\n") != std::string::npos) return CURLE_BAD_FUNCTION_ARGUMENT;
    curl_slist* const head = curl_slist_append(header_lines_.get(), line.c_str());
    if (!head) return CURLE_OUT_OF_MEMORY;
    if (!header_lines_) header_lines_.reset(head);
  }

  set(CURLOPT_CURLU, url_.get());
  set(CURLOPT_HTTPHEADER, header_lines_.get());
  if (request_.method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (request_.method != "GET") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  }
  if (const auto& signing = request_.signing) {
    set(CURLOPT_AWS_SIGV4, ("aws:amz:" + signing->region + ":" + signing->service).c_str());
    set(CURLOPT_USERNAME, signing->access_key_id.c_str());
    set(CURLOPT_PASSWORD, signing->secret_access_key.c_str());
  }
  return code;
}

Transfer::Route Transfer::RouteTaken(CURL* easy) const {
  long connects = 0;
  curl_easy_getinfo(easy, CURLINFO_NUM_CONNECTS, &connects);
  if (connects == 0 || header_bytes_ == 0) return {};
  double resolved = 0;
  double connected = 0;
  long proxied = 0;
  const char* address = nullptr;
  char* host = nullptr;
  curl_easy_getinfo(easy, CURLINFO_NAMELOOKUP_TIME, &resolved);
  curl_easy_getinfo(easy, CURLINFO_CONNECT_TIME, &connected);
  curl_easy_getinfo(easy, CURLINFO_USED_PROXY, &proxied);
  curl_easy_getinfo(easy, CURLINFO_PRIMARY_IP, &address);
  curl_url_get(url_.get(), CURLUPART_HOST, &host, 0);
  const std::unique_ptr<char, decltype(&curl_free)> owned(host, curl_free);
  if (proxied != 0 || address == nullptr || host == nullptr) return {connected - resolved};
  return {connected - resolved, host, address};
}

bool Transfer::TakeHeader(std::string_view line) {
  if (header_bytes_ == 0) on_answer_();
  header_bytes_ += static_cast<int64_t>(line.size());
  if (line.starts_with("HTTP/")) {
    // What came before was an interim reply.
    response_.headers.clear();
    response_.status = static_cast<int>(ParseCount(line.substr(line.find(' ') + 1, 3)).value_or(0));
  } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    response_.headers.emplace_back(AsciiLower(line.substr(0, colon)),
                                   TrimBlanks(line.substr(colon + 1)));
  }
  return true;
}

bool Transfer::TakeBody(std::string_view piece) {
  body_bytes_ += static_cast<int64_t>(piece.size());
  if (!response_.successful()) {
    response_.body.append(piece);
    had_enough_ = response_.body.size() > kLongestErrorBody;
    return !had_enough_;
  }
  response_.received = body_bytes_;
  if (request_.on_body) {
    had_enough_ = !request_.on_body(response_, piece);
    return !had_enough_;
  }
  const size_t size = response_.body.size() + piece.size();
  if (size > request_.longest_body) return false;
  // By powers of two, as the limits are. Doubling from any other size could pass the limit.
  if (size > response_.body.capacity()) response_.body.reserve(std::bit_ceil(size));
  response_.body.append(piece);
  return true;
}

HttpResponse Transfer::Finish(CURLcode code, CURL* easy, const HttpOptions& options) {
  if (code == CURLE_OK || had_enough_) return Abandon(Outcome::kComplete, "");
  if (code == CURLE_WRITE_ERROR) {
    const bool past_limit =
        !request_.on_body && std::cmp_greater(body_bytes_, request_.longest_body);
    return Abandon(Outcome::kFailed, past_limit
                                         ? "the reply is longer than the limit of " +
                                               std::to_string(request_.longest_body) + " bytes"
                                         : "the reply is too large to hold");
  }
  TransferFailure failure = ExplainFailure(code, easy, options);
  return Abandon(failure.outcome, std::move(failure.cause));
}

HttpResponse Transfer::Abandon(Outcome outcome, std::string error) {
  request_.on_body = nullptr;
  response_.outcome = outcome;
  response_.error = std::move(error);
  return std::move(response_);
}

}  // namespace calve::io
