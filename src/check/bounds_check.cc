#include "check/bounds_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/literal_binary.h"
#include "format/literal_text.h"
#include "format/time_units.h"
#include "plan/value_range.h"

namespace calve::check {
namespace {

using format::Literal;

// A footer's bounds are outer limits too. Whether this one may lie beyond `recorded` for no other
// reason: it is a cut string, or an ORC time, which is widened by a day for the writer's zone.
bool MayBeLoose(const Literal& found, const Literal& recorded, const format::Type& type,
                format::FileFormat file_format) {
  if (found.is_bytes()) {
    constexpr ptrdiff_t kShortestCut = 16;
    constexpr ptrdiff_t kLongestCharacter = 4;
    const std::string& cut = found.bytes();
    const auto differs = std::ranges::mismatch(cut, recorded.bytes()).in1;
    return std::ssize(cut) >= kShortestCut && recorded.bytes().size() > cut.size() &&
           cut.end() - differs <= kLongestCharacter;
  }
  if (!type.is_timestamp() || file_format != format::FileFormat::kOrc) return false;
  const format::Int128 gap = format::Int128{found.integer()} - recorded.integer();
  return std::max(gap, -gap) <= 2 * format::kSecondsPerDay * format::UnitsPerSecond(type);
}

class BoundsComparison {
 public:
  BoundsComparison(const format::ContentFile& described, const read::FileReader& file)
      : described_(described), file_(file) {}

  void Visit(const std::vector<read::ColumnPlan>& fields, const std::string& prefix) {
    for (const read::ColumnPlan& field : fields) {
      if (field.source == nullptr) continue;
      if (field.type->id == format::TypeId::kStruct) {
        Visit(field.children, prefix + field.name + ".");
      } else if (plan::HasAgreedOrder(*field.type)) {
        Compare(field, prefix);
      }
    }
  }

  std::vector<WrongBounds> wrong;

 private:
  bool Exceeds(const expr::Bounds& found, const Literal& lower, const Literal& upper,
               const format::Type& type) const {
    const auto beyond = [&](const Literal& own, const Literal& recorded, int direction) {
      return !own.is_null() && !own.is_nan() && !recorded.is_null() && !recorded.is_nan() &&
             (direction < 0 ? own.Compare(recorded) < 0 : own.Compare(recorded) > 0) &&
             !MayBeLoose(own, recorded, type, described_.format);
    };
    return beyond(found.lower, lower, -1) || beyond(found.upper, upper, 1);
  }

  void Compare(const read::ColumnPlan& field, const std::string& prefix) {
    const format::ColumnMetrics* metrics = described_.FindMetrics(field.field_id);
    if (metrics == nullptr) return;
    const format::Type& type = *field.type;
    const auto decode = [&](const std::optional<std::string>& bytes) {
      return bytes ? format::LiteralFromBinary(type, *bytes).value_or(Literal()) : Literal();
    };
    const Literal lower = decode(metrics->lower_bound);
    const Literal upper = decode(metrics->upper_bound);
    const expr::Bounds found = file_.BoundsOf(field);
    if (!Exceeds(found, lower, upper, type)) return;
    const auto text = [&](const Literal& limit) { return format::LiteralToText(type, limit); };
    const expr::Bounds believed = expr::FileBounds(described_, field.field_id, type);
    wrong.push_back(
        {fmt::format("its manifest bounds {}{} by {} and {}, but its footer by {} and {}", prefix,
                     field.name, text(lower), text(upper), text(found.lower), text(found.upper)),
         Exceeds(found, believed.lower, believed.upper, type)});
  }

  const format::ContentFile& described_;
  const read::FileReader& file_;
};

}  // namespace

std::vector<WrongBounds> FindWrongBounds(const format::ContentFile& described,
                                         const read::FileReader& file,
                                         const std::vector<read::ColumnPlan>& columns) {
  BoundsComparison comparison(described, file);
  comparison.Visit(columns, "");
  return std::move(comparison.wrong);
}

}  // namespace calve::check
