#include <arrow/io/interfaces.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <chrono>
#include <limits>

#include "output/batch_cells.h"
#include "output/encoder.h"
#include "output/escape.h"
#include "output/table_layout.h"

namespace calve::output {
namespace {

using Clock = std::chrono::steady_clock;

// Rows are held back a page at a time, so that widths can be chosen to suit them.
constexpr int64_t kPageRows = 1000;
constexpr size_t kPageBytes = size_t{4} << 20U;
// On a terminal, a batch that comes this long after the last page ends one, full or not.
constexpr auto kPatience = std::chrono::seconds(1);
// Away from a terminal nothing is cut, but one long value must not pad every row to its length.
constexpr size_t kWidestPadding = 200;

bool IsNumber(Shape shape) {
  return shape == Shape::kInteger || shape == Shape::kReal || shape == Shape::kDecimal;
}

bool CanBeCut(Shape shape) {
  return shape == Shape::kText || shape == Shape::kHex || shape == Shape::kNested;
}

size_t WidthOf(std::string_view text) {
  return FitWidth(text, std::numeric_limits<size_t>::max()).width;
}

// Nothing is done ahead, since widths depend on the rows before.
struct TablePiece final : Piece {
  RowRange range;
};

class TableAssembler final : public Assembler {
 public:
  TableAssembler(const Target& target, BatchCells cells, StreamPtr stream)
      : terminal_width_(target.terminal_width),
        cells_(std::move(cells)),
        stream_(std::move(stream)) {
    for (const auto& field : target.schema->fields()) {
      names_.push_back(Printable(field->name()));
      needs_.push_back({.name = WidthOf(names_.back())});
    }
  }

  Status Append(const Piece& piece) override {
    const RowRange& range = static_cast<const TablePiece&>(piece).range;
    cells_.Show(*range.batch);
    for (int64_t row = range.first; row < range.first + range.count; ++row) {
      ARROW_RETURN_NOT_OK(AppendRow(row));
      ARROW_RETURN_NOT_OK(Flush());
    }
    if (on_terminal() && page_rows_ > 0 && Clock::now() - last_page_ >= kPatience) AppendPage();
    return Flush();
  }

  Status Finish() override {
    AppendPage();
    out_.Append(fmt::format("({} row{}", rows_, rows_ == 1 ? "" : "s"));
    if (fewest_shown_ < columns()) {
      out_.Append(fmt::format("; {} of {} columns fit: choose fewer, or another format",
                              fewest_shown_, columns()));
    }
    out_.Append(")\n");
    return Flush();
  }

 private:
  struct Held {
    size_t end;
    size_t width;
  };

  bool on_terminal() const { return terminal_width_ > 0; }
  size_t columns() const { return cells_.columns(); }

  Status Flush() {
    if (out_.size() > 0) ARROW_RETURN_NOT_OK(stream_->Write(out_.view()));
    out_.Clear();
    return Status::OK();
  }

  Status AppendRow(int64_t row) {
    for (size_t column = 0; column < columns(); ++column) {
      const Cell cell = cells_.At(column, row);
      const size_t start = page_.size();
      if (cell.is_null()) {
        page_.Append("NULL");
      } else if (cell.shape() == Shape::kText) {
        AppendPrintable(cell.bytes(), page_);
      } else if (const Status status = cell.AppendText(page_); !status.ok()) {
        return cells_.InColumn(column, status);
      }
      const size_t width = WidthOf(page_.view().substr(start));
      held_.push_back({page_.size(), width});
      ColumnNeeds& needs = needs_[column];
      needs.value = std::max(needs.value, width);
      if (!CanBeCut(cell.shape())) needs.uncuttable = std::max(needs.uncuttable, width);
    }
    ++rows_;
    if (++page_rows_ == kPageRows || page_.size() + held_.size() * sizeof(Held) >= kPageBytes) {
      AppendPage();
    }
    return Status::OK();
  }

  std::vector<size_t> ChooseWidths() const {
    if (on_terminal()) return FitColumns(needs_, terminal_width_);
    std::vector<size_t> widths;
    widths.reserve(needs_.size());
    for (const ColumnNeeds& needs : needs_) {
      widths.push_back(std::clamp<size_t>(std::max(needs.name, needs.value), 1, kWidestPadding));
    }
    return widths;
  }

  void AppendPage() {
    if (auto widths = ChooseWidths(); widths != widths_) {
      if (!widths_.empty()) out_.Append('\n');
      widths_ = std::move(widths);
      fewest_shown_ = std::min(fewest_shown_, widths_.size());
      AppendHeading();
    }
    size_t start = 0;
    for (size_t i = 0; i < held_.size(); ++i) {
      const size_t column = i % columns();
      if (column < widths_.size()) {
        AppendCell(column, page_.view().substr(start, held_[i].end - start), held_[i].width);
      }
      start = held_[i].end;
    }
    page_.Clear();
    held_.clear();
    page_rows_ = 0;
    last_page_ = Clock::now();
  }

  void AppendHeading() {
    for (size_t column = 0; column < widths_.size(); ++column) {
      AppendCell(column, names_[column], needs_[column].name);
    }
    for (size_t column = 0; column < widths_.size(); ++column) {
      std::string rule;
      for (size_t i = 0; i < widths_[column]; ++i) rule += "─";
      AppendCell(column, rule, widths_[column]);
    }
  }

  void AppendCell(size_t column, std::string_view text, size_t width) {
    const size_t room = widths_[column];
    const bool is_cut = width > room && on_terminal();
    if (is_cut) {
      const Fitted fitted = FitWidth(text, room - 1);
      text = text.substr(0, fitted.bytes);
      width = fitted.width + 1;
    }
    const size_t padding = room - std::min(room, width);
    const bool to_right = IsNumber(cells_.formatter(column).shape);
    if (to_right) out_.Repeat(' ', padding);
    out_.Append(text);
    if (is_cut) out_.Append("…");
    if (column + 1 == widths_.size()) return out_.Append('\n');
    out_.Repeat(' ', (to_right ? 0 : padding) + kColumnGap);
  }

  int terminal_width_;
  BatchCells cells_;
  StreamPtr stream_;
  TextBuffer out_;

  std::vector<std::string> names_;
  // These only grow, so the heading is repeated a few times at most.
  std::vector<ColumnNeeds> needs_;
  std::vector<size_t> widths_;
  size_t fewest_shown_ = std::numeric_limits<size_t>::max();
  int64_t rows_ = 0;

  TextBuffer page_;
  std::vector<Held> held_;
  int64_t page_rows_ = 0;
  Clock::time_point last_page_ = Clock::now();
};

class TableEncoder final : public Encoder {
 public:
  explicit TableEncoder(Target target) : target_(std::move(target)) {}

  Result<PiecePtr> Encode(Rows rows) const override {
    auto piece = std::make_unique<TablePiece>();
    piece->range = rows.front();
    piece->rows = piece->range.count;
    return piece;
  }

  MadeAssembler Begin(const StreamPtr& stream) const override {
    ARROW_ASSIGN_OR_RAISE(BatchCells cells, BatchCells::Make(target_.schema));
    return std::make_unique<TableAssembler>(target_, std::move(cells), stream);
  }

 private:
  Target target_;
};

}  // namespace

MadeEncoder MakeTableEncoder(const Target& target) {
  ARROW_RETURN_NOT_OK(BatchCells::Make(target.schema));
  return std::make_unique<TableEncoder>(target);
}

}  // namespace calve::output
