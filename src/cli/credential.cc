#include "cli/credential.h"

#include <arrow/util/string.h>

#include <cstdlib>

#include "cli/read_text.h"
#include "cli/values.h"

namespace calve::cli {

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

}  // namespace calve::cli
