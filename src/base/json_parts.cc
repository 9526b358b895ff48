#include "base/json_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.h"

namespace calve {
namespace {

// The place of the quote that ends the string which starts at `at`, or else the text's size.
size_t EndOfString(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at, text.size());
}

// What stands between the commas of an array or an object. Nothing if it is not closed as it
// should be.
std::optional<std::vector<std::string_view>> SplitAtCommas(std::string_view text, char open,
                                                           char close) {
  if (!text.starts_with(open) || !text.ends_with(close)) return std::nullopt;
  text = TrimBlanks(text.substr(1, text.size() - 2));
  std::vector<std::string_view> parts;
  size_t start = 0;
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = EndOfString(text, at);
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == ',' && depth == 0) {
      parts.push_back(TrimBlanks(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  if (depth != 0) return std::nullopt;
  if (!text.empty()) parts.push_back(TrimBlanks(text.substr(start)));
  return parts;
}

}  // namespace

CutObject CutMembers(std::string_view text, std::initializer_list<std::string_view> keys,
                     char bracket) {
  const size_t mark = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  const auto members = SplitAtCommas(TrimBlanks(text.substr(mark)), '{', '}');
  if (!members) return {std::string(text), {}};
  CutObject cut;
  const char* copied = text.data();
  for (const std::string_view member : *members) {
    const size_t quote = EndOfString(member, 0);
    const size_t colon = member.find(':', quote);
    if (colon == std::string_view::npos) continue;
    const std::string_view key = member.substr(1, quote - 1);
    if (std::ranges::find(keys, key) == keys.end()) continue;
    // Of a repeated key the last counts.
    cut.values.erase(key);
    const std::string_view value = TrimBlanks(member.substr(colon + 1));
    if (!value.starts_with(bracket)) continue;
    cut.values[key] = value;
    cut.rest.append(copied, value.data()).append("null");
    copied = value.data() + value.size();
  }
  cut.rest.append(copied, text.data() + text.size());
  return cut;
}

Status AtPath(std::string_view path, const Status& status) {
  if (status.ok() || path == "$") return status;
  const std::string_view message = status.message();
  if (message.starts_with('$')) return status.WithMessage(path, message.substr(1));
  return status.IsInvalid() ? status.WithMessage(path, ": ", message) : status;
}

Status ForEachItem(std::string_view array, std::string_view path, const VisitItem& visit) {
  const auto items = SplitAtCommas(array, '[', ']');
  if (!items) return Status::Invalid(path, ": not valid JSON: its brackets do not match");
  for (size_t i = 0; i < items->size(); ++i) {
    const Result<JsonDocument> item = JsonDocument::Parse((*items)[i]);
    const Status status = item.ok() ? visit(item->root(), (*items)[i]) : item.status();
    if (!status.ok()) return AtPath(fmt::format("{}[{}]", path, i), status);
  }
  return Status::OK();
}

}  // namespace calve
