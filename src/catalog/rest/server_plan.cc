#include <algorithm>
#include <deque>
#include <future>
#include <ranges>
#include <set>
#include <utility>

#include "base/json_writer.h"
#include "catalog/rest/plan_json.h"
#include "catalog/rest/table.h"
#include "runtime/cancellation.h"

namespace calve::catalog {
namespace {

using Tasks = std::vector<task::ScanTask>;

// In seconds: between polls, and for them all.
constexpr double kFirstWait = 0.05;
constexpr double kLongestWait = 5;
constexpr double kLongestPlanning = 300;
constexpr size_t kPagesAhead = 4;

// Gives the tree of pages depth first, so that the order does not depend on which came first.
class ServerPlan final : public task::TaskSource {
 public:
  ServerPlan(RestTable table, std::shared_ptr<VendedStore> store, plan::PlanRequest request,
             stream::Execution execution)
      : table_(std::move(table)),
        store_(std::move(store)),
        request_(std::move(request)),
        execution_(std::move(execution)) {}

  ~ServerPlan() override {
    stop_.request_stop();
    pending_.clear();
    if (!server_holds_state_ || !table_.session->Offers("DELETE", "/plan/{plan-id}")) return;
    // The server forgets the plan in time anyway, so a failure is no one's concern.
    static_cast<void>(Guarded(
        [&] { return table_.Call({.method = "DELETE", .path = PlanPath(), .once = true}); }));
  }

  Result<Tasks> Next() override {
    if (stop_.stop_requested()) return runtime::CancelledStatus();
    ARROW_RETURN_NOT_OK(failure_);
    Result<Tasks> tasks = Guarded([&] { return Advance(); });
    failure_ = Within("the catalog's plan for " + request_.context->origin.table, tasks.status());
    ARROW_RETURN_NOT_OK(failure_);
    return tasks;
  }

  void Cancel() override { stop_.request_stop(); }

 private:
  struct Pending {
    std::string token;
    std::future<Result<PlanPage>> page;
  };

  Result<Tasks> Advance() {
    Tasks tasks;
    if (!std::exchange(submitted_, true)) {
      ARROW_ASSIGN_OR_RAISE(PlanPage page, Submit());
      ARROW_ASSIGN_OR_RAISE(tasks, Take(std::move(page)));
    }
    while (tasks.empty() && !pending_.empty()) {
      Result<PlanPage> page = pending_.front().page.get();
      pending_.pop_front();
      ARROW_RETURN_NOT_OK(page.status());
      ARROW_ASSIGN_OR_RAISE(tasks, Take(*std::move(page)));
    }
    if (pending_.empty()) {
      server_holds_state_ = false;
      execution_.recorder->Update([](Metrics& metrics) { metrics.planning_finished = true; });
    }
    return tasks;
  }

  Result<PlanPage> Submit() {
    // Servers disagree on whether the first snapshot of a range belongs to it.
    if (request_.choice.appends) {
      return Status::NotImplemented(
          "reading only appended rows is not supported where the catalog plans the scan");
    }
    if (request_.choice.snapshot == nullptr) return PlanPage();
    double timeout = kLongestPlanning;
    ARROW_RETURN_NOT_OK(
        table_.session->settings().Read({"rest-scan-planning.poll-timeout-ms"}, true, timeout));
    const runtime::Clock& clock = *execution_.resources->clock;
    const double deadline = clock.Now() + timeout;
    RestCall call{.method = "POST", .path = "/plan", .body = PlanRequestJson(request_)};
    for (double wait = kFirstWait;; wait = std::min(2 * wait, kLongestWait)) {
      call.stop = stop_.get_token();
      ARROW_ASSIGN_OR_RAISE(const JsonDocument reply, table_.Call(call));
      ARROW_ASSIGN_OR_RAISE(const bool completed, NoteStatus(reply.root()));
      if (completed) {
        ARROW_ASSIGN_OR_RAISE(const Grants grants, GrantsIn(reply.root()));
        store_->Adopt(grants, table_.Renewal(plan_id_));
        return PlanPageFromJson(reply.root(), request_);
      }
      if (clock.Now() >= deadline) {
        return Status::IOError("it was not ready after ", timeout,
                               " s; raise rest-scan-planning.poll-timeout-ms");
      }
      call = {.path = PlanPath(), .delay = wait};
    }
  }

  // Whether the plan is complete, rather than still being made.
  Result<bool> NoteStatus(Json reply) {
    std::string status;
    ARROW_RETURN_NOT_OK(reply.Read("status", status));
    ARROW_RETURN_NOT_OK(reply.ReadOptional("plan-id", plan_id_));
    const bool going_on = status == "completed" || status == "submitted";
    server_holds_state_ = going_on && !plan_id_.empty();
    if (status == "submitted" && plan_id_.empty()) return reply.Error("plan-id is missing");
    if (going_on) return status == "completed";
    std::string reason = "no reason was given";
    if (const std::optional<Json> error = reply.Find("error")) {
      ARROW_RETURN_NOT_OK(error->ReadOptional("message", reason));
    }
    return Status::IOError("its status is ",
                           table_.session->service().Quotable(status + ": " + reason));
  }

  Result<Tasks> Take(PlanPage page) {
    for (std::string& token : std::views::reverse(page.tokens)) {
      if (!seen_.insert(token).second) {
        return Status::Invalid("a plan task comes twice, which would repeat its rows");
      }
      pending_.push_front({std::move(token)});
    }
    for (Pending& next : pending_ | std::views::take(kPagesAhead)) {
      if (next.page.valid()) continue;
      next.page =
          std::async(std::launch::async, [this, token = next.token] { return Fetch(token); });
    }
    execution_.recorder->Update([&](Metrics& metrics) {
      for (const task::ScanTask& task : page.tasks) {
        ++metrics.files_planned;
        format::AddRecorded(metrics.rows_planned, task.file->record_count);
        format::AddRecorded(metrics.bytes_planned, task.length);
      }
      metrics.files_considered = metrics.files_planned;
      metrics.rows_considered = metrics.rows_planned;
      metrics.bytes_considered = metrics.bytes_planned;
    });
    return std::move(page.tasks);
  }

  Result<PlanPage> Fetch(const std::string& token) const {
    JsonWriter body;
    body.BeginObject().Key("plan-task").String(token).EndObject();
    ARROW_ASSIGN_OR_RAISE(const JsonDocument reply, table_.Call({.method = "POST",
                                                                 .path = "/tasks",
                                                                 .body = body.Finish(),
                                                                 .stop = stop_.get_token()}));
    return PlanPageFromJson(reply.root(), request_);
  }

  std::string PlanPath() const { return "/plan/" + io::UrlEscape(plan_id_); }

  const RestTable table_;
  const std::shared_ptr<VendedStore> store_;
  const plan::PlanRequest request_;
  const stream::Execution execution_;
  std::stop_source stop_;
  Status failure_;
  bool submitted_ = false;
  bool server_holds_state_ = false;
  std::string plan_id_;
  std::set<std::string> seen_;
  std::deque<Pending> pending_;
};

}  // namespace

plan::PlanElsewhere ServerPlanner(RestTable table, std::shared_ptr<VendedStore> store) {
  return [table = std::move(table), store = std::move(store)](plan::PlanRequest request,
                                                              stream::Execution execution) {
    return std::make_unique<ServerPlan>(table, store, std::move(request), std::move(execution));
  };
}

}  // namespace calve::catalog
