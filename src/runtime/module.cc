#include "runtime/module.h"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace calve::runtime {
namespace {

std::string FindOwnFolder() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&FindOwnFolder), &self) == 0) return {};
  const std::unique_ptr<char, void (*)(void*)> path(realpath(self.dli_fname, nullptr), std::free);
  const std::string_view text = path == nullptr ? "" : path.get();
  return std::string(text.substr(0, text.rfind('/') + 1));
}

// Found on loading, since a relative path would not outlast a change of directory.
const std::string kOwnFolder = FindOwnFolder();

}  // namespace

Result<void*> FindInModule(std::string_view name, const char* symbol) {
  const std::string path = kOwnFolder + "libcalve_" + std::string(name) + ".so";
  void* module = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* address = module == nullptr ? nullptr : dlsym(module, symbol);
  if (address == nullptr) {
    return Status::NotImplemented("calve's ", name, " module cannot be loaded: ", dlerror());
  }
  return address;
}

}  // namespace calve::runtime
