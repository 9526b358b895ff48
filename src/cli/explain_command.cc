#include "calve/inspect.h"
#include "cli/delivery.h"
#include "cli/messages.h"
#include "cli/option_groups.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

class ExplainCommand final : public TableCommand {
 public:
  Description Describe() override {
    OptionGroup arguments = table_.Options();
    arguments.options.push_back(
        {"--analyze", "", "Run the scan too, and say where the time went", StoreFlag(analyze_)});
    return {"explain",
            "Show how much of a table a scan has to read",
            {arguments, selection_.Options(), execution_.Options(selection_.scan.prune),
             common_.Options()},
            {R"(calve explain warehouse/db/trips --filter "day >= '2025-01-01'")",
             "calve explain warehouse/db/trips --columns fare --analyze"}};
  }

  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, {}, execution_));
    ARROW_ASSIGN_OR_RAISE(const Scan scan, OpenScan(supervisor));
    ARROW_ASSIGN_OR_RAISE(const Explanation explanation, Explain(scan, analyze_, execution_.read));
    delivery.SetMetrics(explanation.metrics);
    return delivery.SendText(PrintableLines(explanation.text, ""));
  }

 private:
  bool analyze_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeExplainCommand() { return std::make_unique<ExplainCommand>(); }

}  // namespace calve::cli
