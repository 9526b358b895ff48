// What GCC 14's output needs of libstdc++ beyond GCC 11's. The packages use the system's libstdc++,
// since pyarrow does and a process must not hold two; their binaries link this in its place, and it
// links the system's.

#include <cxxabi.h>
#include <pthread.h>

#include <condition_variable>
#include <exception>
#include <ios>
#include <string>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

// Never called: a reference to it says that libstdc++ is to set up the standard streams.
extern "C" void _ZSt21ios_base_library_initv() {}
static const std::ios_base::Init kStandardStreams;

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

void std::condition_variable::wait(std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(native_handle(), lock.mutex()->native_handle());
}

template void std::string::_M_replace_cold(char*, size_t, const char*, size_t, size_t);
