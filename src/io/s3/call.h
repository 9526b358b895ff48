#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "io/credentials.h"
#include "io/http/client.h"
#include "io/http/retry.h"
#include "io/s3/config.h"
#include "io/s3/replies.h"
#include "io/store.h"

namespace calve::io {

/// What the calls of one S3 store share. Thread-safe.
class S3Service {
 public:
  S3Service(S3Config config, std::shared_ptr<CredentialProvider> credentials)
      : config_(std::move(config)), credentials_(std::move(credentials)), http_(config_.http) {}

  const S3Config& config() const { return config_; }
  CredentialProvider& credentials() { return *credentials_; }
  HttpClient& http() { return http_; }

  std::string RegionOf(const std::string& bucket);
  void LearnRegion(const std::string& bucket, std::string region);

 private:
  const S3Config config_;
  const std::shared_ptr<CredentialProvider> credentials_;
  HttpClient http_;
  std::mutex mutex_;
  std::map<std::string, std::string> regions_;
};

/// One operation on S3, through all its requests: it signs, follows the bucket to its region,
/// retries, counts, and words the failure. It keeps itself alive, and runs on one thread at a time.
class S3Call : public std::enable_shared_from_this<S3Call> {
 public:
  S3Call(std::shared_ptr<S3Service> service, std::string uri, CallContext context);
  S3Call(const S3Call&) = delete;
  S3Call& operator=(const S3Call&) = delete;
  virtual ~S3Call() = default;

  void Start();

 protected:
  /// Completes `request`, whose URL is so far the bucket's.
  virtual Status Prepare(HttpRequest& request) = 0;
  /// Takes a complete 2xx or 416 reply, and either ends the call or goes on with `Attempt`. Or it
  /// does neither and returns a failure; an IOError is then retried.
  virtual Status Accept(const HttpResponse& response) = 0;
  /// Ends the call.
  virtual void Fail(const Status& status) = 0;

  /// Makes the operation's next request, after `delay` seconds.
  void Attempt(double delay = 0);
  /// Gives the next request a full set of retries.
  void NoteProgress();

  const std::string& key() const { return key_; }

 private:
  void Send(double delay);
  void Receive(const HttpResponse& response);
  void Retry(const HttpResponse& response, const std::string& cause);
  bool Redirect(const HttpResponse& response, const S3Error& error);
  std::string Describe(const HttpResponse& response, const S3Error& error) const;
  Status Refusal(const HttpResponse& response, const S3Error& error) const;
  void Count(int64_t Metrics::* counter, int64_t amount = 1) const;

  const std::shared_ptr<S3Service> service_;
  const std::string uri_;
  const CallContext context_;
  std::string bucket_;
  std::string key_;
  Backoff backoff_;
  int redirects_ = 0;
  bool renewed_ = false;
  // Those of the latest attempt.
  std::string region_;
  CredentialsPtr credentials_;
};

}  // namespace calve::io
