// A loopback S3 with the latency and bandwidth of a real one, and almost none of its CPU cost.
// Each connection has a thread, which spends its life asleep or in sendfile, or else encrypts.

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "store/store.h"

namespace calve::store {
namespace {

constexpr std::string_view kUsage =
    "usage: calve_store FOLDER [DELAY_MS [MB_PER_SECOND [CLIENT_MB_PER_SECOND [AT_ONCE [PEM]]]]]\n"
    "Serves each folder in FOLDER as a bucket and prints its port. The defaults are 30 ms a\n"
    "request, 90 MB/s a connection, and no limit for each access key or on the requests at once;\n"
    "0 turns any off. With PEM, a file of a key and its certificates, the port takes TLS too.\n";

// Ends the process at once, without destructors: other threads are still using the store.
void Require(bool succeeded, const char* call) {
  if (succeeded) return;
  std::perror(call);
  std::_Exit(1);
}

// A connection takes two descriptors, and the usual soft limit is 1024.
void AllowManyDescriptors() {
  rlimit limit{};
  Require(getrlimit(RLIMIT_NOFILE, &limit) == 0, "getrlimit");
  limit.rlim_cur = limit.rlim_max;
  Require(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit");
}

Descriptor ListenAndPrintPort() {
  Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
  Require(listener.valid(), "socket");
  const int on = 1;  // Accepted sockets inherit the option.
  Require(setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0, "setsockopt");

  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  Require(bind(listener.get(), generic, size) == 0, "bind");
  Require(listen(listener.get(), SOMAXCONN) == 0, "listen");
  Require(getsockname(listener.get(), generic, &size) == 0, "getsockname");
  fmt::print("{}\n", ntohs(address.sin_port));
  std::fflush(stdout);
  return listener;
}

// Never freed, as the process is killed.
SSL_CTX* LoadTls(const char* pem) {
  SSL_CTX* const tls = SSL_CTX_new(TLS_server_method());
  Require(tls != nullptr && SSL_CTX_use_certificate_chain_file(tls, pem) == 1 &&
              SSL_CTX_use_PrivateKey_file(tls, pem, SSL_FILETYPE_PEM) == 1,
          pem);
  return tls;
}

[[noreturn]] void Run(const char* folder, Pace pace, const char* pem) {
  std::signal(SIGPIPE, SIG_IGN);
  AllowManyDescriptors();
  Require(access(folder, X_OK) == 0, folder);
  Store store(folder, pace, pem ? LoadTls(pem) : nullptr);
  const Descriptor listener = ListenAndPrintPort();
  while (true) {
    Descriptor client(accept(listener.get(), nullptr, nullptr));
    if (client.valid()) {
      std::thread(&Store::Serve, &store, std::move(client)).detach();
    } else {
      Require(errno == ECONNABORTED || errno == EINTR, "accept");
    }
  }
}

}  // namespace
}  // namespace calve::store

int main(int argc, char** argv) {
  namespace store = calve::store;
  const auto delay = store::ParseNumber(argc > 2 ? argv[2] : "30");
  const auto rate = store::ParseNumber(argc > 3 ? argv[3] : "90");
  const auto client_rate = store::ParseNumber(argc > 4 ? argv[4] : "0");
  const auto at_once = store::ParseNumber(argc > 5 ? argv[5] : "0");
  if (argc < 2 || argc > 7 || !delay || !rate || !client_rate || !at_once) {
    fmt::print(stderr, "{}", store::kUsage);
    return 2;
  }
  store::Run(
      argv[1],
      {std::chrono::milliseconds(*delay), *rate * 1'000'000, *client_rate * 1'000'000, *at_once},
      argc > 6 ? argv[6] : nullptr);
}
