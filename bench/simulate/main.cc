// Drives the real Schedule in virtual time, for machines that are not at hand. Decoding costs what
// the caller measured, and each call to the schedule what it takes here, one call at a time.

#include <arrow/buffer.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <functional>
#include <limits>
#include <map>

#include "bench/simulate/table.h"
#include "runtime/resources.h"
#include "stream/schedule.h"

namespace calve::simulate {
namespace {

constexpr int kFiles = 64;
// As calve's client and S3 have them.
constexpr size_t kConnections = 512;
constexpr double kConnectionBytesPerSecond = 90e6;
constexpr int64_t kUsefulReadAhead = 40 << 20;
// A step that decodes nothing: a footer, or the page headers of some slices.
constexpr double kPreparingSeconds = 200e-6;
constexpr double kNever = std::numeric_limits<double>::infinity();

struct Machine {
  int threads = 16;
  double gbits = 25;
  double latency_ms = 30;
  double decode_mb_per_s = 100;
  double decoded_ratio = 1;
  bool ordered = false;

  double link_bytes_per_second() const { return gbits * 1e9 / 8; }
};

using Callback = std::function<void()>;

// It has a size and counts against the budget, but holds no bytes.
class Piece final : public arrow::Buffer {
 public:
  explicit Piece(stream::AdmittedRange admitted)
      : arrow::Buffer(nullptr, admitted.range.length), admitted_(std::move(admitted)) {}

 private:
  stream::AdmittedRange admitted_;
};

class Simulation {
 public:
  explicit Simulation(const Machine& machine)
      : machine_(machine),
        table_{machine.threads, machine.decoded_ratio,
               std::make_shared<runtime::MemoryAccount>(std::make_shared<runtime::MemoryBudget>(
                   runtime::DefaultMemoryLimit(machine.threads, INT64_MAX)))},
        schedule_({.threads = machine.threads, .ordered = machine.ordered}, table_.memory),
        free_cores_(machine.threads) {}

  Result<double> Run() {
    for (int i = 0; i < kFiles; ++i) schedule_.Add(std::make_unique<File>(table_), 0);
    schedule_.Close();
    while (true) {
      Dispatch();
      ARROW_RETURN_NOT_OK(failure_);
      if (schedule_.finished()) return now_;
      if (timers_.empty() && flows_.empty()) return Status::UnknownError("the schedule is stuck");
      AdvanceTime();
    }
  }

 private:
  // The flows share the link evenly, so one count of bytes serves them all.
  void AdvanceTime() {
    const double rate = std::min(kConnectionBytesPerSecond, machine_.link_bytes_per_second() /
                                                                static_cast<double>(flows_.size()));
    const double flow = flows_.empty() ? kNever : now_ + (flows_.begin()->first - flowed_) / rate;
    const double timer = timers_.empty() ? kNever : timers_.begin()->first;
    const double then = std::max(std::min(flow, timer), now_);
    flowed_ += (then - std::exchange(now_, then)) * rate;
    auto& events = flow < timer ? flows_ : timers_;
    events.extract(events.begin()).mapped()();
  }

  // Gives the time at which the stream's lock is let go.
  template <typename Call>
  double UnderLock(const Call& call) {
    const auto start = std::chrono::steady_clock::now();
    call();
    const std::chrono::duration<double> held = std::chrono::steady_clock::now() - start;
    return lock_free_at_ = std::max(lock_free_at_, now_) + held.count();
  }

  void Dispatch() {
    std::vector<stream::Schedule::Admission> admissions;
    std::vector<std::pair<stream::Slot*, bool>> steps;
    const double start = UnderLock([&] {
      while (schedule_.TakeItem()) {
      }
      admissions = schedule_.Admit(now_);
      for (; free_cores_ > 0; --free_cores_) {
        stream::Slot* prepared = schedule_.TakeToPrepare();
        stream::Slot* slot = prepared ? prepared : schedule_.TakeToDecode();
        if (slot == nullptr) break;
        steps.emplace_back(slot, prepared == nullptr);
      }
    });
    for (auto& admission : admissions) Fetch(*admission.slot, std::move(admission.order.ranges));
    for (const auto& [slot, decodes] : steps) RunStep(*slot, decodes, start);
  }

