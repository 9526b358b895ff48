#pragma once

#include <arrow/result.h>

#include <optional>
#include <string>
#include <string_view>

#include "calve/options.h"
#include "calve/output.h"
#include "calve/runtime.h"
#include "calve/table.h"
#include "cli/arguments.h"

// What commands share. A group's `Options()` point into it.
namespace calve::cli {

class Supervisor;

/// For every command.
struct CommonArguments {
  OptionGroup Options();
  /// With notices going to stderr.
  StorageOptions Storage(Supervisor& supervisor) const;

  StorageOptions storage;
  std::string timezone = "UTC";
  std::string cache_dir;
  int64_t cache_size = 0;
  bool verbose = false;
};

struct SelectionArguments {
  OptionGroup Options();
  /// Only those that choose a snapshot.
  OptionGroup SnapshotOptions();
  /// Those, and the ones that choose columns and rows.
  OptionGroup RowOptions();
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

/// One run of one command, which describes those of the shared groups that it takes. To add a
/// command, name it in main.cc.
class Command {
 public:
  virtual ~Command() = default;

  /// The options' `set` functions point into this object.
  virtual Description Describe() = 0;
  /// Refuses, with no I/O, options that do not go together. A failure is misuse.
  virtual Status Check() const { return selection_.Check() & output_.Check(); }
  /// Gives the runtime its disk cache, and has it tell of outages, and of requests if asked to.
  /// Call it before `Run`.
  void SetUpRuntime(Supervisor& supervisor);
  virtual Status Run(Supervisor& supervisor) = 0;

 protected:
  /// The argument `TABLE`, for `location_`.
  OptionGroup TableOptions();
  arrow::Result<Table> OpenTable(Supervisor& supervisor) const;
  arrow::Result<Scan> OpenScan(Supervisor& supervisor) const;

  std::string location_;
  SelectionArguments selection_;
  OutputArguments output_;
  ExecutionArguments execution_;
  CommonArguments common_;
};

arrow::Result<std::string> ProgramFolder();

/// The address of `symbol` in the library of a front end: `sql`, `shell` or `flight`. These are
/// loaded on demand so that no other command waits for them. A missing one's error says where to
/// get it.
arrow::Result<void*> LoadFrontEnd(std::string_view name, const char* symbol);

}  // namespace calve::cli
