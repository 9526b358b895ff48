#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Plain values. Later releases may add members, so set them by name.
namespace calve {

struct PlanOptions {
  /// Cut files into tasks of about this many bytes, between row groups where those are recorded.
  std::optional<int64_t> split_size;
  /// Whether a `Plan` keeps each file's column metrics, which its column statistics need.
  bool column_statistics = true;
};

/// How files, or manifests, are shared out. Each policy depends on nothing but its input.
enum class Assignment {
  /// The costliest first, each to the shard with the least so far.
  kGreedy,
  /// In turn, in the order of the plan.
  kRoundRobin,
  /// By a hash of the URI and the shard's name, so that a file keeps meeting the same worker. A
  /// shard passes a file on rather than exceed the mean cost by a quarter.
  kRendezvous,
};

struct ShardOptions {
  int shards = 1;
  /// File groups in each shard.
  int partitions = 1;
  Assignment assignment = Assignment::kGreedy;
  /// Whether the greedy policy may cut a file that is too large to balance.
  bool split = true;
  /// What opening a file costs, counted in bytes read.
  int64_t open_cost = 32768;
  /// For the rendezvous policy, one name for each shard, such as its worker's address. With none, a
  /// shard's name is its index.
  std::vector<std::string> names;
};

enum class Precision {
  /// Nothing is known, and the value means nothing.
  kAbsent,
  /// Good for choosing between plans, never as an answer.
  kInexact,
  kExact,
};

template <typename Value>
struct Estimate {
  Value value{};
  Precision precision = Precision::kAbsent;

  bool operator==(const Estimate& other) const = default;
};

}  // namespace calve
