// The file that DuckDB loads as the extension. INSTALL copies that file alone, and DuckDB must be
// found before calve's code can be linked to it, so the code itself is in a library.
#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace {

// Whether the DuckDB at `code` has C++ symbols, which it then shows to libraries loaded later.
bool ShareSymbols(const void* code) {
  Dl_info host{};
  if (dladdr(code, &host) == 0) return false;
  constexpr const char* kAnySymbol = "_ZN6duckdb6DuckDB14LibraryVersionEv";
  void* library = dlopen(host.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (dlsym(library, kAnySymbol) == nullptr) return false;
  dlopen(host.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  return true;
}

}  // namespace

extern "C" void calve_duckdb_cpp_init(void* loader) {
  // The JDBC driver has none, and gets a library that is linked to a DuckDB of the same release.
  const std::string name =
      ShareSymbols(__builtin_return_address(0)) ? CALVE_LIBRARY : CALVE_LIBRARY_WITH_DUCKDB;
  if (name.empty()) {
    throw std::runtime_error(
        "this DuckDB exports no C++ symbols, and calve can do without them "
        "only in DuckDB " CALVE_OWN_DUCKDB_RELEASE);
  }
  void* library = dlopen(name.c_str(), RTLD_NOW);
  void* entry = library == nullptr ? nullptr : dlsym(library, "calve_load_into_duckdb");
  if (entry == nullptr) {
    throw std::runtime_error(std::string(dlerror()) +
                             ". LOAD the extension by its path in calve's archive, or call "
                             "calve.register() in Python");
  }
  reinterpret_cast<void (*)(void*)>(entry)(loader);
}
