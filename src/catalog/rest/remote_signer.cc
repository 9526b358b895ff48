#include "catalog/rest/remote_signer.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/json_writer.h"
#include "base/text.h"
#include "io/store.h"
#include "runtime/cancellation.h"

namespace calve::catalog {
namespace {

// Seconds, as in Java. S3 takes a signature for 15 minutes, less any difference of the clocks.
constexpr double kSignatureLifetime = 30;
constexpr size_t kMostSignatures = 4096;

// Zero unless the signer says that it may be used again.
double LifetimeBy(std::string_view cache_control) {
  constexpr std::string_view kMaxAge = "max-age=";
  const std::vector<std::string> words =
      absl::StrSplit(AsciiLower(cache_control), absl::ByAnyChar(", "), absl::SkipEmpty());
  double lifetime = std::ranges::count(words, "private") > 0 ? kSignatureLifetime : 0;
  for (const std::string& word : words) {
    if (word == "no-cache" || word == "no-store") return 0;
    if (!word.starts_with(kMaxAge)) continue;
    const int64_t most = io::ParseCount(word.substr(kMaxAge.size())).value_or(0);
    lifetime = std::min(lifetime, static_cast<double>(most));
  }
  return lifetime;
}

// The range is left out, so that the signature holds for any.
std::string SignRequestJson(const io::HttpRequest& request, const std::string& region,
                            const Properties& properties) {
  JsonWriter json;
  json.BeginObject().Key("region").String(region).Key("uri").String(request.url);
  json.Key("method").String(request.method).Key("headers").BeginObject();
  for (const auto& [name, value] : request.headers) {
    if (name != "Range") json.Key(name).BeginArray().String(value).EndArray();
  }
  json.EndObject();
  if (!properties.empty()) {
    json.Key("properties").BeginObject();
    for (const auto& [key, value] : properties) json.Key(key).String(value);
    json.EndObject();
  }
  return json.EndObject().Finish();
}

class RemoteSigner final : public io::RequestSigner,
                           public std::enable_shared_from_this<RemoteSigner> {
 public:
  RemoteSigner(std::shared_ptr<RestSession> session, SignerAddress address)
      : session_(std::move(session)), address_(std::move(address)) {
    address_.headers.emplace(kDelegationHeader, "");
  }

  void Sign(const io::HttpRequest& request, const std::string& region, Callback done) override {
    Serve({{.method = "POST",
            .headers = address_.headers,
            .body = SignRequestJson(request, region, address_.properties),
            .token = address_.token,
            .without_login = address_.without_login,
            .stop = request.stop,
            .rank = request.rank},
           request.url,
           std::move(done)});
  }

 private:
  struct Job {
    RestCall call;
    std::string object_url;
    Callback done;
    // Whether others may be waiting for its answer.
    bool leads = false;
  };

  struct Kept {
    io::Signature signature;
    double until = 0;
  };

  // A job that waits for another's answer, or for its own stop, and is then served anew.
  struct Follower {
    std::function<void()> wake;
    std::unique_ptr<std::stop_callback<std::function<void()>>> on_stop;
  };

  double Now() const { return session_->resources()->clock->Now(); }

  void Serve(Job job) {
    if (job.call.stop.stop_requested()) return job.done(runtime::CancelledStatus());
    std::unique_lock lock(mutex_);
    if (const auto found = kept_.find(job.call.body);
        found != kept_.end() && Now() < found->second.until) {
      io::Signature signature = found->second.signature;
      lock.unlock();
      return job.done(std::move(signature));
    }
    if (allows_reuse_) {
      const auto [followers, is_first] = under_way_.try_emplace(job.call.body);
      if (!is_first) return followers->second.push_back(Follow(std::move(job)));
      job.leads = true;
    }
    lock.unlock();
    Ask(std::make_shared<Job>(std::move(job)));
  }

  Follower Follow(Job job) {
    std::stop_token stop = job.call.stop;
    struct Waiting {
      Job job;
      std::atomic<bool> woken = false;
    };
    const auto waiting = std::make_shared<Waiting>();
    waiting->job = std::move(job);
    const auto wake = [self = shared_from_this(), waiting] {
      if (!waiting->woken.exchange(true)) self->Serve(std::exchange(waiting->job, {}));
    };
    // Not on the spot: whoever asks for the stop may hold a lock that the callback takes.
    const auto later = [this, wake] { session_->resources()->waiting->Submit(wake); };
    return {wake,
            std::make_unique<std::stop_callback<std::function<void()>>>(std::move(stop), later)};
  }

  void Ask(const std::shared_ptr<Job>& job) {
    const size_t choice = choice_;
    job->call.url = address_.urls[choice];
    session_->Start(job->call, [self = shared_from_this(), job, choice,
                                asked = Now()](const Result<io::HttpResponse>& response) {
      const bool is_absent = response.ok() && (response->status == 404 || response->status == 405);
      if (is_absent && choice + 1 < self->address_.urls.size()) {
        self->choice_ = choice + 1;
        return self->Ask(job);
      }
      self->End(*job, asked, Guarded([&] { return self->Read(*job, asked, response); }));
    });
  }

  Result<Kept> Read(const Job& job, double asked, const Result<io::HttpResponse>& response) const {
    const Result<JsonDocument> reply =
        response.ok() ? session_->Parse(job.call, *response) : response.status();
    if (reply.status().IsCancelled()) return reply.status();
    if (!reply.ok()) {
      // A new status, lest a missing signer pass for a missing file.
      const std::string cause = "the request was not signed: " + reply.status().message();
      if (!response.ok() || response->status < 400 || io::IsTransient(*response)) {
        return Status::IOError(cause);
      }
      return io::AccessDenied(cause +
                              "; to read with your own keys, set s3.remote-signing-enabled=false");
    }
    Kept kept;
    Properties headers;
    Status read = reply->root().Read("uri", kept.signature.url);
    if (read.ok()) read = HeadersAt(reply->root(), "headers").Value(&headers);
    ARROW_RETURN_NOT_OK(Within("the signer's reply", read));
    const std::string& url = kept.signature.url;
    if (!url.starts_with("https://") && !url.starts_with("http://")) {
      return Status::Invalid("the signer's reply has a uri that is not of HTTP");
    }
    ARROW_RETURN_NOT_OK(CheckStaysEncrypted("a request to S3", job.object_url, url));
    // The protocol has this among the reply's own headers, and Lakekeeper among the signed ones.
    std::string cache_control(response->Header("cache-control"));
    if (cache_control.empty()) cache_control = headers["cache-control"];
    kept.until = asked + LifetimeBy(cache_control);
    headers.erase("cache-control");
    headers.erase("range");
    kept.signature.headers.assign(headers.begin(), headers.end());
    return kept;
  }

  void End(Job& job, double asked, Result<Kept> answer) {
    const bool is_kept = answer.ok() && answer->until > asked;
    std::vector<Follower> followers;
    {
      const std::lock_guard lock(mutex_);
      // After a failure too each asks for itself, or they would fail one after another.
      if (!answer.status().IsCancelled()) allows_reuse_ = is_kept;
      if (is_kept && kept_.size() == kMostSignatures) kept_.clear();
      if (is_kept) kept_[job.call.body] = *answer;
      if (job.leads) followers = std::move(under_way_.extract(job.call.body).mapped());
    }
    for (const Follower& follower : followers) follower.wake();
    std::exchange(job.done, nullptr)(
        std::move(answer).Map([](Kept kept) { return std::move(kept.signature); }));
  }

  const std::shared_ptr<RestSession> session_;
  SignerAddress address_;
  std::atomic<size_t> choice_ = 0;

  std::mutex mutex_;
  // As the latest answer had it.
  bool allows_reuse_ = true;
  // Both by the body of the request to sign.
  std::map<std::string, Kept> kept_;
  std::map<std::string, std::vector<Follower>> under_way_;
};

}  // namespace

std::shared_ptr<io::RequestSigner> MakeRemoteSigner(std::shared_ptr<RestSession> session,
                                                    SignerAddress address) {
  return std::make_shared<RemoteSigner>(std::move(session), std::move(address));
}

Result<Properties> HeadersAt(Json json, std::string_view key) {
  Properties headers;
  const std::optional<Json> map = json.Find(key);
  if (!map) return headers;
  // The usual failures would quote a value, which may be a secret.
  const auto fault = [&] { return map->Error("expected an object of lists of strings"); };
  const auto members = map->AsObject();
  if (!members.ok()) return fault();
  for (const auto& [name, list] : *members) {
    std::vector<std::string> values;
    if (!list.To(values).ok()) return fault();
    headers[AsciiLower(name)] = absl::StrJoin(values, ",");
  }
  return headers;
}

}  // namespace calve::catalog
