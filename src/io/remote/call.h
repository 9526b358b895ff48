#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "io/http/client.h"
#include "io/remote/protocol.h"

namespace calve::io {

/// What the calls of one store share. Every part is thread-safe.
struct RemoteService {
  const std::unique_ptr<Protocol> protocol;
  const RetryPolicy retry;
  const std::shared_ptr<CredentialProvider> credentials;
  HttpClient http;
  /// As of the latest reply.
  std::atomic<bool> link_is_slow = false;

  Backoff NewBackoff() const { return Backoff(retry, &http.network().outages()); }
};

/// One operation on a store, through all its requests: it gets credentials, follows the bucket to
/// its region, retries, counts, and words the failure. It keeps itself alive, and runs on one
/// thread at a time.
class RemoteCall : public std::enable_shared_from_this<RemoteCall> {
 public:
  RemoteCall(std::shared_ptr<RemoteService> service, std::string uri, CallContext context);
  RemoteCall(const RemoteCall&) = delete;
  RemoteCall& operator=(const RemoteCall&) = delete;
  virtual ~RemoteCall() = default;

  /// Makes the operation's next request, after `delay` seconds.
  void Attempt(double delay = 0);

 protected:
  virtual Result<HttpRequest> Prepare(const Place& place, const Credentials& credentials) = 0;
  /// Takes a complete 2xx or 416 reply, and either ends the call or goes on with `Attempt`. Or it
  /// does neither and returns a failure; an IOError is then retried.
  virtual Status Accept(const HttpResponse& response) = 0;
  /// Keeps what it can of a reply that failed, before the retry.
  virtual void Salvage() {}
  /// Ends the call.
  virtual void Fail(const Status& status) = 0;

  /// Gives the next request a full set of retries.
  void NoteProgress();

  Protocol& protocol() const { return *service_->protocol; }

 private:
  void Send(double delay);
  void HaveSigned(HttpRequest request);
  void Transmit(HttpRequest request);
  bool Renew();
  void Receive(const HttpResponse& response);
  void Retry(const HttpResponse& response, const std::string& cause);
  void FindBucket(HttpRequest question, Status otherwise);
  bool MendsAtOnce(const HttpResponse& response, const ServerError& error);
  std::string Describe(const HttpResponse& response, const ServerError& error) const;
  Status Refusal(const HttpResponse& response, const ServerError& error) const;
  void Count(int64_t Metrics::* counter, int64_t amount = 1) const;

  const std::shared_ptr<RemoteService> service_;
  const std::string uri_;
  const CallContext context_;
  Backoff backoff_;
  int redirects_ = 0;
  int renewals_ = 0;
  // Those of the latest attempt.
  Place place_;
  CredentialsPtr credentials_;
  std::vector<std::string> signers_secrets_;
};

}  // namespace calve::io
