#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "changes/bucket.h"

namespace calve::changes {

/// Records, shared out among buckets by their hashes, within the allowance of a `Storage`.
class Ledger {
 public:
  static constexpr int kMaxBits = 5;

  /// `bits` of each hash choose its bucket, after the `used_bits` that all of them share.
  explicit Ledger(const Storage& storage, int used_bits = 0, int bits = kMaxBits);

  /// For each record, whether it is settled. Thread-safe.
  Result<std::vector<uint8_t>> Enter(std::span<Record* const> records, Rule rule);
  /// Ends the ledger. Gives the buckets that hold anything, those in memory first.
  Result<std::vector<std::unique_ptr<Bucket>>> TakeBuckets();

 private:
  struct Guard {
    std::mutex mutex;
    std::unique_ptr<Bucket> bucket;
  };

  const int used_bits_;
  const int bits_;
  std::vector<Guard> guards_;
};

/// A row's last word from a ledger.
struct Outcome {
  Record* record = nullptr;
  /// Set where `record` is the only deleted row of its key, and this the only inserted one.
  const Record* after = nullptr;
};

/// Reads out one bucket of a ledger that has ended. A spilled one is entered again into a ledger of
/// its own, and so on until the parts fit. Not thread-safe.
class Drain {
 public:
  /// `rule` is `kNet` or `kPair`. `memory` bytes may be held beyond what the bucket already does.
  Drain(std::unique_ptr<Bucket> bucket, Rule rule, Storage storage, int64_t memory);

  bool is_done() const { return waiting_.empty() && !current_; }
  /// Does a bounded amount of work. The outcomes, which may be none, are valid until the next call.
  Result<std::vector<Outcome>> Step();

 private:
  void StartNextBucket();
  void AddPairs(std::span<Record* const> records, std::vector<Outcome>& outcomes) const;

  const Rule rule_;
  const Storage storage_;
  const int64_t memory_;
  /// The last goes first.
  std::vector<std::unique_ptr<Bucket>> waiting_;
  std::unique_ptr<Bucket> current_;
  /// Where `current_` is spilled, what it is being entered into.
  std::optional<Ledger> parts_;
};

}  // namespace calve::changes
