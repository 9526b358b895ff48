#include "task/task_json.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "expr/expr_json.h"
#include "expr/rewrite.h"
#include "format/spec_json.h"
#include "task/entry_json.h"

namespace calve::task {
namespace {

using format::ContentFile;

constexpr std::string_view kTaskType = "file-scan-task";
// It has a residual of its own or cuts variants down, which an older reader would ignore.
constexpr int64_t kVersionBeyondJava = 2;
// A plan has one context for each partition spec, so only a mix of many plans reaches this.
constexpr size_t kMaxContextsKept = 64;

// The parts of a task's line that its context and spec decide, which are most of it.
struct SharedText {
  std::weak_ptr<const ScanContext> source;
  int32_t spec_id = 0;
  std::string schema;
  std::string spec;
  std::string context;
};

// Tasks are written in long runs of one context, so each thread remembers the last.
const SharedText& SharedTextOf(const ScanTask& task) {
  thread_local SharedText last;
  const int32_t spec_id = task.file->spec_id;
  if (last.spec_id == spec_id && last.source.lock() == task.context) return last;
  SharedText text{task.context, spec_id};
  JsonWriter out;
  format::WriteSchema(out, *task.context->schema);
  text.schema = out.Finish();
  format::WritePartitionSpec(out, *task.context->specs.at(spec_id));
  text.spec = out.Finish();
  WriteContext(out, *task.context, spec_id);
  text.context = out.Finish();
  last = std::move(text);
  return last;
}

// Keeps at least the same rows, since nothing negates a leaf. Null where Java has all of the tests.
expr::ExprPtr WidenedForJava(const expr::Expr& residual) {
  return expr::RewriteLeaves(
      residual, [](const expr::Expr& leaf) { return leaf.test ? expr::True() : nullptr; });
}

void WriteExtension(JsonWriter& out, const ScanTask& task, std::string_view context,
                    bool is_widened) {
  const bool numbered_deletes = std::ranges::any_of(
      task.deletes, [](const auto& file) { return file->sequence_number.has_value(); });
  if (context == "{}" && !task.file->sequence_number && !numbered_deletes && !is_widened) return;

  const bool is_newer = is_widened || !task.context->variant_paths.empty();
  out.Key("calve").BeginObject().Key("version").Int(is_newer ? kVersionBeyondJava : kFormatVersion);
  if (is_widened) {
    expr::WriteExpr(*task.residual, *task.context->readable_schema, out.Key("residual-filter"));
  }
  out.OptionalInt("sequence-number", task.file->sequence_number);
  if (numbered_deletes) {
    out.Key("delete-sequence-numbers").BeginArray();
    for (const auto& file : task.deletes) {
      if (const auto& number = file->sequence_number) {
        out.Int(*number);
      } else {
        out.Null();
      }
    }
    out.EndArray();
  }
  out.Key("context").Raw(context).EndObject();
}

Status CheckKind(Json json) {
  if (!json.is_object()) return json.Error("a task is a JSON object");
  if (json.Has("delete-file-references")) {
    return Status::Invalid(
        "$.delete-file-references: these point into a REST response, and mean nothing in a task "
        "on its own; list the files themselves in delete-files");
  }
  std::string_view type = kTaskType;
  ARROW_RETURN_NOT_OK(json.ReadOptional("task-type", type));
  if (AsciiLower(type) != kTaskType) {
    return json.Get("task-type")
        ->Error(fmt::format("calve runs a {}, not '{:.80}'", kTaskType, type));
  }
  const std::optional<Json> extension = json.Find("calve");
  return extension ? CheckVersion(*extension, "version", "task", kVersionBeyondJava) : Status::OK();
}

// A missing list means no deletes. A null one is more likely a list that was lost.
Status ReadDeletes(Json json, std::optional<Json> numbers_json, ScanTask& task) {
  std::vector<Json> items;
  if (json.Has("delete-files")) ARROW_RETURN_NOT_OK(json.GetArray("delete-files").Value(&items));
  std::vector<Json> numbers;
  if (numbers_json) {
    ARROW_ASSIGN_OR_RAISE(numbers, numbers_json->AsArray());
    if (numbers.size() != items.size())
      return numbers_json->Error("expected one for each of the delete-files");
  }
  for (size_t i = 0; i < items.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(ContentFile file, DeleteFileFromJson(items[i], *task.context));
    if (!numbers.empty() && !numbers[i].is_null()) {
      ARROW_ASSIGN_OR_RAISE(file.sequence_number, numbers[i].AsInt64());
    }
    ARROW_RETURN_NOT_OK(
        AddDelete(task, std::make_shared<const ContentFile>(std::move(file)), items[i]));
  }
  return Status::OK();
}

}  // namespace

std::string TaskToJson(const ScanTask& task) {
  const ScanContext& context = *task.context;
  const SharedText& shared = SharedTextOf(task);
  JsonWriter out;
  out.BeginObject().Key("task-type").String(kTaskType);
  out.Key("schema").Raw(shared.schema).Key("spec").Raw(shared.spec);
  WriteFileMembers(out.Key("data-file").BeginObject(), *task.file, context);
  out.EndObject().Key("start").Int(task.start).Key("length").Int(task.length);
  out.Key("delete-files").BeginArray();
  for (const auto& file : task.deletes) {
    WriteFileMembers(out.BeginObject(), *file, context);
    out.EndObject();
  }
  out.EndArray().Key("residual-filter");
  const expr::ExprPtr widened = WidenedForJava(*task.residual);
  if (task.residual_json && !widened) {
    out.Raw(*task.residual_json);
  } else {
    WriteJavaResidual(out, widened ? widened : task.residual, *context.readable_schema);
  }
  WriteExtension(out, task, shared.context, widened != nullptr);
  return out.EndObject().Finish();
}

Result<ScanContextPtr> TaskParser::ContextOf(Json json) {
  ARROW_ASSIGN_OR_RAISE(const Json schema, json.Get("schema"));
  ARROW_ASSIGN_OR_RAISE(const Json spec, json.Get("spec"));
  const std::optional<Json> extension = json.Find("calve");
  const std::optional<Json> rest = extension ? extension->Find("context") : std::nullopt;
  std::string text = schema.ToString() + spec.ToString() + (rest ? rest->ToString() : "");
  if (const auto known = contexts_by_text_.find(text); known != contexts_by_text_.end())
    return known->second;

  ARROW_ASSIGN_OR_RAISE(ScanContextPtr context, ContextFromJson(schema, spec, rest));
  if (contexts_by_text_.size() == kMaxContextsKept) contexts_by_text_.clear();
  contexts_by_text_.emplace(std::move(text), context);
  return context;
}

Result<ScanTask> TaskParser::Parse(Json json) {
  ARROW_RETURN_NOT_OK(CheckKind(json));
  ScanTask task;
  ARROW_ASSIGN_OR_RAISE(task.context, ContextOf(json));
  const std::optional<Json> extension = json.Find("calve");

  ARROW_ASSIGN_OR_RAISE(const Json file_json, json.Get("data-file"));
  ARROW_ASSIGN_OR_RAISE(ContentFile file, DataFileFromJson(file_json, *task.context));
  if (extension)
    ARROW_RETURN_NOT_OK(extension->ReadOptional("sequence-number", file.sequence_number));
  task.file = std::make_shared<const ContentFile>(std::move(file));
  ARROW_RETURN_NOT_OK(ReadRange(json, task));
  ARROW_RETURN_NOT_OK(ReadDeletes(
      json, extension ? extension->Find("delete-sequence-numbers") : std::nullopt, task));

  task.residual = expr::True();
  const Json holder = extension && extension->Has("residual-filter") ? *extension : json;
  if (holder.Has("residual-filter")) {
    ARROW_ASSIGN_OR_RAISE(const Json residual, holder.Get("residual-filter"));
    ARROW_ASSIGN_OR_RAISE(task.residual, expr::ParseExpr(residual, *task.context->readable_schema));
    task.residual_json = std::make_shared<const std::string>(residual.ToString());
  }
  return task;
}

}  // namespace calve::task
