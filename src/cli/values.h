#pragma once

#include <arrow/result.h>

#include <chrono>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/size.h"
#include "calve/expression.h"
#include "cli/arguments.h"

// Reads the values of options. The `Store` functions make an `Option::set` that points at `target`.
namespace calve::cli {

arrow::Result<int64_t> ParseInteger(std::string_view text,
                                    int64_t least = std::numeric_limits<int64_t>::min(),
                                    int64_t most = std::numeric_limits<int64_t>::max());

/// From a millisecond to a year: `500ms`, `10s`, `1.5m`, `2h`, `1d`. A bare number counts seconds.
arrow::Result<std::chrono::milliseconds> ParseDuration(std::string_view text);

/// Splits at commas outside double quotes. The quotes stay: the library reads them.
arrow::Result<std::vector<std::string>> ParseNames(std::string_view text);

/// Splits at the first `=`. A failure does not repeat the text, which may be a secret.
arrow::Result<std::pair<std::string, std::string>> ParsePair(std::string_view text);

/// The index of `text` in `choices`.
arrow::Result<size_t> ParseChoice(std::string_view text, const std::vector<std::string>& choices);

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// What has arrived, or else the next that does; empty at the end. `name` is for a failure.
arrow::Result<std::string> ReadSome(int descriptor, std::string_view name);

/// All of a local file, less any byte order mark. The path `-` is standard input.
arrow::Result<std::string> ReadText(const std::string& path);

inline auto StoreFlag(bool& target, bool value = true) {
  return [&target, value](const std::string&) {
    target = value;
    return Status::OK();
  };
}

/// Refuses an empty value, which is more often an unset shell variable than a wish.
template <typename Target>
auto StoreText(Target& target) {
  return [&target](const std::string& text) {
    target = text;
    return text.empty() ? Status::Invalid("the value is empty") : Status::OK();
  };
}

template <typename Target>
auto StoreNames(Target& target) {
  return [&target](const std::string& text) { return ParseNames(text).Value(&target); };
}

/// `@FILE` stands for that file's text: the system limits the length of a word, and no filter
/// starts with `@`.
inline auto StoreFilter(Expression& target) {
  return [&target](std::string text) {
    if (text.starts_with('@')) {
      ARROW_ASSIGN_OR_RAISE(text, ReadText(text.substr(1)));
    }
    return StoreText(target)(text);
  };
}

/// `Target` is an `Integer`, or an optional one.
template <typename Integer, typename Target>
auto StoreInteger(Target& target, Integer least = std::numeric_limits<Integer>::min(),
                  Integer most = std::numeric_limits<Integer>::max()) {
  return [&target, least, most](const std::string& text) {
    ARROW_ASSIGN_OR_RAISE(const int64_t value, ParseInteger(text, least, most));
    target = static_cast<Integer>(value);
    return Status::OK();
  };
}

template <typename Target>
auto StoreSize(Target& target) {
  return [&target](const std::string& text) { return ParseSize(text).Value(&target); };
}

/// Adds a `NAME=TABLE`, with the name in lower case if `ignore_case`.
Setter StoreTable(std::map<std::string, std::string>& tables, bool ignore_case);

/// A setter, with the words that a shell is to offer for its value.
struct Offering {
  Status operator()(const std::string& text) const { return set(text); }

  std::vector<std::string> words;
  Setter set;
};

/// `Value` is what the words stand for.
template <typename Value, typename Target>
Offering StoreChoice(Target& target, std::vector<std::pair<std::string, Value>> choices) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  return {words, [&target, words, choices = std::move(choices)](const std::string& text) {
            ARROW_ASSIGN_OR_RAISE(const size_t index, ParseChoice(text, words));
            target = choices[index].second;
            return Status::OK();
          }};
}

}  // namespace calve::cli
