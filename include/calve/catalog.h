#pragma once

#include <arrow/result.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "calve/options.h"
#include "calve/runtime.h"
#include "calve/table.h"

namespace calve {

namespace scan {
struct CatalogState;
}

/// The levels of a namespace, outermost first. The catalog's top has none.
using Namespace = std::vector<std::string>;

/// A REST, Glue or SQL catalog under one login. It remembers no names: each call asks the catalog,
/// and blocks.
///
/// Cheap to copy and thread-safe. It keeps its runtime alive, and its tables may outlive it.
class Catalog {
 public:
  /// Logs in to the catalog that `options.catalog` names, or the default one. `options.properties`
  /// win over its configuration, or take its place. Its tables get `options.relocations`.
  static arrow::Result<Catalog> Open(const Runtime& runtime, const StorageOptions& options = {});

  /// The name of the catalog that `Open` would log in to, if the configuration has it. Asks no
  /// catalog.
  static arrow::Result<std::optional<std::string>> Configured(const StorageOptions& options = {});

  const std::string& name() const;

  /// The sorted names of the namespaces directly in `parent`, each as its last level.
  arrow::Result<std::vector<std::string>> Namespaces(const Namespace& parent = {}) const;
  /// The sorted names of the Iceberg tables directly in a namespace, each without that namespace.
  arrow::Result<std::vector<std::string>> Tables(const Namespace& levels) const;
  /// The sorted full names of the tables in a namespace and in all below it. One below it that is
  /// forbidden is passed over, and `on_notice` told so in a line.
  arrow::Result<std::vector<std::string>> AllTables(
      const Namespace& levels = {},
      const std::function<void(const std::string&)>& on_notice = nullptr) const;

  /// The table as of its latest commit.
  arrow::Result<Table> OpenTable(const Namespace& levels, const std::string& table) const;
  /// The same by its full name, which is never taken for a path.
  arrow::Result<Table> OpenTable(const std::string& full_name) const;

  /// The parts of a full name, which dots separate. A part that holds a dot, a slash or a quote
  /// stands in double quotes, with its own doubled.
  static arrow::Result<std::vector<std::string>> SplitName(const std::string& full_name);
  static std::string JoinName(const std::vector<std::string>& parts);

  /// Whether a call failed because the catalog has no such table or namespace. Not so for a table
  /// whose files are missing, a view, or a catalog that is out of reach or refuses the login.
  static bool IsNotFound(const arrow::Status& status);
  /// Whether the catalog, or the store of a table's metadata, refused the call.
  static bool IsAccessDenied(const arrow::Status& status);

 private:
  explicit Catalog(std::shared_ptr<const scan::CatalogState> state) : state_(std::move(state)) {}

  std::shared_ptr<const scan::CatalogState> state_;
};

}  // namespace calve
