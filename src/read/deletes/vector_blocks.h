#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "format/content_file.h"
#include "runtime/byte_cache.h"
#include "stream/execution.h"
#include "stream/unit.h"

namespace calve::read {

/// Shares the blocks of encrypted Puffin files between the deletion vectors that lie in them. A
/// block is authenticated only as a whole, and may hold thousands. Thread-safe.
class VectorBlocks {
 public:
  /// The blocks around one vector. All but `work` may be used only once that is done.
  struct Span {
    struct Content {
      Result<std::string> plain = std::string();
      runtime::Reservation memory;
    };

    /// What a vector's manifest says that it is.
    Result<std::string_view> BlobOf(const format::ContentFile& vector) const;
    int64_t bytes() const { return range.length; }

    io::ByteRange range;
    std::shared_ptr<stream::SharedWork> work;
    std::shared_ptr<Content> content;
  };

  explicit VectorBlocks(stream::Execution execution);

  /// `vector` has key metadata.
  Result<std::shared_ptr<const Span>> Around(const format::ContentFile& vector);

 private:
  const stream::Execution execution_;
  std::mutex mutex_;
  runtime::ByteCache<Span> spans_;
};

}  // namespace calve::read
