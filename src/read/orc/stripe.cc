#include "read/orc/stripe.h"

#include <algorithm>
#include <ostream>

#include "read/columns/selection.h"
#include "read/orc/batch_converter.h"
#include "read/orc/failure.h"
#include "read/orc/fetched_input.h"
#include "read/orc/statistics.h"

namespace calve::read::orc_format {
namespace {

// Up to this size a stripe is fetched whole, rather than its footer and then some of its streams.
constexpr int64_t kSmallStripe = 1 << 20;

class Stripe final : public RowGroupReader {
 public:
  Stripe(const FileLayout& file, const StripePlace& place)
      : file_(file), place_(place), wanted_{place.rows}, next_row_(place.rows.first) {}

  std::optional<RowSpan> rows() const override { return place_.rows; }

  Result<std::optional<stream::Wait>> Load(stream::FileBytes& bytes,
                                           const LoadRequest& request) override {
    return WithLiborc("a stripe's footer or index cannot be decoded: the file is damaged",
                      [&] { return Fetch(bytes, request); });
  }

  Result<RowSpan> NextWindow(const BatchLimits& limits) override {
    return WithLiborc("a stripe's values cannot be decoded: the file is damaged",
                      [&] { return Decode(limits); });
  }

  Result<ArrayPtr> Read(size_t column, const Selection& selection) override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr array,
                          converter_->Convert(file_.projection->columns[column]));
    return Select(array, selection);
  }

 private:
  struct Pass {
    std::unique_ptr<orc::RowReader> rows;
    std::unique_ptr<orc::ColumnVectorBatch> batch;
  };

  Result<std::optional<stream::Wait>> Fetch(stream::FileBytes& bytes, const LoadRequest& request) {
    if (reader_ || wanted_.empty() || file_.leaves.empty()) return std::nullopt;
    if (streams_.empty()) {
      const bool narrows = request.filter && !file_.projection->tested.empty() && file_.can_seek;
      std::vector<io::ByteRange> first{place_.footer};
      if (narrows) first.push_back(place_.row_index);
      if (place_.whole.length <= kSmallStripe) first = {place_.whole};
      ARROW_ASSIGN_OR_RAISE(auto wait, bytes.Want(std::move(first)));
      if (wait) return wait;
      const std::unique_ptr<orc::Reader> reader = Open(bytes);
      if (narrows && reader->hasCorrectStatistics()) Narrow(*reader, *request.filter);
      if (wanted_.empty()) return std::nullopt;
      FindStreams(*reader->getStripe(place_.index));
    }
    ARROW_ASSIGN_OR_RAISE(auto wait, bytes.Want(streams_));
    if (wait) return wait;
    reader_ = Open(bytes);
    return std::nullopt;
  }

  Result<RowSpan> Decode(const BatchLimits& limits) {
    const auto span = std::ranges::upper_bound(wanted_, next_row_, {}, &RowSpan::end);
    if (span == wanted_.end()) return RowSpan{place_.rows.end(), 0};
    const double fitting = static_cast<double>(limits.bytes) / std::max(file_.bytes_per_row, 1.0);
    const int64_t rows_at_once = std::clamp<int64_t>(static_cast<int64_t>(fitting), 1,
                                                     std::min(limits.rows, place_.rows.count));
    const int64_t first = std::max(next_row_, span->first);
    const RowSpan window{first, std::min(rows_at_once, span->end() - first)};
    if (reader_ && passes_.empty()) StartPasses(rows_at_once);
    for (const auto& [rows, batch] : passes_) {
      // liborc reads as many rows as the batch says it can hold.
      batch->capacity = window.count;
      if (first != next_row_) rows->seekToRow(first);
      if (!rows->next(*batch) || static_cast<int64_t>(batch->numElements) != window.count) {
        return Status::Invalid("a stripe does not have the rows that the footer records");
      }
    }
    next_row_ = window.end();
    return window;
  }

  std::unique_ptr<orc::Reader> Open(const stream::FileBytes& bytes) {
    return orc::createReader(
        std::make_unique<FetchedInput>(bytes),
        orc::ReaderOptions().setSerializedFileTail(file_.tail).setErrorStream(unheard_));
  }

