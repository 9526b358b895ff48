#include "base/size.h"

#include <cmath>
#include <optional>
#include <string>

#include "base/text.h"

namespace calve {
namespace {

std::optional<double> BytesPerUnit(const std::string& unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t power = std::string_view("kmgt").find(unit[0]);
  const std::string_view rest = std::string_view(unit).substr(1);
  if (power == std::string_view::npos) return std::nullopt;
  if (rest == "b") return std::pow(1000.0, power + 1);
  if (rest.empty() || rest == "i" || rest == "ib") return std::pow(1024.0, power + 1);
  return std::nullopt;
}

}  // namespace

Result<int64_t> ParseSize(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string unit = AsciiLower(TrimBlanks(text.substr(number.size())));
  const double bytes = ParseNumber<double>(number).value_or(0) * BytesPerUnit(unit).value_or(0);
  if (bytes >= 1 && bytes < 0x1p62) return std::llround(bytes);
  return Status::Invalid("'", text, "' is not a size such as 4096, 500MB or 256MiB");
}

}  // namespace calve
