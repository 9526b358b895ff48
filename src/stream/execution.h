#pragma once

#include <memory>
#include <string>

#include "io/store.h"
#include "runtime/memory.h"
#include "runtime/recorder.h"
#include "runtime/resources.h"

namespace calve::stream {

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
  /// Names the table, since a URI alone can mean different files in two stores. Where it is empty,
  /// nothing is cached.
  std::string cache_scope;
};

}  // namespace calve::stream
