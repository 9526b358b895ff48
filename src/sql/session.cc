#include <sys/stat.h>

#include <duckdb/common/types/uuid.hpp>
#include <duckdb/main/client_config.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/parser.hpp>
#include <filesystem>
#include <future>

#include "base/variables.h"
#include "calve/sql.h"
#include "sql/client.h"
#include "sql/completions.h"
#include "sql/errors.h"
#include "sql/names.h"
#include "sql/own_catalog.h"
#include "sql/parameter_casts.h"
#include "sql/statement_result.h"
#include "sql/statement_text.h"
#include "sql/types.h"

namespace calve {
namespace sql {
namespace {

using arrow::Status;
using Statements = duckdb::vector<duckdb::unique_ptr<duckdb::SQLStatement>>;

// DuckDB counts 16 bytes for a string of any length, so its default of 1 MB can hold gigabytes.
constexpr duckdb::idx_t kResultBufferBytes = 1000;

int64_t DefaultMemoryLimit() {
  duckdb::DBConfig config;
  config.file_system = duckdb::FileSystem::CreateLocal();
  config.SetDefaultMaxMemory();
  return static_cast<int64_t>(config.options.maximum_memory);
}

Runtime MakeRuntime(RuntimeOptions options, int64_t memory_limit) {
  // DuckDB gets the rest.
  options.memory_limit = std::max<int64_t>(memory_limit / 4, 1);
  options.cache = true;
  return Runtime(options);
}

Host MakeHost(const SqlOptions& options, int64_t memory_limit) {
  Host host(MakeRuntime(options.runtime, memory_limit));
  host.storage = options.storage;
  host.read = options.read;
  host.prune = options.prune;
  return host;
}

arrow::Result<Statements> Parse(const std::string& text) {
  if (text.find('\0') != std::string::npos) return Status::Invalid("the SQL has a NUL byte");
  try {
    duckdb::Parser parser = duckdb::Parser::GetBuiltinParser();
    parser.ParseQuery(text);
    return std::move(parser.statements);
  } catch (const std::exception& exception) {
    duckdb::ErrorData error(exception);
    error.AddErrorLocation(text);
    return ToStatus(error);
  }
}

// A folder for DuckDB to spill to, removed with all that it holds. DuckDB's own would
// be in the working directory, and open to other users.
class SpillFolder {
 public:
  // Only chooses the name. With no `parent`, it is in `TMPDIR`.
  explicit SpillFolder(const std::string& parent)
      : path_(FolderForSpills(parent) + "/calve-" +
              duckdb::UUID::ToString(duckdb::UUID::GenerateRandomUUID())) {}
  SpillFolder(const SpillFolder&) = delete;
  SpillFolder& operator=(const SpillFolder&) = delete;
  ~SpillFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  // A failure is left for DuckDB to meet, if it ever spills.
  void Make() const { static_cast<void>(mkdir(path_.c_str(), S_IRWXU)); }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

class Session final : public SqlSession {
 public:
  Session(const SqlOptions& options, int64_t memory_limit)
      : host_(MakeHost(options, memory_limit)),
        engine_memory_(memory_limit - host_.runtime.memory_limit()),
        timezone_(ToDuckZone(options.timezone)),
        client_(duckdb::make_shared_ptr<Client>(host_)) {
    for (const auto& [name, location] : options.tables) client_->tables().Give(name, location);
    // Meanwhile the first statement is parsed, and its tables are opened.
    database_ = std::async(std::launch::async, &Session::StartDatabase, this);
  }

  Status Execute(const std::string& text, const Consumer& consume,
                 const SqlParameters& parameters) override {
    ARROW_ASSIGN_OR_RAISE(Statements statements, Parse(text));
    for (auto& statement : statements) {
      ARROW_RETURN_NOT_OK(Catching([&] { return Run(std::move(statement), consume, parameters); }));
    }
    return Status::OK();
  }

  void Interrupt() override {
    const std::scoped_lock lock(mutex_);
    if (const auto result = running_.lock()) result->Cancel();
    // A PIVOT does much of its work before it has a result.
    if (connection_) connection_->Interrupt();
  }

