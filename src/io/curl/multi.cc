#include "io/curl/multi.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <span>
#include <system_error>

namespace calve::io {
namespace {

// Few enough that finished requests are handed on while others still arrive.
constexpr int kEventsPerTurn = 32;

bool Watch(const Descriptor& poller, int socket, uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = socket}};
  return epoll_ctl(poller.get(), EPOLL_CTL_ADD, socket, &event) == 0 ||
         (errno == EEXIST && epoll_ctl(poller.get(), EPOLL_CTL_MOD, socket, &event) == 0);
}

int MillisecondsUntil(double time) {
  if (time == kNever) return -1;
  return static_cast<int>(std::clamp<double>(std::ceil((time - SteadyNow()) * 1000), 0, INT32_MAX));
}

}  // namespace

Multi::Multi()
    : poller_(epoll_create1(EPOLL_CLOEXEC)),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      multi_(curl_multi_init()) {}

void Multi::CloseConnections() {
  if (multi_) curl_multi_cleanup(std::exchange(multi_, nullptr));
}

Result<std::unique_ptr<Multi>> Multi::Make() {
  // Never undone: the host may use libcurl too.
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK)
    return Status::IOError("cannot start the HTTP client; check OpenSSL's configuration");

  std::unique_ptr<Multi> made(new Multi);
  if (!made->poller_.valid() || !made->wake_.valid() || !made->multi_ ||
      !Watch(made->poller_, made->wake_.get(), EPOLLIN)) {
    return Status::IOError("cannot start the HTTP client: ",
                           std::generic_category().message(errno));
  }
  curl_multi_setopt(made->multi_, CURLMOPT_SOCKETFUNCTION, &WatchSocket);
  curl_multi_setopt(made->multi_, CURLMOPT_SOCKETDATA, made.get());
  curl_multi_setopt(made->multi_, CURLMOPT_TIMERFUNCTION, &SetTimer);
  curl_multi_setopt(made->multi_, CURLMOPT_TIMERDATA, made.get());
  curl_multi_setopt(made->multi_, CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
  return made;
}

bool Multi::Add(CURL* easy) { return curl_multi_add_handle(multi_, easy) == CURLM_OK; }

void Multi::Remove(CURL* easy) { curl_multi_remove_handle(multi_, easy); }

void Multi::Wake() { eventfd_write(wake_.get(), 1); }

int Multi::WatchSocket(CURL* /*easy*/, curl_socket_t socket, int what, void* self,
                       void* /*unused*/) {
  const Descriptor& poller = static_cast<Multi*>(self)->poller_;
  if (what == CURL_POLL_REMOVE) {
    epoll_ctl(poller.get(), EPOLL_CTL_DEL, socket, nullptr);
  } else {
    // Reporting a failure would end every transfer. This one alone times out, and is tried again.
    Watch(poller, socket,
          ((what & CURL_POLL_IN) ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) ? EPOLLOUT : 0U));
  }
  return 0;
}

int Multi::SetTimer(CURLM* /*multi*/, long delay, void* self) {
  static_cast<Multi*>(self)->timer_ =
      delay < 0 ? kNever : SteadyNow() + static_cast<double>(delay) / 1000;
  return 0;
}

std::vector<std::pair<CURL*, CURLcode>> Multi::Turn(double deadline) {
  std::array<epoll_event, kEventsPerTurn> events{};
  const int ready = epoll_wait(poller_.get(), events.data(), kEventsPerTurn,
                               MillisecondsUntil(std::min(deadline, timer_)));
  int running = 0;
  for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
    if (event.data.fd == wake_.get()) {
      eventfd_t count = 0;
      eventfd_read(wake_.get(), &count);
      continue;
    }
    const int what = ((event.events & (EPOLLIN | EPOLLHUP)) ? CURL_CSELECT_IN : 0) |
                     ((event.events & EPOLLOUT) ? CURL_CSELECT_OUT : 0) |
                     ((event.events & EPOLLERR) ? CURL_CSELECT_ERR : 0);
    curl_multi_socket_action(multi_, event.data.fd, what, &running);
  }
  if (timer_ <= SteadyNow()) {
    timer_ = kNever;
    curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
  }

  std::vector<std::pair<CURL*, CURLcode>> ended;
  int left = 0;
  while (const CURLMsg* message = curl_multi_info_read(multi_, &left)) {
    if (message->msg == CURLMSG_DONE)
      ended.emplace_back(message->easy_handle, message->data.result);
  }
  return ended;
}

}  // namespace calve::io
