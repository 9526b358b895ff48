#include "io/gzip.h"

#include <libdeflate.h>

#include <algorithm>
#include <memory>

namespace calve::io {
namespace {

// About what JSON shrinks by. The size in a member's trailer is no guide, as anyone may set it.
constexpr size_t kUsualRatio = 8;

}  // namespace

bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

Result<std::string> Gunzip(std::string_view bytes, size_t limit) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) return Status::OutOfMemory("out of memory");

  std::string text(std::min(limit, bytes.size() * kUsualRatio), '\0');
  size_t filled = 0;
  do {
    size_t used = 0;
    size_t made = 0;
    const libdeflate_result outcome =
        libdeflate_gzip_decompress_ex(inflater.get(), bytes.data(), bytes.size(),
                                      text.data() + filled, text.size() - filled, &used, &made);
    if (outcome == LIBDEFLATE_SUCCESS) {
      bytes.remove_prefix(used);
      filled += made;
    } else if (outcome != LIBDEFLATE_INSUFFICIENT_SPACE) {
      return Status::Invalid("the gzip data is damaged or cut short");
    } else if (text.size() == limit) {
      return Status::Invalid("the gzip data inflates to more than the limit of ", limit, " bytes");
    } else {
      // The member is begun again, so its room is given back first rather than copied.
      const size_t room = std::min(limit, 4 * text.size());
      text.resize(filled);
      text.shrink_to_fit();
      text.resize(room);
    }
  } while (!bytes.empty());
  text.resize(filled);
  return text;
}

}  // namespace calve::io
