#include "cli/delivery.h"
#include "cli/option_groups.h"

namespace calve::cli {
namespace {

class CountCommand final : public Command {
 public:
  Description Describe() override {
    return {
        "count",
        "Count rows, from the manifests alone where they suffice",
        {table_.Options(), selection_.Options(), execution_.Options(selection_), common_.Options()},
        {R"(calve count warehouse/db/trips --filter "fare > 100")",
         "calve count warehouse/db/trips --ref audited"}};
  }

  Status Check() const override { return selection_.Check(); }

  // Reads batches with no columns, as `Scan::Count` has neither progress nor metrics to give.
  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, {}, execution_));
    ARROW_ASSIGN_OR_RAISE(const Table table, table_.Open(common_, execution_.runtime, supervisor));
    ScanOptions options = selection_.Scan(common_);
    // Columns do not change a count, but a wrong name is still a mistake.
    if (options.columns) ARROW_RETURN_NOT_OK(table.NewScan(options));
    options.columns.emplace();
    ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan(options));
    ARROW_ASSIGN_OR_RAISE(const auto reader, scan.Read(execution_.read));
    delivery.Follow(reader);
    int64_t rows = 0;
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
      if (batch == nullptr) return delivery.SendText(std::to_string(rows) + '\n');
      if (__builtin_add_overflow(rows, batch->num_rows(), &rows)) {
        return Status::Invalid(table.metadata_location(), ": its row counts overflow 64 bits");
      }
    }
  }

 private:
  TableArgument table_;
  SelectionArguments selection_;
  ExecutionArguments execution_;
  CommonArguments common_;
};

}  // namespace

std::unique_ptr<Command> MakeCountCommand() { return std::make_unique<CountCommand>(); }

}  // namespace calve::cli
