#include "runtime/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "runtime/range_cache.h"

namespace calve {
namespace runtime {
namespace {

constexpr int64_t kDefaultMemoryLimit = int64_t{1} << 30;
constexpr int kMinBlockingThreads = 4;

// A container's limits, which the host's totals do not show. Zero where there is none.
int64_t ReadCgroupNumber(const char* path) {
  int64_t number = 0;
  std::ifstream(path) >> number;
  return std::max<int64_t>(number, 0);
}

int64_t AvailableMemory() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (const int64_t limit = ReadCgroupNumber(path); limit > 0) bytes = std::min(bytes, limit);
  }
  return bytes;
}

int AvailableCores() {
  int64_t cores = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

}  // namespace

std::shared_ptr<Resources> MakeResources(const RuntimeOptions& options) {
  auto resources = std::make_shared<Resources>();
  resources->threads = options.threads > 0 ? options.threads : AvailableCores();
  resources->budget = std::make_shared<MemoryBudget>(
      options.memory_limit > 0 ? options.memory_limit
                               : std::min(kDefaultMemoryLimit, AvailableMemory() / 4));
  resources->clock = std::make_shared<SteadyClock>();
  // Twice the cores, so that opening the next file never queues behind decoding.
  resources->compute = MakeThreadPool(2 * resources->threads);
  resources->blocking = MakeThreadPool(std::max(kMinBlockingThreads, resources->threads));
  if (options.cache) resources->cache = std::make_shared<RangeCache>(resources->budget);
  return resources;
}

}  // namespace runtime

Runtime::Runtime(const RuntimeOptions& options) : resources_(runtime::MakeResources(options)) {}

int Runtime::threads() const { return resources_->threads; }
int64_t Runtime::memory_limit() const { return resources_->budget->limit(); }
int64_t Runtime::memory_in_use() const { return resources_->budget->used(); }

const char* Version() { return CALVE_VERSION; }

}  // namespace calve
