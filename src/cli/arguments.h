#pragma once

#include <arrow/result.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// A command line described as data, from which it is parsed and its help is written.
namespace calve::cli {

using arrow::Status;

using Setter = std::function<Status(const std::string&)>;

/// An option, a flag or a positional argument.
struct Option {
  /// `--limit`; or, for a positional argument, a word such as `TABLE`.
  std::string name;
  /// What the help calls the value. Empty for a flag and for a positional argument.
  std::string value_name;
  std::string help;
  /// Called once for each use; a flag's value is empty. A failure is misuse, and its message is
  /// shown after the option's name.
  Setter set;
  bool repeatable = false;
  bool required = false;

  bool is_positional() const { return !name.starts_with("--"); }
};

struct OptionGroup {
  /// The same, with `more` at the end.
  OptionGroup With(const std::vector<Option>& more) && {
    options.insert(options.end(), more.begin(), more.end());
    return std::move(*this);
  }

  std::string title;
  std::vector<Option> options;
};

struct Description {
  std::string name;
  /// One line, for the list of commands.
  std::string summary;
  std::vector<OptionGroup> groups;
  /// Whole command lines.
  std::vector<std::string> examples;
};

enum class Request { kRun, kHelp };

/// Hands the words after a command's name to its options.
arrow::Result<Request> ParseArguments(const Description& command,
                                      const std::vector<std::string>& words);

std::string ProgramHelp(const std::vector<Description>& commands);
std::string CommandHelp(const Description& command);

/// "; did you mean X?" for the choice nearest to `word`; empty where none is near.
std::string Suggestion(std::string_view word, const std::vector<std::string>& choices);

}  // namespace calve::cli
