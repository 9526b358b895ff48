#pragma once

#include <arrow/buffer_builder.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/http/message.h"
#include "io/store.h"

namespace calve::io {

/// The value of the Range header that asks for `range`; empty for a whole object. HTTP cannot ask
/// for nothing, so an empty range asks for the first byte, to learn the size.
std::string RangeHeader(const ByteRange& range);

/// The object's size, where the reply's Content-Range gives it.
std::optional<int64_t> SizeInContentRange(const HttpResponse& response);

/// Puts one range of an object into its destination, from 2xx replies, whichever part of the
/// object the server chose to send. One reply goes on from another only where both name the same
/// version of the object. Not thread-safe.
class RangeReceiver {
 public:
  /// `range` and `destination` are as in a ReadRequest.
  RangeReceiver(ByteRange range, std::shared_ptr<arrow::Buffer> destination)
      : range_(range), destination_(std::move(destination)) {}

  /// What to ask for next.
  ByteRange Missing() const;
  /// How many bytes of the range are in place.
  int64_t kept() const { return kept_; }

  /// Gets ready for another reply, with what can be kept of the earlier ones, or with nothing.
  void NextReply();
  void Forget();

  /// As `HttpRequest::on_body`.
  bool Take(const HttpResponse& response, std::string_view piece);

  /// Call it on a complete reply. Fails unless every byte of the range came.
  Result<ReadResult> Finish(const HttpResponse& response);

 private:
  Status Begin(const HttpResponse& response);
  Status Aim(int64_t position, int64_t object_size);
  void Copy(std::string_view piece);
  Status Hold(std::string_view piece);

  const ByteRange range_;
  std::shared_ptr<arrow::Buffer> destination_;
  bool begun_ = false;
  Status status_;
  // Of an object whose size is known only at its end, the bytes that may lie in the range.
  std::optional<arrow::BufferBuilder> unsized_;
  int64_t object_size_ = 0;
  ByteRange wanted_{0, 0};
  int64_t kept_ = 0;
  // The ETag of the kept bytes, if they have a strong one.
  std::string version_;
  // Where in the object the next byte of the body lies.
  int64_t position_ = 0;
};

}  // namespace calve::io
