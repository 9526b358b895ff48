#include "output/encoder.h"

#include <arrow/io/memory.h>

namespace calve::output {

Result<std::shared_ptr<arrow::Buffer>> EmptyFile(const Encoder& encoder) {
  ARROW_ASSIGN_OR_RAISE(const auto stream, arrow::io::BufferOutputStream::Create());
  ARROW_ASSIGN_OR_RAISE(const auto assembler, encoder.Begin(stream));
  ARROW_RETURN_NOT_OK(assembler->Finish());
  return stream->Finish();
}

MadeEncoder MakeEncoder(const Target& target) {
  const Encoding& encoding = target.encoding;
  if (encoding.format == OutputFormat::kArrow) return MakeIpcEncoder(target);
  if (encoding.format == OutputFormat::kParquet) return MakeParquetEncoder(target);
  ARROW_ASSIGN_OR_RAISE(auto text, encoding.format == OutputFormat::kTable
                                       ? MakeTableEncoder(target)
                                       : MakeTextEncoder(target));
  if (!encoding.is_compressed_text()) return text;
  return Compress(std::move(text), encoding);
}

}  // namespace calve::output
