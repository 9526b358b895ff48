#include "changes/digest_unit.h"

#include <arrow/record_batch.h>

#include <utility>

namespace calve::changes {
namespace {

class DigestUnit final : public stream::Unit {
 public:
  DigestUnit(stream::UnitPtr unit, Digest digest, bool postpones)
      : unit_(std::move(unit)), digest_(std::move(digest)), postpones_(postpones) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    ARROW_ASSIGN_OR_RAISE(stream::Step step, unit_->Advance(std::move(fetched)));
    if (auto* children = std::get_if<stream::Children>(&step)) {
      for (stream::UnitPtr& child : children->units) {
        child = std::make_unique<DigestUnit>(std::move(child), digest_, postpones_);
      }
    }
    const auto* item = std::get_if<stream::Item>(&step);
    if (item == nullptr) return step;
    const BatchPtr batch = std::static_pointer_cast<arrow::RecordBatch>(item->value);
    if (postpones_) {
      return stream::Item{std::make_shared<Postponed>(Postponed{batch, digest_}), item->rows,
                          item->bytes};
    }
    ARROW_ASSIGN_OR_RAISE(const BatchPtr given, digest_(*batch));
    if (!given) return stream::Ready{};
    int64_t bytes = 0;
    for (const read::ArrayPtr& column : given->column_data()) bytes += read::BytesHeld(*column);
    return stream::Item{given, given->num_rows(), bytes};
  }

  const std::string& name() const override { return unit_->name(); }

 private:
  const stream::UnitPtr unit_;
  const Digest digest_;
  const bool postpones_;
};

}  // namespace

stream::UnitPtr MakeDigestUnit(stream::UnitPtr unit, Digest digest) {
  return std::make_unique<DigestUnit>(std::move(unit), std::move(digest), false);
}

stream::UnitPtr MakePostponingUnit(stream::UnitPtr unit, Digest digest) {
  return std::make_unique<DigestUnit>(std::move(unit), std::move(digest), true);
}

}  // namespace calve::changes
