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

/// A command on one table. It describes those of these groups that it takes.
class TableCommand : public Command {
 public:
  Status Check() const override { return selection_.Check() & output_.Check(); }

 protected:
  arrow::Result<Table> OpenTable(Supervisor& supervisor) const;
  arrow::Result<Scan> OpenScan(Supervisor& supervisor) const;

  TableArgument table_;
  SelectionArguments selection_;
  OutputArguments output_;
  ExecutionArguments execution_;
  CommonArguments common_;
};

}  // namespace calve::cli
