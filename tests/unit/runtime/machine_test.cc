#include "runtime/machine.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "runtime/resources.h"

namespace calve::runtime {
namespace {

namespace fs = std::filesystem;
constexpr int64_t kMiB = 1 << 20;

class MachineTest : public testing::Test {
 protected:
  MachineTest() {
    std::string name = testing::TempDir() + "machine-XXXXXX";
    root = mkdtemp(name.data());
  }
  ~MachineTest() override { fs::remove_all(root); }

  void Write(const std::string& path, const std::string& text) const {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  }

  fs::path root;
};

TEST_F(MachineTest, TakesTheLeastOfNestedGroups) {
  Write("proc/self/cgroup", "0::/jobs/a:b");
  Write("sys/fs/cgroup/jobs/memory.max", "1048576");
  Write("sys/fs/cgroup/jobs/cpu.max", "max 100000");
  Write("sys/fs/cgroup/jobs/a:b/memory.max", "max");
  Write("sys/fs/cgroup/jobs/a:b/cpu.max", "50000 100000");
  EXPECT_EQ(Machine::Find(root).memory, kMiB);
  EXPECT_EQ(Machine::Find(root).cores, 1);
}

TEST_F(MachineTest, KnowsTheFirstVersionInAContainer) {
  Write("proc/self/cgroup", "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n1:name=systemd:/");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2097152");
  Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000");
  Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  EXPECT_EQ(Machine::Find(root).memory, 2 * kMiB);
  EXPECT_EQ(Machine::Find(root).cores, 1);
}

TEST(DefaultMemoryLimit, FollowsTheThreadsWithinTheMachine) {
  EXPECT_EQ(DefaultMemoryLimit(2, 65536 * kMiB), 1024 * kMiB);
  EXPECT_EQ(DefaultMemoryLimit(32, 65536 * kMiB), 8192 * kMiB);
  EXPECT_EQ(DefaultMemoryLimit(32, 2048 * kMiB), 512 * kMiB);
}

}  // namespace
}  // namespace calve::runtime
