#include "runtime/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

namespace calve::runtime {
namespace {

namespace fs = std::filesystem;

// Either version of cgroups. A missing file, "max" and -1 all mean no limit.
void ApplyLimits(const fs::path& group, Machine& machine) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (int64_t bytes = 0; std::ifstream(group / name) >> bytes && bytes > 0)
      machine.memory = std::min(machine.memory, bytes);
  }
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  if (quota > 0) std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (quota > 0 && period > 0)
    machine.cores = static_cast<int>(std::min<int64_t>(machine.cores, (quota - 1) / period + 1));
}

}  // namespace

Machine Machine::Find(const fs::path& root) {
  Machine machine{std::max(static_cast<int>(std::thread::hardware_concurrency()), 1),
                  int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE)};
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) machine.cores = CPU_COUNT(&allowed);
#endif
  // Each line is ID:CONTROLLERS:PATH. Every group on the way down limits the process, and in a
  // container only the top one may be there.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory" && !controllers.starts_with("cpu"))
      continue;
    fs::path group = root / "sys/fs/cgroup" / controllers;
    ApplyLimits(group, machine);
    for (const fs::path& name : fs::path(path).relative_path()) ApplyLimits(group /= name, machine);
  }
  return machine;
}

}  // namespace calve::runtime
