#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "read/deletes/key_resources.h"

namespace calve::read {

/// A table of keys, and its part of the memory that all such tables share. Thread-safe.
/// `resources` must outlive it.
class HeldKeys {
 public:
  /// What it is likely to be given in all.
  struct Forecast {
    int64_t keys = 0;
    int64_t bytes = 0;
  };

  explicit HeldKeys(KeyResources& resources);
  HeldKeys(const HeldKeys&) = delete;
  HeldKeys& operator=(const HeldKeys&) = delete;
  ~HeldKeys();

  /// With `sets_aside`, that memory counts from now on, if there is so much.
  void Expect(Forecast forecast, bool sets_aside);
  /// Adds the rows that are set in `keep`, or all if that is empty. False once the keys do not fit,
  /// or plainly will not. The table may then lack some, and must be given up.
  bool Add(const format::ContentFile& file, KeyArrays keys, std::span<const uint8_t> keep,
           Rank rank);

  const EqualityTable& table() const { return table_; }
  DeleteObserver* observer() const { return observer_.get(); }

 private:
  // These need the lock.
  int64_t Room() const;
  int64_t ObservedBytes() const;
  Forecast Outlook() const;
  void Count(int64_t to_come);

  KeyResources& resources_;
  const std::unique_ptr<DeleteObserver> observer_;
  EqualityTable table_;

  std::mutex mutex_;
  runtime::Reservation memory_;
  int64_t held_bytes_ = 0;
  Forecast forecast_;
  int64_t keys_read_ = 0;
  int64_t keys_kept_ = 0;
};

}  // namespace calve::read