  void StartPasses(int64_t rows_at_once) {
    for (const int32_t scale : {0, kFullScale}) {
      if (scale == kFullScale && !file_.has_unsized_decimal) break;
      auto rows = reader_->createRowReader(orc::RowReaderOptions()
                                               .includeTypes(file_.leaves)
                                               .range(place_.whole.offset, place_.whole.length)
                                               .forcedScaleOnHive11Decimal(scale)
                                               .throwOnHive11DecimalOverflow(scale == 0));
      auto batch = rows->createRowBatch(rows_at_once);
      passes_.push_back({std::move(rows), std::move(batch)});
    }
    converter_ = std::make_unique<BatchConverter>(
        passes_[0].rows->getSelectedType(), *passes_[0].batch,
        file_.has_unsized_decimal ? passes_[1].batch.get() : nullptr);
  }

  void FindStreams(const orc::StripeInformation& stripe) {
    streams_ = {place_.footer};
    for (uint64_t i = 0; i < stripe.getNumberOfStreams(); ++i) {
      const auto stream = stripe.getStreamInformation(i);
      const uint64_t column = stream->getColumnId();
      if (column >= file_.selected.size() || !file_.selected[column]) continue;
      streams_.push_back(
          {static_cast<int64_t>(stream->getOffset()), static_cast<int64_t>(stream->getLength())});
    }
  }

  // By a stripe's statistics, or by those of one stride of its row index.
  bool MayMatch(const expr::ExprPtr& filter, int64_t rows, const orc::StripeStatistics& stripe,
                std::optional<uint32_t> stride) const {
    const expr::ExprPtr left = expr::Simplify(filter, [&](const expr::Term& term) {
      const auto tested = file_.projection->tested.find(term.field_id);
      if (tested == file_.projection->tested.end()) return expr::Bounds();
      const auto column = static_cast<uint32_t>(tested->second->source->handle);
      if (column >= stripe.getNumberOfColumns() ||
          (stride && *stride >= stripe.getNumberOfRowIndexStats(column))) {
        return expr::Bounds();
      }
      const orc::ColumnStatistics* statistics = stride
                                                    ? stripe.getRowIndexStatistics(column, *stride)
                                                    : stripe.getColumnStatistics(column);
      return statistics ? BoundsFrom(*statistics, rows, *term.type) : expr::Bounds();
    });
    return left->op != expr::Op::kFalse;
  }

  // By the stripe's statistics, and then by those of each stride of its row index.
  void Narrow(const orc::Reader& reader, const expr::ExprPtr& filter) {
    if (place_.index >= reader.getNumberOfStripeStatistics()) return;
    const auto stripe = reader.getStripeStatistics(place_.index);
    if (!MayMatch(filter, place_.rows.count, *stripe, std::nullopt)) {
      wanted_.clear();
      file_.recorder->Add(&Metrics::row_groups_pruned_by_statistics);
      return;
    }
    const auto stride = static_cast<int64_t>(reader.getRowIndexStride());
    if (stride <= 0) return;
    wanted_.clear();
    for (int64_t first = 0; first < place_.rows.count; first += stride) {
      const int64_t count = std::min(stride, place_.rows.count - first);
      if (MayMatch(filter, count, *stripe, static_cast<uint32_t>(first / stride))) {
        Extend(wanted_, {place_.rows.first + first, count});
      }
    }
    file_.recorder->Add(&Metrics::rows_pruned_by_page_index,
                        place_.rows.count - CountRows(wanted_));
  }

  const FileLayout& file_;
  const StripePlace place_;
  // These count from the start of the file.
  RowSet wanted_;
  int64_t next_row_;
  std::vector<io::ByteRange> streams_;
  // For liborc's warnings of decimals that wrap round.
  std::ostream unheard_{nullptr};
  std::unique_ptr<orc::Reader> reader_;
  std::vector<Pass> passes_;
  std::unique_ptr<BatchConverter> converter_;
};

}  // namespace

std::unique_ptr<RowGroupReader> MakeStripeReader(const FileLayout& file, const StripePlace& place) {
  return std::make_unique<Stripe>(file, place);
}

}  // namespace calve::read::orc_format
