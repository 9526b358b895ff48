#include "support/json.h"

#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include "expr/expr_json.h"
#include "format/metadata_columns.h"
#include "task/object_splitter.h"
#include "task/task_json.h"

namespace calve::task {
namespace {

using expr::Op;
using format::Literal;
using test::Failure;
using test::Ok;
using test::ParseJson;
using test::Replace;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// What these files say must stay readable for as long as version 1 is.
std::string Golden(std::string_view name) {
  std::ostringstream text;
  text << std::ifstream(fmt::format("{}/v1-{}.json", GOLDEN_FOLDER, name)).rdbuf();
  return ParseJson(text.str()).root().ToString();
}

Result<ScanTask> ParseTask(std::string_view text) {
  return TaskParser().Parse(ParseJson(text).root());
}
Result<Shard> ParseShard(std::string_view text) { return ShardFromJson(ParseJson(text).root()); }

TEST(TaskJson, VersionOneIsPinned) {
  const ScanTask task = Ok(ParseTask(Golden("task")));
  EXPECT_EQ(TaskToJson(task), Golden("task"));
  EXPECT_THAT(task.file->partition, ElementsAre(Literal::Integer(19782), Literal::Bytes("Oslo")));
  EXPECT_EQ(task.file->sequence_number, 3);
  EXPECT_EQ(task.deletes.front()->sequence_number, 5);
  EXPECT_THAT(task.context->projection, ElementsAre(3, format::kPosColumnId));
  EXPECT_EQ(task.context->missing_field_ids, MissingFieldIds::kByName);
  EXPECT_EQ(task.context->limit, 500);
}

TEST(TaskJson, TheSmallestTaskParses) {
  const std::string smallest =
      R"({"schema":{"type":"struct","fields":[]},"spec":{"spec-id":0,"fields":[]},"data-file":{"spec-id":0,)"
      R"("content":"DATA","file-path":"a","file-format":"PARQUET","partition":[],"file-size-in-bytes":0,)"
      R"("record-count":0},"start":0,"length":0})";
  const ScanTask task = Ok(ParseTask(smallest));
  EXPECT_EQ(task.residual->op, Op::kTrue);
  EXPECT_TRUE(task.is_whole_file());
  EXPECT_THAT(TaskToJson(task),
              ::testing::EndsWith(R"("delete-files":[],"residual-filter":true})"));
}

TEST(TaskJson, AResidualIsPassedOnAsItWasSpelled) {
  const std::string line = Replace(Golden("task"), R"("gt","term":"id","value":7)",
                                   R"("in","term":"day","values":[7,7])");
  EXPECT_EQ(TaskToJson(Ok(ParseTask(line))), line);
}

TEST(TaskJson, APartitionValueOfUnknownTypeSurvives) {
  const std::string line = Replace(
      Golden("task"), R"("partition-types":[{"spec-id":1,"field-id":1001,"type":"string"}],)", "");
  const ScanTask task = Ok(ParseTask(line));
  EXPECT_EQ(task.context->specs.at(1)->fields[1].type->id, format::TypeId::kUnknown);
  EXPECT_EQ(TaskToJson(task), line);
}

// It has each type, transform, test and optional member that the other examples lack.
TEST(TaskJson, EveryMemberOfVersionOneIsPinned) {
  const ScanTask task = Ok(ParseTask(Golden("full-task")));
  EXPECT_EQ(TaskToJson(task), Golden("full-task"));
  EXPECT_EQ(task.context->origin, (CatalogTable{"lake", "db.trips"}));
  EXPECT_EQ(*task.file->FindMetrics(1), (format::ColumnMetrics{1, 10, 20, 3, 0, "A", "B"}));

  // A shard spells its residuals anew, where a task passes on its text.
  const Shard shard = Ok(AssignTasks(task.context, {task}, {})).front();
  EXPECT_EQ(ShardToJson(shard), Golden("full-shard"));
  EXPECT_EQ(ShardToJson(Ok(ParseShard(Golden("full-shard")))), Golden("full-shard"));
}

TEST(TaskJson, LinesShareTheirContext) {
  TaskParser parser;
  const auto context = [&](const std::string& text) {
    return Ok(parser.Parse(ParseJson(text).root())).context;
  };
  const std::string line = Golden("task");
  EXPECT_EQ(context(line), context(Replace(line, R"("length":4000)", R"("length":1)")));
  EXPECT_NE(context(line), context(Replace(line, R"("limit":500)", R"("limit":1)")));
}

TEST(TaskJson, RefusalsNameThePath) {
  const std::string line = Golden("task");
  const std::vector<std::array<const char*, 3>> cases = {
      {R"("start")", R"("delete-file-references":[],"start")", "$.delete-file-references: "},
      {R"("content":"data")", R"("content":"position-deletes")",
       "$.data-file.content: a delete file"},
      {"equality-deletes", "data", "$.delete-files[0].content: a data file"},
      {R"("delete-files":[)", R"("delete-files":null,"x":[)", "$.delete-files: required, but null"},
      {R"(,"residual-filter")", R"(,"delete-files":[null,null],"residual-filter")",
       "$.delete-files[0]: expected an object, found null"},
      {R"("residual-filter")", R"("residual-filter":null,"x")",
       "$.residual-filter: required, but null"},
      {"file-scan-task", "data-task", "$.task-type: "},
      {"file-scan-task", "", "$.task-type: "},
      {R"("id":2)", R"("id":1)", "$.schema.fields[1].id: field id 1 is repeated"},
      {R"("field-id":1001)", R"("field-id":1000)",
       "$.spec.fields[1].field-id: partition field id 1000 is repeated"},
      {R"("specs":[{"spec-id":0)", R"("specs":[{"spec-id":1)",
       "$.spec.spec-id: partition spec id 1 is repeated"},
      {R"("specs")", R"("x")", "$.delete-files[0].spec-id: partition spec 0 is not given"},
      {R"("start":5000)", R"("start":-1)", "$.start: a range"},
      {R"("start":5000)", R"("start":9001)", "$.start: a range"},
      {R"("length":4000)", R"("length":4001)", "$.length: a range"},
      {R"("length":4000)", R"("length":-1)", "$.length: a range"},
      {R"("length":4000)", R"("length":9223372036854775807)", "$.length: a range"},
      {R"("equality-ids")", R"("x")", "$.delete-files[0]: equality deletes need equality-ids"},
      {R"("content-offset")", R"("x")", "$.delete-files[1].content-offset: required"},
      {"a.parquet", "z.parquet", "$.delete-files[1]: this deletion vector is for"},
      {"[5,6]", "[5]", "$.calve.delete-sequence-numbers: "},
      {"[3,2147483645]", "[9]", "$.calve.context.projection: "},
      {R"("term":"id")", R"("term":"x")", "$.residual-filter.term: "},
      {R"("version":1)", R"("version":3)",
       "the task has format version 3, and this calve reads up to version 2"}};
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(Failure(ParseTask(Replace(line, from, to))), StartsWith(message));
  }
  for (const std::string path :
       {"schema", "spec", "data-file", "start", "length", "data-file.file-path",
        "data-file.record-count", "data-file.file-size-in-bytes", "spec.spec-id"}) {
    const std::string key = fmt::format("\"{}\":", path.substr(path.find('.') + 1));
    EXPECT_EQ(Failure(ParseTask(Replace(line, key, R"("x":)"))),
              "$." + path + ": required, but missing");
  }
}

TEST(TaskJson, EveryKindOfIdIsChecked) {
  const std::vector<std::array<const char*, 3>> ids = {
      {R"("schema-id":)", "2", "$.schema.schema-id: "},
      {R"("id":)", "1", "$.schema.fields[0].id: "},
      {R"("spec-id":)", "1", "$.spec.spec-id: "},
      {R"("source-id":)", "2", "$.spec.fields[0].source-id: "},
      {R"("field-id":)", "1000", "$.spec.fields[0].field-id: "},
      {R"("data-file":{"spec-id":)", "1", "$.data-file.spec-id: "},
      {R"("equality-ids":[)", "4", "$.delete-files[0].equality-ids[0]: "}};
  for (const auto& [key, value, path] : ids) {
    for (const char* bad : {"1.5", "1.0", "-1", R"("1")", "2147483648", "4294967297"}) {
      const std::string text =
          Replace(Golden("task"), std::string(key) + value, std::string(key) + bad);
      EXPECT_THAT(Failure(ParseTask(text)), StartsWith(std::string(path) + "expected an id"))
          << bad;
    }
  }
}

TEST(ShardJson, VersionOneIsPinnedAndUnknownKeysAreIgnored) {
  for (const char* name : {"eager-shard", "lazy-shard"}) {
    EXPECT_EQ(ShardToJson(Ok(ParseShard(Golden(name)))), Golden(name));
    const std::string extended =
        Replace(Replace(Golden(name), R"("index")", R"("new":[1],"index")"), R"("limit")",
                R"("new":{},"limit")");
    EXPECT_EQ(ShardToJson(Ok(ParseShard(extended))), Golden(name));
  }
  const Shard shard = Ok(ParseShard(Golden("eager-shard")));
  EXPECT_EQ(shard.groups.at(0).at(0).deletes.front(), shard.groups.at(1).at(0).deletes.front());
  EXPECT_EQ(shard.statistics.columns.at(0).max,
            (Estimate<Literal>{Literal::Real(2), Precision::kInexact}));
}

TEST(ShardJson, TasksShareTheirDeletesAgain) {
  Shard shard = Ok(ParseShard(Golden("eager-shard")));
  const ScanTask model = shard.groups[0][0];
  const format::ContentFilePtr vector = *std::next(model.deletes.begin());
  std::vector<format::ContentFilePtr> keys;
  for (int n = 0; n < 30; ++n) {
    format::ContentFile file = *model.deletes.front();
    file.sequence_number = 10 + n;
    keys.push_back(std::make_shared<format::ContentFile>(file));
  }
  shard.groups = {{}};
  // The newest data first, so that the shard lists the deletes out of order.
  for (const size_t first : {20, 10, 0}) {
    DeleteList& deletes = shard.groups[0].emplace_back(model).deletes = {};
    for (size_t n = first; n < keys.size(); ++n) deletes.push_back(n == 20 ? vector : keys[n]);
  }
  const Shard read = Ok(ParseShard(ShardToJson(shard)));
  const std::string with_runs = ShardToJson(read);
  EXPECT_THAT(with_runs, StartsWith(R"({"calve-shard":2,)"));
  EXPECT_NE(with_runs.find(R"("deletes":[[0,19],29,[20,28]])"), std::string::npos);
  EXPECT_EQ(ShardToJson(Ok(ParseShard(with_runs))), with_runs);
  const std::vector<DeleteList::Run>& runs = read.groups[0][2].deletes.runs();
  ASSERT_EQ(runs.size(), 3);
  EXPECT_EQ(runs[0].end - runs[0].begin, 20);
  EXPECT_EQ(runs[1].pool, nullptr);
  EXPECT_EQ(runs[2].pool, runs[0].pool);
  EXPECT_EQ(read.groups[0][0].deletes.runs().back().pool, runs[0].pool);
}

TEST(ShardJson, Refusals) {
  const std::vector<std::array<const char*, 3>> cases = {
      {R"(shard":1)", R"(shard":7)",
       "the shard has format version 7, and this calve reads up to version 2"},
      {"[0,1]", "[0,2]", "$.groups[0][0].deletes[1]: 2 is not a place in a list of 2"},
      {R"("residual":0)", R"("residual":-1)", "$.groups[0][0].residual: "},
      {R"("deletes":[0]})", R"("deletes":[1]})", "$.groups[1][0].deletes[0]: this deletion vector"},
      {R"("groups")", R"("x")", "$.groups: required"},
      {R"("groups")", R"("manifests":[],"groups")", "$: a shard has groups or manifests, not both"},
      {R"("count":4)", R"("count":1)", "$.index: "}};
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(Failure(ParseShard(Replace(Golden("eager-shard"), from, to))), StartsWith(message));
  }
}

