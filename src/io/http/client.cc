#include "io/http/client.h"

#include <fmt/format.h>

#include <condition_variable>
#include <mutex>
#include <utility>

#include "io/http/retry.h"

namespace calve::io {
namespace {

HttpOptions WithCaBundle(HttpOptions options) {
  options.ca_bundle = CaBundle(options);
  return options;
}

std::string NameInLog(const HttpRequest& request) {
  std::string name = request.method + " " + WithoutSecrets(request.url);
  for (const auto& [header, value] : request.headers) {
    if (header == "Range") name += " " + value;
  }
  return name;
}

}  // namespace

struct HttpClient::UnderWay {
  std::mutex mutex;
  std::condition_variable none_left;
  int64_t count = 0;
};

// One request, which may outlive the client. It lets go of all that it holds before it counts as
// ended, so that whoever waits in `Close` is the last to hold those things.
class HttpClient::Pending {
 public:
  Pending(const HttpClient& client, const HttpRequest& request, Callback done)
      : under_way_(client.under_way_),
        network_(client.network_),
        origin_(OriginOf(request.url)),
        name_(network_->log() ? NameInLog(request) : ""),
        done_(std::move(done)) {
    const std::lock_guard lock(under_way_->mutex);
    ++under_way_->count;
  }
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  ~Pending() {
    done_ = nullptr;
    network_ = nullptr;
    const std::lock_guard lock(under_way_->mutex);
    if (--under_way_->count == 0) under_way_->none_left.notify_all();
  }

  void End(HttpResponse response) const {
    if (response.attempted && network_->log()) {
      network_->log()(fmt::format("{}: {}, {} bytes, {:.0f} ms{}", name_, SummaryOf(response),
                                  response.received, response.seconds * 1000,
                                  response.hedged ? ", hedged" : ""));
    }
    if (response.outcome == HttpResponse::Outcome::kComplete && !IsTransient(response)) {
      network_->outages().NoteAnswer(origin_, response.seconds);
    }
    done_(std::move(response));
  }

 private:
  const std::shared_ptr<UnderWay> under_way_;
  std::shared_ptr<Network> network_;
  const std::string origin_;
  const std::string name_;
  Callback done_;
};

HttpClient::HttpClient(std::shared_ptr<Network> network, HttpOptions options)
    : network_(network ? std::move(network) : Network::Of({})),
      options_(WithCaBundle(std::move(options))),
      under_way_(std::make_shared<UnderWay>()) {}

void HttpClient::Send(HttpRequest request, Callback done) {
  using Outcome = HttpResponse::Outcome;
  // The callback may run, and destroy the client, before the engine has returned.
  const std::shared_ptr<Network> network = network_;
  const Result<HttpEngine*> engine = closing_.stop_requested()
                                         ? Status::Cancelled("cancelled")
                                         : Guarded([&] { return network->Engine(); });
  if (!engine.ok()) {
    request.on_body = nullptr;
    return done({engine.status().IsCancelled() ? Outcome::kCancelled : Outcome::kFailed,
                 engine.status().message()});
  }
  auto pending = std::make_shared<Pending>(*this, request, std::move(done));
  (*engine)->Send(
      options_, std::move(request), closing_.get_token(),
      [pending = std::move(pending)](HttpResponse response) { pending->End(std::move(response)); });
}

void HttpClient::Close() {
  closing_.request_stop();
  std::unique_lock lock(under_way_->mutex);
  if (under_way_->count == 0 || (*network_->Engine())->IsCalledFromLoop()) return;
  under_way_->none_left.wait(lock, [&] { return under_way_->count == 0; });
}

}  // namespace calve::io
