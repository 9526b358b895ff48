#include <fmt/ranges.h>

#include "calve/inspect.h"
#include "cli/delivery.h"
#include "cli/option_groups.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

class InspectCommand final : public TableCommand {
 public:
  Description Describe() override {
    OptionGroup arguments = table_.Options();
    arguments.options.push_back(
        {"WHAT", "", fmt::format("{} (default: {})", fmt::join(MetadataTableNames(), ", "), name_),
         [this](const std::string& text) {
           name_ = text;
           return ParseChoice(text, MetadataTableNames()).status();
         }});
    return {"inspect",
            "Show a table's schema, snapshots, files or other metadata",
            {arguments, selection_.SnapshotOptions(), output_.Options(), common_.Options()},
            {"calve inspect warehouse/db/trips snapshots",
             "calve inspect warehouse/db/trips files --ref audited --format jsonl"}};
  }

  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output_, {}));
    ARROW_ASSIGN_OR_RAISE(const Table table, OpenTable(supervisor));
    const InspectOptions options{.snapshot_id = selection_.scan.snapshot_id,
                                 .ref = selection_.scan.ref,
                                 .as_of = selection_.scan.as_of,
                                 .timezone = common_.timezone};
    ARROW_ASSIGN_OR_RAISE(const auto rows, Inspect(table, name_, options));
    return delivery.SendRows(rows);
  }

 private:
  std::string name_ = "schema";
};

}  // namespace

std::unique_ptr<Command> MakeInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace calve::cli
