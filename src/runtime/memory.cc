#include "runtime/memory.h"

namespace calve::runtime {

int64_t MemoryAccount::share() const {
  const int64_t left_by_others = budget_->limit() - (budget_->used() - used());
  return left_by_others - left_by_others / 4;
}

void MemoryAccount::Add(int64_t bytes) {
  budget_->used_ += bytes;
  const int64_t now = used_ += bytes;
  int64_t peak = peak_.load();
  while (now > peak && !peak_.compare_exchange_weak(peak, now)) {
  }
}

Reservation::Reservation(std::shared_ptr<MemoryAccount> account, int64_t bytes)
    : account_(std::move(account)) {
  Resize(bytes);
}

Reservation::Reservation(Reservation&& other) noexcept
    : account_(std::move(other.account_)), bytes_(std::exchange(other.bytes_, 0)) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  if (this != &other) {
    Resize(0);
    account_ = std::move(other.account_);
    bytes_ = std::exchange(other.bytes_, 0);
  }
  return *this;
}

void Reservation::Resize(int64_t bytes) {
  if (!account_ || bytes == bytes_) return;
  account_->Add(bytes - bytes_);
  bytes_ = bytes;
}

}  // namespace calve::runtime
