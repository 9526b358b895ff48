#pragma once

#include <arrow/result.h>

#include <optional>
#include <string>

#include "calve/options.h"
#include "calve/output.h"
#include "calve/runtime.h"
#include "calve/table.h"
#include "cli/command.h"

// The options that commands share. A command holds the groups that it takes as members, and lists
// their `Options()`, which point into them.
namespace calve::cli {

/// For every command.
struct CommonArguments {
  OptionGroup Options();
  /// With notices going to stderr.
  StorageOptions Storage(Supervisor& supervisor) const;

  StorageOptions storage;
  std::string timezone = "UTC";
};

struct TableArgument {
  OptionGroup Options();
  arrow::Result<Table> Open(const CommonArguments& common, const RuntimeOptions& runtime,
                            Supervisor& supervisor) const;

  std::string location;
};

struct SelectionArguments {
  OptionGroup Options();
  /// Only those that choose a snapshot.
  OptionGroup SnapshotOptions();
  Status Check() const;
  ScanOptions Scan(const CommonArguments& common) const;

  ScanOptions scan;
};

struct ExecutionArguments {
  OptionGroup Options();
  /// The same and `--no-prune`, for a command that plans its own scan.
  OptionGroup Options(bool& prune);

  RuntimeOptions runtime;
  ReadOptions read;
  /// As given, for a command whose default is not that of `read`.
  std::optional<Planning> planning;
  std::optional<std::string> metrics_path;
  bool show_progress = true;
};

struct OutputArguments {
  OptionGroup Options();
  Status Check() const;

  std::string path;
  OutputOptions options;
};

}  // namespace calve::cli
