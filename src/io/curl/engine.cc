#include <pthread.h>

#include <memory>
#include <mutex>
#include <utility>

#include "io/curl/loop.h"
#include "io/http/network.h"

namespace calve::io {
namespace {

class CurlEngine final : public HttpEngine {
 public:
  CurlEngine() = default;
  CurlEngine(const CurlEngine&) = delete;
  CurlEngine& operator=(const CurlEngine&) = delete;
  ~CurlEngine() override {
    for (std::thread& thread : dispatcher_->Close()) {
      // A callback may have dropped the last reference.
      if (thread.get_id() == std::this_thread::get_id()) {
        thread.detach();
      } else {
        thread.join();
      }
    }
  }

  Status Serve(int threads) { return dispatcher_->Serve(threads); }

  void Send(const HttpOptions& options, HttpRequest request, std::stop_token closing,
            Callback done) override {
    dispatcher_->Add(options, std::make_unique<Job>(std::move(request), std::move(done)), closing);
  }

  bool IsCalledFromLoop() const override { return IsOnEventLoop(); }

 private:
  const std::shared_ptr<Dispatcher> dispatcher_ = std::make_shared<Dispatcher>(StartEventLoop);
};

struct ProcessEngine {
  std::mutex mutex;
  std::weak_ptr<CurlEngine> engine;
};

// Never destroyed. A forked child lacks the engine's threads, and so starts afresh.
ProcessEngine* process_engine = [] {
  pthread_atfork(nullptr, nullptr, [] { process_engine = new ProcessEngine; });
  return new ProcessEngine;
}();

Result<std::shared_ptr<HttpEngine>> ShareEngine(int threads) {
  const std::lock_guard lock(process_engine->mutex);
  std::shared_ptr<CurlEngine> engine = process_engine->engine.lock();
  if (!engine) engine = std::make_shared<CurlEngine>();
  ARROW_RETURN_NOT_OK(engine->Serve(threads));
  process_engine->engine = engine;
  return engine;
}

}  // namespace
}  // namespace calve::io

void calve_share_http_engine(int threads,
                             calve::Result<std::shared_ptr<calve::io::HttpEngine>>& engine) {
  engine = calve::io::ShareEngine(threads);
}
