#include "io/http/client.h"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "runtime/module.h"

namespace calve::io {
namespace {

using Outcome = HttpResponse::Outcome;

HttpOptions FittedToThisSystem(HttpOptions options) {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    options.max_connections =
        static_cast<int>(std::clamp<rlim_t>(files.rlim_cur / 2, 1, options.max_connections));
  }
  options.ca_bundle = CaBundle(options);
  return options;
}

Result<std::shared_ptr<HttpLoop>> MakeLoop(const HttpOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto make, CALVE_MODULE_FUNCTION("curl", calve_make_http_loop));
  Result<std::shared_ptr<HttpLoop>> loop;
  make(options, loop);
  return loop;
}

}  // namespace

void HttpClient::Send(HttpRequest request, Callback done) {
  const auto start = [this]() -> Status {
    ARROW_ASSIGN_OR_RAISE(auto loop, MakeLoop(FittedToThisSystem(options_)));
    thread_ = std::thread([loop] {
      // TLS may write to a closed socket, and the host may end the process on SIGPIPE.
      sigset_t signals;
      sigemptyset(&signals);
      sigaddset(&signals, SIGPIPE);
      pthread_sigmask(SIG_BLOCK, &signals, nullptr);
      loop->Run();
    });
    loop_ = std::move(loop);
    return Status::OK();
  };

  std::unique_lock lock(mutex_);
  Status status = closed_ ? Status::Cancelled("cancelled") : Status::OK();
  if (status.ok() && !loop_) status = Guarded(start);
  if (status.ok()) return loop_->Add(std::move(request), std::move(done));
  lock.unlock();
  request.on_body = nullptr;
  done({status.IsCancelled() ? Outcome::kCancelled : Outcome::kFailed, status.message()});
}

void HttpClient::Close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const std::shared_ptr<HttpLoop> loop = std::move(loop_);
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (!loop) return;
  loop->Close();
  if (thread.get_id() == std::this_thread::get_id()) {
    thread.detach();
  } else {
    thread.join();
  }
}

}  // namespace calve::io
