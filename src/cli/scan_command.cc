#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "cli/delivery.h"
#include "cli/first_rows.h"
#include "cli/remote.h"
#include "cli/supervisor.h"

namespace calve::cli {
namespace {

int64_t RowsOnScreen() {
  constexpr int kFewest = 20;
  // The heading, the count, the notice and the prompt.
  constexpr int kOtherLines = 6;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? std::max(size.ws_row - kOtherLines, kFewest)
                                                      : kFewest;
}

class ScanCommand final : public Command {
 public:
  Description Describe() override {
    return {"scan",
            "Read a table's rows",
            {OrRemote(TableOptions()), selection_.Options(), output_.Options(),
             execution_.Options(selection_.scan.prune), remote_.Options(), common_.Options()},
            {"calve scan warehouse/db/trips --limit 10",
             R"(calve scan warehouse/db/trips --columns id,fare --filter "city = 'Oslo'")",
             "calve scan warehouse/db/trips --as-of 2025-01-31 --output trips.parquet",
             "calve scan warehouse/db/trips --output trips/ --partition-by city",
             "calve scan s3://lake/db/trips --set s3.region=eu-west-1 --format jsonl",
             "calve scan s3://lake/db/trips --set s3.endpoint=http://127.0.0.1:9000",
             "calve scan db.trips --set uri=https://catalog.example.com/api",
             "calve scan grpc://127.0.0.1:8815/trips --columns id,fare"}};
  }

  Status Check() const override {
    return selection_.Check() & remote_.Check(location_) & output_.Check();
  }

  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output_, execution_));
    execution_.read = delivery.Suit(execution_.read);
    if (delivery.is_terminal() && !selection_.scan.limit && output_.path.empty() &&
        !output_.options.format) {
      return ShowScreenful(supervisor, delivery);
    }
    ARROW_ASSIGN_OR_RAISE(const auto reader, Read(supervisor));
    delivery.Follow(reader);
    return delivery.SendRows(reader);
  }

 private:
  Status ShowScreenful(Supervisor& supervisor, Delivery& delivery) {
    const int64_t count = RowsOnScreen();
    // One row more tells whether there are any.
    selection_.scan.limit = count + 1;
    ARROW_ASSIGN_OR_RAISE(const auto reader, Read(supervisor));
    delivery.Follow(reader);
    const auto first = std::make_shared<FirstRows>(reader, count);
    ARROW_RETURN_NOT_OK(delivery.SendRows(first));
    if (first->has_more()) {
      supervisor.Notice(fmt::format(
          "stopped after {} rows; for more, give --limit N, --format table or --output PATH",
          count));
    }
    return Status::OK();
  }

  arrow::Result<std::shared_ptr<Reader>> Read(Supervisor& supervisor) const {
    if (IsRemote(location_)) return remote_.Read(location_, selection_.Scan(common_), execution_);
    ARROW_ASSIGN_OR_RAISE(const Scan scan, OpenScan(supervisor));
    return scan.Read(execution_.read);
  }

  RemoteArguments remote_;
};

class CountCommand final : public Command {
 public:
  Description Describe() override {
    return {"count",
            "Count rows, from the manifests alone where they suffice",
            {OrRemote(TableOptions()), selection_.Options(),
             execution_.Options(selection_.scan.prune), remote_.Options(), common_.Options()},
            {R"(calve count warehouse/db/trips --filter "fare > 100")",
             "calve count warehouse/db/trips --ref audited"}};
  }

  Status Check() const override { return selection_.Check() & remote_.Check(location_); }

  // Reads batches with no columns, as `Scan::Count` has neither progress nor metrics to give.
  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, {}, execution_));
    const ScanOptions options = selection_.Scan(common_);
    ARROW_ASSIGN_OR_RAISE(const auto reader, IsRemote(location_) ? ReadRemote(options)
                                                                 : ReadHere(supervisor, options));
    delivery.Follow(reader);
    int64_t rows = 0;
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
      if (batch == nullptr) return delivery.SendText(std::to_string(rows) + '\n');
      if (__builtin_add_overflow(rows, batch->num_rows(), &rows)) {
        return Status::Invalid(location_, ": its row counts overflow 64 bits");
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
      ARROW_RETURN_NOT_OK(remote_.Read(location_, no_rows, execution_));
    }
    options.columns.emplace();
    return remote_.Read(location_, options, execution_);
  }

  RemoteArguments remote_;
};

}  // namespace

std::unique_ptr<Command> MakeScanCommand() { return std::make_unique<ScanCommand>(); }
std::unique_ptr<Command> MakeCountCommand() { return std::make_unique<CountCommand>(); }

}  // namespace calve::cli
