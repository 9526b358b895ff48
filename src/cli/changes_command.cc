#include "calve/changes.h"
#include "cli/delivery.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

class ChangesCommand final : public Command {
 public:
  Description Describe() override {
    const OptionGroup execution = execution_.Options().With(
        {{"--no-prune", "", "Trust no statistic: read every file that a delete may touch",
          StoreFlag(changes_.prune, false)}});
    return {"changes",
            "List the rows inserted and deleted between two snapshots",
            {TableOptions(), Selection(), output_.Options(), execution, common_.Options()},
            {"calve changes warehouse/db/trips --from 5186304820114762410",
             "calve changes db.trips --from last-export --key id --output changes.parquet",
             "calve changes db.trips --from main --to audit --columns id,fare"}};
  }

  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output_, execution_));
    ARROW_ASSIGN_OR_RAISE(const Table table, OpenTable(supervisor));
    changes_.timezone = common_.timezone;
    ARROW_ASSIGN_OR_RAISE(const Changes changes, Changes::Make(table, changes_));
    ARROW_ASSIGN_OR_RAISE(const auto reader, changes.Read(execution_.read));
    delivery.Follow(reader);
    return delivery.SendRows(reader);
  }

 private:
  OptionGroup Selection() {
    return {"Selection",
            {{.name = "--from",
              .value_name = "SNAPSHOT",
              .help = "The snapshot to start from: an id, a branch or a tag",
              .set = StoreText(changes_.from),
              .required = true},
             {"--to", "SNAPSHOT", "The snapshot to end at (default: the current one)",
              StoreText(changes_.to)},
             {"--key", "a,b",
              "Give one delete and one insert of the same key as update_before and update_after",
              StoreNames(changes_.key)},
             {"--columns", "a,b.c", "Compare and give only these columns",
              StoreNames(changes_.columns)},
             {"--filter", "TEXT",
              "Compare only rows for which this SQL predicate is true. @FILE reads it from a file",
              StoreFilter(changes_.filter)},
             {"--change-column", "NAME", "The column that marks each row (default: _change_type)",
              StoreText(changes_.change_column)}}};
  }

  ChangesOptions changes_;
};

}  // namespace

std::unique_ptr<Command> MakeChangesCommand() { return std::make_unique<ChangesCommand>(); }

}  // namespace calve::cli
