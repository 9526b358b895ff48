#include <algorithm>

#include "base/text.h"
#include "read/file_readers.h"
#include "read/footer_bytes.h"
#include "read/orc/batch_converter.h"
#include "read/orc/failure.h"
#include "read/orc/fetched_input.h"
#include "read/orc/statistics.h"
#include "read/orc/stripe.h"

namespace calve::read::orc_format {
namespace {

using Shape = FileColumn::Shape;

constexpr int kMaxDepth = 250;

Result<FileColumn> ToFileColumn(const orc::Type& type, std::string name, int depth) {
  if (depth > kMaxDepth)
    return Status::Invalid("the file's schema is nested more than ", kMaxDepth, " deep");
  FileColumn column{std::move(name)};
  column.handle = static_cast<int32_t>(type.getColumnId());
  if (type.hasAttributeKey("iceberg.id")) {
    const std::string text = type.getAttributeValue("iceberg.id");
    column.id = ParseNumber<int32_t>(text);
    if (!column.id) {
      return Status::Invalid("column \"", column.name, "\" has the field id \"", text, "\"");
    }
  }
  if (type.getKind() == orc::STRUCT) column.shape = Shape::kStruct;
  if (type.getKind() == orc::LIST) column.shape = Shape::kList;
  if (type.getKind() == orc::MAP) column.shape = Shape::kMap;
  if (column.shape == Shape::kLeaf) return column;
  if (column.shape != Shape::kStruct &&
      type.getSubtypeCount() != (column.shape == Shape::kList ? 1 : 2)) {
    return Status::Invalid("the type of column \"", column.name, "\" is damaged");
  }
  for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
    const std::string own = column.shape == Shape::kStruct ? type.getFieldName(i) : "";
    ARROW_ASSIGN_OR_RAISE(column.children.emplace_back(),
                          ToFileColumn(*type.getSubtype(i), own, depth + 1));
  }
  return column;
}

// For a column's own nulls and lengths, where none of the wanted fields below it is in the file.
void SelectFirstLeaf(const FileColumn& column, FileLayout& layout) {
  layout.selected[column.handle] = true;
  if (column.children.empty()) layout.leaves.push_back(column.handle);
  if (!column.children.empty()) SelectFirstLeaf(column.children.front(), layout);
  if (column.shape == Shape::kMap) SelectFirstLeaf(column.children.back(), layout);
}

void SelectColumns(const ColumnPlan& plan, FileLayout& layout) {
  if (!plan.source) return;
  layout.selected[plan.source->handle] = true;
  // A fixed takes its length even where it is null.
  layout.bytes_per_row += plan.type->length;
  const size_t before = layout.leaves.size();
  for (const ColumnPlan& child : plan.children) SelectColumns(child, layout);
  if (layout.leaves.size() == before) SelectFirstLeaf(*plan.source, layout);
}

class OrcFile final : public FileReader {
 public:
  explicit OrcFile(const stream::Execution& execution) { layout_.recorder = execution.recorder; }

  Result<std::optional<stream::Wait>> Open(stream::FileBytes& bytes) override {
    return WithLiborc("its footer cannot be decoded: the file is truncated, damaged or not ORC",
                      [&] { return ReadTail(bytes); });
  }

  const FileColumn& schema() const override { return schema_; }
  std::optional<int64_t> row_count() const override { return row_count_; }
  std::optional<int64_t> stated_row_count() const override { return reader_->getNumberOfRows(); }
  expr::Bounds BoundsOf(const ColumnPlan& field) const override {
    // Statistics of another type would be misread, and such a column is refused once it is planned.
    if (!reader_->hasCorrectStatistics() || !CheckTypes(field, reader_->getType()).ok()) return {};
    const auto bounds = [&]() -> Result<expr::Bounds> {
      if (!statistics_) statistics_ = reader_->getStatistics();
      const auto column = static_cast<uint32_t>(field.source->handle);
      if (column >= statistics_->getNumberOfColumns()) return expr::Bounds();
      return BoundsFrom(*statistics_->getColumnStatistics(column), row_count_, *field.type);
    };
    return Guarded(bounds).ValueOr(expr::Bounds());
  }

