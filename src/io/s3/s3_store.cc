#include <arrow/util/uri.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <pugixml.hpp>
#include <utility>

#include "io/http/network.h"
#include "io/open_store.h"
#include "io/remote/protocol.h"
#include "io/s3/config.h"
#include "io/s3/sessions.h"
#include "io/uri.h"

namespace calve::io {
namespace {

class S3Protocol final : public Protocol {
 public:
  explicit S3Protocol(S3Config config) : config_(std::move(config)) {}

  Traits traits() const override {
    return {"s3", "s3.endpoint, s3.region and s3.path-style-access",
            "s3.access-key-id and s3.secret-access-key, or AWS_PROFILE"};
  }

  Result<Place> Locate(std::string_view uri) override {
    Place place = SplitUri(uri);
    if (!IsPlainName(place.bucket)) {
      // Old Hadoop paths hold the keys before the bucket, so such a path is not quoted whole.
      const size_t at = place.bucket.find(':') == std::string::npos ? uri.npos : uri.rfind('@');
      return Status::Invalid(at == uri.npos ? "" : "s3://...", uri.substr(at == uri.npos ? 0 : at),
                             ": expected s3://BUCKET/KEY");
    }
    // Else a bucket of that name at AWS would be read.
    if (config_.endpoint.empty() && SchemeOf(uri) == "oss") {
      return Status::Invalid(uri, ": set s3.endpoint to the OSS endpoint of the bucket's region");
    }
    Result<BucketRoute> route = RouteTo(place.bucket);
    ARROW_RETURN_NOT_OK(Within(uri, route.status()));
    place.realm = std::move(route->region);
    place.endpoint = std::move(route->url);
    if (config_.unvouched) place.unvouched = "s3.endpoint";
    return place;
  }

  // A bucket's host changes once its region is known.
  Result<std::string> SiteOf(std::string_view /*uri*/) override { return config_.endpoint; }

  Result<HttpRequest> ReadObject(const Place& place, const std::string& range,
                                 const Credentials& credentials) override {
    HttpRequest request{.url = place.endpoint + UrlEscape(place.key, "/")};
    if (!range.empty()) request.headers.emplace_back("Range", range);
    if (!config_.customer_key.empty()) {
      // A signer is shown the headers, and chooses where they then go.
      const Settings& own = config_.settings;
      if (credentials.signer && own.Find({"s3.sse.key"}) &&
          !own.Find({"s3.remote-signing-enabled", "s3.signer"})) {
        return Status::Invalid(
            "the catalog's signer would see s3.sse.key, which goes only where you say; set "
            "s3.remote-signing-enabled to true if you trust it, or to false to use your own keys");
      }
      const std::string start = "x-amz-server-side-encryption-customer-";
      request.headers.insert(request.headers.end(),
                             {{start + "algorithm", "AES256"},
                              {start + "key", config_.customer_key},
                              {start + "key-md5", config_.customer_key_md5}});
    }
    return Finished(std::move(request), place, credentials);
  }

  Result<HttpRequest> ListFolder(const Place& place, const std::string& page_token,
                                 const Credentials& credentials) override {
    HttpRequest request{.url = place.endpoint + "?" +
                               EncodeQuery({{"continuation-token", page_token},
                                            {"delimiter", "/"},
                                            {"encoding-type", "url"},
                                            {"list-type", "2"},
                                            {"prefix", place.key}})};
    return Finished(std::move(request), place, credentials);
  }

  std::optional<HttpRequest> AskWhere(const Place& place, const ServerError& error,
                                      const Credentials& credentials) override {
    // Between a region that one must opt in to and another, S3 does not say.
    if (!error.region.empty() ||
        (error.code != "IllegalLocationConstraintException" && error.code != "PermanentRedirect")) {
      return std::nullopt;
    }
    auto request = Finished({.method = "HEAD", .url = place.endpoint}, place, credentials);
    return request.ok() ? std::optional(*std::move(request)) : std::nullopt;
  }

