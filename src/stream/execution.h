#pragma once

#include <memory>
#include <optional>
#include <string>

#include "encryption/keyring.h"
#include "io/store.h"
#include "runtime/memory.h"
#include "runtime/recorder.h"
#include "runtime/resources.h"

namespace calve::stream {

/// Names a table to the caches, since a URI alone can mean different files. Where one of these is
/// empty, that cache is not used.
struct CacheScope {
  /// For a file of the table, as `Edition` tells it from others.
  io::CacheKey KeyOnDisk(const std::optional<std::string>& edition, io::Worth worth) const {
    return {on_disk.empty() || !edition ? "" : on_disk + '\n' + *edition, worth};
  }

  std::string in_memory;
  /// The same in every process.
  std::string on_disk;
};

/// What the streams and units of one execution share. Cheap to copy; every part is thread-safe.
struct Execution {
  Execution(std::shared_ptr<runtime::Resources> resources, std::shared_ptr<io::Store> store)
      : resources(std::move(resources)),
        store(std::move(store)),
        memory(std::make_shared<runtime::MemoryAccount>(this->resources->budget)),
        recorder(std::make_shared<runtime::Recorder>()) {}

  runtime::ScopedTimer Time(double Metrics::* timer) const {
    return {*resources->clock, *recorder, timer};
  }

  std::shared_ptr<runtime::Resources> resources;
  std::shared_ptr<io::Store> store;
  std::shared_ptr<runtime::MemoryAccount> memory;
  std::shared_ptr<runtime::Recorder> recorder;
  CacheScope cache_scope;
  std::shared_ptr<encryption::Keyring> keys = std::make_shared<encryption::Keyring>();
};

}  // namespace calve::stream
