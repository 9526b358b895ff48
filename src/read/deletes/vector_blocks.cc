#include "read/deletes/vector_blocks.h"

#include <arrow/buffer.h>
#include <fmt/format.h>

#include <algorithm>

#include "encryption/gcm_stream.h"
#include "encryption/keyring.h"
#include "read/edition.h"
#include "stream/file_bytes.h"

namespace calve::read {
namespace {

// Blocks that no vector is waiting for are kept in so small a part of the memory limit.
constexpr int64_t kKeptBlocksDivisor = 16;

// A failure is left for each vector to report, as if it had fetched the blocks itself.
class SpanUnit final : public stream::Unit {
 public:
  SpanUnit(stream::FileBytes bytes, const VectorBlocks::Span& span)
      : bytes_(std::move(bytes)), range_(span.range), content_(span.content) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    bytes_.Add(std::move(fetched));
    Result<std::optional<stream::Wait>> wait = bytes_.Want({range_});
    if (!wait.ok()) return Recover(wait.status());
    if (std::optional<stream::Wait>& more = *wait) {
      more->may_fail = true;
      return *std::move(more);
    }
    // A copy, since fetched bytes count as read ahead for as long as they are held.
    content_->plain = bytes_.Get(range_).Map([](const auto& plain) { return plain->ToString(); });
    content_->memory.Resize(range_.length);
    return stream::Done{};
  }

  Result<stream::Step> Recover(const Status& failure) override {
    content_->plain = failure;
    return stream::Done{};
  }

  const std::string& name() const override { return bytes_.uri(); }

 private:
  stream::FileBytes bytes_;
  const io::ByteRange range_;
  const std::shared_ptr<VectorBlocks::Span::Content> content_;
};

}  // namespace

Result<std::string_view> VectorBlocks::Span::BlobOf(const format::ContentFile& vector) const {
  ARROW_RETURN_NOT_OK(content->plain.status());
  return std::string_view(*content->plain)
      .substr(vector.content_offset.value_or(0) - range.offset, vector.content_size.value_or(0));
}

VectorBlocks::VectorBlocks(stream::Execution execution)
    : execution_(std::move(execution)), spans_(execution_.memory->limit() / kKeptBlocksDivisor) {}

Result<std::shared_ptr<const VectorBlocks::Span>> VectorBlocks::Around(
    const format::ContentFile& vector) {
  constexpr int64_t kBlock = encryption::gcm_stream::kBlockSize;
  ARROW_ASSIGN_OR_RAISE(auto key, execution_.keys->OfFile(vector.key_metadata));
  stream::FileBytes bytes(vector.path, vector.file_size, {}, EditionOf(vector));
  bytes.DecryptWith(std::move(key), execution_.memory);
  const int64_t offset = vector.content_offset.value_or(0);
  const int64_t size = vector.content_size.value_or(0);
  if (offset < 0 || size < 0 || offset > bytes.size() - size) {
    return Status::Invalid("the deletion vector lies outside its encrypted file");
  }
  const int64_t from = offset / kBlock * kBlock;
  const int64_t length =
      std::min((offset - from + size + kBlock - 1) / kBlock * kBlock, bytes.size() - from);
  const std::string name =
      fmt::format("{} {} {} {}", from, length, vector.key_metadata.value_or(""), vector.path);
  const std::lock_guard lock(mutex_);
  return spans_.GetOrMake(name, [&] {
    auto made = std::make_shared<Span>();
    made->range = {from, length};
    made->content = std::make_shared<Span::Content>(
        Span::Content{.memory = runtime::Reservation(execution_.memory, 0)});
    made->work =
        std::make_shared<stream::SharedWork>(std::make_unique<SpanUnit>(std::move(bytes), *made));
    return made;
  });
}

}  // namespace calve::read
