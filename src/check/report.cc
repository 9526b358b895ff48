#include "check/report.h"

#include <fmt/format.h>

#include "base/amount_text.h"
#include "format/literal_text.h"
#include "format/time_units.h"

namespace calve::check {
namespace {

using format::ContentFile;

constexpr std::string_view kVectorType = "deletion_vector";
constexpr std::string_view kRestore =
    "Restore the file from a backup or an older object version, or roll the table back to a "
    "snapshot that checks whole.";

std::string_view TypeOf(const ContentFile& file) {
  if (file.content == format::Content::kData) return "data";
  if (file.content == format::Content::kEqualityDeletes) return "equality_deletes";
  return file.is_deletion_vector() ? kVectorType : "position_deletes";
}

// Years, months and hours as a calendar has them, and not as counts from 1970.
std::string PartitionValueText(const format::PartitionField& field, const format::Literal& value) {
  using Kind = format::Transform::Kind;
  const Kind kind = field.transform.kind;
  const bool is_count = kind == Kind::kYear || kind == Kind::kMonth || kind == Kind::kHour;
  if (!is_count || value.is_null() || field.type->id != format::TypeId::kInt) {
    return format::LiteralToText(*field.type, value);
  }
  const int64_t count = value.integer();
  if (kind == Kind::kYear) return std::to_string(1970 + count);
  const int64_t period = kind == Kind::kMonth ? 12 : 24;
  const int64_t whole = format::FloorDiv(count, period);
  const int64_t rest = count - whole * period;
  return kind == Kind::kMonth ? fmt::format("{}-{:02}", 1970 + whole, rest + 1)
                              : fmt::format("{}-{:02}", format::FormatDate(whole), rest);
}

// The failure's own words, less the file's name.
std::string CauseOf(const Status& failure, const std::string& path) {
  std::string_view text = failure.message();
  if (text.starts_with(path + ": ")) text.remove_prefix(path.size() + 2);
  return text.empty() ? failure.CodeAsString() : std::string(text);
}

void DescribeFailure(const Outcome& outcome, std::optional<int64_t> recorded_size,
                     Finding& finding) {
  finding.message = CauseOf(outcome.failure, finding.file);
  finding.kind = "unreadable";
  finding.remedy = kRestore;
  if (io::IsNotFound(outcome.failure)) {
    finding.kind = "missing";
  } else if (outcome.is_from_store) {
    finding.remedy =
        "See that the file exists and that you may read it, then check again. S3 denies access to "
        "a missing object where you may not list its bucket.";
  } else if (outcome.failure.IsNotImplemented()) {
    finding.kind = "unsupported";
    finding.remedy = "Check the file with the engine that wrote it: calve cannot read it.";
  } else if (outcome.size && outcome.size < recorded_size) {
    finding.kind = "truncated";
    finding.recorded = recorded_size;
    finding.actual = outcome.size;
    finding.message = fmt::format("{} of {} are left: {}", Grouped(*outcome.size),
                                  Counted(recorded_size.value_or(0), "byte"), finding.message);
  }
}

}  // namespace

bool IsSound(const ContentFile& file, const Outcome& outcome, const task::ScanContext& context) {
  return outcome.failure.ok() && (outcome.rows == file.record_count || file.record_count < 0 ||
                                  !context.trust_record_counts);
}

std::string Report::PartitionOf(const ContentFile& file) const {
  const auto spec = subject_.context().specs.find(file.spec_id);
  if (spec == subject_.context().specs.end()) return "";
  const std::vector<format::PartitionField>& fields = spec->second->fields;
  std::string text;
  for (size_t i = 0; i < std::min(fields.size(), file.partition.size()); ++i) {
    if (fields[i].transform.kind == format::Transform::Kind::kVoid) continue;
    text += fmt::format("{}{}={}", text.empty() ? "" : "/", fields[i].name,
                        PartitionValueText(fields[i], file.partition[i]));
  }
  return text;
}

Finding Report::About(const ContentFile& file) const {
  return {.file_type = TypeOf(file), .file = file.path, .partition = PartitionOf(file)};
}

Finding Report::About(const format::ManifestFile& manifest) {
  return {.file_type = "manifest", .file = manifest.path};
}

void Report::AddOutcome(Finding about, std::optional<int64_t> recorded_size,
                        const Outcome& outcome) {
  if (!outcome.failure.ok()) {
    DescribeFailure(outcome, recorded_size, about);
  } else if (recorded_size && outcome.size && outcome.size != recorded_size) {
    about.severity = Severity::kAdvice;
    about.kind = "wrong_size";
    about.recorded = recorded_size;
    about.actual = outcome.size;
    about.message = fmt::format("the file has {}, but is recorded with {}",
                                Counted(*outcome.size, "byte"), Grouped(*recorded_size));
    about.remedy =
        "Rewrite the file, or register it again with its true size: calve reads it, but a reader "
        "that trusts the recorded size fails.";
  } else {
    return;
  }
  const bool is_of_whole_file = outcome.is_from_store || about.kind != "unreadable";
  if (about.file_type == kVectorType && is_of_whole_file &&
      !told_.emplace(about.file, about.kind).second) {
    return;
  }
  findings_.Add(std::move(about));
}

Status Report::AddList(const std::string& path, const Outcome& outcome) {
  AddOutcome({.file_type = "manifest_list", .file = path}, std::nullopt, outcome);
  return reach_.Note(path, outcome);
}

Status Report::AddManifest(const format::ManifestFile& manifest, const Outcome& outcome) {
  AddOutcome(About(manifest), manifest.length, outcome);
  return reach_.Note(manifest.path, outcome);
}

Status Report::AddFile(const ContentFile& file, const Outcome& outcome) {
  const bool is_miscounted = outcome.failure.ok() && !IsSound(file, outcome, subject_.context());
  // A file of another size and another count was most likely replaced, which is one finding.
  if (!is_miscounted && (!outcome.failure.ok() || outcome.size != file.file_size)) {
    AddOutcome(About(file), file.file_size, outcome);
  }
  AddWrongRowCount(file, outcome, file.record_count, "manifest",
                   is_miscounted ? Severity::kFault : Severity::kAdvice);
  if (outcome.stated_rows) {
    AddWrongRowCount(file, outcome, *outcome.stated_rows, "footer", Severity::kAdvice);
  }
  return data_reach_.Note(file.path, outcome);
}

void Report::AddWrongRowCount(const ContentFile& file, const Outcome& outcome, int64_t recorded,
                              std::string_view recorder, Severity severity) {
  if (!outcome.failure.ok() || outcome.rows == recorded) return;
  Finding finding = About(file);
  finding.severity = severity;
  finding.kind = "wrong_row_count";
  finding.recorded = recorded;
  finding.actual = outcome.rows;
  finding.message =
      fmt::format("it has {}, but its {} records {}", Counted(outcome.rows.value_or(0), "row"),
                  recorder, Grouped(recorded));
  finding.remedy =
      "If the file was replaced, restore it, and else rewrite it. A scan gives the file's own "
      "rows; "
      "with read.record-counts=footer a count is sure to as well.";
  findings_.Add(std::move(finding));
}

void Report::AddWrongBounds(const ContentFile& file, const WrongBounds& bounds) {
  Finding finding = About(file);
  finding.severity = bounds.misleads ? Severity::kFault : Severity::kAdvice;
  finding.kind = "wrong_bounds";
  finding.message = bounds.message;
  finding.remedy =
      bounds.misleads
          ? "Rewrite the file. Until then a filter can lose its rows, unless pruning is off."
          : "Rewrite the file: calve allows for such bounds, but other readers lose rows.";
  findings_.Add(std::move(finding));
}

void Report::AddUnlistedRows(const format::ManifestFile& manifest, int64_t rows) {
  Finding finding = About(manifest);
  finding.severity = Severity::kAdvice;
  finding.kind = "wrong_total";
  finding.recorded = manifest.Live().value_or(format::FilesAndRows{}).rows;
  finding.actual = rows;
  finding.message = fmt::format("its files are recorded with {}, but the manifest list has {}",
                                Counted(rows, "row"), Grouped(finding.recorded.value_or(0)));
  finding.remedy = "Rewrite the manifests (rewrite_manifests). Until then a count opens its files.";
  findings_.Add(std::move(finding));
}

Status Report::EndFiles() {
  ARROW_RETURN_NOT_OK(reach_.Settle());
  return data_reach_.Settle();
}

void Report::AddCutList(const std::string& path, const Status& cause) {
  findings_.Add({.kind = "truncated",
                 .file_type = "manifest_list",
                 .file = path,
                 .message = cause.message(),
                 .remedy = kRestore});
}

void Report::AddListedTwice(Finding about) {
  about.kind = "listed_twice";
  about.message = "the snapshot lists it more than once, so a scan reads it more than once";
  about.remedy =
      "Roll back the commit that added it again, or remove the file from the table and add it "
      "once.";
  findings_.Add(std::move(about));
}

}  // namespace calve::check
