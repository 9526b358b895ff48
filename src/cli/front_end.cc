#include "cli/front_end.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace calve::cli {
namespace {

// A library that looks in its own dependencies first misses whatever stands in for their symbols:
// the copies of variables that a program holds unless it is compiled with -fPIC, what is preloaded,
// and a sanitizer's or another library's allocator.
int OwnFirstFlag() {
#if defined(RTLD_DEEPBIND) && defined(__PIC__) && !defined(__PIE__)
  void* const libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  if (libc != nullptr && dlsym(libc, "malloc") == dlsym(RTLD_DEFAULT, "malloc") &&
      std::getenv("LD_PRELOAD") == nullptr) {
    return RTLD_DEEPBIND;
  }
#endif
  return 0;
}

}  // namespace

arrow::Result<void*> LoadFrontEnd(std::string_view name, const char* symbol, Lookup lookup) {
  std::error_code error;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return arrow::Status::IOError("cannot find calve's own folder: ", error.message());
  const auto path =
      program.parent_path() / CALVE_TO_LIBRARIES / ("libcalve_" + std::string(name) + ".so");
  if (!std::filesystem::exists(path, error)) {
    return arrow::Status::NotImplemented(
        "this copy of calve has no ", name,
        " support. The full program has: take the archive calve-" CALVE_VERSION
        "-linux-x86_64.tar.gz, which ./dev package makes in a checkout of calve");
  }
  void* library = dlopen(
      path.c_str(), RTLD_LAZY | RTLD_LOCAL | (lookup == Lookup::kOwnFirst ? OwnFirstFlag() : 0));
  void* entry = library == nullptr ? nullptr : dlsym(library, symbol);
  if (entry == nullptr)
    return arrow::Status::IOError("cannot load ", name, " support: ", dlerror());
  return entry;
}

}  // namespace calve::cli
