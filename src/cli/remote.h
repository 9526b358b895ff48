#pragma once

#include <arrow/result.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "calve/reader.h"
#include "cli/credential.h"
#include "cli/option_groups.h"

// Tables that a Flight server gives.
namespace calve::cli {

bool IsRemote(std::string_view table);
/// The options of a `TableArgument`, with help that names such tables too.
OptionGroup OrRemote(OptionGroup table);

/// The address of an entry point of calve/flight.h.
arrow::Result<void*> LoadFlight(const char* symbol);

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