  size_t CompleteLength(const std::string& text) const override {
    return LengthOfWholeStatements(text);
  }

  std::vector<std::string> Completions(const std::string& statement,
                                       const std::string& start) override {
    auto words = Catching([&]() -> arrow::Result<std::vector<std::string>> {
      if (!connection_) ARROW_RETURN_NOT_OK(Connect());
      client_->BeginStatement();
      return WordsToComplete(*connection_, statement, start);
    });
    return std::move(words).ValueOr(std::vector<std::string>());
  }

  const std::string& spill_directory() const override { return spill_folder_.path(); }

 private:
  Status Run(duckdb::unique_ptr<duckdb::SQLStatement> statement, const Consumer& consume,
             const SqlParameters& parameters) {
    client_->BeginStatement();
    const auto started_at = std::chrono::steady_clock::now();
    if (!connection_) {
      OpenNamedTables(*statement, client_->tables(), nullptr);
      ARROW_RETURN_NOT_OK(Connect());
    }
    OpenNamedTables(*statement, client_->tables(), connection_->context.get());
    RefuseWrite(*statement, *connection_->context, client_->tables());
    ARROW_ASSIGN_OR_RAISE(const auto result,
                          StartStatement(*connection_, std::move(statement), parameters,
                                         client_->executions(), started_at));
    if (const std::scoped_lock lock(mutex_); true) running_ = result;
    const Status status = Catching([&] { return consume(result); });
    return status & result->Close();
  }

  std::shared_ptr<duckdb::DuckDB> StartDatabase() const {
    duckdb::DBConfig config;
    config.options.maximum_memory = engine_memory_;
    config.options.maximum_threads = host_.runtime.threads();
    config.options.temporary_directory = spill_folder_.path();
    config.SetOptionByName("autoinstall_known_extensions", false);
    // A misspelt name must not have every namespace of a catalog listed.
    config.SetOptionByName("catalog_error_max_schemas", 0);
    config.SetOptionByName("temp_file_encryption", true);
    auto database = std::make_shared<duckdb::DuckDB>(nullptr, &config);
    duckdb::ExtensionLoader loader(*database->instance, kCatalogType);
    Register(loader, host_);
    RefuseRoundedParameters(database->instance->config);
    return database;
  }

  Status Connect() {
    spill_folder_.Make();
    auto connection = std::make_unique<duckdb::Connection>(*database_.get());
    connection->context->registered_state->Insert(Client::kKey, client_);
    connection->context->config.max_streaming_buffer_size = kResultBufferBytes;
    const auto set = connection->Query(std::string(kAttachOwnCatalog) + "; SET TimeZone = " +
                                       duckdb::Value(timezone_).ToSQLString());
    if (set->HasError()) return ToStatus(set->GetErrorObject());
    const std::scoped_lock lock(mutex_);
    connection_ = std::move(connection);
    return Status::OK();
  }

  const Host host_;
  const int64_t engine_memory_;
  const std::string timezone_;
  const SpillFolder spill_folder_{host_.read.spill_directory};
  const duckdb::shared_ptr<Client> client_;
  std::mutex mutex_;
  std::weak_ptr<SqlResult> running_;
  std::shared_future<std::shared_ptr<duckdb::DuckDB>> database_;
  std::unique_ptr<duckdb::Connection> connection_;
};

}  // namespace
}  // namespace sql

arrow::Result<std::unique_ptr<SqlSession>> SqlSession::Open(const SqlOptions& options) {
  return sql::Catching([&]() -> arrow::Result<std::unique_ptr<SqlSession>> {
    const int64_t limit = options.runtime.memory_limit;
    return std::make_unique<sql::Session>(options, limit > 0 ? limit : sql::DefaultMemoryLimit());
  });
}

}  // namespace calve

void calve_open_sql_session(const calve::SqlOptions* options,
                            arrow::Result<std::unique_ptr<calve::SqlSession>>* session) {
  *session = calve::SqlSession::Open(*options);
}
