#include <arrow/array/array_binary.h>
#include <arrow/util/utf8.h>
#include <unistd.h>

#include "calve/sql.h"
#include "cli/delivery.h"
#include "cli/sql_input.h"
#include "cli/supervisor.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

arrow::Result<std::unique_ptr<SqlSession>> OpenSession(const SqlOptions& options) {
  ARROW_ASSIGN_OR_RAISE(void* const entry, LoadFrontEnd("sql", "calve_open_sql_session"));
  arrow::Result<std::unique_ptr<SqlSession>> session;
  reinterpret_cast<decltype(&calve_open_sql_session)>(entry)(&options, &session);
  return session;
}

// Runs a statement whose rows are not written as rows.
arrow::Result<std::string> ReadPlan(SqlResult& result) {
  std::string text;
  for (const auto& next : result) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, next);
    if (result.kind() != SqlResult::Kind::kPlan) continue;
    const auto plans = std::static_pointer_cast<arrow::StringArray>(batch->columns().back());
    for (int64_t i = 0; i < plans->length(); ++i) text += PrintableLines(plans->GetView(i), "");
  }
  return text;
}

class SqlCommand final : public Command {
 public:
  Description Describe() override {
    const OptionGroup arguments{
        "Arguments",
        {{.name = "QUERY",
          .help = "Statements in DuckDB's SQL, with ; between them (default: those of standard "
                  "input, or on a terminal a shell)",
          .set = StoreText(query_)},
         {"--file", "PATH",
          "Read the statements from PATH, or for - from standard input. All are parsed before any "
          "runs",
          StoreText(path_)},
         {"--table", "NAME=TABLE", "Give a table a name in SQL",
          StoreTable(tables_, /*ignore_case=*/true), /*repeatable=*/true},
         {"--param", "NAME=VALUE",
          "The value of $NAME, which is never read as SQL. It takes the type that its place needs, "
          "but a number that would be rounded is refused. The name 1 stands for $1, or the first ?",
          [this](const std::string& text) { return AddParameter(text); }, /*repeatable=*/true}}};
    OptionGroup execution = execution_.Options(prune_);
    for (Option& option : execution.options) {
      if (option.name == "--metrics") {
        option.help +=
            ". They are the last statement's: the rows and time of its result, and sums over its "
            "scans";
      }
      if (option.name != "--memory-limit") continue;
      option.help = "For the scans and DuckDB together (default: 80% of the machine's memory)";
    }
    return {"sql",
            "Query tables with SQL",
            {arguments, output_.Options(), execution, common_.Options()},
            {R"(calve sql "select sum(fare) from t" --table t=warehouse/db/trips)",
             R"(calve sql "select city, sum(fare) from db.trips group by city")",
             R"(calve sql "from calve_scan('s3://lake/db/trips', as_of => '2025-01-31') limit 5")",
             R"(calve sql 'from db.trips where city = $city limit 5' --param city=Oslo)",
             R"(calve sql "from t.snapshots" --table t=warehouse/db/trips)",
             "calve sql --file report.sql --table t=db.trips --output report.parquet"}};
  }

  Status Check() const override {
    if (query_ && path_) return Status::Invalid("give either QUERY or --file");
    // A statement that failed or was interrupted would leave a part of its rows there.
    if (IsShell() && !output_.path.empty() && output_.path != "-") {
      return Status::Invalid("--output needs a QUERY or --file; in the shell, use COPY");
    }
    return output_.Check();
  }

  Status Run(Supervisor& supervisor) override {
    // The writer counts on room that a scan leaves, but here DuckDB has most of that.
    ExecutionArguments writing = execution_;
    writing.runtime.memory_limit = (writing.runtime.memory_limit + 3) / 4;
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output_, writing));
    const bool is_shell = IsShell();
    const bool is_piped = !path_ && query_.value_or("-") == "-";
    if (path_) {
      ARROW_ASSIGN_OR_RAISE(query_, ReadText(*path_));
    }
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<SqlSession> session,
                          OpenSession({tables_, common_.Storage(supervisor), execution_.runtime,
                                       execution_.read, common_.timezone, prune_}));
    supervisor.RemoveAtEnd(session->spill_directory());
    const RunStatements run = [&](const std::string& statements,
                                  const std::stop_token& stop) -> arrow::Result<bool> {
      const int64_t before = statements_;
      const auto consume = [&](const std::shared_ptr<SqlResult>& result) {
        if (stop.stop_requested()) result->Cancel();
        supervisor.progress().Allow();
        Status status = Deliver(result, delivery);
        supervisor.progress().Hide();
        // Closing would wait for the work under way.
        if (!status.ok()) result->Cancel();
        return status;
      };
      ARROW_RETURN_NOT_OK(session->Execute(statements, consume, parameters_));
      return statements_ > before;
    };
    const Status outcome = is_shell   ? RunShell(*session, run, supervisor)
                           : is_piped ? RunPiped(*session, run)
                                      : run(*query_, {}).status();
    // Closing takes time, and matters only for the files of databases that a statement attached.
    if (!has_effect_) supervisor.Keep(session);
    ARROW_RETURN_NOT_OK(outcome);
    if (statements_ == 0 && !is_shell) {
      return Misuse(Status::Invalid("there is no statement to run"));
    }
    if (!has_result_ && !is_shell && !output_.options.IsText(output_.path)) {
      return Status::Invalid("no statement gave rows to write");
    }
    return delivery.SendText({});
  }

 private:
  bool IsShell() const { return !query_ && !path_ && isatty(STDIN_FILENO) != 0; }

  Status AddParameter(const std::string& text) {
    ARROW_ASSIGN_OR_RAISE(const auto pair, ParsePair(text));
    arrow::util::InitializeUTF8();
    if (!arrow::util::ValidateUTF8(text)) {
      return Status::Invalid("the value of ", pair.first, " is not UTF-8");
    }
    if (parameters_.emplace(pair.first, pair.second).second) return Status::OK();
    return Status::Invalid("the name ", pair.first, " is given twice");
  }

  Status Deliver(const std::shared_ptr<SqlResult>& result, Delivery& delivery) {
    ++statements_;
    delivery.Follow(result);
    if (result->kind() == SqlResult::Kind::kOutcome) {
      has_effect_ = true;
      return ReadPlan(*result).status();
    }
    const OutputOptions& options = output_.options;
    if (std::exchange(has_result_, true) && !options.IsText(output_.path)) {
      return Misuse(
          Status::Invalid("a folder, and Arrow and Parquet output hold one result, but a second "
                          "statement gives rows: use a text file, or COPY"));
    }
    const bool for_people = (output_.path.empty() || output_.path == "-") && !options.compression &&
                            options.format.value_or(OutputFormat::kTable) == OutputFormat::kTable;
    if (result->kind() == SqlResult::Kind::kRows || !for_people) return delivery.WriteRows(result);
    ARROW_ASSIGN_OR_RAISE(const std::string plan, ReadPlan(*result));
    return delivery.WriteText(plan);
  }

  std::optional<std::string> query_;
  std::optional<std::string> path_;
  std::map<std::string, std::string> tables_;
  SqlParameters parameters_;
  bool prune_ = true;

  int64_t statements_ = 0;
  bool has_effect_ = false;
  bool has_result_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeSqlCommand() { return std::make_unique<SqlCommand>(); }

}  // namespace calve::cli
