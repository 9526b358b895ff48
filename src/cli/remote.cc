#include "cli/remote.h"

#include <arrow/util/string.h>
#include <malloc.h>

#include <cstdlib>

#include "calve/flight.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

// gRPC takes a megabyte or so from malloc for each message. Giving those back to the kernel each
// time, only to fault them in again, would cost more than receiving them does.
void KeepFreedMemory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
#endif
}

}  // namespace

bool IsRemote(std::string_view table) {
  return table.starts_with("grpc://") || table.starts_with("grpc+tcp://") ||
         table.starts_with("grpc+tls://");
}

OptionGroup OrRemote(OptionGroup table) {
  table.options.front().help += "; or grpc://HOST:PORT/NAME, from 'calve serve'";
  return table;
}

arrow::Result<void*> LoadFlight(const char* symbol) {
  // gRPC would write its own account of each failure to stderr, around ours.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  return LoadFrontEnd("flight", symbol);
}

std::vector<Option> CredentialArgument::Options(const std::string& help) {
  return {
      {"--" + name_ + "-file", "FILE", help + " (default: $" + Variable() + ")", StoreText(path_)},
      {"--" + name_, "TEXT", "The same, where other users of this machine can see it",
       StoreText(value_)}};
}

Status CredentialArgument::Check() const {
  if (!value_ || !path_) return Status::OK();
  return Status::Invalid("give only one of --", name_, " and --", name_, "-file");
}

arrow::Result<std::string> CredentialArgument::Read() const {
  if (value_) return *value_;
  if (path_) return ReadGivenFile(path_);
  const char* variable = std::getenv(Variable().c_str());
  if (variable == nullptr) return "";
  // Taking it for none would leave a server open that was meant to be closed.
  if (*variable == '\0') return Status::Invalid(Variable(), " is set, but empty");
  return variable;
}

std::string CredentialArgument::Variable() const {
  return "CALVE_" + arrow::internal::AsciiToUpper(name_);
}

arrow::Result<std::string> ReadGivenFile(const std::optional<std::string>& path) {
  if (!path) return "";
  ARROW_ASSIGN_OR_RAISE(std::string text, ReadText(*path));
  text.erase(text.find_last_not_of("\r\n") + 1);
  if (text.empty()) return Status::Invalid(*path, " is empty");
  return text;
}

OptionGroup RemoteArguments::Options() {
  constexpr int kDay = 86400;
  OptionGroup group{"For a grpc:// table", token_.Options("The server's token")};
  group.options.push_back({"--tls-ca", "FILE",
                           "For grpc+tls://, trust these PEM certificates (default: the system's)",
                           StoreText(roots_path_)});
  group.options.push_back({"--server-timeout", "SECONDS",
                           "Take a server for lost after this long a silence (default: 20)",
                           StoreInteger<int>(timeout_seconds_, 1, kDay)});
  return group;
}

Status RemoteArguments::Check(const std::string& table) const {
  if (!IsRemote(table) && (token_.is_given() || timeout_seconds_)) {
    return Status::Invalid(
        "--token, --token-file and --server-timeout are for a grpc:// table; a catalog's token is "
        "--set token=...");
  }
  // Whoever gives this expects the token to be encrypted.
  if (roots_path_ && !table.starts_with("grpc+tls://")) {
    return Status::Invalid("--tls-ca is for a grpc+tls:// table");
  }
  return token_.Check();
}

arrow::Result<std::shared_ptr<Reader>> RemoteArguments::Read(
    const std::string& table, const ScanOptions& scan, const ExecutionArguments& execution) const {
  FlightReadOptions options{.scan = scan,
                            .planning = execution.planning,
                            .ordered = execution.read.ordered,
                            .batch_size = execution.read.batch_size};
  if (execution.runtime.threads > 0) options.streams = execution.runtime.threads;
  if (timeout_seconds_) options.timeout = std::chrono::seconds(*timeout_seconds_);
  ARROW_ASSIGN_OR_RAISE(options.token, token_.Read());
  ARROW_ASSIGN_OR_RAISE(options.tls_roots, ReadGivenFile(roots_path_));
  ARROW_ASSIGN_OR_RAISE(void* const entry, LoadFlight("calve_read_flight"));
  KeepFreedMemory();
  arrow::Result<std::shared_ptr<Reader>> reader;
  reinterpret_cast<decltype(&calve_read_flight)>(entry)(&table, &options, &reader);
  return reader;
}

}  // namespace calve::cli
