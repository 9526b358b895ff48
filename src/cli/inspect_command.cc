#include <fmt/ranges.h>

#include "calve/inspect.h"
#include "cli/delivery.h"
#include "cli/supervisor.h"
#include "cli/values.h"

// The commands that show what a catalog, a table or a scan holds, and give none of its rows.
namespace calve::cli {
namespace {

class InspectCommand final : public Command {
 public:
  Description Describe() override {
    OptionGroup arguments = TableOptions();
    arguments.options.push_back(
        {"WHAT", "", fmt::format("{} (default: {})", fmt::join(MetadataTableNames(), ", "), name_),
         Offering{MetadataTableNames(), [this](const std::string& text) {
                    name_ = text;
                    return ParseChoice(text, MetadataTableNames()).status();
                  }}});
    return {
        "inspect",
        "Show a table's schema, snapshots, files or other metadata",
        {arguments, selection_.RowOptions(), output_.Options(), common_.Options()},
        {"calve inspect warehouse/db/trips snapshots",
         "calve inspect warehouse/db/trips files --ref audited --format jsonl",
         R"(calve inspect db.trips data_files --columns file_path --filter "record_count < 100")"}};
  }

  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output_, {}));
    ARROW_ASSIGN_OR_RAISE(const Table table, OpenTable(supervisor));
    const InspectOptions options{.snapshot_id = selection_.scan.snapshot_id,
                                 .ref = selection_.scan.ref,
                                 .as_of = selection_.scan.as_of,
                                 .timezone = common_.timezone,
                                 .columns = selection_.scan.columns,
                                 .filter = selection_.scan.filter,
                                 .limit = selection_.scan.limit};
    ARROW_ASSIGN_OR_RAISE(const auto rows, Inspect(table, name_, options));
    return delivery.SendRows(rows);
  }

 private:
  std::string name_ = "schema";
};

class ExplainCommand final : public Command {
 public:
  Description Describe() override {
    const OptionGroup arguments = TableOptions().With(
        {{"--analyze", "", "Run the scan too, and say where the time went", StoreFlag(analyze_)},
         {"--format", "FORMAT", "text (the default), or json: one object on one line",
          StoreChoice<bool>(as_json_, {{"text", false}, {"json", true}, {"jsonl", true}})}});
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
    return delivery.SendText(as_json_ ? explanation.json + '\n'
                                      : PrintableLines(explanation.text, ""));
  }

 private:
  bool analyze_ = false;
  bool as_json_ = false;
};

class TablesCommand final : public Command {
 public:
  Description Describe() override {
    const OptionGroup arguments = {
        "Arguments",
        {{"NAMESPACE", "", "Only the tables in this namespace and below it", StoreText(within_)}}};
    return {"tables",
            "List a catalog's tables",
            {arguments, common_.Options()},
            {"calve tables --catalog prod", "calve tables db --set uri=sqlite:///catalog.db"}};
  }

  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, {}, {}));
    ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> names,
                          ListTables(supervisor.StartRuntime(execution_.runtime), within_,
                                     common_.Storage(supervisor)));
    std::string text;
    for (const std::string& name : names) text += Printable(name) + '\n';
    return delivery.SendText(text);
  }

 private:
  std::string within_;
};

}  // namespace

std::unique_ptr<Command> MakeInspectCommand() { return std::make_unique<InspectCommand>(); }
std::unique_ptr<Command> MakeExplainCommand() { return std::make_unique<ExplainCommand>(); }
std::unique_ptr<Command> MakeTablesCommand() { return std::make_unique<TablesCommand>(); }

}  // namespace calve::cli
