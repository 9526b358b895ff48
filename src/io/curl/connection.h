#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

namespace calve::io {

/// Frees whatever libcurl made.
struct CurlDeleter {
  void operator()(CURL* easy) const { curl_easy_cleanup(easy); }
  void operator()(CURLU* url) const { curl_url_cleanup(url); }
  void operator()(curl_slist* list) const { curl_slist_free_all(list); }
};
template <typename T>
using CurlPtr = std::unique_ptr<T, CurlDeleter>;

/// A handle with a pool of its own, which so holds at most one socket. libcurl's common pool could
/// not be counted, passed between loops, or closed while idle. For one event loop at a time, which
/// also destroys it: closing may write to the socket, and only a loop can do that without a signal.
class Connection {
 public:
  /// One that goes to `address`, unless that is empty. Null where there is no memory for it.
  static std::unique_ptr<Connection> Make(const std::string& address) {
    std::unique_ptr<Connection> made(new Connection);
    if (!address.empty()) {
      made->detour_.reset(curl_slist_append(nullptr, ("::" + address + ":").c_str()));
    }
    const bool ready = made->pool_ && made->easy_ &&
                       curl_share_setopt(made->pool_.get(), CURLSHOPT_SHARE,
                                         CURL_LOCK_DATA_CONNECT) == CURLSHE_OK &&
                       curl_easy_setopt(made->easy(), CURLOPT_SHARE, made->pool_.get()) == CURLE_OK;
    return ready ? std::move(made) : nullptr;
  }

  CURL* easy() const { return easy_.get(); }
  /// For `CURLOPT_CONNECT_TO`, which leaves the name that the certificate must have as it is.
  curl_slist* detour() const { return detour_.get(); }

 private:
  Connection() = default;

  CurlPtr<curl_slist> detour_;
  std::unique_ptr<CURLSH, decltype(&curl_share_cleanup)> pool_{curl_share_init(),
                                                               curl_share_cleanup};
  CurlPtr<CURL> easy_{curl_easy_init()};
};
using ConnectionPtr = std::unique_ptr<Connection>;

}  // namespace calve::io
