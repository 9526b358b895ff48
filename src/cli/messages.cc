#include "cli/messages.h"

#include <algorithm>
#include <memory>

#include "calve/output.h"

namespace calve::cli {
namespace {

using arrow::Status;

class MisuseDetail final : public arrow::StatusDetail {
 public:
  const char* type_id() const override { return "calve::cli::MisuseDetail"; }
  std::string ToString() const override { return "misuse of the command line"; }
};

}  // namespace

Status Misuse(const Status& status) {
  return status.ok() ? status : status.WithDetail(std::make_shared<MisuseDetail>());
}

bool IsMisuse(const Status& status) {
  return dynamic_cast<const MisuseDetail*>(status.detail().get()) != nullptr;
}

Status WithFlags(const Status& status) {
  using Spellings = std::pair<std::string_view, std::string_view>;
  std::string message = status.message();
  for (const auto& [option, flag] :
       {Spellings{"the option skip_overwrites", "--skip-overwrites"},
        Spellings{"the option change_column", "--change-column"},
        Spellings{"the spill option", "--spill-dir"},
        Spellings{"a Flight client's scan or count", "'calve scan' and 'calve count'"}}) {
    if (const size_t at = message.rfind(option); at != std::string::npos)
      message.replace(at, option.size(), flag);
  }
  return status.ok() ? status : status.WithMessage(message);
}

std::string PrintableLines(std::string_view text, std::string_view indent) {
  std::string lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (!lines.empty()) lines += indent;
    lines += Printable(line) + '\n';
  }
  return lines;
}

}  // namespace calve::cli
