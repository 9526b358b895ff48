#include <fcntl.h>
#include <fmt/format.h>
#include <histedit.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <new>

#include "base/text.h"
#include "cli/line_editor.h"

// termcap.h, which not every system has.
extern "C" int tgetent(char* unused, const char* name);

namespace calve::cli {
namespace {

constexpr int kHistoryEntries = 1000;
constexpr size_t kMostWordsListed = 200;

// Whatever must wake a `Read` writes a signal's number here. libedit's own handlers are not used,
// since any thread may get a signal.
std::array<int, 2> wake_pipe = {-1, -1};

extern "C" void WakeEditor(int signal) {
  const int saved = errno;
  const auto number = static_cast<unsigned char>(signal);
  [[maybe_unused]] const ssize_t written = write(wake_pipe[1], &number, 1);
  errno = saved;
}

// SQL is UTF-8 whatever the locale, and in another libedit would drop letters without a word.
class InUtf8 {
 public:
  InUtf8() : before_(uselocale(Locale())) {}
  InUtf8(const InUtf8&) = delete;
  InUtf8& operator=(const InUtf8&) = delete;
  ~InUtf8() { uselocale(before_); }

 private:
  static locale_t Locale() {
    static locale_t const locale = [] {
      for (const char* name : {"C.UTF-8", "en_US.UTF-8", ""}) {
        if (locale_t found = newlocale(LC_CTYPE_MASK, name, nullptr)) return found;
      }
      return locale_t();
    }();
    return locale;
  }

  locale_t before_;
};

// A copy of ncurses knows only the folder that it was built for, and libedit takes a terminal that
// has no description for one that cannot move its cursor.
void FindTerminal(const std::string& own_folder) {
  const char* given = std::getenv("TERMINFO_DIRS");
  const std::string folders = fmt::format("{}:/etc/terminfo:/lib/terminfo:/usr/share/terminfo:{}",
                                          given != nullptr ? given : "", own_folder);
  setenv("TERMINFO_DIRS", folders.c_str(), 1);
  const char* name = std::getenv("TERM");
  if (name == nullptr || tgetent(nullptr, name) <= 0) setenv("TERM", "xterm", 1);
}

bool HasInput() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, 0) > 0;
}

bool IsInWord(char letter) {
  return letter == '_' || static_cast<signed char>(letter) < 0 || std::isalnum(letter) != 0;
}

// In the letter case of the first.
std::string CommonStart(const std::vector<std::string>& words) {
  const std::string first = AsciiLower(words.front());
  size_t length = first.size();
  for (const std::string& word : words) {
    const std::string lower = AsciiLower(word);
    length = std::min<size_t>(length, std::ranges::mismatch(first, lower).in1 - first.begin());
  }
  while (length > 0 && ContinuesCharacter(first[length])) --length;
  return words.front().substr(0, length);
}

std::string InColumns(const std::vector<std::string>& words, size_t line_width) {
  const size_t shown = std::min(words.size(), kMostWordsListed);
  size_t width = 0;
  for (size_t i = 0; i < shown; ++i) width = std::max(width, words[i].size() + 2);
  const size_t in_line = std::max<size_t>(line_width / width, 1);
  std::string text;
  for (size_t i = 0; i < shown; ++i) {
    const bool ends_line = (i + 1) % in_line == 0 || i + 1 == shown;
    text += ends_line ? words[i] + '\n' : fmt::format("{:<{}}", words[i], width);
  }
  return shown < words.size() ? fmt::format("{}... and {} more\n", text, words.size() - shown)
                              : text;
}

using HistoryPtr = std::unique_ptr<History, decltype(&history_end)>;

HistoryPtr NewHistory() {
  HistoryPtr entries(history_init(), history_end);
  if (!entries) throw std::bad_alloc();
  HistEvent event{};
  history(entries.get(), &event, H_SETSIZE, kHistoryEntries);
  history(entries.get(), &event, H_SETUNIQUE, 1);
  return entries;
}

// False for what must not be written over: a device, or a file of another kind.
bool LoadHistory(const std::string& file, History* entries) {
  struct stat facts{};
  if (stat(file.c_str(), &facts) != 0) return true;
  HistEvent event{};
  return S_ISREG(facts.st_mode) &&
         (facts.st_size == 0 || history(entries, &event, H_LOAD, file.c_str()) >= 0);
}

class LibeditEditor final : public LineEditor {
 public:
  explicit LibeditEditor(Options options) : options_(std::move(options)) {}

  arrow::Status Start() {
    const InUtf8 in_utf8;
    FindTerminal(options_.terminfo_folder);
    LoadHistory(options_.history_file, history_.get());
    editor_.reset(el_init("calve", stdin, screen_, stderr));
    if (!editor_ || pipe2(wake_pipe.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
      return arrow::Status::IOError("cannot start the line editor");
    }
    for (const int signal : {SIGWINCH, SIGCONT}) {
      struct sigaction action{};
      action.sa_handler = WakeEditor;
      action.sa_flags = SA_RESTART;
      sigaction(signal, &action, nullptr);
    }
    EditLine* const editor = editor_.get();
    el_set(editor, EL_CLIENTDATA, this);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_HIST, history, history_.get());
    el_set(editor, EL_PROMPT, +[](EditLine* of) { return Of(of).prompt_.data(); });
    el_set(editor, EL_GETCFN, +[](EditLine* of, wchar_t* out) { return Of(of).NextLetter(out); });
    el_set(
        editor, EL_ADDFN, "complete", "Complete a word",
        +[](EditLine* of, int /*key*/) { return Of(of).Complete(); });
    for (const auto& [key, action] :
         {std::pair{"^R", "em-inc-search-prev"}, std::pair{"^W", "ed-delete-prev-word"},
          std::pair{"\\e[3~", "ed-delete-next-char"}, std::pair{"\\e[1;5C", "em-next-word"},
          std::pair{"\\e[1;5D", "ed-prev-word"}}) {
      el_set(editor, EL_BIND, key, action, nullptr);
    }
    el_source(editor, nullptr);
    // Last, since a file that chooses vi's keys drops every binding so far.
    el_set(editor, EL_BIND, "^I", "complete", nullptr);
    return arrow::Status::OK();
  }

