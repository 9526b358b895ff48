#include "output/text_writer.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

namespace calve::output {
namespace {

// A pipe's usual capacity, and small enough to stay in the processor's cache.
constexpr size_t kFlushBytes = size_t{64} << 10U;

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

}  // namespace calve::output
