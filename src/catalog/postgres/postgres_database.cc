#include <libpq-fe.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "catalog/sql_database.h"

namespace calve::catalog {
namespace {

// libpq's words, which may run over several lines.
std::string OneLine(std::string_view words) {
  std::string line;
  for (const char c : TrimBlanks(words)) {
    if (c != '\t') line += c == '\n' ? ' ' : c;
  }
  return line;
}

// Keeps one connection, as a listing makes two queries for each namespace.
class PostgresDatabase final : public SqlDatabase {
 public:
  explicit PostgresDatabase(PostgresOptions options) : options_(std::move(options)) {}
  PostgresDatabase(const PostgresDatabase&) = delete;
  PostgresDatabase& operator=(const PostgresDatabase&) = delete;
  ~PostgresDatabase() override { Disconnect(); }

  // Before any other call.
  Status Open() {
    ARROW_RETURN_NOT_OK(Connect());
    name_ = fmt::format("postgresql://{}:{}/{}", PQhost(connection_), PQport(connection_),
                        PQdb(connection_));
    return Status::OK();
  }

  std::string name() const override { return name_; }
  std::string_view bytewise() const override { return "\"C\""; }

  Result<std::vector<Row>> Query(const std::string& sql,
                                 const std::vector<std::string>& values) override {
    // libpq would cut the name there, and find another. No text in PostgreSQL has one.
    const auto has_nul = [](const std::string& value) { return value.find('\0') != value.npos; };
    if (std::ranges::any_of(values, has_nul)) return std::vector<Row>();
    const std::lock_guard lock(mutex_);
    Reply reply = owner_ == getpid() ? Run(sql, values) : Reply(nullptr, PQclear);
    // The server may have closed a connection that was idle.
    if (!reply || PQstatus(connection_) != CONNECTION_OK) {
      ARROW_RETURN_NOT_OK(Connect());
      reply = Run(sql, values);
    }
    if (PQresultStatus(reply.get()) != PGRES_TUPLES_OK) return Failure(reply.get());
    std::vector<Row> rows(PQntuples(reply.get()));
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (int column = 0; column < PQnfields(reply.get()); ++column) {
        rows[row][AsciiLower(PQfname(reply.get(), column))] = PQgetvalue(reply.get(), row, column);
      }
    }
    return rows;
  }

 private:
  using Reply = std::unique_ptr<PGresult, decltype(&PQclear)>;

  Status Connect() {
    Disconnect();
    std::vector<const char*> keys;
    std::vector<const char*> values;
    for (const auto& [key, value] : options_) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
    keys.push_back(nullptr);
    values.push_back(nullptr);
    connection_ = PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/0);
    owner_ = getpid();
    if (PQstatus(connection_) != CONNECTION_OK) {
      return Status::IOError("cannot connect to PostgreSQL: ", OneLine(PQerrorMessage(connection_)),
                             "; check the catalog's uri");
    }
    PQsetNoticeProcessor(connection_, [](void*, const char*) {}, nullptr);
    return Status::OK();
  }

  // After a fork the connection is the parent's, which a goodbye would end.
  void Disconnect() {
    if (owner_ == getpid()) PQfinish(connection_);
    connection_ = nullptr;
  }

  Reply Run(const std::string& sql, const std::vector<std::string>& values) const {
    constexpr Oid kText = 25;
    const std::vector<Oid> types(values.size(), kText);
    std::vector<const char*> texts;
    texts.reserve(values.size());
    for (const std::string& value : values) texts.push_back(value.c_str());
    return {PQexecParams(connection_, sql.c_str(), static_cast<int>(values.size()), types.data(),
                         texts.data(), nullptr, nullptr, 0),
            PQclear};
  }

  Status Failure(const PGresult* reply) const {
    constexpr std::string_view kUndefinedTable = "42P01";
    const char* state = PQresultErrorField(reply, PG_DIAG_SQLSTATE);
    const char* words = PQresultErrorField(reply, PG_DIAG_MESSAGE_PRIMARY);
    return Status::IOError(
        name_, ": ", OneLine(words ? words : PQerrorMessage(connection_)), "; ",
        state && state == kUndefinedTable
            ? "this is no Iceberg catalog: check the database in uri, and its schema"
            : "check that the user may select from iceberg_tables and "
              "iceberg_namespace_properties");
  }

  const PostgresOptions options_;
  std::string name_;
  std::mutex mutex_;
  PGconn* connection_ = nullptr;
  pid_t owner_ = 0;
};

}  // namespace
}  // namespace calve::catalog

void calve_open_postgres(const calve::catalog::PostgresOptions& options,
                         calve::Result<calve::catalog::SqlDatabasePtr>& database) {
  const auto made = std::make_shared<calve::catalog::PostgresDatabase>(options);
  if (const calve::Status status = made->Open(); status.ok()) {
    database = made;
  } else {
    database = status;
  }
}
