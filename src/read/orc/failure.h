#pragma once

#include <orc/Exceptions.hh>

#include <new>
#include <string_view>
#include <typeinfo>

#include "base/status.h"

namespace calve::read::orc_format {

/// Runs `body`, and says in calve's words what it throws: `otherwise`, where that shows damage.
template <typename Body>
auto WithLiborc(std::string_view otherwise, const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return CurrentExceptionStatus();
  } catch (const orc::NotImplementedYet&) {
    return Status::NotImplemented(
        "the ORC file has a codec, a type or an encoding that is not supported, or is damaged");
  } catch (const std::exception& error) {
    // liborc's headers do not declare this class.
    if (std::string_view(typeid(error).name()).find("TimezoneError") == std::string_view::npos) {
      return Status::Invalid(otherwise);
    }
    return Status::Invalid(
        "the time zone of the ORC file's writer is not in this machine's database: install "
        "tzdata, or set TZDIR to its folder");
  }
}

}  // namespace calve::read::orc_format