TEST(ShardJson, APlainTaskCostsAtMost300BytesAndItsPath) {
  Shard shard = Ok(ParseShard(Golden("eager-shard")));
  shard.groups = {{}};
  const size_t context_size = ShardToJson(shard).size();
  format::ContentFile file;
  file.spec_id = 1;
  file.partition = {Literal::Integer(0), Literal::Bytes("Oslo")};
  file.file_size = file.record_count = 9'000'000'000;
  file.first_row_id = file.sequence_number = 1'000'000'000;
  file.sort_order_id = 0;
  file.split_offsets.assign(100, 4);
  file.metrics.assign(100, {1, 2, 3, 4, 5, "a", "b"});
  shard.groups[0].push_back({shard.context,
                             std::make_shared<format::ContentFile>(file),
                             {},
                             0,
                             file.file_size,
                             expr::True()});
  EXPECT_LE(ShardToJson(shard).size() - context_size, 300);
}

// Java's evaluator: null is least, NaN is greatest, and -0.0 is below 0.0.
bool JavaKeeps(Json json, const Literal& value) {
  if (json.is_bool()) return Ok(json.AsBool());
  const std::string_view type = Ok(Ok(json.Get("type")).AsString());
  const auto side = [&](const char* key) { return JavaKeeps(Ok(json.Get(key)), value); };
  const auto order = [&](Json literal) {
    if (value.is_null() || value.is_nan()) return value.is_null() ? -1 : 1;
    const double other = Ok(literal.AsDouble());
    if (value.real() != other) return value.real() < other ? -1 : 1;
    return static_cast<int>(std::signbit(other)) - static_cast<int>(std::signbit(value.real()));
  };
  if (type == "and") return side("left") && side("right");
  if (type == "or") return side("left") || side("right");
  if (type.ends_with("null")) return value.is_null() == (type == "is-null");
  if (type.ends_with("nan")) return value.is_nan() == (type == "is-nan");
  if (type.ends_with("in")) {
    return std::ranges::any_of(Ok(json.GetArray("values")),
                               [&](Json item) { return order(item) == 0; }) == (type == "in");
  }
  const int sign = order(Ok(json.Get("value")));
  if (sign == 0) return type.ends_with("eq") && type != "not-eq";
  return type == "not-eq" || type.starts_with(sign < 0 ? "lt" : "gt");
}

