#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "io/store.h"

// For callers that may block: never a store's callback, nor a job on `Resources::blocking`.
namespace calve::io {

/// Each starts a call, so that several can be under way before the first is waited for. The future
/// may be dropped. The memory read into is outside any budget.
std::future<Result<ReadResult>> StartRead(Store& store, std::string uri, ByteRange range = {},
                                          CallContext context = {});
std::future<Result<std::vector<std::string>>> StartList(Store& store, std::string folder,
                                                        CallContext context = {});

Result<std::shared_ptr<arrow::Buffer>> ReadWhole(Store& store, std::string uri,
                                                 CallContext context = {});

}  // namespace calve::io
