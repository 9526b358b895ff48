// libFuzzer's entry points. The variable CALVE_FUZZ_TARGET names the target, and
// CALVE_FUZZ_VERBOSE prints how each input is refused.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "json_mutation.h"
#include "targets.h"

namespace calve::fuzz {
namespace {

const Target& Chosen() {
  static const Target& chosen = []() -> const Target& {
    const char* name = std::getenv("CALVE_FUZZ_TARGET");
    for (const Target& target : kTargets) {
      if (name != nullptr && target.name == name) return target;
    }
    std::fputs("CALVE_FUZZ_TARGET must name a target; see ./dev fuzz --help\n", stderr);
    std::exit(2);
  }();
  return chosen;
}

// Moves nothing outside a short stretch, so the offsets and lengths around it stay true.
void MutateInPlace(std::string& file, size_t start, size_t end, std::minstd_rand& random) {
  if (start >= end) return;
  start += random() % (end - start);
  const size_t length = std::min<size_t>(end - start, 1 + random() % 24);
  const std::string changed = MutateBytes(file.substr(start, length), length);
  file.replace(start, changed.size(), changed);
}

// Where a Parquet file's pages and indexes end; for any other file, its size.
size_t FooterStart(std::string_view file) {
  constexpr size_t kTrailerSize = 8;
  if (file.size() < kTrailerSize || !file.ends_with("PAR1")) return file.size();
  uint32_t length = 0;
  std::memcpy(&length, file.data() + file.size() - kTrailerSize, sizeof(length));
  return file.size() - std::min(file.size(), length + kTrailerSize);
}

std::string MutateCase(const std::string& input, size_t most, std::minstd_rand& random) {
  const size_t end = std::min(input.find('\0'), input.size());
  std::string head = input.substr(0, end);
  std::string file = input.substr(std::min(end + 1, input.size()));
  const size_t footer = FooterStart(file);
  const size_t choice = random() % 10;
  if (choice < 2) {
    head = MutateJson(std::move(head), random);
  } else if (choice < 3) {
    file = MutateBytes(std::move(file), most - std::min(most, end + 1));
  } else if (choice < 5 && footer < file.size()) {
    MutateInPlace(file, footer, file.size(), random);
  } else {
    MutateInPlace(file, 0, footer, random);
  }
  return head + '\0' + file;
}

std::string Mutate(std::string input, size_t most, std::minstd_rand& random) {
  if (Chosen().layout == Layout::kJsonThenFile) return MutateCase(input, most, random);
  if (Chosen().layout == Layout::kJson && random() % 10 > 0) {
    return MutateJson(std::move(input), random);
  }
  return MutateBytes(std::move(input), most);
}

}  // namespace
}  // namespace calve::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const bool kIsVerbose = std::getenv("CALVE_FUZZ_VERBOSE") != nullptr;
  const calve::Status status =
      calve::fuzz::Chosen().run({reinterpret_cast<const char*>(data), size});
  if (kIsVerbose) std::puts(status.ToString().c_str());
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  const std::string mutated = calve::fuzz::Mutate({data, data + size}, most, random);
  return mutated.copy(reinterpret_cast<char*>(data), most);
}
