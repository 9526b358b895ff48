#pragma once

#include <arrow/result.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "calve/catalog.h"
#include "sql/background.h"

namespace calve::sql {

/// An Iceberg catalog as SQL sees it: a name may be in any letter case, and a nested namespace is
/// one schema, whose name has dots. It logs in when it is first used. Thread-safe; calls block.
class Lake : public std::enable_shared_from_this<Lake> {
 public:
  Lake(Runtime runtime, StorageOptions storage)
      : runtime_(std::move(runtime)), storage_(std::move(storage)) {}

  arrow::Result<Catalog> LogIn();
  /// Whether a login succeeds within a few seconds. If not, a notice says that `database` is left
  /// out of listings.
  bool CanBeListed(const std::string& database);
  /// The names of namespaces and tables, as lately listed. It waits for a moment at most.
  std::vector<std::string> Words();

  /// The name that the catalog's spelling gives a schema, if there is such a one.
  arrow::Result<std::optional<std::string>> FindSchema(const std::string& schema);
  /// At every depth.
  arrow::Result<std::vector<std::string>> Schemas();
  arrow::Result<std::vector<std::string>> TablesIn(const std::string& schema);
  /// Lists nothing if the name is spelled as the catalog has it.
  arrow::Result<Table> OpenTable(const Namespace& levels, const std::string& table);

  static std::string SchemaName(const Namespace& levels);

 private:
  arrow::Result<std::vector<std::string>> AskForTables(const std::string& schema);
  std::optional<Namespace> Recall(const std::string& schema);
  void Remember(const std::string& schema, const Namespace& levels);
  arrow::Result<std::optional<Namespace>> Find(const std::string& schema, const Namespace& parent);

  const Runtime runtime_;
  const StorageOptions storage_;

  std::mutex login_mutex_;
  std::optional<Catalog> catalog_;
  std::atomic<bool> is_logged_in_ = false;
  std::atomic<bool> has_told_of_login_ = false;
  Background<arrow::Status> login_;
  Background<std::vector<std::string>> words_;
  std::mutex mutex_;
  /// What each schema's name was last found to mean.
  std::map<std::string, Namespace> meanings_;
};

}  // namespace calve::sql
