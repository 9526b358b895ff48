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
    const std::lock_guard lock(mutex_);
    const auto found = regions_.find(place.bucket);
    place.realm = found == regions_.end() ? config_.region : found->second;
    place.endpoint = BucketUrl(config_, place.bucket, place.realm);
    if (config_.unvouched) place.unvouched = "s3.endpoint";
    return place;
  }

  // A bucket's host changes once its region is known.
  Result<std::string> SiteOf(std::string_view /*uri*/) override { return config_.endpoint; }

  Result<HttpRequest> ReadObject(const Place& place, const std::string& range,
                                 const Credentials& credentials) override {
    HttpRequest request{.url = place.endpoint + UrlEscape(place.key, "/")};
    if (!range.empty()) request.headers.emplace_back("Range", range);
    SignForAws(request, "s3", place.realm, credentials);
    return request;
  }

  Result<HttpRequest> ListFolder(const Place& place, const std::string& page_token,
                                 const Credentials& credentials) override {
    HttpRequest request{.url = place.endpoint + "?" +
                               EncodeQuery({{"continuation-token", page_token},
                                            {"delimiter", "/"},
                                            {"encoding-type", "url"},
                                            {"list-type", "2"},
                                            {"prefix", place.key}})};
    SignForAws(request, "s3", place.realm, credentials);
    return request;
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
                      .message = node.child_value("Message"),
                      .object_size = ParseCount(node.child_value("ActualObjectSize"))};
    if (response.status == 301 || response.status == 307 || response.status == 400) {
      error.region = response.Header("x-amz-bucket-region");
      if (error.region.empty()) error.region = node.child_value("Region");
    }
    // MinIO forgets a temporary key once it has expired.
    error.expired = error.code == "ExpiredToken" || error.code == "TokenRefreshRequired" ||
                    error.code == "InvalidAccessKeyId";
    error.transient = error.code == "RequestTimeout";
    if (error.code == "NoSuchBucket") error.remedy = "check the bucket's name and s3.endpoint";
    if (error.code == "RequestTimeTooSkewed") error.remedy = "set this machine's clock right";
    return error;
  }

  // Only a region is taken from the reply, never a host: credentials go where the user said.
  bool Follow(const Place& place, const ServerError& error) override {
    if (!IsPlainName(error.region) || error.region == place.realm) return false;
    const std::lock_guard lock(mutex_);
    regions_[place.bucket] = error.region;
    return true;
  }

 private:
  const S3Config config_;
  std::mutex mutex_;
  std::map<std::string, std::string> regions_;
};

}  // namespace

Result<std::shared_ptr<Store>> OpenS3Store(const runtime::Resources& resources,
                                           const Settings& settings,
                                           std::shared_ptr<CredentialProvider> vended) {
  ARROW_ASSIGN_OR_RAISE(S3Config config, ParseS3Config(settings));
  config.network = Network::Of(resources);
  return MakeRemoteStore(std::make_unique<S3Protocol>(config), config,
                         FirstOf(std::move(vended), AwsCredentials(resources, config)));
}

}  // namespace calve::io
