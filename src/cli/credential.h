#pragma once

#include <arrow/result.h>

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"

namespace calve::cli {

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

}  // namespace calve::cli
