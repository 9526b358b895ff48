#include "base/status.h"

#include <new>
#include <string>

namespace calve {

Status Within(std::string_view where, const Status& status) {
  if (status.ok() || status.IsCancelled() || status.message().find(where) != std::string::npos) {
    return status;
  }
  return status.WithMessage(where, ": ", status.message());
}

Status CurrentExceptionStatus() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return Status::OutOfMemory("out of memory");
  } catch (const std::exception& error) {
    return Status::Invalid(error.what());
  }
}

}  // namespace calve
