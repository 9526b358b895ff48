#include <arrow/io/interfaces.h>

#include "output/batch_cells.h"
#include "output/encoder.h"
#include "output/escape.h"
#include "output/scalar_text.h"

namespace calve::output {
namespace {

// Only a first guess at how much room a piece needs.
constexpr int64_t kUsualCellBytes = 24;

// Some spreadsheets drop leading spaces before they look.
bool LooksLikeFormula(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

class CsvRows {
 public:
  explicit CsvRows(const Target& target)
      : guard_formulas_(target.encoding.guard_formulas), on_terminal_(target.terminal_width > 0) {}

  void AppendHeader(const arrow::Schema& schema, TextBuffer& out) {
    for (int column = 0; column < schema.num_fields(); ++column) {
      AppendString(schema.field(column)->name(), out);
      out.Append(column + 1 < schema.num_fields() ? ',' : '\n');
    }
  }

  // Flattened, since a call costs about as much as a short value does.
  [[gnu::flatten]] Status AppendRow(const BatchCells& cells, int64_t row, TextBuffer& out) {
    for (size_t column = 0; column < cells.columns(); ++column) {
      if (column > 0) out.Append(',');
      if (AppendQuickly(cells.quick(column), row, out)) continue;
      const Cell cell = cells.At(column, row);
      if (cell.is_null()) continue;
      const Status status = AppendValue(cell, out);
      if (!status.ok()) return cells.InColumn(column, status);
    }
    out.Append('\n');
    return Status::OK();
  }

 private:
  bool AppendQuickly(const QuickColumn& column, int64_t row, TextBuffer& out) const {
    switch (column.KindAt(row)) {
      case QuickColumn::Kind::kInt32:
        AppendInteger(int64_t{column.Load<int32_t>(row)}, out);
        return true;
      case QuickColumn::Kind::kInt64:
        AppendInteger(column.Load<int64_t>(row), out);
        return true;
      case QuickColumn::Kind::kDecimal:
        AppendDecimal(column.Load<format::Int128>(row), column.scale(), out);
        return true;
      case QuickColumn::Kind::kDate:
        AppendDate(column.Load<int32_t>(row), out);
        return true;
      case QuickColumn::Kind::kString:
        if (guard_formulas_ || on_terminal_) return false;
        AppendCsvField(column.String(row), out);
        return true;
      default:
        return false;
    }
  }

  [[gnu::noinline]] Status AppendValue(const Cell& cell, TextBuffer& out) {
    if (cell.shape() == Shape::kText) {
      AppendString(cell.bytes(), out);
    } else if (cell.shape() == Shape::kNested) {
      scratch_.Clear();
      ARROW_RETURN_NOT_OK(cell.AppendText(scratch_));
      AppendCsvField(scratch_.view(), out);
    } else if (cell.shape() == Shape::kHex && cell.bytes().empty()) {
      AppendCsvField("", out);
    } else {
      return cell.AppendText(out);
    }
    return Status::OK();
  }

  void AppendString(std::string_view text, TextBuffer& out) {
    const bool guarded = guard_formulas_ && LooksLikeFormula(text);
    if (!guarded && !on_terminal_) return AppendCsvField(text, out);
    scratch_.Clear();
    if (guarded) scratch_.Append('\'');
    if (on_terminal_) {
      AppendPrintable(text, scratch_);
    } else {
      scratch_.Append(text);
    }
    AppendCsvField(scratch_.view(), out);
  }

  bool guard_formulas_;
  bool on_terminal_;
  TextBuffer scratch_;
};

struct JsonRows {
  explicit JsonRows(const Target& /*target*/) {}

  static void AppendHeader(const arrow::Schema& /*schema*/, TextBuffer& /*out*/) {}

  static Status AppendRow(const BatchCells& cells, int64_t row, TextBuffer& out) {
    out.Append('{');
    for (size_t column = 0; column < cells.columns(); ++column) {
      if (column > 0) out.Append(',');
      out.Append(cells.formatter(column).json_key);
      const Status status = cells.At(column, row).AppendJson(out);
      if (!status.ok()) return cells.InColumn(column, status);
    }
    out.Append("}\n");
    return Status::OK();
  }
};

class TextAssembler final : public Assembler {
 public:
  explicit TextAssembler(StreamPtr stream) : stream_(std::move(stream)) {}

  Status Append(const Piece& piece) override {
    return stream_->Write(static_cast<const TextPiece&>(piece).bytes);
  }
  Status Finish() override { return Status::OK(); }

 private:
  StreamPtr stream_;
};

template <typename Syntax>
class TextEncoder final : public Encoder {
 public:
  explicit TextEncoder(Target target) : target_(std::move(target)) {}

  Result<PiecePtr> Encode(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(BatchCells cells, BatchCells::Make(target_.schema));
    Syntax syntax(target_);
    TextBuffer out;
    out.Reserve(Room(rows));
    auto piece = std::make_unique<TextPiece>();
    const auto enough = static_cast<size_t>(target_.text_bytes);
    for (const RowRange& range : rows) {
      if (out.size() >= enough) break;
      cells.Show(*range.batch);
      int64_t done = 0;
      for (; done < range.count && out.size() < enough; ++done) {
        ARROW_RETURN_NOT_OK(syntax.AppendRow(cells, range.first + done, out));
      }
      piece->rows += done;
    }
    piece->bytes = out.Release();
    piece->file_bytes = piece->bytes->size();
    piece->memory_bytes = piece->bytes->capacity();
    return piece;
  }

  MadeAssembler Begin(const StreamPtr& stream) const override {
    TextBuffer header;
    Syntax(target_).AppendHeader(*target_.schema, header);
    if (header.size() > 0) ARROW_RETURN_NOT_OK(stream->Write(header.view()));
    return std::make_unique<TextAssembler>(stream);
  }

 private:
  // With some to spare for the last row. Full pieces are then of one size, which the pool reuses.
  size_t Room(Rows rows) const {
    const int64_t most = target_.text_bytes + target_.text_bytes / 8;
    int64_t count = 0;
    for (const RowRange& range : rows) count += std::min(range.count, most);
    return std::min(most, count * kUsualCellBytes * target_.schema->num_fields());
  }

  Target target_;
};

}  // namespace

MadeEncoder MakeTextEncoder(const Target& target) {
  ARROW_RETURN_NOT_OK(BatchCells::Make(target.schema));
  if (target.encoding.format == OutputFormat::kCsv) {
    return std::make_unique<TextEncoder<CsvRows>>(target);
  }
  return std::make_unique<TextEncoder<JsonRows>>(target);
}

}  // namespace calve::output
