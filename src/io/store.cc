#include "io/store.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <utility>

namespace calve::io {
namespace {

constexpr std::string_view kNotFound = "calve::io::NotFound";
constexpr std::string_view kAccessDenied = "calve::io::AccessDenied";

class FailureKind final : public arrow::StatusDetail {
 public:
  explicit FailureKind(std::string_view kind) : kind_(kind) {}
  const char* type_id() const override { return kind_.c_str(); }
  std::string ToString() const override { return kind_; }

 private:
  std::string kind_;
};

Status Fail(std::string_view kind, std::string message) {
  return {arrow::StatusCode::IOError, std::move(message), std::make_shared<FailureKind>(kind)};
}

bool Is(std::string_view kind, const Status& status) {
  return status.detail() && status.detail()->type_id() == kind;
}

class RoutedStore final : public Store {
 public:
  explicit RoutedStore(Route route) : route_(std::move(route)) {}

  // Each call holds the store that it found, since its callback may destroy this one.
  void Read(ReadRequest request, ReadCallback done) override {
    const auto store = route_(request.uri);
    if (store.ok()) return (*store)->Read(std::move(request), std::move(done));
    request.destination.reset();
    done(store.status());
  }

  void List(std::string folder, CallContext context, ListCallback done) override {
    const auto store = route_(folder);
    if (store.ok()) return (*store)->List(std::move(folder), std::move(context), std::move(done));
    done(store.status());
  }

  AccessHints Hints(std::string_view uri) const override {
    std::string place(uri);
    const auto store = route_(place);
    return store.ok() ? (*store)->Hints(place) : AccessHints{};
  }

  std::shared_ptr<BytesAtHand> FindAtHand(const WantedAtHand& wanted) override {
    std::string place = wanted.uri;
    const auto store = route_(place);
    if (!store.ok()) return nullptr;
    return (*store)->FindAtHand({place, wanted.size, wanted.ranges, wanted.recorder, wanted.cache});
  }

 private:
  const Route route_;
};

}  // namespace

bool IsNotFound(const Status& status) { return Is(kNotFound, status); }
bool IsAccessDenied(const Status& status) { return Is(kAccessDenied, status); }
Status NotFound(std::string message) { return Fail(kNotFound, std::move(message)); }
Status AccessDenied(std::string message) { return Fail(kAccessDenied, std::move(message)); }

std::shared_ptr<Store> Routed(Route route) {
  return std::make_shared<RoutedStore>(std::move(route));
}

Status CheckRequest(const ReadRequest& request) {
  const auto [offset, length] = request.range;
  const bool well_formed = length == ByteRange::kToEnd
                               ? offset >= 0
                               : length >= 0 && offset >= ByteRange::kTail &&
                                     std::max<int64_t>(offset, 0) < INT64_MAX - length;
  if (!well_formed) {
    return Status::Invalid(request.uri, ": cannot read ", length, " bytes at offset ", offset);
  }
  const auto& destination = request.destination;
  if (length != ByteRange::kToEnd &&
      (!destination || !destination->is_mutable() || destination->size() < length)) {
    return Status::Invalid(request.uri, ": the destination cannot take ", length, " bytes");
  }
  return Status::OK();
}

ByteRange Clip(const ByteRange& range, int64_t object_size) {
  if (range.offset == ByteRange::kTail) {
    const int64_t length = std::min(range.length, object_size);
    return {object_size - length, length};
  }
  const int64_t offset = std::min(range.offset, object_size);
  const int64_t rest = object_size - offset;
  return {offset, range.length == ByteRange::kToEnd ? rest : std::min(range.length, rest)};
}

ByteRange Widen(const ByteRange& range, int64_t block, int64_t recorded_size) {
  if (range.offset == ByteRange::kTail) {
    return {range.offset,
            range.length + std::max<int64_t>(recorded_size - range.length, 0) % block};
  }
  const int64_t before = range.offset % block;
  const int64_t after = range.end() == recorded_size ? 0 : (block - range.end() % block) % block;
  return {range.offset - before, before + range.length + after};
}

}  // namespace calve::io
