#include "base/status.h"

#include <filesystem>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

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
  } catch (const std::length_error&) {
    return Status::Invalid("a size is larger than any that memory could hold");
  } catch (const std::filesystem::filesystem_error& error) {
    return Status::IOError("cannot use ", error.path1().string(), ": ", error.code().message());
  } catch (const std::system_error& error) {
    return Status::IOError("the system refused a thread or another resource: ",
                           error.code().message());
  } catch (const std::exception& error) {
    // Whatever can be foreseen is caught where it is thrown, so only this text can tell the cause.
    return Status::Invalid("an unexpected failure: ", error.what());
  }
}

}  // namespace calve
