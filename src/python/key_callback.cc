#include "python/key_callback.h"

#include <memory>
#include <string>

#include "python/bindings.h"

namespace calve::python {
namespace {

// The last holder may be a thread that another, with the GIL, is waiting for.
void ReleaseLater(PyObject* object) {
  const auto release = [](void* held) {
    Py_DecRef(static_cast<PyObject*>(held));
    return 0;
  };
  if (Py_IsInitialized() != 0) Py_AddPendingCall(release, object);
}

arrow::Result<std::string> CallForKey(nb::handle function, const std::string& wrapped,
                                      const std::string& key_id) {
  const CallUnderWay call;
  const nb::gil_scoped_acquire gil;
  try {
    const nb::object key = function(nb::bytes(wrapped.data(), wrapped.size()), ToText(key_id));
    if (!nb::isinstance<nb::bytes>(key)) {
      return arrow::Status::Invalid("unwrap_key must return bytes, not ",
                                    nb::inst_name(key).c_str());
    }
    const auto bytes = nb::borrow<nb::bytes>(key);
    return std::string(bytes.c_str(), bytes.size());
  } catch (const nb::python_error& error) {
    return arrow::Status::IOError("unwrap_key raised ", nb::repr(error.value()).c_str());
  }
}

}  // namespace

decltype(RuntimeOptions::unwrap_key) KeyCallback(nb::object function) {
  if (function.is_none()) return nullptr;
  return [held = std::shared_ptr<PyObject>(function.release().ptr(), ReleaseLater)](
             const std::string& wrapped, const std::string& key_id) {
    return CallForKey(held.get(), wrapped, key_id);
  };
}

}  // namespace calve::python
