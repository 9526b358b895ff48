#include <arrow/type.h>

#include "output/escape.h"
#include "output/text_writer.h"

namespace calve::output {
namespace {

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

}  // namespace

MadeWriter MakeCsvWriter(const Target& target, bool guard_formulas) {
  return TextWriter::Make<CsvWriter>(target, guard_formulas);
}

}  // namespace calve::output
