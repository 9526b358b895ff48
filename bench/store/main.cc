// A loopback S3 with the latency and bandwidth of a real one, and almost none of its CPU cost.
// Each connection has a thread, which spends its life asleep or in sendfile.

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
    "usage: calve_store FOLDER [DELAY_MS [MB_PER_SECOND]]\n"
    "Serves each folder in FOLDER as a bucket and prints its port. The defaults are 30 ms a\n"
    "request and 90 MB/s a connection; 0 turns either off.\n";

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

[[noreturn]] void Run(const char* folder, Pace pace) {
  std::signal(SIGPIPE, SIG_IGN);
  AllowManyDescriptors();
  Require(access(folder, X_OK) == 0, folder);
  Store store(folder, pace);
  const Descriptor listener = ListenAndPrintPort();
  while (true) {
    Descriptor client(accept(listener.get(), nullptr, nullptr));
    if (client.valid()) {
      std::thread(&Store::Serve, &store, Connection(std::move(client))).detach();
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
  if (argc < 2 || argc > 4 || !delay || !rate) {
    fmt::print(stderr, "{}", store::kUsage);
    return 2;
  }
  store::Run(argv[1], {std::chrono::milliseconds(*delay), *rate * 1'000'000});
}
