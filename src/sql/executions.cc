#include "sql/executions.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <duckdb/main/client_context.hpp>

#include "calve/sql.h"

namespace calve::sql {
namespace {

std::atomic<std::function<bool()> (*)()> watch_host = nullptr;

void Include(const Reader& reader, std::optional<Metrics>& sum) {
  if (sum) {
    sum->Add(reader.metrics());
  } else {
    sum = reader.metrics();
  }
}

}  // namespace

void Executions::Add(const std::shared_ptr<Reader>& reader, const duckdb::ClientContext& context) {
  const std::scoped_lock lock(mutex_);
  if (cancelled_) reader->Cancel();
  running_.emplace(reader, &context);
  if (!watcher_.joinable()) {
    watcher_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
  }
}

void Executions::HeedHost() {
  const auto watch = watch_host.load();
  std::function<bool()> interrupts = watch != nullptr ? watch() : nullptr;
  const std::scoped_lock lock(mutex_);
  if (!host_interrupts_) host_interrupts_ = std::move(interrupts);
}

bool Executions::IsInterrupted(const duckdb::ClientContext& context) const {
  const std::scoped_lock lock(mutex_);
  return context.IsInterrupted() || (host_interrupts_ && host_interrupts_());
}

void Executions::Remove(const std::shared_ptr<Reader>& reader) {
  const std::scoped_lock lock(mutex_);
  Include(*reader, ended_);
  running_.erase(reader);
}

void Executions::Cancel() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
  for (const auto& [reader, context] : running_) reader->Cancel();
}

Metrics Executions::metrics() const {
  const std::scoped_lock lock(mutex_);
  std::optional<Metrics> sum = ended_;
  for (const auto& [reader, context] : running_) Include(*reader, sum);
  return sum.value_or(Metrics{});
}

// An interrupt only sets a flag, which a thread that waits for a store would not see.
void Executions::Watch(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, std::chrono::milliseconds(50),
                         [&] { return stop.stop_requested(); })) {
    for (const auto& [reader, context] : running_) {
      if (context->IsInterrupted() || (host_interrupts_ && host_interrupts_())) reader->Cancel();
    }
  }
}

}  // namespace calve::sql

void calve_watch_sql_interrupts(std::function<bool()> (*watch)()) {
  calve::sql::watch_host = watch;
}