  Result<ListPage> ParsePage(std::string_view body) const override {
    pugi::xml_document document;
    const bool parsed = document.load_buffer(body.data(), body.size());
    const pugi::xml_node result = document.child("ListBucketResult");
    if (!parsed || !result) return Status::IOError("the reply is not a listing of a bucket");

    ListPage page;
    const bool escaped = std::string_view(result.child_value("EncodingType")) == "url";
    for (const pugi::xml_node object : result.children("Contents")) {
      std::string key = object.child_value("Key");
      if (escaped) {
        std::ranges::replace(key, '+', ' ');
        key = arrow::util::UriUnescape(key);
      }
      if (const std::string tag = object.child_value("ETag"); !tag.empty()) {
        page.editions[key] = tag + object.child_value("LastModified");
      }
      page.keys.push_back(std::move(key));
    }
    if (result.child("IsTruncated").text().as_bool()) {
      page.next_token = result.child_value("NextContinuationToken");
      if (page.next_token.empty()) {
        return Status::IOError("the listing is incomplete, and does not say where it goes on");
      }
    }
    return page;
  }

  ServerError ParseError(const HttpResponse& response) const override {
    pugi::xml_document document;
    document.load_buffer(response.body.data(), response.body.size());
    const pugi::xml_node node = document.child("Error");
    ServerError error{.code = node.child_value("Code"),
                      .message = Quotable(node.child_value("Message"), {config_.customer_key}),
                      .object_size = ParseCount(node.child_value("ActualObjectSize"))};
    // A reply to HEAD has no body, and names the region whatever its status.
    if (response.status == 301 || response.status == 307 || response.status == 400 ||
        (response.body.empty() && response.status != 404)) {
      error.region = response.Header("x-amz-bucket-region");
      if (error.region.empty()) error.region = node.child_value("Region");
    }
    // MinIO forgets a temporary key once it has expired.
    error.expired = error.code == "ExpiredToken" || error.code == "TokenRefreshRequired" ||
                    error.code == "InvalidAccessKeyId";
    error.transient = error.code == "RequestTimeout";
    if (error.code == "NoSuchBucket") error.remedy = "check the bucket's name and s3.endpoint";
    if (error.code == "RequestTimeTooSkewed") error.remedy = "set this machine's clock right";
    if (error.message.find("stored using a form of Server Side Encryption") != std::string::npos) {
      error.remedy = "give the object's key with s3.sse.type=custom and s3.sse.key";
    }
    if (error.code == "AccessDenied" && config_.endpoint.empty() && !config_.requester_pays) {
      error.hint = ", or set s3.requester-pays=true if the bucket charges its readers";
    }
    return error;
  }

  // Only a region is taken from the reply, never a host: credentials go where the user said.
  bool Follow(const Place& place, const ServerError& error) override {
    if (!IsPlainName(error.region) || error.region == place.realm) return false;
    const Result<BucketRoute> route = FindBucketRoute(config_, place.bucket, error.region);
    if (!route.ok()) return false;
    const std::lock_guard lock(mutex_);
    routes_[place.bucket] = *route;
    return true;
  }

 private:
  Result<BucketRoute> RouteTo(const std::string& bucket) {
    const std::lock_guard lock(mutex_);
    if (const auto found = routes_.find(bucket); found != routes_.end()) return found->second;
    ARROW_ASSIGN_OR_RAISE(BucketRoute route, FindBucketRoute(config_, bucket, config_.region));
    return routes_[bucket] = std::move(route);
  }

  Result<HttpRequest> Finished(HttpRequest request, const Place& place,
                               const Credentials& credentials) {
    if (config_.requester_pays) request.headers.emplace_back("x-amz-request-payer", "requester");
    ARROW_ASSIGN_OR_RAISE(BucketRoute route, RouteTo(place.bucket));
    // Another call may have followed the bucket since this one was placed.
    route.region = place.realm;
    SignForBucket(request, route, credentials, route.has_sessions());
    return request;
  }

  const S3Config config_;
  std::mutex mutex_;
  std::map<std::string, BucketRoute> routes_;
};

}  // namespace

Result<std::shared_ptr<Store>> OpenS3Store(const runtime::Resources& resources,
                                           const Settings& settings,
                                           std::shared_ptr<CredentialProvider> vended) {
  ARROW_ASSIGN_OR_RAISE(S3Config config, ParseS3Config(settings));
  config.network = Network::Of(resources);
  return MakeRemoteStore(
      std::make_unique<S3Protocol>(config), config,
      WithBucketSessions(resources, config,
                         FirstOf(std::move(vended), AwsCredentials(resources, config))));
}

}  // namespace calve::io
