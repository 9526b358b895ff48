#include "output/text_writer.h"

namespace calve::output {
namespace {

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

MadeWriter MakeJsonLinesWriter(const Target& target) {
  return TextWriter::Make<JsonLinesWriter>(target);
}

}  // namespace calve::output
