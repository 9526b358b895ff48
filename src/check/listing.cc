#include "check/listing.h"

#include <ankerl/unordered_dense.h>

#include <functional>

#include "check/manifest_entries.h"
#include "plan/delete_index.h"
#include "read/deletes/key_files.h"

namespace calve::check {
namespace {

using format::ContentFile;
using plan::Entry;

// 128 bits stand for a path, since the paths themselves would outweigh all else.
using PathHash = std::pair<uint64_t, uint64_t>;

PathHash HashOfPath(std::string_view path) {
  return {ankerl::unordered_dense::hash<std::string_view>()(path),
          std::hash<std::string_view>()(path)};
}

class SeenPaths {
 public:
  explicit SeenPaths(const Subject& subject) : memory_(subject.execution.memory, 0) {}

  // False for a path that came before.
  bool Add(std::string_view path) {
    const bool is_new = hashes_.insert(HashOfPath(path)).second;
    memory_.Resize(std::ssize(hashes_) * kBytesPerPath);
    return is_new;
  }

 private:
  static constexpr int64_t kBytesPerPath = 32;

  ankerl::unordered_dense::set<PathHash> hashes_;
  runtime::Reservation memory_;
};

// The first range to come of each file that a plan cuts up. Ranges come in any order, and none need
// start at 0: Java's begin at the first row group.
class FirstRanges {
 public:
  explicit FirstRanges(const Subject& subject) : memory_(subject.execution.memory, 0) {}

  // Whether the task is a further part of a file. One that overlaps the first lists the file anew.
  bool IsContinuedBy(const task::ScanTask& task) {
    if (task.is_whole_file()) return false;
    const Range range{task.start, task.start + task.length};
    const auto [found, is_new] = ranges_.try_emplace(HashOfPath(task.file->path), range);
    memory_.Resize(std::ssize(ranges_) * kBytesPerFile);
    const Range& first = found->second;
    return !is_new && (range.start >= first.end || range.end <= first.start);
  }

 private:
  static constexpr int64_t kBytesPerFile = 48;

  struct Range {
    int64_t start = 0;
    int64_t end = 0;
  };

  ankerl::unordered_dense::map<PathHash, Range> ranges_;
  runtime::Reservation memory_;
};

Status CheckDescription(const ContentFile& file, const task::ScanContext& context) {
  if (file.content == format::Content::kData) return Status::OK();
  ARROW_RETURN_NOT_OK(plan::CheckIsMatchable(file));
  if (file.content == format::Content::kEqualityDeletes) {
    return read::EqualityKey(context, file.equality_ids).status();
  }
  return file.is_deletion_vector() ? read::CheckVectorIsPlaced(file) : Status::OK();
}

// What listings from manifests and from a catalog share.
class BasicListing : public Listing {
 public:
  BasicListing(const Subject& subject, DeleteFiles& deletes, Report& report)
      : subject_(subject), deletes_(deletes), report_(report), seen_(subject) {}

 protected:
  // Whether a data file is to be read. If not, the report has been told why.
  Result<bool> Admit(const Entry& entry) {
    if (!seen_.Add(entry.file->path)) {
      report_.AddListedTwice(report_.About(*entry.file));
      coverage_.has_repeats = true;
      return false;
    }
    const Status fault = entry.fault & CheckDescription(*entry.file, subject_.context());
    if (fault.ok()) return true;
    coverage_.has_all_data = false;
    ARROW_RETURN_NOT_OK(report_.AddFile(*entry.file, {fault}));
    return false;
  }

  ListedFile WithDeletes(format::ContentFilePtr file, const task::DeleteList& deletes) {
    ListedFile listed{std::move(file)};
    const auto add = [&](const format::ContentFilePtr& described) {
      const auto [one, is_new] = deletes_.Add(described);
      const Status fault = is_new ? CheckDescription(*described, subject_.context()) : Status::OK();
      if (!fault.ok()) one->SetOutcome({fault});
      return one;
    };
    for (const task::DeleteList::Run& run : deletes.runs()) {
      if (!run.pool) {
        for (const auto& described : deletes.FilesOf(run))
          listed.deletes.push_back(add(described)->file);
        continue;
      }
      added_.VisitOpen(run, [&](const format::ContentFilePtr& described) {
        deletes_.AddAlias(described, *add(described));
        return true;
      });
      listed.deletes.Append(run);
    }
    return listed;
  }

  const Subject& subject_;
  DeleteFiles& deletes_;
  Report& report_;

 private:
  SeenPaths seen_;
  task::DeleteChecklist added_;
};

class ManifestListing final : public BasicListing {
 public:
  using BasicListing::BasicListing;

  Result<std::optional<ListedFile>> Next() override {
    if (subject_.request.choice.snapshot == nullptr) return std::nullopt;
    if (!std::exchange(started_, true)) ARROW_RETURN_NOT_OK(Start());
    while (data_) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<Entry> entry, data_->Next());
      if (!entry) {
        End();
        break;
      }
      totals_.Add(*entry->file);
      ARROW_ASSIGN_OR_RAISE(const bool admitted, Admit(*entry));
      if (admitted) return Match(entry->file);
    }
    return std::nullopt;
  }

