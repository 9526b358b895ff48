#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "expr/expr_json.h"
#include "format/literal_text.h"
#include "format/spec_json.h"
#include "task/delete_checklist.h"
#include "task/entry_json.h"
#include "task/task_json.h"

namespace calve::task {
namespace {

using format::ContentFile;
using format::ManifestFile;

constexpr std::string_view kVersionKey = "calve-shard";
// It names runs of delete files, or cuts variants down. Any other shard keeps the version before,
// for older workers.
constexpr int64_t kNewestShardVersion = 2;

constexpr std::array<std::pair<std::string_view, std::optional<int64_t> ManifestFile::*>, 8>
    kManifestNumbers = {{
        {"length", &ManifestFile::length},
        {"added-snapshot-id", &ManifestFile::added_snapshot_id},
        {"first-row-id", &ManifestFile::first_row_id},
        {"added-files", &ManifestFile::added_files},
        {"existing-files", &ManifestFile::existing_files},
        {"deleted-files", &ManifestFile::deleted_files},
        {"added-rows", &ManifestFile::added_rows},
        {"existing-rows", &ManifestFile::existing_rows},
    }};

// Values that many tasks share, each written once and named by its place.
class SharedValues {
 public:
  // `value` outlives the pool, and `write` is called once for each address.
  template <typename Write>
  int64_t Add(const void* value, const Write& write) {
    const auto [place, is_new] = by_address_.try_emplace(value);
    if (!is_new) return place->second;
    JsonWriter out;
    write(out);
    const auto [entry, is_new_text] = by_text_.try_emplace(out.Finish(), std::ssize(texts_));
    if (is_new_text) texts_.push_back(&entry->first);
    return place->second = entry->second;
  }

  // Gives it the next place, even if it has one.
  void Append(const void* value, std::string text) {
    by_address_.try_emplace(value, std::ssize(texts_));
    texts_.push_back(&by_text_.try_emplace(std::move(text), std::ssize(texts_)).first->first);
  }
  int64_t size() const { return std::ssize(texts_); }

  void WriteTo(JsonWriter& out, std::string_view key) const {
    out.Key(key).BeginArray();
    for (const std::string* text : texts_) out.Raw(*text);
    out.EndArray();
  }

 private:
  std::unordered_map<const void*, int64_t> by_address_;
  std::unordered_map<std::string, int64_t> by_text_;
  std::vector<const std::string*> texts_;
};

void BeginFile(JsonWriter& out, const ContentFile& file, const ScanContext& context) {
  WriteFileMembers(out.BeginObject(), file, context);
  out.OptionalInt("sequence-number", file.sequence_number);
}

// The delete files of a shard. Those of a pool keep its order, so that a run of them stays one.
class DeleteTable {
 public:
  explicit DeleteTable(const Shard& shard) : context_(*shard.context) {
    std::vector<DeleteList::Pool> pools;
    DeleteChecklist seen;
    for (const ScanTask& task : shard.groups | std::views::join) {
      for (const DeleteList::Run& run : task.deletes.runs()) {
        if (!run.pool) continue;
        const auto [entry, is_new] = places_.try_emplace(run.pool, run.pool->size(), kUnused);
        if (is_new) pools.push_back(run.pool);
        seen.VisitOpen(run, [&, &places = entry->second](const format::ContentFilePtr& file) {
          places[&file - run.pool->data()] = 0;
          return true;
        });
      }
    }
    for (const DeleteList::Pool& pool : pools) {
      std::vector<int64_t>& places = places_.at(pool);
      for (size_t i = 0; i < places.size(); ++i) {
        if (places[i] == kUnused) continue;
        places[i] = files_.size();
        JsonWriter text;
        WriteFile(text, *(*pool)[i]);
        files_.Append((*pool)[i].get(), text.Finish());
      }
    }
  }

  bool has_runs() const { return !places_.empty(); }

  void WritePlaces(JsonWriter& out, const DeleteList& deletes) {
    if (deletes.empty()) return;
    out.Key("deletes").BeginArray();
    for (const DeleteList::Run& run : deletes.runs()) {
      if (run.pool) {
        const std::vector<int64_t>& places = places_.at(run.pool);
        out.BeginArray().Int(places[run.begin]).Int(places[run.end - 1]).EndArray();
        continue;
      }
      for (const format::ContentFilePtr& file : deletes.FilesOf(run)) {
        out.Int(files_.Add(file.get(), [&](JsonWriter& text) { WriteFile(text, *file); }));
      }
    }
    out.EndArray();
  }

