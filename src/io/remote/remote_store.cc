#include <arrow/buffer.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "io/http/range_receiver.h"
#include "io/remote/call.h"

namespace calve::io {
namespace {

// A range that gains this much between faults is getting somewhere, however many they are.
constexpr int64_t kLeastProgress = 64 << 10;

class GetObject final : public RemoteCall {
 public:
  GetObject(std::shared_ptr<RemoteService> service, ReadRequest request, Store::ReadCallback done)
      : RemoteCall(std::move(service), std::move(request.uri), std::move(request.context)),
        range_(request.range),
        receiver_(std::in_place, range_, std::move(request.destination)),
        sizing_(range_.offset == ByteRange::kTail && !protocol().traits().reads_tails),
        recorded_size_(request.recorded_size),
        done_(std::move(done)) {}

 private:
  Result<HttpRequest> Prepare(const Place& place, const Credentials& credentials) override {
    // With no key, the reply would be a listing of the bucket.
    if (place.key.empty()) return NotFound("is a bucket, not an object");
    asked_ = receiver_->Missing();
    if (asked_.offset == ByteRange::kTail && size_) asked_ = Clip(asked_, *size_);
    // Where the recorded size is right, the request that learns the true one brings the tail too.
    if (sizing_ && range_.offset == ByteRange::kTail) {
      asked_ = {std::max<int64_t>(recorded_size_, range_.length) - range_.length, range_.length};
    } else if (sizing_) {
      asked_ = {0, 0};
    }
    ARROW_ASSIGN_OR_RAISE(HttpRequest request,
                          protocol().ReadObject(place, RangeHeader(asked_), credentials));
    request.on_body = [this](const HttpResponse& response, std::string_view piece) {
      return receiver_->Take(response, piece);
    };
    request.may_hedge = true;
    request.expected_bytes = std::max<int64_t>(asked_.length, 0);
    return request;
  }

  Status Accept(const HttpResponse& response) override {
    if (response.status == 416) return AcceptPastTheEnd(response);
    // A hedge has won. Its twin has stopped, so the destination is free.
    if (!response.body.empty()) {
      receiver_->NextReply();
      receiver_->Take(response, response.body);
    }
    Result<ReadResult> result = receiver_->Finish(response);
    if (result.ok()) {
      End(std::move(result));
      return Status::OK();
    }
    size_ = SizeInContentRange(response);
    if (!sizing_ || !size_) return result.status();
    sizing_ = false;
    receiver_->Forget();
    Attempt();
    return Status::OK();
  }

  Status AcceptPastTheEnd(const HttpResponse& response) {
    std::optional<int64_t> size = SizeInContentRange(response);
    if (!size) size = protocol().ParseError(response).object_size;
    // Only an empty object lacks a first or a last byte.
    if (!size && (asked_.offset <= 0 || asked_.length == 0)) size = 0;
    // An object that has lost the rest of a range is not the one that gave its start.
    receiver_->Forget();
    if (sizing_ && asked_.offset > 0) {
      // The object is far shorter than recorded.
      recorded_size_ = 0;
      Attempt();
      return Status::OK();
    }
    if (!size) {
      if (std::exchange(sized_before_, true)) return Status::IOError("HTTP 416, with no size");
      sizing_ = true;
      Attempt();
      return Status::OK();
    }
    size_ = size;
    const ByteRange part = Clip(range_, *size);
    if (part.length > 0) return Status::IOError("HTTP 416 for a range that the object has");
    End(ReadResult{std::make_shared<arrow::Buffer>(std::string_view("")), part.offset, *size});
    return Status::OK();
  }

  void Salvage() override {
    receiver_->NextReply();
    if (receiver_->kept() < most_kept_ + kLeastProgress) return;
    most_kept_ = receiver_->kept();
    NoteProgress();
  }

  void Fail(const Status& status) override { End(status); }

  void End(Result<ReadResult> result) {
    receiver_.reset();
    std::exchange(done_, nullptr)(std::move(result));
  }

