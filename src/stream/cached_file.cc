#include "stream/cached_file.h"

namespace calve::stream {

std::shared_ptr<CachedFile> CachedFile::Find(const std::string& uri, const std::string& path,
                                             int64_t size, std::span<const io::ByteRange> ranges) {
  // Whatever is wrong here, the fetch that follows reports.
  const auto file = io::LocalFile::Open(uri, path);
  if (!file.ok() || (*file)->size() != size || !(*file)->IsCached(ranges)) return nullptr;
  return std::make_shared<CachedFile>(uri, path, size);
}

Status CachedFile::Read(io::ByteRange range, uint8_t* out) {
  if (!file_) {
    ARROW_ASSIGN_OR_RAISE(file_, io::LocalFile::Open(uri_, path_));
  }
  if (file_->size() != size_) {
    return Status::IOError(uri_, ": the file changed while it was being read");
  }
  return file_->Read(range, out);
}

}  // namespace calve::stream