bool WeKeep(const expr::Expr& node, const Literal& value) {
  const auto keeps = [&](const expr::ExprPtr& child) { return WeKeep(*child, value); };
  if (node.is_constant()) return node.op == Op::kTrue;
  if (node.op == Op::kAnd) return std::ranges::all_of(node.children, keeps);
  return node.op == Op::kOr ? std::ranges::any_of(node.children, keeps) : expr::Holds(node, value);
}

format::SchemaPtr OneColumn(format::TypeId type) {
  return Ok(format::Schema::Make({{1, "x", format::Primitive(type), false, {}, {}, {}}}));
}

std::string ForJava(const format::Schema& schema, Op op, std::vector<Literal> values) {
  JsonWriter out;
  WriteJavaResidual(out, expr::Predicate(op, {1, schema.Find(1)->type, {}}, std::move(values)),
                    schema);
  return out.Finish();
}

TEST(JavaResidual, BothSidesKeepTheSameRows) {
  const std::vector<Literal> numbers = {Literal::Real(-HUGE_VAL), Literal::Real(-1),
                                        Literal::Real(-0.0),      Literal::Real(0.0),
                                        Literal::Real(1),         Literal::Real(HUGE_VAL)};
  std::vector<Literal> rows = numbers;
  rows.insert(rows.end(),
              {Literal(), Literal::Real(NAN), Literal::Real(0x1p-149), Literal::Real(-0x1p-149)});
  for (const format::TypeId type : {format::TypeId::kFloat, format::TypeId::kDouble}) {
    const format::SchemaPtr schema = OneColumn(type);
    for (const Op op :
         {Op::kLt, Op::kLtEq, Op::kGt, Op::kGtEq, Op::kEq, Op::kNotEq, Op::kIn, Op::kNotIn}) {
      for (const Literal& number : numbers) {
        std::vector<Literal> values = {number};
        if (op == Op::kIn || op == Op::kNotIn) values.push_back(Literal::Real(5));
        const expr::ExprPtr meant = expr::Predicate(op, {1, format::Primitive(type), {}}, values);
        const JsonDocument written = ParseJson(ForJava(*schema, op, values));
        const expr::ExprPtr read_back = Ok(expr::ParseExpr(written.root(), *schema));
        SCOPED_TRACE(written.root().ToString());
        for (const Literal& row : rows) {
          EXPECT_EQ(JavaKeeps(written.root(), row), WeKeep(*meant, row));
          EXPECT_EQ(WeKeep(*read_back, row), WeKeep(*meant, row));
        }
        JsonWriter again;
        WriteJavaResidual(again, read_back, *schema);
        if (std::isfinite(number.real())) {
          EXPECT_EQ(again.Finish(), written.root().ToString());
        }
      }
    }
  }
}

