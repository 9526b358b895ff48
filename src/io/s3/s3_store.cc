#include "io/s3/s3_store.h"

#include <arrow/buffer.h>

#include <optional>
#include <set>
#include <utility>

#include "io/http/range_receiver.h"
#include "io/s3/call.h"

namespace calve::io {
namespace {

class GetObject final : public S3Call {
 public:
  GetObject(std::shared_ptr<S3Service> service, ReadRequest request, Store::ReadCallback done)
      : S3Call(std::move(service), std::move(request.uri), std::move(request.context)),
        range_(request.range),
        destination_(std::move(request.destination)),
        done_(std::move(done)) {}

 private:
  Status Prepare(HttpRequest& request) override {
    // With no key, the reply would be a listing of the bucket.
    if (key().empty()) return NotFound("is a bucket, not an object");
    request.url += UrlEscape(key(), "/");
    if (std::string header = RangeHeader(asked_); !header.empty()) {
      request.headers.emplace_back("Range", std::move(header));
    }
    receiver_.emplace(range_, destination_);
    request.on_body = [this](const HttpResponse& response, std::string_view piece) {
      return receiver_->Take(response, piece);
    };
    return Status::OK();
  }

  Status Accept(const HttpResponse& response) override {
    if (response.status == 416) return AcceptPastTheEnd(response);
    // If this was to learn the size and the range is there after all, the retry asks for it.
    asked_ = range_;
    ARROW_ASSIGN_OR_RAISE(ReadResult result, receiver_->Finish(response));
    End(std::move(result));
    return Status::OK();
  }

  Status AcceptPastTheEnd(const HttpResponse& response) {
    std::optional<int64_t> size = SizeInContentRange(response);
    if (!size) size = ParseS3Error(response.body).object_size;
    // Only an empty object lacks a first or a last byte.
    if (!size && (asked_.offset <= 0 || asked_.length == 0)) size = 0;
    if (!size) {
      asked_ = {0, 0};
      Attempt();
      return Status::OK();
    }
    const ByteRange part = Clip(range_, *size);
    if (part.length > 0) return Status::IOError("HTTP 416 for a range that the object has");
    End(ReadResult{std::make_shared<arrow::Buffer>(std::string_view("")), part.offset, *size});
    return Status::OK();
  }

  void Fail(const Status& status) override { End(status); }

  void End(Result<ReadResult> result) {
    receiver_.reset();
    destination_.reset();
    std::exchange(done_, nullptr)(std::move(result));
  }

  const ByteRange range_;
  // `range_`, or nothing while the size is being learned after a 416 that did not give it.
  ByteRange asked_ = range_;
  std::shared_ptr<arrow::Buffer> destination_;
  Store::ReadCallback done_;
  std::optional<RangeReceiver> receiver_;
};

class ListObjects final : public S3Call {
 public:
  ListObjects(std::shared_ptr<S3Service> service, std::string folder, CallContext context,
              Store::ListCallback done)
      : S3Call(std::move(service), std::move(folder), std::move(context)),
        prefix_(key().empty() || key().ends_with('/') ? key() : key() + "/"),
        done_(std::move(done)) {}

 private:
  Status Prepare(HttpRequest& request) override {
    request.url += '?';
    if (!token_.empty()) request.url += "continuation-token=" + UrlEscape(token_) + "&";
    request.url += "delimiter=%2F&encoding-type=url&list-type=2&prefix=" + UrlEscape(prefix_);
    return Status::OK();
  }

  Status Accept(const HttpResponse& response) override {
    ARROW_ASSIGN_OR_RAISE(S3ListPage page, ParseS3ListPage(response.body));
    if (!page.next_token.empty() && !tokens_.insert(page.next_token).second) {
      return Status::Invalid("the listing's pages go round in a circle");
    }
    for (const std::string& key : page.keys) {
      // A key equal to the prefix is the marker of a folder.
      if (key.starts_with(prefix_) && key.size() > prefix_.size() &&
          key.find('/', prefix_.size()) == std::string::npos) {
        names_.push_back(key.substr(prefix_.size()));
      }
    }
    token_ = std::move(page.next_token);
    if (token_.empty()) {
      std::exchange(done_, nullptr)(std::move(names_));
    } else {
      NoteProgress();
      Attempt();
    }
    return Status::OK();
  }

  void Fail(const Status& status) override { std::exchange(done_, nullptr)(status); }

  const std::string prefix_;
  Store::ListCallback done_;
  std::string token_;
  std::set<std::string> tokens_;
  std::vector<std::string> names_;
};

class S3Store final : public Store {
 public:
  explicit S3Store(std::shared_ptr<S3Service> service) : service_(std::move(service)) {}
  S3Store(const S3Store&) = delete;
  S3Store& operator=(const S3Store&) = delete;
  ~S3Store() override { service_->http().Close(); }

  void Read(ReadRequest request, ReadCallback done) override {
    if (const Status status = CheckRequest(request); !status.ok()) {
      request.destination.reset();
      return done(status);
    }
    std::make_shared<GetObject>(service_, std::move(request), std::move(done))->Start();
  }

  void List(std::string folder, CallContext context, ListCallback done) override {
    std::make_shared<ListObjects>(service_, std::move(folder), std::move(context), std::move(done))
        ->Start();
  }

  AccessHints Hints(std::string_view /*uri*/) const override {
    return {.merge_gap = 256 << 10, .whole_file = 1 << 20, .part_size = 4 << 20};
  }

 private:
  const std::shared_ptr<S3Service> service_;
};

}  // namespace

std::shared_ptr<Store> MakeS3Store(S3Config config,
                                   std::shared_ptr<CredentialProvider> credentials) {
  return std::make_shared<S3Store>(
      std::make_shared<S3Service>(std::move(config), std::move(credentials)));
}

}  // namespace calve::io
