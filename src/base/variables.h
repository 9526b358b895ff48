#pragma once

#include <cstdlib>
#include <string>

namespace calve {

/// An environment variable. Empty if it is unset.
inline std::string VariableText(const char* name) {
  const char* const text = std::getenv(name);
  return text == nullptr ? "" : text;
}

/// `given`, or else `TMPDIR`, or else /tmp.
inline std::string FolderForSpills(const std::string& given) {
  const std::string folder = given.empty() ? VariableText("TMPDIR") : given;
  return folder.empty() ? "/tmp" : folder;
}

}  // namespace calve
