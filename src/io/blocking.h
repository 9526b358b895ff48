#pragma once

#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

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
std::future<Result<ReadResult>> StartRead(Store& store, std::string uri, ByteRange range = {},
                                          CallContext context = {});
std::future<Result<std::vector<std::string>>> StartList(Store& store, std::string folder,
                                                        CallContext context = {});

Result<std::shared_ptr<arrow::Buffer>> ReadWhole(Store& store, std::string uri,
                                                 CallContext context = {});

}  // namespace calve::io
