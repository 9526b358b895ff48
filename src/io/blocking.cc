#include "io/blocking.h"

#include <arrow/buffer.h>

#include <utility>

namespace calve::io {

std::future<Result<ReadResult>> StartRead(Store& store, std::string uri, ByteRange range,
                                          CallContext context) {
  return AsFuture<Result<ReadResult>>([&](Store::ReadCallback done) {
    ReadRequest request{std::move(uri), range, nullptr, std::move(context)};
    if (range.length >= 0) {
      auto allocated = arrow::AllocateBuffer(range.length);
      if (!allocated.ok()) return done(Within(request.uri, allocated.status()));
      request.destination = std::move(allocated).ValueUnsafe();
    }
    store.Read(std::move(request), std::move(done));
  });
}

std::future<Result<std::vector<std::string>>> StartList(Store& store, std::string folder,
                                                        CallContext context) {
  return AsFuture<Result<std::vector<std::string>>>([&](Store::ListCallback done) {
    store.List(std::move(folder), std::move(context), std::move(done));
  });
}

Result<std::shared_ptr<arrow::Buffer>> ReadWhole(Store& store, std::string uri,
                                                 CallContext context) {
  ARROW_ASSIGN_OR_RAISE(ReadResult read,
                        StartRead(store, std::move(uri), {}, std::move(context)).get());
  return std::move(read.bytes);
}

}  // namespace calve::io