TEST(JavaResidual, AnOrderOfUuidsIsWrittenSoThatJavaRefusesIt) {
  const format::SchemaPtr schema = OneColumn(format::TypeId::kUuid);
  const Literal uuid = Literal::Bytes(std::string(16, 'a'));
  EXPECT_THAT(ForJava(*schema, Op::kEq, {uuid}), HasSubstr(R"("term":"x")"));
  const std::string ordered = ForJava(*schema, Op::kGt, {uuid});
  EXPECT_THAT(ordered, HasSubstr(R"("term":{"type":"reference","id":1})"));
  EXPECT_EQ(Ok(expr::ParseExpr(ParseJson(ordered).root(), *schema))->op, Op::kGt);
}

Result<std::vector<std::string>> Objects(std::string_view text, size_t piece) {
  ObjectSplitter splitter;
  std::deque<ObjectSplitter::Object> objects;
  for (size_t at = 0; at < text.size(); at += piece)
    ARROW_RETURN_NOT_OK(splitter.Feed(text.substr(at, piece), objects));
  ARROW_RETURN_NOT_OK(splitter.Finish());
  std::vector<std::string> found;
  found.reserve(objects.size());
  for (const auto& object : objects)
    found.push_back(fmt::format("{}:{}", object.line, object.text));
  return found;
}

TEST(ObjectSplitter, FindsObjectsHoweverTheTextArrives) {
  const std::string text = "\xEF\xBB\xBF{\"a\":\"}\\\"\\\\\"}\r\n\n[{\n\"b\":{}},{}]\xEF\xBB\xBF{}";
  for (size_t piece = 1; piece <= text.size(); ++piece) {
    EXPECT_THAT(Ok(Objects(text, piece)),
                ElementsAre(R"(1:{"a":"}\"\\"})", "3:{\n\"b\":{}}", "4:{}", "4:{}"));
  }
}

TEST(ObjectSplitter, RefusesWhatWasCutShortOrIsNoObject) {
  const std::vector<std::array<const char*, 2>> cases = {
      {"{}\n{\"a\":1", "line 2: the object that starts here never ends"},
      {"{\"a\n{}", "line 1: it ends inside a string"},
      {"[{},", "the array never ends"},
      {"[{},null]", "line 1: expected a task"},
      {"\nid,name", "line 2: expected a task"},
      {"\xFF\xFE{", "the text is UTF-16"}};
  for (const auto& [text, message] : cases)
    EXPECT_THAT(Failure(Objects(text, 3)), StartsWith(message));
}

}  // namespace
}  // namespace calve::task
