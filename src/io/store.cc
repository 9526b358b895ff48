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

}  // namespace

bool IsNotFound(const Status& status) { return Is(kNotFound, status); }
bool IsAccessDenied(const Status& status) { return Is(kAccessDenied, status); }
Status NotFound(std::string message) { return Fail(kNotFound, std::move(message)); }
Status AccessDenied(std::string message) { return Fail(kAccessDenied, std::move(message)); }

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

}  // namespace calve::io
