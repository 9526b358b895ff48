#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "calve/table.h"
#include "io/temporary_folder.h"

namespace calve::test {

std::vector<int64_t> Counting(int64_t count);

/// Appends the first column of the next batch. False at the end.
bool TakeBatch(Reader& reader, std::vector<int64_t>& values);
void TakeAll(const Result<std::shared_ptr<Reader>>& reader, std::vector<int64_t>& values);

/// A table of one column that counts from 0, in files of five row groups, with a manifest each.
class CountingTable : public testing::Test {
 protected:
  static constexpr int64_t kFiles = 6;
  static constexpr int64_t kRowsPerFile = 10;

  CountingTable();

  Scan NewScan(const ScanOptions& options = {}) const;
  std::string DataFile(int64_t number) const;

  const TemporaryFolder folder;
  Runtime runtime{{.threads = 3}};
  const std::vector<int64_t> every_row = Counting(kFiles * kRowsPerFile);

 private:
  std::string WriteManifest(int64_t number) const;
};

}  // namespace calve::test