 private:
  Status Start() {
    ARROW_ASSIGN_OR_RAISE(can_total_, ReadManifestList(subject_, report_, manifests_));
    coverage_.has_all_data = coverage_.has_all_deletes = can_total_;
    subject_.execution.recorder->Add(&Metrics::manifests_total, std::ssize(manifests_));
    SeenPaths seen(subject_);
    std::vector<format::ManifestFile> listed = std::exchange(manifests_, {});
    for (format::ManifestFile& manifest : listed) {
      if (seen.Add(manifest.path)) {
        manifests_.push_back(std::move(manifest));
      } else {
        report_.AddListedTwice(Report::About(manifest));
        coverage_.has_repeats = true;
        can_total_ = false;
      }
    }
    ARROW_RETURN_NOT_OK(IndexDeletes());
    data_.emplace(subject_, report_, manifests_, /*of_deletes=*/false);
    return Status::OK();
  }

  Status IndexDeletes() {
    ManifestEntries entries(subject_, report_, manifests_, /*of_deletes=*/true);
    std::vector<format::ContentFilePtr> usable;
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<Entry> entry, entries.Next());
      if (!entry) break;
      totals_.Add(*entry->file);
      const auto [one, is_new] = deletes_.Add(entry->file);
      const Status fault = entry->fault & CheckDescription(*entry->file, subject_.context());
      if (!is_new) {
        report_.AddListedTwice(report_.About(*entry->file));
        coverage_.has_repeats = true;
      } else if (fault.ok()) {
        usable.push_back(entry->file);
      } else {
        one->SetOutcome({fault});
        coverage_.has_all_deletes = false;
      }
    }
    if (!entries.is_whole()) coverage_.has_all_deletes = can_total_ = false;
    ARROW_ASSIGN_OR_RAISE(index_,
                          plan::DeleteIndex::Make(std::move(usable), subject_.request.context));
    index_memory_ = runtime::Reservation(subject_.execution.memory, index_.bytes());
    return Status::OK();
  }

  ListedFile Match(const format::ContentFilePtr& file) {
    const auto matches = index_.Match(*file);
    if (matches.ok()) return WithDeletes(file, *matches);
    Finding finding = report_.About(*file);
    finding.kind = "conflicting_deletes";
    finding.message = matches.status().message();
    finding.remedy = "Roll back the commit that added the deletes, and delete the rows again.";
    report_.findings().Add(std::move(finding));
    coverage_.has_all_data = false;
    return {file};
  }

  void End() {
    if (!data_->is_whole()) coverage_.has_all_data = can_total_ = false;
    data_.reset();
    index_ = {};
    index_memory_ = {};
    if (can_total_ && !totals_.Compare(subject_, report_.findings())) {
      coverage_.has_all_data = coverage_.has_all_deletes = false;
    }
  }

  bool started_ = false;
  // Whether each manifest was read once, to its end.
  bool can_total_ = true;
  Totals totals_;
  plan::DeleteIndex index_;
  runtime::Reservation index_memory_;
  std::optional<ManifestEntries> data_;
};

// Where the catalog plans, no manifest may be read.
class CatalogListing final : public BasicListing {
 public:
  CatalogListing(const Subject& subject, DeleteFiles& deletes, Report& report)
      : BasicListing(subject, deletes, report),
        first_ranges_(subject),
        source_(plan::PlanTasks(subject.request, WithOwnRecorder(subject.execution))),
        on_stop_(subject.stop, [this] { source_->Cancel(); }) {}

  Result<std::optional<ListedFile>> Next() override {
    while (true) {
      if (next_ == tasks_.size()) {
        ARROW_ASSIGN_OR_RAISE(tasks_, source_->Next());
        next_ = 0;
        if (tasks_.empty()) return std::nullopt;
      }
      const task::ScanTask& task = tasks_[next_++];
      if (first_ranges_.IsContinuedBy(task)) continue;
      ARROW_ASSIGN_OR_RAISE(const bool admitted, Admit({task.file}));
      if (admitted) return WithDeletes(task.file, task.deletes);
    }
  }

 private:
  // The check counts the files itself.
  static stream::Execution WithOwnRecorder(stream::Execution execution) {
    execution.recorder = std::make_shared<runtime::Recorder>();
    return execution;
  }

  FirstRanges first_ranges_;
  const std::unique_ptr<task::TaskSource> source_;
  const std::stop_callback<std::function<void()>> on_stop_;
  std::vector<task::ScanTask> tasks_;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Listing> Listing::Make(const Subject& subject, DeleteFiles& deletes,
                                       Report& report) {
  if (subject.request.elsewhere) return std::make_unique<CatalogListing>(subject, deletes, report);
  return std::make_unique<ManifestListing>(subject, deletes, report);
}

}  // namespace calve::check
