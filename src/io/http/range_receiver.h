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

/// Puts one range of an object into its destination, from one 2xx reply, whichever part of the
/// object the server chose to send. Not thread-safe.
class RangeReceiver {
 public:
  /// `range` and `destination` are as in a ReadRequest.
  RangeReceiver(ByteRange range, std::shared_ptr<arrow::Buffer> destination)
      : range_(range), destination_(std::move(destination)) {}

  /// As `HttpRequest::on_body`.
  bool Take(const HttpResponse& response, std::string_view piece);

  /// Call it once, on a complete reply. Fails unless every byte of the range came.
  Result<ReadResult> Finish(const HttpResponse& response);

 private:
  Status Begin(const HttpResponse& response);
  Status Aim(int64_t position, int64_t object_size);
  void Copy(std::string_view piece);

  const ByteRange range_;
  std::shared_ptr<arrow::Buffer> destination_;
  bool begun_ = false;
  Status status_;
  // Holds a whole object whose size is known only at its end.
  std::optional<arrow::BufferBuilder> unsized_;
  int64_t object_size_ = 0;
  ByteRange wanted_{0, 0};
  // Where in the object the next byte of the body lies.
  int64_t position_ = 0;
};

}  // namespace calve::io
