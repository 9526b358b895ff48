#include <arrow/array.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "calve/check.h"
#include "cli/delivery.h"

namespace calve::cli {
namespace {

// Of each kind, in the text for people. Faults are all shown.
constexpr int64_t kMostAdviceShown = 10;

// Safe for a terminal, and empty for null.
std::string FindingText(const arrow::RecordBatch& batch, const std::string& column, int64_t row) {
  return Printable(
      static_cast<const arrow::StringArray&>(*batch.GetColumnByName(column)).Value(row));
}

// Passes the findings on, and counts the faults among them.
class FaultCounter final : public arrow::RecordBatchReader {
 public:
  explicit FaultCounter(std::shared_ptr<Reader> findings) : findings_(std::move(findings)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return findings_->schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    ARROW_RETURN_NOT_OK(findings_->ReadNext(batch));
    for (int64_t row = 0; *batch && row < (*batch)->num_rows(); ++row) {
      faults_ += FindingText(**batch, "severity", row) == "fault" ? 1 : 0;
    }
    return Status::OK();
  }

  int64_t faults() const { return faults_; }

 private:
  const std::shared_ptr<Reader> findings_;
  int64_t faults_ = 0;
};

// The findings for people: faults as they come, then the advice by kind, then the verdict. In a
// table, paths and messages would be cut to the terminal's width.
class FindingsAsText {
 public:
  // Gives what can be shown already.
  std::string Add(const arrow::RecordBatch& batch) {
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      const auto cell = [&](const std::string& column) { return FindingText(batch, column, row); };
      const std::string severity = cell("severity");
      if (severity == "info") {
        ending_ += cell("message") + '\n';
        continue;
      }
      const std::string kind = cell("kind");
      Section& section = severity == "fault" ? faults_ : advice_[kind];
      if (++section.count > kMostAdviceShown && severity != "fault") continue;
      const std::string remedy = cell("remedy");
      if (remedy != section.remedy) section.End();
      section.remedy = remedy;
      section.text += fmt::format("{}: {}", severity, Spaced(kind));
      if (const std::string file = cell("file"); !file.empty()) {
        section.text += fmt::format(": {} {}", Spaced(cell("file_type")), file);
      }
      if (const std::string partition = cell("partition"); !partition.empty()) {
        section.text += " in " + partition;
      }
      section.text += fmt::format("\n  {}\n", cell("message"));
    }
    return std::exchange(faults_.text, {});
  }

  std::string Finish() {
    faults_.End();
    std::string text = faults_.text;
    for (auto& [kind, section] : advice_) {
      if (section.count > kMostAdviceShown) {
        section.text += fmt::format("... and {} more; --format csv or jsonl lists them all\n",
                                    section.count - kMostAdviceShown);
      }
      section.End();
      text += section.text;
    }
    return text + ending_;
  }

 private:
  // A remedy is given once, after the findings in a row that share it.
  struct Section {
    void End() {
      if (!remedy.empty()) text += fmt::format("-> {}\n\n", std::exchange(remedy, {}));
    }

    std::string text;
    std::string remedy;
    int64_t count = 0;
  };

  static std::string Spaced(std::string name) {
    std::ranges::replace(name, '_', ' ');
    return name;
  }

  Section faults_;
  std::map<std::string, Section> advice_;
  std::string ending_;
};

class CheckCommand final : public Command {
 public:
  Description Describe() override {
    const OptionGroup arguments = TableOptions().With(
        {{"--deep", "", "Decode every page of every data and delete file too", StoreFlag(deep_)}});
    return {"check",
            "Find missing or damaged files, and what would make a table faster",
            {arguments, selection_.SnapshotOptions(), output_.Options(),
             execution_.Options(selection_.scan.prune), common_.Options()},
            {"calve check warehouse/db/trips",
             "calve check warehouse/db/trips --ref audited --output findings.jsonl"}};
  }

  Status Run(Supervisor& supervisor) override {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output_, execution_));
    ARROW_ASSIGN_OR_RAISE(const Table table, OpenTable(supervisor));
    const ScanOptions& chosen = selection_.scan;
    const CheckOptions options{chosen.snapshot_id, chosen.ref,   chosen.as_of,
                               common_.timezone,   chosen.prune, deep_};
    ARROW_ASSIGN_OR_RAISE(const auto reader, calve::Check(table, options, execution_.read));
    delivery.Follow(reader);
    const auto findings = std::make_shared<FaultCounter>(reader);
    ARROW_RETURN_NOT_OK(IsForPeople(delivery) ? SendAsText(*findings, delivery)
                                              : delivery.SendRows(findings));
    if (findings->faults() == 0) return Status::OK();
    return Status::Invalid(location_, " has ", findings->faults(),
                           findings->faults() == 1 ? " fault" : " faults");
  }

 private:
  bool IsForPeople(const Delivery& delivery) const {
    const OutputOptions& options = output_.options;
    if (options.compression || !delivery.is_standard_output()) return false;
    return options.format ? options.format == OutputFormat::kTable : delivery.is_terminal();
  }

  static Status SendAsText(arrow::RecordBatchReader& findings, Delivery& delivery) {
    FindingsAsText text;
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, findings.Next());
      if (batch == nullptr) return delivery.SendText(text.Finish());
      const std::string faults = text.Add(*batch);
      if (!faults.empty()) ARROW_RETURN_NOT_OK(delivery.WriteText(faults));
    }
  }

  bool deep_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace calve::cli
