#include "calve/changes.h"
#include "cli/delivery.h"
#include "cli/follow_run.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

class ChangesCommand final : public Command {
 public:
  Description Describe() override {
    const OptionGroup execution = execution_.Options().With(
        {{"--no-prune", "", "Trust no statistic: read every file that a delete may touch",
          StoreFlag(changes_.prune, false)}});
    return {
        "changes",
        "List the rows inserted and deleted between two snapshots, or follow a table",
        {TableOptions(), Selection(), Following(), output_.Options(), execution, common_.Options()},
        {"calve changes warehouse/db/trips --from 5186304820114762410",
         "calve changes db.trips --from last-export --key id --output changes.parquet",
         "calve changes db.trips --from main --to audit --columns id,fare",
         "calve changes db.trips --from 2023-11-01 --by-commit",
         "calve changes db.trips --checkpoint trips.json --output trip-changes/"}};
  }

  Status Check() const override {
    if (!changes_.from && !changes_.by_commit && checkpoint_.empty() && !follows_) {
      return Status::Invalid("--from is required, without --checkpoint, --follow or --by-commit");
    }
    if (interval_ && !follows_) return Status::Invalid("--interval needs --follow");
    const auto is_checkpoint = [&](const std::string& path) {
      return !checkpoint_.empty() && !path.empty() && IsWithin(path, checkpoint_);
    };
    if (is_checkpoint(output_.path) || is_checkpoint(execution_.metrics_path.value_or(""))) {
      return Status::Invalid("--checkpoint needs a file of its own");
    }
    return output_.Check();
  }

  Status Run(Supervisor& supervisor) override {
    changes_.timezone = common_.timezone;
    if (follows_ || !checkpoint_.empty()) {
      FollowOptions options{changes_, checkpoint_};
      if (interval_ || !follows_) options.interval = interval_;
      const auto open = [&] { return OpenTable(supervisor); };
      return RunFollower(supervisor, open, options, output_, execution_);
    }
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output_, execution_));
    ARROW_ASSIGN_OR_RAISE(const Table table, OpenTable(supervisor));
    ARROW_ASSIGN_OR_RAISE(const Changes changes, Changes::Make(table, changes_));
    ARROW_ASSIGN_OR_RAISE(const auto reader, changes.Read(execution_.read));
    delivery.Follow(reader);
    return delivery.SendRows(reader);
  }

 private:
  OptionGroup Selection() {
    return {
        "Selection",
        {{"--from", "SNAPSHOT", "The snapshot to start from: an id, a branch, a tag or a time",
          StoreText(changes_.from)},
         {"--to", "SNAPSHOT",
          "The snapshot to end at (default: the current one). An id or a past time ends --follow",
          StoreText(changes_.to)},
         {"--by-commit", "",
          "Give each commit's changes in turn, with columns that name it. With no --from, it "
          "starts at the oldest. Compactions are read only for metadata columns, or with "
          "--no-prune",
          StoreFlag(changes_.by_commit)},
         {"--key", "a,b",
          "Give one delete and one insert of the same key as update_before and update_after. The "
          "two are adjacent, in one batch. Null is a key like any other",
          StoreNames(changes_.key)},
         {"--columns", "a,b.c", "Compare and give only these columns",
          StoreNames(changes_.columns)},
         {"--filter", "TEXT",
          "Compare only rows for which this SQL predicate is true. @FILE reads it from a file",
          StoreFilter(changes_.filter)},
         {"--change-column", "NAME", "The column that marks each row (default: _change_type)",
          StoreText(changes_.change_column)}}};
  }

  OptionGroup Following() {
    const auto interval = [this](const std::string& text) {
      return ParseDuration(text).Value(&interval_);
    };
    return {
        "Following",
        {{"--checkpoint", "FILE",
          "Go on from where the last run ended. A first run starts at --from, or with every row",
          StoreText(checkpoint_)},
         {"--follow", "", "Keep looking for commits, until SIGTERM or Ctrl-C", StoreFlag(follows_)},
         {"--interval", "TIME", "Between looks, such as 500ms or 1m (default: 5s)", interval}}};
  }

  ChangesOptions changes_;
  std::string checkpoint_;
  bool follows_ = false;
  std::optional<std::chrono::milliseconds> interval_;
};

}  // namespace

std::unique_ptr<Command> MakeChangesCommand() { return std::make_unique<ChangesCommand>(); }

}  // namespace calve::cli
