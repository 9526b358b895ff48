#pragma once

#include <array>
#include <string_view>

#include "base/status.h"

// Each target takes any bytes, and returns how the library refused them. That is no fault: a target
// throws where a promise is broken, and leaves the rest to the sanitizers. None touches a network.
//
// The promises are that arrays are valid; that a filtered read agrees with a whole one, and our
// inflater with libdeflate; that schemas, tasks and shards survive their JSON, and keys their
// sealing; that a task's pieces tile it; that JSON, bounds and residuals keep a filter's meaning;
// that a deletion vector drops exactly its rows; and that errors quote no secret.
//
// Arrow, libparquet, simdjson and CRoaring are not instrumented. ORC and front ends are left out.
namespace calve::fuzz {

Status Avro(std::string_view input);
Status Encrypted(std::string_view input);
Status Filter(std::string_view input);
Status Keys(std::string_view input);
Status Metadata(std::string_view input);
Status Parquet(std::string_view input);
Status Rest(std::string_view input);
Status Tasks(std::string_view input);
Status Vector(std::string_view input);

enum class Layout {
  kBytes,
  kJson,
  /// JSON that says how to read a file, a zero byte, and the file.
  kJsonThenFile,
};

struct Target {
  std::string_view name;
  Status (*run)(std::string_view);
  Layout layout;
};

inline constexpr auto kTargets = std::to_array<Target>({
    {"avro", Avro, Layout::kJsonThenFile},
    {"encrypted", Encrypted, Layout::kJsonThenFile},
    {"filter", Filter, Layout::kBytes},
    {"keys", Keys, Layout::kJson},
    {"metadata", Metadata, Layout::kJson},
    {"parquet", Parquet, Layout::kJsonThenFile},
    {"rest", Rest, Layout::kJson},
    {"tasks", Tasks, Layout::kJson},
    {"vector", Vector, Layout::kBytes},
});

}  // namespace calve::fuzz
