#pragma once

#include <arrow/buffer.h>

#include <future>
#include <memory>
#include <string>
#include <utility>

#include "io/credentials.h"
#include "io/store.h"

// For callers that may block: never a store's callback, nor a job on `Resources::blocking`.
namespace calve::io {

/// Calls `start` with a callback, whose one call fulfils the future.
template <typename Value, typename Start>
std::future<Value> AsFuture(const Start& start) {
  const auto promise = std::make_shared<std::promise<Value>>();
  std::future<Value> future = promise->get_future();
  start([promise](Value value) { promise->set_value(std::move(value)); });
  return future;
}

/// Each starts a call, so that several can be under way before the first is waited for. The future
/// may be dropped. The memory read into is outside any budget.
inline std::future<Result<ReadResult>> StartRead(Store& store, ReadRequest request) {
  return AsFuture<Result<ReadResult>>([&](Store::ReadCallback done) {
    if (request.range.length >= 0) {
      auto allocated = arrow::AllocateBuffer(request.range.length);
      if (!allocated.ok()) return done(Within(request.uri, allocated.status()));
      request.destination = std::move(allocated).ValueUnsafe();
    }
    store.Read(std::move(request), std::move(done));
  });
}

inline std::future<Result<ReadResult>> StartRead(Store& store, std::string uri,
                                                 ByteRange range = {}, CallContext context = {}) {
  return StartRead(store, ReadRequest{std::move(uri), range, nullptr, std::move(context)});
}

inline std::future<Result<Listing>> StartList(Store& store, std::string folder,
                                              CallContext context = {}) {
  return AsFuture<Result<Listing>>([&](Store::ListCallback done) {
    store.List(std::move(folder), std::move(context), std::move(done));
  });
}

inline Result<std::shared_ptr<arrow::Buffer>> ReadWhole(Store& store, std::string uri,
                                                        CallContext context = {}) {
  ARROW_ASSIGN_OR_RAISE(ReadResult read,
                        StartRead(store, std::move(uri), {}, std::move(context)).get());
  return std::move(read.bytes);
}

inline Result<CredentialsPtr> AwaitCredentials(CredentialProvider& provider,
                                               std::string_view uri = "",
                                               const std::stop_token& stop = {}) {
  return AsFuture<Result<CredentialsPtr>>(
             [&](auto done) { provider.Get(uri, stop, std::move(done)); })
      .get();
}

}  // namespace calve::io
