#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

namespace calve::runtime {

/// The bytes that all executions of a runtime may hold together. It only counts. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(int64_t limit) : limit_(limit) {}

  int64_t limit() const { return limit_; }
  int64_t used() const { return used_.load(); }

 private:
  friend class MemoryAccount;

  const int64_t limit_;
  std::atomic<int64_t> used_ = 0;
};

/// One execution's part of a budget. Thread-safe.
class MemoryAccount {
 public:
  explicit MemoryAccount(std::shared_ptr<MemoryBudget> budget) : budget_(std::move(budget)) {}

  /// What this account may hold for work that nobody waits on yet: three quarters of what the
  /// others leave, so that a stalled execution never starves the next.
  int64_t share() const;
  bool HasRoomFor(int64_t bytes) const { return bytes <= share() - used(); }

  int64_t limit() const { return budget_->limit(); }
  int64_t used() const { return used_.load(); }
  int64_t peak() const { return peak_.load(); }

 private:
  friend class Reservation;
  void Add(int64_t bytes);

  std::shared_ptr<MemoryBudget> budget_;
  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> peak_ = 0;
};

/// Bytes counted against an account until this is destroyed. Taking them never fails: ask
/// `HasRoomFor` first wherever the work can wait. Not thread-safe.
class Reservation {
 public:
  Reservation() = default;
  Reservation(std::shared_ptr<MemoryAccount> account, int64_t bytes);
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation() { Resize(0); }

  int64_t bytes() const { return bytes_; }
  void Resize(int64_t bytes);

 private:
  std::shared_ptr<MemoryAccount> account_;
  int64_t bytes_ = 0;
};

}  // namespace calve::runtime
