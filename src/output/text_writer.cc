#include "output/text_writer.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "output/escape.h"

namespace calve::output {
namespace {

// A pipe's usual capacity, and small enough to stay in the processor's cache.
constexpr size_t kFlushBytes = size_t{64} << 10U;

// Some spreadsheets drop leading spaces before they look.
bool LooksLikeFormula(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

class CsvWriter final : public TextWriter {
 public:
  CsvWriter(const Target& target, std::vector<Formatter> formatters, bool guard_formulas)
      : TextWriter(target, std::move(formatters)), guard_formulas_(guard_formulas) {
    for (size_t column = 0; column < columns(); ++column) {
      if (column > 0) out().Append(',');
      AppendString(target.schema->fields()[column]->name());
    }
    if (columns() > 0) out().Append('\n');
  }

 private:
  Status AppendRow(int64_t row) override {
    for (size_t column = 0; column < columns(); ++column) {
      if (column > 0) out().Append(',');
      const Cell cell = At(column, row);
      if (cell.is_null()) continue;
      const Status status = AppendValue(cell);
      if (!status.ok()) return InColumn(column, status);
    }
    out().Append('\n');
    return Status::OK();
  }

  Status AppendValue(const Cell& cell) {
    if (cell.shape() == Shape::kText) {
      AppendString(cell.bytes());
    } else if (cell.shape() == Shape::kNested) {
      scratch_.Clear();
      ARROW_RETURN_NOT_OK(cell.AppendText(scratch_));
      AppendCsvField(scratch_.view(), out());
    } else if (cell.shape() == Shape::kHex && cell.bytes().empty()) {
      AppendCsvField("", out());
    } else {
      return cell.AppendText(out());
    }
    return Status::OK();
  }

  void AppendString(std::string_view text) {
    const bool guarded = guard_formulas_ && LooksLikeFormula(text);
    const bool on_terminal = target().terminal_width > 0;
    if (!guarded && !on_terminal) return AppendCsvField(text, out());
    scratch_.Clear();
    if (guarded) scratch_.Append('\'');
    if (on_terminal) {
      AppendPrintable(text, scratch_);
    } else {
      scratch_.Append(text);
    }
    AppendCsvField(scratch_.view(), out());
  }

  bool guard_formulas_;
  TextBuffer scratch_;
};

class JsonLinesWriter final : public TextWriter {
 public:
  using TextWriter::TextWriter;

 private:
  Status AppendRow(int64_t row) override {
    out().Append('{');
    for (size_t column = 0; column < columns(); ++column) {
      if (column > 0) out().Append(',');
      out().Append(formatter(column).json_key);
      const Status status = At(column, row).AppendJson(out());
      if (!status.ok()) return InColumn(column, status);
    }
    out().Append("}\n");
    return Status::OK();
  }
};

}  // namespace

Status TextWriter::Write(const arrow::RecordBatch& batch) {
  arrays_.clear();
  for (const auto& data : batch.column_data()) arrays_.emplace_back(*data);
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    ARROW_RETURN_NOT_OK(AppendRow(row));
    if (out_.size() >= kFlushBytes) ARROW_RETURN_NOT_OK(Flush());
  }
  return Flush();
}

Status TextWriter::InColumn(size_t column, const Status& failure) const {
  return failure.WithMessage("column ", target_.schema->fields()[column]->name(), ": ",
                             failure.message());
}

Status TextWriter::Flush() {
  if (out_.size() > 0) ARROW_RETURN_NOT_OK(target_.stream->Write(out_.view()));
  out_.Clear();
  return Status::OK();
}

MadeWriter MakeCsvWriter(const Target& target, bool guard_formulas) {
  return TextWriter::Make<CsvWriter>(target, guard_formulas);
}

MadeWriter MakeJsonLinesWriter(const Target& target) {
  return TextWriter::Make<JsonLinesWriter>(target);
}

}  // namespace calve::output
