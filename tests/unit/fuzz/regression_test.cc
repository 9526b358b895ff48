#include <arrow/memory_pool.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "targets.h"

namespace calve::fuzz {
namespace {

namespace fs = std::filesystem;

// As TARGET/FAULT.
std::vector<std::string> RegressionInputs() {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(REGRESSION_FOLDER)) {
    if (entry.is_regular_file())
      names.push_back(entry.path().lexically_relative(REGRESSION_FOLDER));
  }
  std::ranges::sort(names);
  return names;
}

class FuzzRegression : public testing::TestWithParam<std::string> {};

TEST_P(FuzzRegression, KeepsEveryPromiseInLittleMemory) {
  const fs::path path = fs::path(REGRESSION_FOLDER) / GetParam();
  const auto* target =
      std::ranges::find(kTargets, path.parent_path().filename().string(), &Target::name);
  ASSERT_NE(target, kTargets.end());
  std::ifstream file(path, std::ios::binary);
  const std::string input(std::istreambuf_iterator<char>(file), {});
  ASSERT_FALSE(input.empty());

  const int64_t allocated = arrow::default_memory_pool()->total_bytes_allocated();
  std::ignore = target->run(input);
  EXPECT_LT(arrow::default_memory_pool()->total_bytes_allocated() - allocated, 64 << 20);
}

INSTANTIATE_TEST_SUITE_P(, FuzzRegression, testing::ValuesIn(RegressionInputs()),
                         [](const testing::TestParamInfo<std::string>& info) {
                           std::string name = info.param;
                           std::ranges::replace(name, '/', '_');
                           return name;
                         });

}  // namespace
}  // namespace calve::fuzz
