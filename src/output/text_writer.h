#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "output/formatter.h"
#include "output/text_buffer.h"
#include "output/writers.h"

namespace calve::output {

/// What the text formats share: a walk over each batch's rows, and a buffer that is written out
/// whenever it is full and after every batch. Not thread-safe.
class TextWriter : public BatchWriter {
 public:
  TextWriter(Target target, std::vector<Formatter> formatters)
      : target_(std::move(target)), formatters_(std::move(formatters)) {}

  template <typename Writer, typename... Arguments>
  static MadeWriter Make(const Target& target, Arguments... arguments) {
    ARROW_ASSIGN_OR_RAISE(auto formatters, MakeFormatters(*target.schema));
    return std::make_unique<Writer>(target, std::move(formatters), arguments...);
  }

  Status Write(const arrow::RecordBatch& batch) override;
  Status Finish() override { return Flush(); }

 protected:
  virtual Status AppendRow(int64_t row) = 0;

  const Target& target() const { return target_; }
  size_t columns() const { return formatters_.size(); }
  const Formatter& formatter(size_t column) const { return formatters_[column]; }
  /// Of the batch that is being written.
  Cell At(size_t column, int64_t row) const {
    return Cell::At(formatters_[column], arrays_[column], row);
  }
  /// `failure`, with the column's name.
  Status InColumn(size_t column, const Status& failure) const;
  TextBuffer& out() { return out_; }
  Status Flush();

 private:
  Target target_;
  std::vector<Formatter> formatters_;
  std::vector<arrow::ArraySpan> arrays_;
  TextBuffer out_;
};

}  // namespace calve::output
