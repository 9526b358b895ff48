#include "python/failure.h"

#include <new>

namespace calve::python {
namespace {

const char* ExceptionName(const arrow::Status& status) {
  const std::string_view detail = status.detail() ? status.detail()->type_id() : "";
  if (detail.ends_with("::NotFound")) return "NotFoundError";
  if (detail.ends_with("::AccessDenied")) return "AccessDeniedError";
  if (status.IsIOError()) return "StorageError";
  if (status.IsInvalid()) return "InvalidError";
  if (status.IsNotImplemented()) return "UnsupportedError";
  if (status.IsOutOfMemory() || status.IsCapacityError()) return "CapacityError";
  if (status.IsCancelled()) return "CancelledError";
  return "CalveError";
}

}  // namespace

void TranslateFailures() {
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void* /*unused*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Failure& failure) {
      const nanobind::object type =
          nanobind::module_::import_("calve.errors").attr(ExceptionName(failure.status()));
      PyErr_SetObject(type.ptr(), ToText(failure.status().message()).ptr());
    }
  });
}

arrow::Status Caught(const std::function<arrow::Status()>& body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return arrow::Status::OutOfMemory("out of memory");
  } catch (const std::exception& error) {
    return arrow::Status::UnknownError("an unexpected failure: ", error.what());
  }
}

nanobind::str ToText(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace");
  if (text == nullptr) throw nanobind::python_error();
  return nanobind::steal<nanobind::str>(text);
}

}  // namespace calve::python