  const ByteRange range_;
  std::optional<RangeReceiver> receiver_;
  // Whether the next request is to learn the size: for a tail that the store cannot find by
  // itself, or after a 416 that did not give it.
  bool sizing_;
  int64_t recorded_size_;
  bool sized_before_ = false;
  std::optional<int64_t> size_;
  ByteRange asked_;
  int64_t most_kept_ = 0;
  Store::ReadCallback done_;
};

class ListObjects final : public RemoteCall {
 public:
  ListObjects(std::shared_ptr<RemoteService> service, std::string folder,
              const CallContext& context, Store::ListCallback done)
      : RemoteCall(std::move(service), std::move(folder), context),
        name_start_(context.name_start),
        done_(std::move(done)) {}

 private:
  Result<HttpRequest> Prepare(const Place& place, const Credentials& credentials) override {
    Place folder = place;
    if (!folder.key.empty() && !folder.key.ends_with('/')) folder.key += '/';
    prefix_ = folder.key;
    folder.key += name_start_;
    return protocol().ListFolder(folder, token_, credentials);
  }

  Status Accept(const HttpResponse& response) override {
    ARROW_ASSIGN_OR_RAISE(ListPage page, protocol().ParsePage(response.body));
    if (!page.next_token.empty() && !tokens_.insert(page.next_token).second) {
      return Status::Invalid("the listing's pages go round in a circle");
    }
    for (const std::string& key : page.keys) {
      // A key equal to the prefix is the marker of a folder.
      if (key.starts_with(prefix_) && key.size() > prefix_.size() &&
          key.find('/', prefix_.size()) == std::string::npos) {
        const std::string& name = listing_.names.emplace_back(key.substr(prefix_.size()));
        if (page.editions.contains(key)) listing_.editions[name] = page.editions.at(key);
      }
    }
    token_ = std::move(page.next_token);
    if (token_.empty()) {
      std::exchange(done_, nullptr)(std::move(listing_));
    } else {
      NoteProgress();
      Attempt();
    }
    return Status::OK();
  }

  void Fail(const Status& status) override {
    // A missing folder has an empty listing, so the store took the request for one of an object.
    std::exchange(done_, nullptr)(
        IsNotFound(status)
            ? status.WithMessage(status.message(),
                                 "; check that the endpoint does not hold the bucket")
            : status);
  }

  const std::string name_start_;
  Store::ListCallback done_;
  std::string prefix_;
  std::string token_;
  std::set<std::string> tokens_;
  Listing listing_;
};

class RemoteStore final : public Store {
 public:
  RemoteStore(std::shared_ptr<RemoteService> service, uint64_t reader)
      : service_(std::move(service)), reader_(reader) {}
  RemoteStore(const RemoteStore&) = delete;
  RemoteStore& operator=(const RemoteStore&) = delete;
  ~RemoteStore() override { service_->http.Close(); }

  void Read(ReadRequest request, ReadCallback done) override {
    if (const Status status = CheckRequest(request); !status.ok()) {
      request.destination.reset();
      return done(status);
    }
    std::make_shared<GetObject>(service_, std::move(request), std::move(done))->Attempt();
  }

  void List(std::string folder, CallContext context, ListCallback done) override {
    std::make_shared<ListObjects>(service_, std::move(folder), context, std::move(done))->Attempt();
  }

  AccessHints Hints(std::string_view /*uri*/) const override {
    return {.merge_gap = 256 << 10,
            .whole_file = 1 << 20,
            // Over TLS on a fast link, a second request to save 150 KB made scans a fifth slower.
            .request_cost = service_->link_is_slow ? 32 << 10 : 384 << 10,
            .part_size = 4 << 20,
            .useful_read_ahead = 40 << 20,
            .reader = reader_};
  }

  std::optional<std::string> SiteOf(std::string_view uri) const override {
    Result<std::string> site = service_->protocol->SiteOf(uri);
    return site.ok() ? std::optional(std::move(site).ValueUnsafe()) : std::nullopt;
  }

 private:
  const std::shared_ptr<RemoteService> service_;
  const uint64_t reader_;
};

}  // namespace

std::shared_ptr<Store> MakeRemoteStore(std::unique_ptr<Protocol> protocol,
                                       const Transport& transport,
                                       std::shared_ptr<CredentialProvider> credentials) {
  // The client can be neither copied nor moved, so the service is made in place.
  return std::make_shared<RemoteStore>(
      std::shared_ptr<RemoteService>(
          new RemoteService{std::move(protocol), transport.retry, std::move(credentials),
                            HttpClient(transport.network, transport.http)}),
      transport.reader);
}

}  // namespace calve::io