  void RunStep(stream::Slot& slot, bool decodes, double start) {
    auto fetched = std::exchange(slot.fetched, std::vector<io::ReadResult>());
    const auto step = std::make_shared<stream::Step>(*slot.unit->Advance(*std::move(fetched)));
    const auto* item = std::get_if<stream::Item>(step.get());
    const double seconds = item ? static_cast<double>(item->bytes) / machine_.decoded_ratio /
                                      (machine_.decode_mb_per_s * 1e6)
                                : kPreparingSeconds;
    timers_.emplace(start + seconds, [this, &slot, step, decodes] {
      ++free_cores_;
      if (std::holds_alternative<stream::Done>(*step)) slot.unit.reset();
      UnderLock([&] {
        failure_ &= schedule_.OnStep(slot, std::move(*step), decodes, kUsefulReadAhead, now_);
      });
    });
  }

  void Fetch(stream::Slot& slot, std::vector<stream::AdmittedRange> ranges) {
    const auto results = std::make_shared<std::vector<io::ReadResult>>();
    const auto left = std::make_shared<size_t>(ranges.size());
    for (stream::AdmittedRange& admitted : ranges) {
      const io::ByteRange range = admitted.range;
      results->push_back({std::make_shared<Piece>(std::move(admitted)), range.offset});
      queued_.emplace_back(range.length, [this, &slot, results, left] {
        if (--*left == 0) UnderLock([&] { schedule_.OnFetched(slot, std::move(*results)); });
      });
    }
    Send();
  }

  void Send() {
    for (; !queued_.empty() && connections_ < kConnections; queued_.pop_front()) {
      ++connections_;
      timers_.emplace(now_ + machine_.latency_ms / 1000, [this, request = queued_.front()] {
        flows_.emplace(flowed_ + static_cast<double>(request.first), [this, request] {
          --connections_;
          request.second();
          Send();
        });
      });
    }
  }

  const Machine machine_;
  const Table table_;
  stream::Schedule schedule_;
  Status failure_;
  int free_cores_;
  double now_ = 0;
  double lock_free_at_ = 0;
  std::multimap<double, Callback> timers_;

  std::deque<std::pair<int64_t, Callback>> queued_;
  size_t connections_ = 0;
  // The bytes that a flow would have had if it had run from the start, and at which each ends.
  double flowed_ = 0;
  std::multimap<double, Callback> flows_;
};

int Main(int count, char** arguments) {
  Machine machine;
  CLI::App app("Simulates a scan of 32 GiB in row groups of 128 MiB");
  app.add_option("--threads", machine.threads);
  app.add_option("--gbits", machine.gbits);
  app.add_option("--latency-ms", machine.latency_ms);
  app.add_option("--decode-mb-per-s", machine.decode_mb_per_s, "Stored bytes, on one thread");
  app.add_option("--decoded-ratio", machine.decoded_ratio, "Decoded bytes over stored ones");
  app.add_flag("--ordered", machine.ordered);
  CLI11_PARSE(app, count, arguments);

  const Result<double> seconds = Simulation(machine).Run();
  if (!seconds.ok()) {
    fmt::println(stderr, "{}", seconds.status().message());
    return 1;
  }
  const double fastest =
      std::min(machine.link_bytes_per_second(), machine.threads * machine.decode_mb_per_s * 1e6);
  fmt::println(R"({{"seconds":{},"ideal_seconds":{}}})", *seconds,
               static_cast<double>(kFiles * kGroupsInFile * kGroupBytes) / fastest);
  return 0;
}

}  // namespace
}  // namespace calve::simulate

int main(int count, char** arguments) try {
  return calve::simulate::Main(count, arguments);
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 1;
}
