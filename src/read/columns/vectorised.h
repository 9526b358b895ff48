#pragma once

namespace calve::read {

#ifdef __x86_64__
template <typename Loop>
__attribute__((target("avx2"), flatten)) auto CompiledForAvx2(Loop loop) {
  return loop();
}
#endif

/// Runs `loop`, a lambda, compiled for AVX2 where the processor has it. It should capture by value:
/// a store of bytes might change whatever a reference names, and that keeps the loop scalar.
template <typename Loop>
auto Vectorised(Loop loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return CompiledForAvx2(loop);
#endif
  return loop();
}

}  // namespace calve::read
