#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include "base/status.h"

namespace calve {

inline Status WriteError(std::string_view path, int code) {
  return Status::IOError("cannot write to ", path, ": ", std::generic_category().message(code));
}

/// Waits until a local file's bytes, or a folder's names, would outlast a loss of power.
inline Status MakeDurable(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // Some file systems cannot do that for a folder.
  const int failure = descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL) ? 0 : errno;
  if (descriptor >= 0) close(descriptor);
  return failure == 0 ? Status::OK() : WriteError(path, failure);
}

}  // namespace calve
