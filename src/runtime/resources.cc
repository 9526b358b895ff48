#include "runtime/resources.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "base/size.h"
#include "base/variables.h"
#include "runtime/commons.h"
#include "runtime/machine.h"
#include "runtime/range_cache.h"

namespace calve {
namespace runtime {
namespace {

constexpr int64_t kMemoryPerThread = 256 << 20;
constexpr int64_t kLeastMemory = int64_t{1} << 30;
constexpr int kMinBlockingThreads = 4;
constexpr int kMostWaitingThreads = 4096;
// Parsed metadata mostly takes a small part of what its JSON does.
constexpr int64_t kMetadataDivisor = 8;
constexpr int64_t kDefaultCacheSize = int64_t{10} << 30;

void ChooseDiskCache(const RuntimeOptions& options, Resources& resources) {
  const std::string folder =
      options.cache_dir.empty() ? VariableText("CALVE_CACHE_DIR") : options.cache_dir;
  if (folder.empty()) return;
  resources.cache_size = options.cache_size;
  if (options.cache_size <= 0) {
    const std::string text = VariableText("CALVE_CACHE_SIZE");
    resources.cache_size = text.empty() ? kDefaultCacheSize : ParseSize(text);
  }
  std::error_code gone;
  resources.cache_dir = std::filesystem::absolute(folder, gone);
}

}  // namespace

void SayOnStderr(const std::string& line) {
  static_cast<void>(std::fputs(("calve: " + line + "\n").c_str(), stderr));
}

int64_t DefaultMemoryLimit(int threads, int64_t available) {
  return std::min(std::max(kLeastMemory, kMemoryPerThread * threads), available / 4);
}

std::shared_ptr<Resources> MakeResources(const RuntimeOptions& options) {
  auto resources = std::make_shared<Resources>();
  const Machine machine = Machine::Find();
  resources->threads = options.threads > 0 ? options.threads : machine.cores;
  resources->budget = std::make_shared<MemoryBudget>(
      options.memory_limit > 0 ? options.memory_limit
                               : DefaultMemoryLimit(resources->threads, machine.memory));
  resources->clock = std::make_shared<SteadyClock>();
  // Twice the cores, so that opening the next file never queues behind decoding.
  resources->compute = MakeThreadPool(2 * resources->threads);
  resources->blocking = MakeThreadPool(std::max(kMinBlockingThreads, resources->threads));
  resources->waiting = MakeThreadPool(kMostWaitingThreads);
  resources->commons = std::make_shared<Commons>(
      resources->clock, options.cache ? resources->budget->limit() / kMetadataDivisor : 0);
  if (options.cache) resources->cache = std::make_shared<RangeCache>(resources->budget);
  if (options.on_outage) resources->on_outage = options.on_outage;
  ChooseDiskCache(options, *resources);
  resources->on_request = options.on_request;
  resources->unwrap_key = options.unwrap_key;
  return resources;
}

}  // namespace runtime

Runtime::Runtime(const RuntimeOptions& options) : resources_(runtime::MakeResources(options)) {}

int Runtime::threads() const { return resources_->threads; }
int64_t Runtime::memory_limit() const { return resources_->budget->limit(); }
int64_t Runtime::memory_in_use() const { return resources_->budget->used(); }

const char* Version() { return CALVE_VERSION; }

}  // namespace calve
