#include "cli/values.h"

#include <arrow/util/io_util.h>
#include <arrow/util/string.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <optional>
#include <system_error>

#include "base/text.h"

namespace calve::cli {
namespace {

Status CannotRead(std::string_view name) {
  return Status::IOError("cannot read ", name, ": ", std::generic_category().message(errno));
}

}  // namespace

arrow::Result<int64_t> ParseInteger(std::string_view text, int64_t least, int64_t most) {
  const std::optional<int64_t> value = ParseNumber<int64_t>(text);
  if (value && *value >= least && *value <= most) return *value;
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos)
    return Status::Invalid("'", text, "' is not a whole number");
  return Status::Invalid(text, " is not between ", least, " and ", most);
}

arrow::Result<std::chrono::milliseconds> ParseDuration(std::string_view text) {
  constexpr double kDay = 86'400'000;
  const std::map<std::string, double> units = {{"ms", 1},     {"", 1000},      {"s", 1000},
                                               {"m", 60'000}, {"min", 60'000}, {"h", kDay / 24},
                                               {"d", kDay}};
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = units.find(AsciiLower(TrimBlanks(text.substr(end))));
  const double millis =
      unit == units.end() ? 0 : ParseNumber<double>(text.substr(0, end)).value_or(0) * unit->second;
  if (millis < 1 || millis > 365 * kDay) {
    return Status::Invalid("'", text, "' is not a time such as 500ms, 10s or 5m, from 1ms to 365d");
  }
  return std::chrono::milliseconds(std::llround(millis));
}

arrow::Result<std::vector<std::string>> ParseNames(std::string_view text) {
  std::vector<std::string> names(1);
  bool quoted = false;
  for (const char c : text) {
    if (c == '"') quoted = !quoted;
    if (c == ',' && !quoted) {
      names.emplace_back();
    } else {
      names.back() += c;
    }
  }
  if (quoted) return Status::Invalid("a double quote is not closed in ", text);
  for (std::string& name : names) {
    name = arrow::internal::TrimString(std::move(name));
    if (name.empty()) return Status::Invalid("'", text, "' holds an empty name");
  }
  return names;
}

arrow::Result<std::pair<std::string, std::string>> ParsePair(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return Status::Invalid("the value needs two parts, with = between them");
  }
  return std::pair(std::string(text.substr(0, equals)), std::string(text.substr(equals + 1)));
}

arrow::Result<size_t> ParseChoice(std::string_view text, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  return Status::Invalid(fmt::format("'{}' is not one of {}", text, fmt::join(choices, ", ")));
}

arrow::Result<std::string> ReadSome(int descriptor, std::string_view name) {
  std::array<char, 16384> piece{};
  while (true) {
    const ssize_t size = read(descriptor, piece.data(), piece.size());
    if (size >= 0) return std::string(piece.data(), size);
    if (errno != EINTR && errno != EAGAIN) return CannotRead(name);
    // Whoever shares the descriptor may have made it non-blocking.
    pollfd wanted{.fd = descriptor, .events = POLLIN};
    poll(&wanted, 1, -1);
  }
}

arrow::Result<std::string> ReadText(const std::string& path) {
  const bool is_input = path == "-";
  const arrow::internal::FileDescriptor file(is_input ? dup(STDIN_FILENO)
                                                      : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::string_view name = is_input ? "standard input" : std::string_view(path);
  if (file.closed()) return CannotRead(name);
  std::string text;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::string piece, ReadSome(file.fd(), name));
    if (piece.empty()) break;
    text += piece;
  }
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

Setter StoreTable(std::map<std::string, std::string>& tables, bool ignore_case) {
  return [&tables, ignore_case](const std::string& text) {
    ARROW_ASSIGN_OR_RAISE(const auto pair, ParsePair(text));
    const auto& [name, table] = pair;
    if (table.empty()) return Status::Invalid("the table is empty");
    if (tables.emplace(ignore_case ? AsciiLower(name) : name, table).second) return Status::OK();
    return Status::Invalid("the name ", name, " is given twice");
  };
}

}  // namespace calve::cli
