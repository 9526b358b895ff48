#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "io/curl/connection.h"
#include "io/curl/multi.h"
#include "io/curl/transfer.h"
#include "io/http/network.h"

namespace calve::io {

class Endpoint;

/// A request on its way through the engine: first the dispatcher's, then one event loop's.
struct Job {
  using Id = uint64_t;
  using OnStop = std::optional<std::stop_callback<std::function<void()>>>;

  Job(HttpRequest request, HttpEngine::Callback callback)
      : transfer(std::move(request)), done(std::move(callback)) {}

  const HttpRequest& request() const { return transfer.request(); }

  Transfer transfer;
  HttpEngine::Callback done;
  Id id = 0;
  /// It lasts until the job is released.
  Endpoint* endpoint = nullptr;
  /// Null where the loop is to make a new one, to `address` unless that is empty.
  ConnectionPtr connection;
  std::string address;

  // The loop's.
  double start_time = 0;
  int64_t progress = 0;
  double progress_time = 0;
  int64_t heard = 0;
  double heard_time = 0;
  // A request gets one hedge. While both run, each knows the other.
  bool is_hedge = false;
  bool hedged = false;
  std::optional<Id> twin;

  /// These take the dispatcher's lock, so a job is never destroyed under it.
  OnStop on_stop;
  OnStop on_closing;
};
using JobPtr = std::unique_ptr<Job>;

}  // namespace calve::io