  void WriteFiles(JsonWriter& out) const { files_.WriteTo(out, "delete-files"); }

 private:
  static constexpr int64_t kUnused = -1;

  void WriteFile(JsonWriter& out, const ContentFile& file) const {
    BeginFile(out, file, context_);
    out.EndObject();
  }

  const ScanContext& context_;
  SharedValues files_;
  std::unordered_map<DeleteList::Pool, std::vector<int64_t>> places_;
};

// With these, a worker holds only those keys of deletes that its data may have.
std::vector<format::ColumnMetrics> KeyBounds(const ScanTask& task) {
  std::vector<format::ColumnMetrics> bounds;
  const DeleteList keys = task.deletes.OfKind(format::Content::kEqualityDeletes);
  for (const format::ColumnMetrics& column : task.file->metrics) {
    const auto is_keyed_by_it = [&](const DeleteList::Run& run) {
      return std::ranges::count(keys.FilesOf(run).front()->equality_ids, column.field_id) > 0;
    };
    if (std::ranges::none_of(keys.runs(), is_keyed_by_it)) continue;
    bounds.push_back({.field_id = column.field_id,
                      .lower_bound = column.lower_bound,
                      .upper_bound = column.upper_bound});
  }
  return bounds;
}

void WriteGroups(JsonWriter& out, const Shard& shard, DeleteTable& deletes) {
  const ScanContext& context = *shard.context;
  SharedValues residuals;
  out.Key("groups").BeginArray();
  for (const std::vector<ScanTask>& group : shard.groups) {
    out.BeginArray();
    for (const ScanTask& task : group) {
      ContentFile file = *task.file;
      file.metrics = KeyBounds(task);
      file.metric_maps_given = 0;
      file.split_offsets.clear();
      BeginFile(out, file, context);
      out.Key("start").Int(task.start).Key("length").Int(task.length);
      deletes.WritePlaces(out, task.deletes);
      if (task.residual->op != expr::Op::kTrue) {
        out.Key("residual").Int(residuals.Add(task.residual.get(), [&](JsonWriter& text) {
          expr::WriteExpr(*task.residual, *context.readable_schema, text);
        }));
      }
      out.EndObject();
    }
    out.EndArray();
  }
  out.EndArray();
  deletes.WriteFiles(out);
  residuals.WriteTo(out, "residuals");
}

void WriteManifests(JsonWriter& out, const ManifestShare& share, const ScanContext& context) {
  expr::WriteExpr(*share.filter, *context.readable_schema, out.Key("filter"));
  if (share.appends) out.Key("appends").Ints(*share.appends);
  out.Key("manifests").BeginArray();
  for (const ManifestFile& manifest : share.manifests) {
    out.BeginObject().Key("path").String(manifest.path).OptionalInt("spec-id", manifest.spec_id);
    out.Key("holds-deletes").Bool(manifest.holds_deletes);
    out.Key("sequence-number").Int(manifest.sequence_number);
    for (const auto& [key, member] : kManifestNumbers) out.OptionalInt(key, manifest.*member);
    if (const auto& key = manifest.key_metadata) {
      out.Key("encrypted").Bool(true);
      if (!key->empty())
        out.Key("key-metadata").String(format::FormatHex(context.KeyToWrite(*key)));
    }
    out.EndObject();
  }
  out.EndArray();
}

Result<format::ContentFilePtr> WithSequenceNumber(Json json, Result<ContentFile> file) {
  ARROW_RETURN_NOT_OK(file);
  ARROW_RETURN_NOT_OK(json.ReadOptional("sequence-number", file->sequence_number));
  return std::make_shared<const ContentFile>(*std::move(file));
}

template <typename Value>
Result<const Value*> Pick(const std::vector<Value>& values, Json place) {
  ARROW_ASSIGN_OR_RAISE(const int64_t index, place.AsInt64());
  if (index >= 0 && index < std::ssize(values)) return &values[index];
  return place.Error(fmt::format("{} is not a place in a list of {}", index, values.size()));
}

struct ListedDelete {
  format::ContentFilePtr file;
  /// Null for a deletion vector.
  DeleteList::Pool pool;
  size_t place = 0;
  /// How many of the listed files, from this one on, follow each other in the pool too.
  size_t stretch = 1;
};

// So that the tasks share runs of deletes again, as they did when they were planned.
void FillPools(std::vector<ListedDelete>& deletes) {
  std::unordered_map<std::string, std::vector<ListedDelete*>> by_scope;
  for (ListedDelete& one : deletes) {
    if (!one.file->is_deletion_vector()) by_scope[DeleteScope(*one.file)].push_back(&one);
  }
  for (auto& [scope, members] : by_scope) {
    std::ranges::stable_sort(members, {}, [](auto* one) { return one->file->sequence_number; });
    const auto pool = std::make_shared<std::vector<format::ContentFilePtr>>();
    for (ListedDelete* one : members) {
      one->pool = pool;
      one->place = pool->size();
      pool->push_back(one->file);
    }
  }
  for (size_t next = deletes.size(); next-- > 1;) {
    ListedDelete& one = deletes[next - 1];
    if (one.pool && one.pool == deletes[next].pool && one.place + 1 == deletes[next].place) {
      one.stretch += deletes[next].stretch;
    }
  }
}

// One place, or the first and the last of a run.
Result<std::span<const ListedDelete>> PickDeletes(const std::vector<ListedDelete>& deletes,
                                                  Json item) {
  std::vector<Json> ends{item, item};
  if (item.is_array()) ARROW_RETURN_NOT_OK(item.AsArray().Value(&ends));
  if (ends.size() != 2) return item.Error("a run is its first place and its last");
  ARROW_ASSIGN_OR_RAISE(const ListedDelete* first, Pick(deletes, ends[0]));
  ARROW_ASSIGN_OR_RAISE(const ListedDelete* last, Pick(deletes, ends[1]));
  if (last < first) return item.Error("a run cannot end before it starts");
  return std::span(first, last + 1);
}

Status ReadListedDeletes(Json json, const std::vector<ListedDelete>& deletes, ScanTask& task) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, json.FindArray("deletes"));
  DeleteList::Run run;
  for (const Json item : items) {
    ARROW_ASSIGN_OR_RAISE(std::span<const ListedDelete> rest, PickDeletes(deletes, item));
    while (!rest.empty()) {
      const ListedDelete& one = rest.front();
      const size_t count = std::min(one.stretch, rest.size());
      rest = rest.subspan(count);
      if (one.pool != run.pool || one.place != run.end) {
        task.deletes.Append(std::exchange(run, {one.pool, one.place, one.place}));
      }
      if (one.pool) {
        run.end += count;
      } else {
        ARROW_RETURN_NOT_OK(AddDelete(task, one.file, item));
      }
    }
  }
  task.deletes.Append(run);
  return Status::OK();
}

