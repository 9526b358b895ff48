#include "cli/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <thread>

namespace calve::cli {
namespace {

constexpr int kTickMillis = 100;
constexpr int kFailure = 1;
constexpr int kMisuse = 2;

// A handler may do next to nothing, so it passes the signal down a pipe to the watching thread.
int signal_pipe = -1;

extern "C" void PassOnSignal(int signal) {
  const int saved = errno;
  const auto number = static_cast<unsigned char>(signal);
  [[maybe_unused]] const ssize_t written = write(signal_pipe, &number, 1);
  errno = saved;
}

void Handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

// As nohup, or a shell that runs a job in the background, arranges.
bool IsIgnored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

// Else the next file or socket to be opened would take a closed one's number, and get the rows.
void FillClosedStandardStreams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

// Open-ahead may hold more files and sockets than the usual soft limit of 1024.
void RaiseDescriptorLimit() {
  constexpr rlim_t kPlenty = rlim_t{1} << 20U;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, kPlenty));
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Other threads may still be adding files, which fails once the folder is gone.
void RemoveFolder(const std::string& folder) {
  constexpr int kMostTries = 10;
  std::error_code error;
  for (int tries = 0; tries == 0 || (error && tries < kMostTries); ++tries) {
    std::filesystem::remove_all(folder, error);
  }
}

// With the options that the library names spelled as their flags.
std::string WithFlags(std::string message) {
  using Spellings = std::pair<std::string_view, std::string_view>;
  for (const auto& [option, flag] :
       {Spellings{"the option skip_overwrites", "--skip-overwrites"},
        Spellings{"the option change_column", "--change-column"},
        Spellings{"the option from", "--from"},
        Spellings{"the tables option", "--table NAME=TABLE"},
        Spellings{"the spill option", "--spill-dir"},
        Spellings{"a Flight client's scan or count", "'calve scan' and 'calve count'"}}) {
    if (const size_t at = message.rfind(option); at != std::string::npos)
      message.replace(at, option.size(), flag);
  }
  return message;
}

class MisuseDetail final : public arrow::StatusDetail {
 public:
  const char* type_id() const override { return "calve::cli::MisuseDetail"; }
  std::string ToString() const override { return "misuse of the command line"; }
};

}  // namespace

Status Misuse(const Status& status) {
  return status.ok() ? status : status.WithDetail(std::make_shared<MisuseDetail>());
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

Status Supervisor::Start() {
  FillClosedStandardStreams();
  RaiseDescriptorLimit();
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) {
    return Status::IOError("cannot make a pipe: ", std::generic_category().message(errno));
  }
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  signal_pipe = ends[1];
  std::thread(&Supervisor::Watch, this, ends[0]).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (!IsIgnored(signal)) Handle(signal, PassOnSignal);
  }
  // The write that would raise one of these fails instead, which leaves time to clean up.
  Handle(SIGPIPE, SIG_IGN);
  Handle(SIGXFSZ, SIG_IGN);
  return Status::OK();
}

arrow::Result<OutputFile*> Supervisor::Open(const std::string& path) {
  std::unique_lock lock(files_mutex_);
  OutputFile* file = files_.emplace_back(std::make_unique<OutputFile>(path)).get();
  lock.unlock();
  ARROW_RETURN_NOT_OK(file->Open());
  return file;
}

arrow::Result<OutputFolder*> Supervisor::OpenFolder(const std::string& path,
                                                    const std::string& name) {
  std::unique_lock lock(files_mutex_);
  if (!name.empty()) output_folders_.clear();
  OutputFolder* folder =
      output_folders_.emplace_back(std::make_unique<OutputFolder>(path, name)).get();
  lock.unlock();
  ARROW_RETURN_NOT_OK(folder->Open());
  return folder;
}

Status Supervisor::Complete(OutputFile& file, std::string_view last_bytes) {
  ExpectReadersToLeave();
  progress_.Hide();
  ARROW_RETURN_NOT_OK(file.Write(last_bytes));
  return file.Commit();
}

Status Supervisor::Print(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(OutputFile* const file, Open(""));
  return Complete(*file, text);
}

void Supervisor::RemoveAtEnd(std::string folder) {
  const std::scoped_lock lock(files_mutex_);
  folders_.push_back(std::move(folder));
}

const Runtime& Supervisor::StartRuntime(const RuntimeOptions& options) {
  const auto runtime = std::make_shared<const Runtime>(options);
  Keep(runtime);
  return *runtime;
}

std::future<void> Supervisor::CatchStopRequest() {
  std::future<void> request = stop_request_.get_future();
  catches_stop_ = true;
  return request;
}

void Supervisor::OnInterrupt(std::function<void()> handler) {
  const std::scoped_lock lock(interrupt_mutex_);
  on_interrupt_ = std::move(handler);
}

void Supervisor::RestoreTerminalAtEnd() {
  const std::scoped_lock lock(files_mutex_);
  if (tcgetattr(STDIN_FILENO, &terminal_.emplace()) != 0) terminal_.reset();
}

void Supervisor::Notice(std::string_view text) {
  progress_.Print("calve: " + Printable(text) + '\n');
}

void Supervisor::Report(const Status& failure) {
  // The indent keeps text from a table from passing for a message of its own.
  progress_.Print(PrintableLines("calve: " + WithFlags(failure.message()), "  "));
}

void Supervisor::Exit(const Status& status) {
  progress_.Hide();
  if (status.IsIOError() && AnyReaderIsGone()) DieBy(SIGPIPE);
  {
    const std::scoped_lock lock(files_mutex_);
    DiscardFiles();
  }
  if (status.ok()) std::_Exit(EXIT_SUCCESS);
  Report(status);
  const bool is_misuse = dynamic_cast<const MisuseDetail*>(status.detail().get()) != nullptr;
  std::_Exit(is_misuse ? kMisuse : kFailure);
}

void Supervisor::Watch(int signals) {
  while (true) {
    pollfd watched{.fd = signals, .events = POLLIN};
    unsigned char signal = 0;
    if (poll(&watched, 1, kTickMillis) > 0 && read(signals, &signal, 1) == 1) OnSignal(signal);
    if (AnyReaderIsGone() && watch_readers_) DieBy(SIGPIPE);
    progress_.Redraw();
  }
}

void Supervisor::OnSignal(int signal) {
  if (const std::scoped_lock lock(interrupt_mutex_); signal == SIGINT && on_interrupt_) {
    return on_interrupt_();
  }
  if (signal == SIGHUP || !catches_stop_.exchange(false)) DieBy(signal);
  stop_request_.set_value();
}

// By the signal itself, not a status that looks like it: only then does a shell stop its script.
void Supervisor::DieBy(int signal) {
  // Never released, so that the main thread can neither open a file nor report one as discarded.
  files_mutex_.lock();
  DiscardFiles();
  // From the background, this would stop the process instead.
  if (terminal_ && tcgetpgrp(STDIN_FILENO) == getpgrp()) {
    tcsetattr(STDIN_FILENO, TCSANOW, &*terminal_);
  }
  Handle(signal, SIG_DFL);
  progress_.TryHide();
  static_cast<void>(raise(signal));
  std::_Exit(128 + signal);
}

bool Supervisor::AnyReaderIsGone() {
  const std::scoped_lock lock(files_mutex_);
  return std::ranges::any_of(files_, [](const auto& file) { return file->reader_is_gone(); });
}

void Supervisor::DiscardFiles() {
  for (const auto& file : files_) file->Discard();
  for (const auto& folder : output_folders_) folder->Discard();
  for (const std::string& folder : folders_) RemoveFolder(folder);
}

}  // namespace calve::cli
