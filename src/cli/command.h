#pragma once

#include <arrow/status.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace calve::cli {

using arrow::Status;

class Supervisor;

/// An option, a flag or a positional argument.
struct Option {
  /// `--limit`; or, for a positional argument, a word such as `TABLE`.
  std::string name;
  /// What the help calls the value. Empty for a flag and for a positional argument.
  std::string value_name;
  std::string help;
  /// Called once for each use; a flag's value is empty. A failure is misuse, and its message is
  /// shown after the option's name.
  std::function<Status(const std::string&)> set;
  bool repeatable = false;
  bool required = false;

  bool is_positional() const { return !name.starts_with("--"); }
};

struct OptionGroup {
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

/// One run of one command. To add a command, give it a file, and a line in commands.cc.
class Command {
 public:
  virtual ~Command() = default;

  /// The options' `set` functions point into this object.
  virtual Description Describe() = 0;
  /// Refuses, with no I/O, options that do not go together. A failure is misuse.
  virtual Status Check() const { return Status::OK(); }
  virtual Status Run(Supervisor& supervisor) = 0;
};

/// Every command, in the order of the help.
std::vector<std::unique_ptr<Command>> AllCommands();

}  // namespace calve::cli
