#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/status.h"
#include "runtime/clock.h"

// What the tables and shard runs of a runtime borrow from it. A key must tell apart all who may see
// different things, and always has a value of the same type. No value may own its `Commons`.
namespace calve::runtime {

using AnyValue = std::shared_ptr<const void>;
using MakeValue = std::function<Result<AnyValue>()>;

/// Finds values by key for as long as anyone holds them, and itself holds the most recently used
/// up to a total weight. Thread-safe.
class SharedValues {
 public:
  struct Terms {
    int64_t weight = 1;
    /// Seconds after which the value is lent no more.
    double lifetime = std::numeric_limits<double>::infinity();
  };

  /// A value that was not used for `idle_life` seconds is let go of when another is made.
  SharedValues(std::shared_ptr<Clock> clock, int64_t capacity,
               double idle_life = std::numeric_limits<double>::infinity())
      : clock_(std::move(clock)), capacity_(capacity), idle_life_(idle_life) {}

  int64_t capacity() const { return capacity_; }

  /// The value under `key`, from `make` if there is none. Those who ask meanwhile wait, and get the
  /// same outcome. A failure is not kept.
  Result<AnyValue> Borrow(const std::string& key, const Terms& terms, const MakeValue& make);
  /// Null where there is none.
  AnyValue Find(const std::string& key);
  /// Ends the value's life at this age, if that is sooner.
  void Shorten(const std::string& key, double lifetime);

 private:
  struct Slot {
    std::shared_future<Result<AnyValue>> making;
    std::weak_ptr<const void> value;
    AnyValue held;
    Terms terms;
    double made_at = 0;
    uint64_t last_use = 0;
    double used_at = 0;
  };

  AnyValue Use(Slot& slot);
  /// Gives what it lets go of, which may take time to destroy.
  std::vector<AnyValue> Trim();

  const std::shared_ptr<Clock> clock_;
  const int64_t capacity_;
  const double idle_life_;
  std::mutex mutex_;
  std::unordered_map<std::string, Slot> slots_;
  uint64_t uses_ = 0;
};

/// Lets callers share one load of something that may change. Each gets the outcome of a load that
/// started after its call, so none is told of an older state than it would have found alone.
/// Thread-safe.
class FreshLoads {
 public:
  Result<AnyValue> Load(const std::string& key, const MakeValue& load);

 private:
  using Round = std::shared_ptr<const std::shared_future<Result<AnyValue>>>;
  struct Rounds {
    Round running;
    Round next;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, Rounds> by_key_;
};

struct Commons {
  /// Tables' metadata is held, beyond its use, up to `metadata_bytes` of JSON.
  Commons(const std::shared_ptr<Clock>& clock, int64_t metadata_bytes)
      : logins(clock, kMostLogins),
        grants(clock, kMostGrants),
        keys(clock, kMostKeys),
        metadata(clock, metadata_bytes, kMetadataIdleLife) {}

  static constexpr int64_t kMostLogins = 32;
  static constexpr int64_t kMostGrants = 256;
  static constexpr int64_t kMostKeys = 1024;
  static constexpr double kMetadataIdleLife = 600;

  /// To catalogs.
  SharedValues logins;
  /// A worker's access to the files of a table, as its catalog gave it.
  SharedValues grants;
  /// What key services have unwrapped.
  SharedValues keys;
  SharedValues metadata;
  /// Of tables.
  FreshLoads opens;
};

}  // namespace calve::runtime
