#include "cli/read_text.h"

#include <arrow/util/io_util.h>
#include <unistd.h>

#include <array>

namespace calve::cli {

arrow::Result<std::string> ReadText(const std::string& path) {
  arrow::internal::FileDescriptor file;
  if (path != "-") {
    ARROW_ASSIGN_OR_RAISE(const auto name, arrow::internal::PlatformFilename::FromString(path));
    ARROW_ASSIGN_OR_RAISE(file, arrow::internal::FileOpenReadable(name));
  }
  std::string text;
  std::array<uint8_t, 16384> piece{};
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const int64_t size,
                          arrow::internal::FileRead(path == "-" ? STDIN_FILENO : file.fd(),
                                                    piece.data(), piece.size()));
    if (size == 0) return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
    text.append(piece.begin(), piece.begin() + size);
  }
}

}  // namespace calve::cli