  Result<std::vector<std::unique_ptr<RowGroupReader>>> RowGroups(
      const task::ScanTask& task, const FileProjection& projection) override {
    ARROW_RETURN_NOT_OK(WithLiborc("its footer's statistics cannot be decoded: the file is damaged",
                                   [&] { return PlanColumns(projection); }));
    std::vector<std::unique_ptr<RowGroupReader>> stripes;
    for (const StripePlace& place : places_) {
      if (place.rows.count > 0 && task.Owns(place.whole.offset)) {
        stripes.push_back(MakeStripeReader(layout_, place));
      }
    }
    return stripes;
  }

 private:
  // liborc is tried on what is at hand, and stopped at the first byte that is not.
  Result<std::optional<stream::Wait>> ReadTail(stream::FileBytes& bytes) {
    if (auto tail = WantFooter(bytes)) return tail;
    // liborc takes an empty file for one without rows.
    if (bytes.size() == 0) return Status::Invalid("the file is empty");
    try {
      reader_ = orc::createReader(std::make_unique<FetchedInput>(bytes), orc::ReaderOptions());
      // Reads the stripes' statistics, so that they are at hand for each stripe's own reader.
      reader_->getNumberOfStripeStatistics();
    } catch (const MissingBytes& missing) {
      return bytes.Want({missing.range});
    }
    if (reader_->getType().getKind() != orc::STRUCT) {
      return Status::Invalid("the ORC file's rows are not structs");
    }
    ARROW_ASSIGN_OR_RAISE(schema_, ToFileColumn(reader_->getType(), "", 0));
    ARROW_RETURN_NOT_OK(FindStripes());
    return std::nullopt;
  }

  // The stripes decide how many rows there are, whatever the footer's total.
  Status FindStripes() {
    for (uint64_t i = 0; i < reader_->getNumberOfStripes(); ++i) {
      const auto stripe = reader_->getStripe(i);
      // Far below overflow, and far above any real file.
      constexpr uint64_t kMax = uint64_t{1} << 48;
      if (std::max({stripe->getOffset(), stripe->getIndexLength(), stripe->getDataLength(),
                    stripe->getFooterLength(), stripe->getNumberOfRows(),
                    static_cast<uint64_t>(row_count_)}) > kMax) {
        return Status::Invalid("the footer's list of stripes is damaged");
      }
      const io::ByteRange whole{static_cast<int64_t>(stripe->getOffset()),
                                static_cast<int64_t>(stripe->getLength())};
      const auto footer_length = static_cast<int64_t>(stripe->getFooterLength());
      places_.push_back({i,
                         {row_count_, static_cast<int64_t>(stripe->getNumberOfRows())},
                         whole,
                         {whole.offset, static_cast<int64_t>(stripe->getIndexLength())},
                         {whole.end() - footer_length, footer_length}});
      row_count_ = places_.back().rows.end();
    }
    layout_.can_seek = reader_->getNumberOfRows() >= static_cast<uint64_t>(row_count_);
    return Status::OK();
  }

  Status PlanColumns(const FileProjection& projection) {
    layout_.tail = reader_->getSerializedFileTail();
    layout_.projection = &projection;
    layout_.selected.assign(reader_->getType().getMaximumColumnId() + 1, false);
    layout_.selected[0] = true;
    for (const ColumnPlan& plan : projection.columns) {
      ARROW_RETURN_NOT_OK(CheckTypes(plan, reader_->getType()));
      SelectColumns(plan, layout_);
    }
    const auto statistics = reader_->getStatistics();
    for (const uint64_t leaf : layout_.leaves) {
      layout_.has_unsized_decimal |= IsUnsizedDecimal(*reader_->getType().getTypeByColumnId(leaf));
      if (leaf >= statistics->getNumberOfColumns()) continue;
      layout_.bytes_per_row +=
          DecodedBytes(*statistics->getColumnStatistics(static_cast<uint32_t>(leaf))) /
          static_cast<double>(std::max<int64_t>(row_count_, 1));
    }
    return Status::OK();
  }

  std::unique_ptr<orc::Reader> reader_;
  // Parsed when first asked for.
  mutable std::unique_ptr<orc::Statistics> statistics_;
  FileColumn schema_;
  std::vector<StripePlace> places_;
  int64_t row_count_ = 0;
  FileLayout layout_;
};

}  // namespace
}  // namespace calve::read::orc_format

calve::read::FileReader* calve_make_orc_reader(const calve::stream::Execution& execution) {
  return new calve::read::orc_format::OrcFile(execution);
}
