#pragma once

#include <arrow/result.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "calve/reader.h"
#include "cli/command.h"

// The options for reaching, or being, a Flight server.
namespace calve::cli {

bool IsRemote(std::string_view table);
/// A command's `TableOptions`, with help that names such tables too.
OptionGroup OrRemote(OptionGroup table);

/// The address of an entry point of calve/flight.h.
arrow::Result<void*> LoadFlight(const char* symbol);

/// A value that others should not see: `--NAME VALUE`, `--NAME-file FILE` or else `$CALVE_NAME`.
class CredentialArgument {
 public:
  explicit CredentialArgument(std::string name) : name_(std::move(name)) {}

  /// Both options, pointing into this object.
  std::vector<Option> Options(const std::string& help);
  Status Check() const;
  bool is_given() const { return value_ || path_; }
  /// Empty where there is none. A file's last line break is not part of it.
  arrow::Result<std::string> Read() const;

 private:
  std::string Variable() const;

  std::string name_;
  std::optional<std::string> value_;
  std::optional<std::string> path_;
};

/// The text of a file that must have some, or none for no path.
arrow::Result<std::string> ReadGivenFile(const std::optional<std::string>& path);

class RemoteArguments {
 public:
  OptionGroup Options();
  Status Check(const std::string& table) const;
  arrow::Result<std::shared_ptr<Reader>> Read(const std::string& table, const ScanOptions& scan,
                                              const ExecutionArguments& execution) const;

 private:
  CredentialArgument token_{"token"};
  std::optional<std::string> roots_path_;
  std::optional<int> timeout_seconds_;
};

}  // namespace calve::cli
