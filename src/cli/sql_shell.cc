#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "base/variables.h"
#include "cli/command.h"
#include "cli/line_editor.h"
#include "cli/sql_input.h"

namespace calve::cli {
namespace {

constexpr std::string_view kShellHelp =
    "End a statement with ;. Tab completes, Up and Ctrl-R recall, and Ctrl-C ends a statement.\n"
    "  .help            Show this\n"
    "  .timer on|off    Say how long each statement took, or do not\n"
    "  .quit            Leave, as Ctrl-D does\n"
    "The keys are those of Emacs; calve:bind -v in ~/.editrc chooses those of vi.\n";

// Empty for none. Makes the folder, where that is calve's own.
std::string HistoryFile() {
  if (const char* chosen = std::getenv("CALVE_HISTORY")) return chosen;
  std::string state = VariableText("XDG_STATE_HOME");
  if (!state.starts_with('/')) {
    const std::string home = VariableText("HOME");
    if (home.empty()) return "";
    state = home + "/.local/state";
  }
  std::error_code ignored;
  std::filesystem::create_directories(state, ignored);
  mkdir((state + "/calve").c_str(), S_IRWXU);
  return state + "/calve/sql_history";
}

// A guess that errs on the side of caution.
bool MayHoldSecret(std::string_view statement) {
  constexpr std::array<std::string_view, 12> kSigns = {
      "secret",     "password",   "token",       "credential",  "signature",      "sig=",
      "access_key", "access-key", "account_key", "account-key", "encryption_key", "parquet_key"};
  const std::string lower = AsciiLower(statement);
  for (size_t at = 0; (at = lower.find("://", at)) != std::string::npos;) {
    at = lower.find_first_of("@/' ", at + 3);
    if (at != std::string::npos && lower[at] == '@') return true;
  }
  return std::ranges::any_of(kSigns, [&](auto sign) { return lower.find(sign) != lower.npos; });
}

class Shell {
 public:
  Shell(SqlSession& session, const RunStatements& run, Supervisor& supervisor)
      : session_(session), run_(run), supervisor_(supervisor) {}

  Status Run() {
    ARROW_RETURN_NOT_OK(OpenEditor());
    supervisor_.RestoreTerminalAtEnd();
    InterruptTyping();
    Say(fmt::format("calve {}. End a statement with ;. Type .help for help.\n", Version()));
    while (!has_ended_) {
      const LineEditor::Line line = editor_->Read(pending_.empty() ? "calve> " : "  ...> ");
      if (line.kind == LineEditor::Line::Kind::kText) {
        Take(line.text);
      } else {
        pending_.clear();
        has_ended_ = line.kind == LineEditor::Line::Kind::kEnd;
      }
    }
    supervisor_.OnInterrupt(nullptr);
    return Status::OK();
  }

 private:
  Status OpenEditor() {
    ARROW_ASSIGN_OR_RAISE(void* const entry, LoadFrontEnd("shell", "calve_open_line_editor"));
    ARROW_ASSIGN_OR_RAISE(const std::string folder, ProgramFolder());
    history_file_ = HistoryFile();
    const LineEditor::Options options{
        history_file_, folder + "/../share/calve/terminfo",
        [this](const std::string& line, const std::string& start) {
          std::vector<std::string> words = session_.Completions(pending_ + line, start);
          // A table's names must not send a terminal commands.
          std::erase_if(words, [](const std::string& word) { return Printable(word) != word; });
          return words;
        }};
    arrow::Result<std::unique_ptr<LineEditor>> editor;
    reinterpret_cast<decltype(&calve_open_line_editor)>(entry)(&options, &editor);
    return std::move(editor).Value(&editor_);
  }

  void Say(std::string_view lines) { supervisor_.progress().Print(lines); }

  void InterruptTyping() {
    supervisor_.OnInterrupt([this] { editor_->Interrupt(); });
  }

  arrow::Result<bool> RunUntilInterrupted(const std::string& statements) {
    // The token is for a Ctrl-C that comes before the session has anything to interrupt.
    std::stop_source stop;
    supervisor_.OnInterrupt([this, stop]() mutable {
      stop.request_stop();
      session_.Interrupt();
    });
    arrow::Result<bool> ran = run_(statements, stop.get_token());
    InterruptTyping();
    return ran;
  }

  void Take(const std::string& line) {
    if (pending_.empty() && TookCommand(std::string(TrimBlanks(line)))) return;
    pending_ += line;
    if (session_.CompleteLength(pending_) < pending_.size()) return;
    const std::string statements = std::exchange(pending_, {});
    Remember(statements);
    const auto start = std::chrono::steady_clock::now();
    const arrow::Result<bool> ran = RunUntilInterrupted(statements);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (ran.status().IsCancelled()) {
      // The terminal has shown ^C.
      Say("\nInterrupted.\n");
    } else if (!ran.ok()) {
      supervisor_.Report(ran.status());
    } else if (*ran && shows_time_) {
      Say(fmt::format("Time: {:.3f} s\n", elapsed.count()));
    }
  }

  bool TookCommand(const std::string& line) {
    const std::string command = AsciiLower(line.substr(0, line.find_last_not_of("; ") + 1));
    if (command == ".quit" || command == ".exit" || command == "quit" || command == "exit" ||
        command == "\\q") {
      has_ended_ = true;
    } else if (command == ".help" || command == "help") {
      Say(kShellHelp);
    } else if (command == ".timer on" || command == ".timer off") {
      shows_time_ = command == ".timer on";
    } else if (line.starts_with('.')) {
      supervisor_.Notice("the shell has no command " + line + "; type .help");
    } else {
      return line.empty();
    }
    return true;
  }

  void Remember(const std::string& statements) {
    const bool on_disk = !statements.starts_with(' ') && !MayHoldSecret(statements);
    if (editor_->Remember(std::string(TrimBlanks(statements)), on_disk)) return;
    if (std::exchange(has_told_of_history_, true)) return;
    supervisor_.Notice("cannot keep the history in " + history_file_ +
                       "; set CALVE_HISTORY to another file, or to nothing");
  }

  SqlSession& session_;
  const RunStatements& run_;
  Supervisor& supervisor_;
  std::unique_ptr<LineEditor> editor_;
  std::string history_file_;
  // The lines so far of a statement that is not yet whole.
  std::string pending_;
  bool shows_time_ = true;
  bool has_told_of_history_ = false;
  bool has_ended_ = false;
};

}  // namespace

Status RunShell(SqlSession& session, const RunStatements& run, Supervisor& supervisor) {
  return Shell(session, run, supervisor).Run();
}

}  // namespace calve::cli
