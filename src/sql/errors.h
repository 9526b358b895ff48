#pragma once

#include <arrow/result.h>

#include <duckdb/common/error_data.hpp>
#include <duckdb/common/exception.hpp>
#include <utility>

// DuckDB fails by exception and calve by status; a failure keeps its kind on the way through.
namespace calve::sql {

inline void ThrowIfFailed(const arrow::Status& status) {
  if (status.ok()) return;
  if (status.IsIOError()) throw duckdb::IOException(status.message());
  if (status.IsNotImplemented()) throw duckdb::NotImplementedException(status.message());
  if (status.IsOutOfMemory()) throw duckdb::OutOfMemoryException(status.message());
  if (status.IsCancelled()) throw duckdb::InterruptException();
  throw duckdb::InvalidInputException(status.message());
}

template <typename Value>
Value ValueOrThrow(arrow::Result<Value> result) {
  ThrowIfFailed(result.status());
  return std::move(result).ValueUnsafe();
}

/// What to add where a table is not found: DuckDB's own advice knows nothing of calve.
inline const char* AdviceOnNames(const duckdb::ErrorData& error) {
  const std::string& message = error.RawMessage();
  if (message.find("in the iceberg extension") != std::string::npos ||
      message.find("extension 'iceberg") != std::string::npos) {
    return "\ncalve needs no extension: write calve_scan('TABLE'), or calve_inspect('TABLE', "
           "'WHAT')";
  }
  if (!message.starts_with("Table with name ")) return "";
  return "\nName an Iceberg table with the tables option, as namespace.table in a catalog, or by "
         "a quoted path with a slash, such as './trips'";
}

inline arrow::Status ToStatus(const duckdb::ErrorData& error) {
  switch (error.Type()) {
    case duckdb::ExceptionType::IO:
      return arrow::Status::IOError(error.RawMessage());
    case duckdb::ExceptionType::NOT_IMPLEMENTED:
      return arrow::Status::NotImplemented(error.RawMessage());
    case duckdb::ExceptionType::OUT_OF_MEMORY:
      return arrow::Status::OutOfMemory(error.Message());
    case duckdb::ExceptionType::INTERRUPT:
      return arrow::Status::Cancelled("the statement was cancelled");
    case duckdb::ExceptionType::INVALID_INPUT:
      return arrow::Status::Invalid(error.RawMessage());
    case duckdb::ExceptionType::CATALOG:
    case duckdb::ExceptionType::AUTOLOAD:
      return arrow::Status::Invalid(error.Message(), AdviceOnNames(error));
    default:
      return arrow::Status::Invalid(error.Message());
  }
}

/// What `work` returns, or the status of what it throws.
template <typename Work>
auto Catching(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    return ToStatus(duckdb::ErrorData(error));
  }
}

}  // namespace calve::sql
