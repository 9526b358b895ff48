#include "catalog/rest/plan_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/json_writer.h"
#include "expr/expr_json.h"
#include "expr/partition_filter.h"
#include "expr/rewrite.h"
#include "format/metadata_columns.h"
#include "task/entry_json.h"
#include "task/task_json.h"

namespace calve::catalog {
namespace {

using expr::ExprPtr;
using format::TypeId;

// A filter travels by name and without types. Servers differ in the schema that they bind it to, in
// how they read bytes from text, and in how they order UUIDs.
bool MeansTheSameToAnyServer(const expr::Term& term, const plan::PlanRequest& request) {
  const TypeId type = term.type->id;
  if (format::IsMetadataColumn(term.field_id) || type == TypeId::kUuid || type == TypeId::kFixed ||
      type == TypeId::kBinary) {
    return false;
  }
  const format::Schema& own = *request.context->schema;
  const auto is_dotted = [](const format::Field* field) {
    return field->name.find('.') != std::string::npos;
  };
  if (std::ranges::any_of(own.PathTo(term.field_id), is_dotted)) return false;
  const auto agrees = [&](const format::SchemaPtr& schema) {
    const format::Field* field = schema ? schema->Find(term.field_id) : nullptr;
    return field != nullptr && *field->type == *term.type &&
           schema->FullName(term.field_id) == own.FullName(term.field_id);
  };
  const std::optional<int32_t> written_by = request.choice.snapshot->schema_id;
  return agrees(request.table->current_schema) &&
         (!written_by || agrees(request.table->FindSchema(*written_by)));
}

// Java holds a filter against all the columns of an equality delete file, not only its keys, and so
// can drop one that applies.
bool MayHaveEqualityDeletes(const plan::PlanRequest& request) {
  const Properties& summary = request.choice.snapshot->summary;
  const auto total = summary.find("total-equality-deletes");
  return request.table->format_version > 1 && (total == summary.end() || total->second != "0");
}

ExprPtr FilterToSend(const plan::PlanRequest& request) {
  if (!request.context->prune || MayHaveEqualityDeletes(request)) return expr::True();
  const ExprPtr weakened = expr::RewriteLeaves(*request.filter, [&](const expr::Expr& leaf) {
    return !leaf.test && MeansTheSameToAnyServer(leaf.term, request) ? nullptr : expr::True();
  });
  return weakened ? weakened : request.filter;
}

class PageParser {
 public:
  explicit PageParser(const plan::PlanRequest& request)
      : request_(request), context_(*request.context) {}

  Result<PlanPage> Parse(Json reply) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> deletes, reply.FindArray("delete-files"));
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> tasks, reply.FindArray("file-scan-tasks"));
    if (tasks.empty() && !deletes.empty()) return reply.Error("delete-files come with no tasks");
    for (const Json item : deletes) {
      ARROW_ASSIGN_OR_RAISE(auto file, task::DeleteFileFromJson(item, context_, kBounds));
      ARROW_RETURN_NOT_OK(Share(std::move(file)).Value(&deletes_.emplace_back()));
    }
    PlanPage page;
    for (const Json item : tasks) {
      ARROW_ASSIGN_OR_RAISE(task::ScanTask task, ParseTask(item));
      if (task.residual->op != expr::Op::kFalse || !context_.prune)
        page.tasks.push_back(std::move(task));
    }
    ARROW_RETURN_NOT_OK(reply.ReadOptional("plan-tasks", page.tokens));
    return page;
  }

 private:
  // The OpenAPI has them typed and Java writes them in hex, so "ABBA" could mean either.
  static constexpr format::BoundsInJson kBounds = format::BoundsInJson::kIgnored;

  static Result<format::ContentFilePtr> Share(format::ContentFile file) {
    return std::make_shared<const format::ContentFile>(std::move(file));
  }

  Result<task::ScanTask> ParseTask(Json json) {
    task::ScanTask task{.context = request_.context};
    ARROW_ASSIGN_OR_RAISE(const Json data, json.Get("data-file"));
    ARROW_ASSIGN_OR_RAISE(auto file, task::DataFileFromJson(data, context_, kBounds));
    ARROW_ASSIGN_OR_RAISE(task.file, Share(std::move(file)));
    task.length = task.file->file_size;
    for (const Json holder : {data, json}) {
      if (holder.Find("start") || holder.Find("length")) {
        ARROW_RETURN_NOT_OK(task::ReadRange(holder, task));
      }
    }
    ARROW_ASSIGN_OR_RAISE(const auto references, json.FindArray("delete-file-references"));
    for (const Json reference : references) {
      ARROW_ASSIGN_OR_RAISE(const int32_t index, reference.AsId());
      if (index >= std::ssize(deletes_)) {
        return reference.Error(
            fmt::format("there is no delete file {}, as the reply has {}", index, deletes_.size()));
      }
      ARROW_RETURN_NOT_OK(task::AddDelete(task, deletes_[index], reference));
    }
    // The server saw only part of the filter, and may have added tests of its own.
    task.residual = OwnResidual(*task.file);
    if (const std::optional<Json> given = json.Find("residual-filter")) {
      ARROW_ASSIGN_OR_RAISE(ExprPtr residual, expr::ParseExpr(*given, *context_.readable_schema));
      task.residual = expr::And({std::move(task.residual), std::move(residual)});
    }
    return task;
  }

  ExprPtr OwnResidual(const format::ContentFile& file) {
    if (!context_.prune || request_.filter->is_constant()) return request_.filter;
    const format::PartitionSpec& spec = *context_.specs.at(file.spec_id);
    return by_spec_.try_emplace(file.spec_id, request_.filter, spec)
        .first->second.Residual(file.partition);
  }

  const plan::PlanRequest& request_;
  const task::ScanContext& context_;
  std::vector<format::ContentFilePtr> deletes_;
  std::map<int32_t, expr::PartitionFilter> by_spec_;
};

}  // namespace

// No `min-rows-requested` goes with a limit: a server cannot know how many rows deletes will take.
std::string PlanRequestJson(const plan::PlanRequest& request) {
  const format::Schema& schema = *request.context->schema;
  JsonWriter out;
  out.BeginObject().Key("snapshot-id").Int(request.choice.snapshot->id);
  out.Key("case-sensitive").Bool(true);
  out.Key("use-snapshot-schema")
      .Bool(schema.schema_id() != request.table->current_schema->schema_id());
  if (const ExprPtr filter = FilterToSend(request); !filter->is_constant()) {
    task::WriteJavaResidual(out.Key("filter"), filter, schema);
  }
  return out.EndObject().Finish();
}

Result<PlanPage> PlanPageFromJson(Json reply, const plan::PlanRequest& request) {
  return PageParser(request).Parse(reply);
}

}  // namespace calve::catalog