// What a shard's entries name by place.
struct Lists {
  std::vector<ListedDelete> deletes;
  std::vector<expr::ExprPtr> residuals;
};

Result<ScanTask> EntryFromJson(Json json, const ScanContextPtr& context, const Lists& lists) {
  ScanTask task{.context = context, .residual = expr::True()};
  ARROW_ASSIGN_OR_RAISE(task.file, WithSequenceNumber(json, DataFileFromJson(json, *context)));
  ARROW_RETURN_NOT_OK(ReadRange(json, task));
  ARROW_RETURN_NOT_OK(ReadListedDeletes(json, lists.deletes, task));
  if (const std::optional<Json> place = json.Find("residual")) {
    ARROW_ASSIGN_OR_RAISE(const expr::ExprPtr* residual, Pick(lists.residuals, *place));
    task.residual = *residual;
  }
  return task;
}

Status ReadGroups(Json json, Shard& shard) {
  Lists lists;
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> deletes, json.FindArray("delete-files"));
  for (const Json item : deletes) {
    ARROW_ASSIGN_OR_RAISE(lists.deletes.emplace_back().file,
                          WithSequenceNumber(item, DeleteFileFromJson(item, *shard.context)));
  }
  FillPools(lists.deletes);
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> residuals, json.FindArray("residuals"));
  for (const Json item : residuals) {
    ARROW_ASSIGN_OR_RAISE(lists.residuals.emplace_back(),
                          expr::ParseExpr(item, *shard.context->readable_schema));
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> groups, json.GetArray("groups"));
  for (const Json item : groups) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> entries, item.AsArray());
    std::vector<ScanTask>& group = shard.groups.emplace_back();
    for (const Json entry : entries) {
      ARROW_ASSIGN_OR_RAISE(group.emplace_back(), EntryFromJson(entry, shard.context, lists));
    }
  }
  return Status::OK();
}

