#include "io/http/range_receiver.h"

#include <arrow/buffer.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace calve::io {

std::string RangeHeader(const ByteRange& range) {
  if (range.length == 0) return "bytes=0-0";
  if (range.offset == ByteRange::kTail) return fmt::format("bytes=-{}", range.length);
  if (range.length != ByteRange::kToEnd) {
    return fmt::format("bytes={}-{}", range.offset, range.end() - 1);
  }
  return range.offset == 0 ? "" : fmt::format("bytes={}-", range.offset);
}

std::optional<int64_t> SizeInContentRange(const HttpResponse& response) {
  const std::string_view header = response.Header("content-range");
  const size_t slash = header.find('/');
  return slash == std::string_view::npos ? std::nullopt : ParseCount(header.substr(slash + 1));
}

ByteRange RangeReceiver::Missing() const {
  return kept_ == 0 ? range_ : ByteRange{wanted_.offset + kept_, wanted_.length - kept_};
}

void RangeReceiver::NextReply() {
  begun_ = false;
  unsized_.reset();
  if (version_.empty()) kept_ = 0;
  // There must be something left to ask for, since only a complete reply ends the call.
  kept_ = std::clamp<int64_t>(wanted_.length - 1, 0, kept_);
}

void RangeReceiver::Forget() {
  version_.clear();
  NextReply();
}

Status RangeReceiver::Begin(const HttpResponse& response) {
  const std::string_view version = response.Header("etag");
  if (version != version_) kept_ = 0;
  version_ = version.starts_with("W/") ? "" : version;

  constexpr std::string_view kUnit = "bytes ";
  const std::string_view part = response.Header("content-range");
  if (response.status == 206 || !part.empty()) {
    const std::string_view numbers = part.starts_with(kUnit) ? part.substr(kUnit.size()) : "";
    const auto first = ParseCount(numbers.substr(0, numbers.find('-')));
    const auto size = SizeInContentRange(response);
    if (size == 0) return Aim(0, 0);
    // Where a store should answer 416, some give a range that starts past the end.
    if (size && first >= size && range_.offset >= *size) return Aim(*size, *size);
    if (!first || !size || *first >= *size) {
      return Status::IOError("the reply's Content-Range, '", part, "', is not usable");
    }
    return Aim(*first, *size);
  }
  if (response.status != 200) {
    return Status::IOError("the server answered HTTP ", response.status, " without the object");
  }
  // The server ignored the range, if there was one, and sends the whole object.
  if (!response.Header("transfer-encoding").empty()) {
    unsized_.emplace();
    position_ = 0;
    return Status::OK();
  }
  if (const auto size = ParseCount(response.Header("content-length"))) return Aim(0, *size);
  return Status::IOError("the reply does not say how long it is, so it may be cut short");
}

Status RangeReceiver::Aim(int64_t position, int64_t object_size) {
  if (object_size != object_size_) kept_ = 0;
  position_ = position;
  object_size_ = object_size;
  wanted_ = Clip(range_, object_size);
  if (wanted_.length > 0 && position > wanted_.offset + kept_) {
    return Status::IOError("the reply starts at byte ", position, ", not ", wanted_.offset + kept_);
  }
  if (range_.length == ByteRange::kToEnd && kept_ == 0) {
    ARROW_ASSIGN_OR_RAISE(destination_, arrow::AllocateBuffer(wanted_.length));
  }
  return Status::OK();
}

void RangeReceiver::Copy(std::string_view piece) {
  const int64_t length = std::min<int64_t>(std::ssize(piece), object_size_ - position_);
  const int64_t from = std::max(position_, wanted_.offset);
  const int64_t to = std::min(position_ + length, wanted_.end());
  if (from < to) {
    std::memcpy(destination_->mutable_data() + (from - wanted_.offset),
                piece.data() + (from - position_), to - from);
    kept_ = std::max(kept_, to - wanted_.offset);
  }
  position_ += length;
}

Status RangeReceiver::Hold(std::string_view piece) {
  const int64_t start = std::exchange(position_, position_ + std::ssize(piece));
  if (range_.offset == ByteRange::kTail) {
    // Cut back only at twice the length, so that each byte moves about once.
    if (const int64_t stale = unsized_->length() - range_.length; stale > range_.length) {
      std::memmove(unsized_->mutable_data(), unsized_->data() + stale, range_.length);
      unsized_->Rewind(range_.length);
    }
    return unsized_->Append(piece);
  }
  const ByteRange so_far = Clip(range_, position_);
  const int64_t from = std::max(start, so_far.offset);
  if (from >= so_far.end()) return Status::OK();
  return unsized_->Append(piece.substr(from - start, so_far.end() - from));
}

bool RangeReceiver::Take(const HttpResponse& response, std::string_view piece) {
  if (!std::exchange(begun_, true)) status_ = Begin(response);
  if (!status_.ok()) return false;
  if (unsized_) {
    status_ = Hold(piece);
    return status_.ok();
  }
  // Stopping costs the connection, so it is done only once bytes that nobody wants keep coming.
  const bool had_all = wanted_.length == 0 || position_ >= wanted_.end();
  Copy(piece);
  return !had_all || piece.size() <= 1;
}

Result<ReadResult> RangeReceiver::Finish(const HttpResponse& response) {
  if (!begun_) status_ = Begin(response);
  ARROW_RETURN_NOT_OK(status_);
  if (unsized_) {
    ARROW_ASSIGN_OR_RAISE(const auto held, unsized_->Finish(/*shrink_to_fit=*/false));
    const int64_t size = position_;
    ARROW_RETURN_NOT_OK(Aim(Clip(range_, size).end() - held->size(), size));
    Copy(std::string_view(*held));
  }
  if (kept_ < wanted_.length) {
    return Status::IOError("the reply ends at byte ", position_, ", not ", wanted_.end());
  }
  return ReadResult{arrow::SliceMutableBuffer(std::move(destination_), 0, wanted_.length),
                    wanted_.offset, object_size_};
}

}  // namespace calve::io
