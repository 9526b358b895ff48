#include "io/http/addresses.h"

#include <netdb.h>

#include <array>
#include <memory>
#include <thread>

#include "base/status.h"

namespace calve::io {
namespace {

// As long as libcurl keeps what it has looked up.
constexpr double kAddressLifetime = 60;
constexpr double kPauseAfterFailure = 300;

bool IsVersion6(const std::string& address) { return address.find(':') != std::string::npos; }

}  // namespace

std::vector<std::string> Addresses::AskResolver(const std::string& host, const std::string& like) {
  const addrinfo wanted{.ai_family = IsVersion6(like) ? AF_INET6 : AF_INET,
                        .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &wanted, &first) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(first, freeaddrinfo);
  std::vector<std::string> addresses;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text.data());
    }
  }
  return addresses;
}

std::string Addresses::Next(double now) {
  if (coming_.valid() && coming_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    known_ = coming_.get();
  }
  if (known_.size() < 2 || now > known_until_) return "";
  const std::string& address = known_[turn_++ % known_.size()];
  return IsVersion6(address) ? "[" + address + "]" : address;
}

void Addresses::NoteReached(double now, const std::string& host, const std::string& address) {
  if (now < next_look_ || host == address || host.starts_with('[')) return;
  if (now > known_until_) known_.clear();
  next_look_ = now + kAddressLifetime / 2;
  known_until_ = now + kAddressLifetime;
  std::packaged_task job([look_up = look_up_, host, address] {
    return Guarded([&] { return Result<std::vector<std::string>>(look_up(host, address)); })
        .ValueOr(std::vector<std::string>());
  });
  auto coming = job.get_future();
  // Detached, since nothing can cancel a look-up. Without a thread, connections are not spread.
  static_cast<void>(Guarded([&] {
    std::thread(std::move(job)).detach();
    coming_ = std::move(coming);
    return Status::OK();
  }));
}

void Addresses::NoteUnreachable(double now) {
  if (known_.empty()) return;
  coming_ = {};
  known_.clear();
  next_look_ = now + kPauseAfterFailure;
}

}  // namespace calve::io