Result<ManifestShare> ManifestsFromJson(Json json, const ScanContext& context) {
  ManifestShare share;
  ARROW_ASSIGN_OR_RAISE(const Json filter, json.Get("filter"));
  ARROW_ASSIGN_OR_RAISE(share.filter, expr::ParseExpr(filter, *context.readable_schema));
  ARROW_RETURN_NOT_OK(json.ReadOptional("appends", share.appends));
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, json.GetArray("manifests"));
  for (const Json item : items) {
    ManifestFile& manifest = share.manifests.emplace_back();
    ARROW_RETURN_NOT_OK(item.Read("path", manifest.path));
    ARROW_RETURN_NOT_OK(item.ReadOptional("spec-id", manifest.spec_id));
    ARROW_RETURN_NOT_OK(item.Read("holds-deletes", manifest.holds_deletes));
    ARROW_RETURN_NOT_OK(item.Read("sequence-number", manifest.sequence_number));
    for (const auto& [key, member] : kManifestNumbers)
      ARROW_RETURN_NOT_OK(item.ReadOptional(key, manifest.*member));
    bool is_encrypted = false;
    ARROW_RETURN_NOT_OK(item.ReadOptional("encrypted", is_encrypted));
    if (is_encrypted) manifest.key_metadata.emplace();
    if (item.Find("key-metadata")) {
      ARROW_ASSIGN_OR_RAISE(manifest.key_metadata, ReadHex(item, "key-metadata"));
    }
  }
  return share;
}

}  // namespace

std::string ShardToJson(const Shard& shard) {
  DeleteTable deletes(shard);
  JsonWriter out;
  const bool is_newer = deletes.has_runs() || !shard.context->variant_paths.empty();
  out.BeginObject().Key(kVersionKey).Int(is_newer ? kNewestShardVersion : kFormatVersion);
  out.Key("index").Int(shard.index).Key("count").Int(shard.count);
  format::WriteSchema(out.Key("schema"), *shard.context->schema);
  WriteContext(out.Key("context"), *shard.context, std::nullopt);
  WriteStatistics(out.Key("statistics"), shard.statistics, *shard.context->schema);
  if (shard.lazy) {
    WriteManifests(out, *shard.lazy, *shard.context);
  } else {
    WriteGroups(out, shard, deletes);
  }
  return out.EndObject().Finish();
}

bool IsShard(Json json) { return json.Has(kVersionKey); }

Result<Shard> ShardFromJson(Json json) {
  ARROW_RETURN_NOT_OK(CheckVersion(json, kVersionKey, "shard", kNewestShardVersion));
  Shard shard;
  ARROW_ASSIGN_OR_RAISE(shard.index, json.GetId("index"));
  ARROW_ASSIGN_OR_RAISE(shard.count, json.GetId("count"));
  if (shard.index >= shard.count) return json.Get("index")->Error("must be less than count");
  ARROW_ASSIGN_OR_RAISE(const Json schema, json.Get("schema"));
  ARROW_ASSIGN_OR_RAISE(const Json context, json.Get("context"));
  ARROW_ASSIGN_OR_RAISE(shard.context, ContextFromJson(schema, std::nullopt, context));
  if (const auto statistics = json.Find("statistics")) {
    ARROW_ASSIGN_OR_RAISE(shard.statistics,
                          StatisticsFromJson(*statistics, *shard.context->schema));
  }
  if (!json.Has("manifests")) {
    ARROW_RETURN_NOT_OK(ReadGroups(json, shard));
    return shard;
  }
  if (json.Has("groups")) return json.Error("a shard has groups or manifests, not both");
  ARROW_ASSIGN_OR_RAISE(shard.lazy, ManifestsFromJson(json, *shard.context));
  return shard;
}

}  // namespace calve::task
