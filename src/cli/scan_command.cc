#include "cli/delivery.h"
#include "cli/option_groups.h"
#include "cli/remote.h"

namespace calve::cli {
namespace {

class ScanCommand final : public TableCommand {
 public:
  Description Describe() override {
    return {"scan",
            "Read a table's rows",
            {OrRemote(table_.Options()), selection_.Options(), output_.Options(),
             execution_.Options(selection_.scan.prune), remote_.Options(), common_.Options()},
            {"calve scan warehouse/db/trips --limit 10",
             R"(calve scan warehouse/db/trips --columns id,fare --filter "city = 'Oslo'")",
             "calve scan warehouse/db/trips --as-of 2025-01-31 --output trips.parquet",
             "calve scan s3://lake/db/trips --set s3.region=eu-west-1 --format jsonl",
             "calve scan s3://lake/db/trips --set s3.endpoint=http://127.0.0.1:9000",
             "calve scan db.trips --set uri=https://catalog.example.com/api",
             "calve scan grpc://127.0.0.1:8815/trips --columns id,fare"}};
  }

  Status Check() const override {
    return selection_.Check() & remote_.Check(table_.location) & output_.Check();
  }

  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output_, execution_));
    ARROW_ASSIGN_OR_RAISE(const auto reader, Read(supervisor));
    delivery.Follow(reader);
    return delivery.SendRows(reader);
  }

 private:
  arrow::Result<std::shared_ptr<Reader>> Read(Supervisor& supervisor) const {
    if (IsRemote(table_.location))
      return remote_.Read(table_.location, selection_.Scan(common_), execution_);
    ARROW_ASSIGN_OR_RAISE(const Scan scan, OpenScan(supervisor));
    return scan.Read(execution_.read);
  }

  RemoteArguments remote_;
};

}  // namespace

std::unique_ptr<Command> MakeScanCommand() { return std::make_unique<ScanCommand>(); }

}  // namespace calve::cli
