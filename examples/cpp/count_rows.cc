// Reads the rows of a table that pass a filter, and prints how many there were.

#include <calve/table.h>

#include <iostream>
#include <string>

namespace {

arrow::Result<int64_t> CountRows(const std::string& location, const std::string& filter) {
  const calve::Runtime runtime({.memory_limit = 256 << 20});
  ARROW_ASSIGN_OR_RAISE(const auto table, calve::Table::Open(runtime, location));
  ARROW_ASSIGN_OR_RAISE(const auto scan, table.NewScan({.filter = filter}));
  ARROW_ASSIGN_OR_RAISE(const auto reader, scan.Read());
  int64_t rows = 0;
  for (const auto& batch : *reader) {
    ARROW_RETURN_NOT_OK(batch.status());
    rows += (*batch)->num_rows();
  }
  return rows;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: count_rows TABLE FILTER\n";
    return 2;
  }
  const arrow::Result<int64_t> rows = CountRows(argv[1], argv[2]);
  if (!rows.ok()) {
    std::cerr << rows.status().message() << '\n';
    return 1;
  }
  std::cout << *rows << '\n';
  return 0;
}
