#include "io/credentials.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "io/remote/credential_files.h"
#include "runtime/cancellation.h"

namespace calve::io {
namespace {

// Seconds. The margin covers a request's time in the queue, and clocks that differ.
constexpr double kRenewalMargin = 240;
constexpr double kWaitAfterFailure = 10;

class Fixed final : public CredentialProvider {
 public:
  explicit Fixed(Credentials credentials)
      : credentials_(std::make_shared<const Credentials>(std::move(credentials))) {}

  void Get(std::string_view /*uri*/, std::stop_token /*stop*/, Callback done) override {
    done(credentials_);
  }
  bool Expire(const CredentialsPtr& /*credentials*/) override { return false; }

 private:
  const CredentialsPtr credentials_;
};

class Fallback final : public CredentialProvider {
 public:
  Fallback(std::shared_ptr<CredentialProvider> first, std::shared_ptr<CredentialProvider> second)
      : first_(std::move(first)), second_(std::move(second)) {}

  void Get(std::string_view uri, std::stop_token stop, Callback done) override {
    first_->Get(uri, stop,
                [second = second_, uri = std::string(uri), stop,
                 done = std::move(done)](Result<CredentialsPtr> found) mutable {
                  if (!found.ok() || *found) return done(std::move(found));
                  second->Get(uri, std::move(stop), std::move(done));
                });
  }

  bool Expire(const CredentialsPtr& credentials) override {
    const bool first = first_->Expire(credentials);
    return second_->Expire(credentials) || first;
  }

 private:
  const std::shared_ptr<CredentialProvider> first_;
  const std::shared_ptr<CredentialProvider> second_;
};

// A callback that a renewal and a stop race to call.
class Answer {
 public:
  explicit Answer(CredentialProvider::Callback done) : done_(std::move(done)) {}
  void Give(const Result<CredentialsPtr>& result) {
    if (!given_.exchange(true)) std::exchange(done_, nullptr)(result);
  }

 private:
  CredentialProvider::Callback done_;
  std::atomic<bool> given_ = false;
};

class Renewed final : public CredentialProvider, public std::enable_shared_from_this<Renewed> {
 public:
  Renewed(const runtime::Resources& resources, std::function<Result<Credentials>()> fetch)
      : waiting_(resources.waiting), clock_(resources.clock), fetch_(std::move(fetch)) {}

  void Get(std::string_view /*uri*/, std::stop_token stop, Callback done) override {
    const double now = clock_->Now();
    std::unique_lock lock(mutex_);
    const CredentialsPtr valid = now < expires_at_ ? current_ : nullptr;
    const bool renew = (!valid || now >= renew_at_) && !std::exchange(renewing_, true);
    if (!valid) waiters_.push_back(NewWaiter(std::move(stop), std::exchange(done, nullptr)));
    lock.unlock();
    if (renew) waiting_->Submit([self = shared_from_this()] { self->Renew(); });
    if (valid) done(valid);
  }

  bool Expire(const CredentialsPtr& credentials) override {
    const std::lock_guard lock(mutex_);
    if (current_ == credentials) current_ = nullptr;
    return true;
  }

 private:
  using OnStop = std::stop_callback<std::function<void()>>;
  struct Waiter {
    std::shared_ptr<Answer> answer;
    std::unique_ptr<OnStop> on_stop;
  };

  Waiter NewWaiter(std::stop_token stop, Callback done) {
    auto answer = std::make_shared<Answer>(std::move(done));
    // Not answered on the spot: whoever asks for the stop may hold a lock that the callback takes.
    auto on_stop = std::make_unique<OnStop>(std::move(stop), [this, answer] {
      waiting_->Submit([answer] { answer->Give(runtime::CancelledStatus()); });
    });
    return {std::move(answer), std::move(on_stop)};
  }

  void Renew() {
    const double started = clock_->Now();
    const Result<CredentialsPtr> fetched = Guarded([&]() -> Result<CredentialsPtr> {
      ARROW_ASSIGN_OR_RAISE(Credentials credentials, fetch_());
      if (had_some_ && credentials.anonymous()) {
        return Status::IOError(credentials.source, " no longer gives credentials; log in again");
      }
      had_some_ = !credentials.anonymous();
      return std::make_shared<const Credentials>(std::move(credentials));
    });

    std::unique_lock lock(mutex_);
    renewing_ = false;
    if (fetched.ok()) {
      current_ = *fetched;
      expires_at_ = started + current_->lifetime;
      renew_at_ = expires_at_ - std::min(kRenewalMargin, current_->lifetime / 2);
    } else {
      renew_at_ = clock_->Now() + kWaitAfterFailure;
    }
    const std::vector<Waiter> waiters = std::exchange(waiters_, {});
    lock.unlock();
    for (const Waiter& waiter : waiters) waiter.answer->Give(fetched);
  }

  const std::shared_ptr<runtime::Executor> waiting_;
  const std::shared_ptr<runtime::Clock> clock_;
  const std::function<Result<Credentials>()> fetch_;
  // Only for the one renewal that is under way.
  bool had_some_ = false;

  std::mutex mutex_;
  CredentialsPtr current_;
  double renew_at_ = 0;
  double expires_at_ = 0;
  bool renewing_ = false;
  std::vector<Waiter> waiters_;
};

// The providers that were last asked for.
class KeptProviders {
 public:
  std::shared_ptr<CredentialProvider> Share(std::string identity,
                                            std::shared_ptr<CredentialProvider> otherwise) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(latest_, identity, &Entry::first);
    if (found == latest_.end()) {
      latest_.emplace_front(std::move(identity), std::move(otherwise));
    } else {
      latest_.splice(latest_.begin(), latest_, found);
    }
    if (latest_.size() > kMost) latest_.pop_back();
    return latest_.front().second;
  }

 private:
  using Entry = std::pair<std::string, std::shared_ptr<CredentialProvider>>;
  static constexpr size_t kMost = 64;

  std::mutex mutex_;
  std::list<Entry> latest_;
};

}  // namespace

std::shared_ptr<CredentialProvider> FixedCredentials(Credentials credentials) {
  return std::make_shared<Fixed>(std::move(credentials));
}

std::shared_ptr<CredentialProvider> FirstOf(std::shared_ptr<CredentialProvider> first,
                                            std::shared_ptr<CredentialProvider> second) {
  if (!first) return second;
  return std::make_shared<Fallback>(std::move(first), std::move(second));
}

std::shared_ptr<CredentialProvider> RenewedCredentials(const runtime::Resources& resources,
                                                       std::function<Result<Credentials>()> fetch) {
  return std::make_shared<Renewed>(resources, std::move(fetch));
}

std::shared_ptr<CredentialProvider> SharedCredentials(const runtime::Resources& resources,
                                                      std::string identity,
                                                      const std::vector<std::string>& files,
                                                      std::function<Result<Credentials>()> fetch) {
  // A user who has logged in as another expects the next table to be opened so.
  identity += StampsOf(files);
  return resources.kept->Get<KeptProviders>()->Share(
      std::move(identity), RenewedCredentials(resources, std::move(fetch)));
}

}  // namespace calve::io
