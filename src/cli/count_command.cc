#include "cli/delivery.h"
#include "cli/option_groups.h"
#include "cli/remote.h"

namespace calve::cli {
namespace {

class CountCommand final : public TableCommand {
 public:
  Description Describe() override {
    return {"count",
            "Count rows, from the manifests alone where they suffice",
            {OrRemote(table_.Options()), selection_.Options(),
             execution_.Options(selection_.scan.prune), remote_.Options(), common_.Options()},
            {R"(calve count warehouse/db/trips --filter "fare > 100")",
             "calve count warehouse/db/trips --ref audited"}};
  }

  Status Check() const override { return selection_.Check() & remote_.Check(table_.location); }

  // Reads batches with no columns, as `Scan::Count` has neither progress nor metrics to give.
  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, {}, execution_));
    const ScanOptions options = selection_.Scan(common_);
    ARROW_ASSIGN_OR_RAISE(const auto reader, IsRemote(table_.location)
                                                 ? ReadRemote(options)
                                                 : ReadHere(supervisor, options));
    delivery.Follow(reader);
    int64_t rows = 0;
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
      if (batch == nullptr) return delivery.SendText(std::to_string(rows) + '\n');
      if (__builtin_add_overflow(rows, batch->num_rows(), &rows)) {
        return Status::Invalid(table_.location, ": its row counts overflow 64 bits");
      }
    }
  }

 private:
  // Columns do not change a count, but in both of these a wrong name is still a mistake.
  arrow::Result<std::shared_ptr<Reader>> ReadHere(Supervisor& supervisor,
                                                  ScanOptions options) const {
    ARROW_ASSIGN_OR_RAISE(const Table table, OpenTable(supervisor));
    if (options.columns) ARROW_RETURN_NOT_OK(table.NewScan(options));
    options.columns.emplace();
    ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan(options));
    return scan.Read(execution_.read);
  }

  arrow::Result<std::shared_ptr<Reader>> ReadRemote(ScanOptions options) const {
    if (options.columns) {
      ScanOptions no_rows = options;
      no_rows.limit = 0;
      ARROW_RETURN_NOT_OK(remote_.Read(table_.location, no_rows, execution_));
    }
    options.columns.emplace();
    return remote_.Read(table_.location, options, execution_);
  }

  RemoteArguments remote_;
};

}  // namespace

std::unique_ptr<Command> MakeCountCommand() { return std::make_unique<CountCommand>(); }

}  // namespace calve::cli
