#include "flight/address.h"

#include <arpa/inet.h>
#include <arrow/util/uri.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

namespace calve::flight {

Result<Address> Address::FromUri(const std::string& uri, std::string* path) {
  constexpr int kLastPort = 65535;
  arrow::util::Uri parsed;
  const bool is_uri = parsed.Parse(uri).ok();
  if (is_uri && !(parsed.username().empty() && parsed.password().empty())) {
    return Status::Invalid("a Flight URI takes no user or password; give a token instead");
  }
  const std::string scheme = is_uri ? parsed.scheme() : "";
  if ((scheme != "grpc" && scheme != "grpc+tcp" && scheme != "grpc+tls") || parsed.host().empty() ||
      parsed.port() < 0 || parsed.port() > kLastPort || uri.find_first_of("?#") != uri.npos ||
      (parsed.path().size() > 1) != (path != nullptr)) {
    return Status::Invalid("'", uri, "' is not of the form grpc://HOST:PORT", path ? "/NAME" : "",
                           " or grpc+tls://HOST:PORT", path ? "/NAME" : "");
  }
  if (path != nullptr) *path = parsed.path().substr(1);
  return Address{parsed.host(), parsed.port(), scheme == "grpc+tls"};
}

std::string Address::ToUri() const {
  return fmt::format("{}://{}:{}", tls ? "grpc+tls" : "grpc", arrow::util::UriEncodeHost(host),
                     port);
}

bool Address::is_loopback() const {
  in_addr v4{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24U == IN_LOOPBACKNET;
  in6_addr v6{};
  if (inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6) != 0;
  return host == "localhost";
}

Status CheckCanListen(const Address& address) {
  const auto failure = [&](const std::string& reason) {
    return Status::IOError("cannot listen on ", address.ToUri(), ": ", reason);
  };
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int error = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    return failure(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  // gRPC is content with any one of a name's addresses, even where another server has the rest.
  int last_error = 0;
  bool any_is_free = false;
  for (const addrinfo* each = found; each != nullptr && last_error != EADDRINUSE;
       each = each->ai_next) {
    const int probe = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int yes = 1;
    const bool is_free = probe >= 0 &&
                         setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) == 0 &&
                         bind(probe, each->ai_addr, each->ai_addrlen) == 0;
    if (!is_free) last_error = errno;
    any_is_free = any_is_free || is_free;
    if (probe >= 0) close(probe);
  }
  if (any_is_free && last_error != EADDRINUSE) return Status::OK();
  return failure(std::generic_category().message(last_error));
}

}  // namespace calve::flight
