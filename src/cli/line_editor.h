#pragma once

#include <arrow/result.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace calve::cli {

/// Reads lines from the terminal on standard input. It is a library of its own, so that only the
/// shell loads libedit. A process has at most one. For one thread, but for `Interrupt`.
class LineEditor {
 public:
  struct Options {
    /// Empty for none.
    std::string history_file;
    /// Descriptions of common terminals, for a machine that has none.
    std::string terminfo_folder;
    /// The words that begin with `start`, which stands before the cursor in `line`.
    std::function<std::vector<std::string>(const std::string& line, const std::string& start)>
        complete;
  };

  struct Line {
    enum class Kind { kText, kInterrupted, kEnd };

    Kind kind = Kind::kText;
    /// UTF-8, with its line break.
    std::string text;
  };

  virtual ~LineEditor() = default;

  /// Blocks.
  virtual Line Read(const std::string& prompt) = 0;
  /// Ends the `Read` under way, if any. From any thread.
  virtual void Interrupt() = 0;
  /// Adds to the history, and if `on_disk` to its file. False where that cannot be written.
  virtual bool Remember(const std::string& entry, bool on_disk) = 0;
};

}  // namespace calve::cli

/// Sets environment variables, so call it before other threads may read them.
extern "C" void calve_open_line_editor(
    const calve::cli::LineEditor::Options* options,
    arrow::Result<std::unique_ptr<calve::cli::LineEditor>>* editor);