  Line Read(const std::string& prompt) override {
    const InUtf8 in_utf8;
    prompt_ = prompt;
    // These came while a statement ran.
    for (unsigned char signal = 0; read(wake_pipe[0], &signal, 1) == 1;) {
      if (signal == SIGWINCH) el_resize(editor_.get());
    }
    is_interrupted_ = false;
    // Before the prompt shows, so that the terminal does not echo what is typed at once.
    el_set(editor_.get(), EL_PREP_TERM, 1);
    int length = 0;
    const char* text = el_gets(editor_.get(), &length);
    if (text != nullptr && !is_interrupted_) return {Line::Kind::kText, text};
    Show(is_interrupted_ ? "^C\n" : "\n");
    return {is_interrupted_ ? Line::Kind::kInterrupted : Line::Kind::kEnd};
  }

  void Interrupt() override { WakeEditor(SIGINT); }

  bool Remember(const std::string& entry, bool on_disk) override {
    const InUtf8 in_utf8;
    HistEvent event{};
    history(history_.get(), &event, H_ENTER, entry.c_str());
    if (!on_disk || options_.history_file.empty()) return true;
    // Read anew, since other shells add to it too. libedit lets only its owner read the file.
    const HistoryPtr stored = NewHistory();
    if (!LoadHistory(options_.history_file, stored.get())) return false;
    history(stored.get(), &event, H_ENTER, entry.c_str());
    return history(stored.get(), &event, H_SAVE, options_.history_file.c_str()) >= 0;
  }

 private:
  static LibeditEditor& Of(EditLine* editor) {
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return *static_cast<LibeditEditor*>(self);
  }

  void Show(const std::string& text) const {
    static_cast<void>(std::fputs(text.c_str(), screen_));
    static_cast<void>(std::fflush(screen_));
  }

  void OnSignal(int signal) {
    is_interrupted_ = is_interrupted_ || signal == SIGINT;
    if (signal == SIGWINCH) el_resize(editor_.get());
    if (signal != SIGCONT) return;
    // The user's shell has had the terminal meanwhile.
    el_set(editor_.get(), EL_PREP_TERM, 0);
    el_set(editor_.get(), EL_PREP_TERM, 1);
    el_set(editor_.get(), EL_REFRESH);
  }

  // 1, or 0 where the line is not to go on.
  int NextLetter(wchar_t* letter) {
    std::mbstate_t state{};
    while (!is_interrupted_) {
      std::array<pollfd, 2> watched = {{{wake_pipe[0], POLLIN}, {STDIN_FILENO, POLLIN}}};
      if (poll(watched.data(), watched.size(), -1) < 0) continue;
      char byte = 0;
      if (read(wake_pipe[0], &byte, 1) == 1) {
        OnSignal(byte);
        continue;
      }
      const ssize_t count = read(STDIN_FILENO, &byte, 1);
      if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (count <= 0) break;
      const size_t used = std::mbrtowc(letter, &byte, 1, &state);
      if (used == static_cast<size_t>(-1)) *letter = L'\uFFFD';
      if (used != static_cast<size_t>(-2)) return 1;
    }
    return 0;
  }

  unsigned char Complete() {
    EditLine* const editor = editor_.get();
    const LineInfo& info = *el_line(editor);
    const std::string line(info.buffer, info.lastchar);
    const char* first = info.cursor;
    while (first > info.buffer && IsInWord(first[-1])) --first;
    const std::string start(first, info.cursor);
    // A tab that indents, or that was pasted, is only a tab.
    if (HasInput() || (start.empty() && (first == info.buffer || first[-1] != '.'))) {
      el_insertstr(editor, "\t");
      return CC_REFRESH;
    }
    const std::vector<std::string> words = options_.complete(line, start);
    if (words.empty()) return CC_ERROR;
    const std::string common = CommonStart(words);
    if (common.size() > start.size()) {
      el_deletestr(editor, static_cast<int>(std::mbstowcs(nullptr, start.c_str(), 0)));
      el_insertstr(editor, common.c_str());
      return CC_REFRESH;
    }
    if (words.size() == 1) return CC_NORM;
    winsize size{};
    ioctl(fileno(screen_), TIOCGWINSZ, &size);
    Show('\n' + InColumns(words, size.ws_col));
    return CC_REDISPLAY;
  }

  const Options options_;
  FILE* const screen_ = isatty(STDOUT_FILENO) != 0 ? stdout : stderr;
  const HistoryPtr history_ = NewHistory();
  std::unique_ptr<EditLine, decltype(&el_end)> editor_{nullptr, el_end};
  std::string prompt_;
  bool is_interrupted_ = false;
};

}  // namespace
}  // namespace calve::cli

void calve_open_line_editor(const calve::cli::LineEditor::Options* options,
                            arrow::Result<std::unique_ptr<calve::cli::LineEditor>>* editor) {
  auto made = std::make_unique<calve::cli::LibeditEditor>(*options);
  const arrow::Status status = made->Start();
  if (status.ok()) {
    *editor = std::move(made);
  } else {
    *editor = status;
  }
}
