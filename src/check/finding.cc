#include "check/finding.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>
#include <arrow/type.h>
#include <arrow/util/utf8.h>
#include <fmt/format.h>

#include <array>

#include "base/amount_text.h"

namespace calve::check {
namespace {

// In the order of `Severity`.
constexpr std::array<std::string_view, 3> kSeverityNames = {"fault", "advice", "info"};

// A damaged manifest can put any bytes in a path, and an Arrow string must be UTF-8.
Status AppendText(std::string_view text, arrow::StringBuilder& column) {
  if (text.empty()) return column.AppendNull();
  if (arrow::util::ValidateUTF8(text)) return column.Append(text);
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    escaped += byte < 0x80 ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return column.Append(escaped);
}

Status AppendFinding(const Finding& finding, arrow::RecordBatchBuilder& batch) {
  int column = 0;
  const auto texts = [&](std::initializer_list<std::string_view> values) {
    Status status;
    for (const std::string_view value : values) {
      status &= AppendText(value, *batch.GetFieldAs<arrow::StringBuilder>(column++));
    }
    return status;
  };
  ARROW_RETURN_NOT_OK(texts({kSeverityNames[static_cast<size_t>(finding.severity)], finding.kind,
                             finding.file_type, finding.file, finding.partition}));
  for (const auto& number : {finding.recorded, finding.actual, finding.files, finding.bytes}) {
    ARROW_RETURN_NOT_OK(batch.GetFieldAs<arrow::Int64Builder>(column++)->AppendOrNull(number));
  }
  return texts({finding.message, finding.remedy});
}

}  // namespace

std::shared_ptr<arrow::Schema> Findings::Schema() {
  using arrow::field;
  using arrow::int64;
  using arrow::utf8;
  return arrow::schema({field("severity", utf8(), false), field("kind", utf8(), false),
                        field("file_type", utf8()), field("file", utf8()),
                        field("partition", utf8()), field("recorded", int64()),
                        field("actual", int64()), field("files", int64()), field("bytes", int64()),
                        field("message", utf8(), false), field("remedy", utf8())});
}

void Findings::Add(Finding finding) {
  faults_ += finding.severity == Severity::kFault ? 1 : 0;
  advice_ += finding.severity == Severity::kAdvice ? 1 : 0;
  waiting_.push_back(std::move(finding));
}

Result<std::shared_ptr<arrow::RecordBatch>> Findings::Take(int64_t most) {
  arrow::util::InitializeUTF8();
  ARROW_ASSIGN_OR_RAISE(const auto batch,
                        arrow::RecordBatchBuilder::Make(Schema(), arrow::default_memory_pool()));
  for (; most > 0 && !waiting_.empty(); --most) {
    ARROW_RETURN_NOT_OK(AppendFinding(waiting_.front(), *batch));
    waiting_.pop_front();
  }
  return batch->Flush();
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(count), noun, count == 1 ? "" : "s");
}

}  // namespace calve::check
