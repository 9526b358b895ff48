#include "cli/front_end.h"

#include <dlfcn.h>

#include <filesystem>
#include <string>

namespace calve::cli {

arrow::Result<void*> LoadFrontEnd(std::string_view name, const char* symbol, Lookup /*lookup*/) {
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
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, symbol);
  if (entry == nullptr)
    return arrow::Status::IOError("cannot load ", name, " support: ", dlerror());
  return entry;
}

}  // namespace calve::cli
