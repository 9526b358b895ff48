#include "expr/expr_json.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "support/predicates.h"
#include "support/results.h"

namespace calve::expr {
namespace {

using test::Filter;
using test::Ok;
using test::Text;

// The JSON in these cases has ' for ".
using Cases = std::vector<std::pair<std::string, std::string>>;

std::string Requoted(std::string json) {
  std::ranges::replace(json, '\'', '"');
  return json;
}

std::string Write(const ExprPtr& expr) {
  JsonWriter out;
  WriteExpr(*expr, test::EveryType(), out);
  return out.Finish();
}

Result<ExprPtr> Read(std::string_view json) {
  return ParseExpr(Ok(JsonDocument::Parse(json)).root(), test::EveryType());
}

TEST(ExprJson, WritesTheTermGrammar) {
  const Cases cases = {
      {"TRUE", "true"},
      {"i != 5",
       "{'type':'and','left':{'type':'not-null','term':'i'},'right':{'type':'not-eq','term':'i','"
       "value':5}}"},
      {"p.height IN (2, 1)", "{'type':'in','term':'p.height','values':[1,2]}"},
      {"dec >= 1.5", "{'type':'gt-eq','term':'dec','value':'1.50'}"},
      {"ns < '2024-01-01'", "{'type':'lt','term':'ns','value':'2024-01-01T00:00:00'}"},
      {"tz < '2024-01-01'", "{'type':'lt','term':'tz','value':'2024-01-01T00:00:00+00:00'}"},
      {"bin = X'0a'", "{'type':'eq','term':'bin','value':'0A'}"},
      {"d = 'inf'", "{'type':'gt','term':'d','value':1.7976931348623157e+308}"},
      {"q.y IS NULL", "{'type':'is-null','term':'q.y'}"},
      {"p.x IS NULL", "{'type':'is-null','term':{'type':'reference','id':30}}"},
      {"\"p.x\" IS NULL", "{'type':'is-null','term':{'type':'reference','id':20}}"},
  };
  for (const auto& [filter, json] : cases) {
    EXPECT_EQ(Write(Filter(filter)), Requoted(json));
    EXPECT_EQ(FieldIds(*Ok(Read(Requoted(json)))), FieldIds(*Filter(filter)));
  }
}

TEST(ExprJson, ReadsBothGrammars) {
  const Cases cases = {
      {"{'type':'literal','value':false}", "FALSE"},
      {"{'type':'true'}", "TRUE"},
      {"{'type':'NOT_EQ','term':{'type':'reference','term':'i'},'value':{'type':'literal','value':"
       "5}}",
       "i != 5"},
      {"{'type':'not','child':{'type':'lt','term':'f','value':1}}",
       "f >= 1.0 OR f IS NULL OR f IS NAN"},
      {"{'type':'not','child':{'type':'or','left':false,'right':{'type':'not-null','term':'p'}}}",
       "p IS NULL"},
      {"{'type':'eq','term':'date','value':1}", "date = '1970-01-02'"},
      {"{'type':'eq','term':'ns','value':1}", "ns = '1970-01-01T00:00:00.000001'"},
      {"{'type':'eq','term':'dec','value':1.1}", "dec = 1.10"},
      {"{'type':'lt','term':'i','value':2147483648}", "i IS NOT NULL"},
      {"{'type':'not-in','term':'l','values':[18446744073709551615]}", "TRUE"},
      {"{'type':'lt','term':'d','value':'Infinity'}", "d < Infinity"},
      {"{'type':'eq','term':{'type':'transform','transform':'day','term':'ts'},'value':'2024-01-01'"
       "}",
       "day(ts) = '2024-01-01'"},
      {"{'type':'is-nan','child':{'type':'reference','id':5}}", "d IS NAN"},
      {"{'type':'lt','left':5,'right':{'type':'reference','name':'i'}}", "i > 5"},
      {"{'type':'eq','left':{'type':'reference','id':5},'right':{'type':'literal','value':0.1,'"
       "data-type':'float'}}",
       "d = 0.10000000149011612"},
      {"{'type':'in','child':{'type':'reference','id':12},'values':{'type':'literals','values':['b'"
       ",'a'],'data-type':'string'}}",
       "s IN ('a', 'b')"},
      {"{'type':'eq','right':3,'left':{'type':'apply','function':{'catalog':'iceberg_functions','"
       "identifier':['bucket']},'arguments':[8,{'type':'reference','id':2}]}}",
       "bucket[8](i) = 3"},
      {"{'type':'gt','right':54,'left':{'type':'apply','function':'year','arguments':[{'type':'"
       "reference','id':7}]}}",
       "year(date) > 54"},
  };
  for (const auto& [json, text] : cases) EXPECT_EQ(Text(Ok(Read(Requoted(json)))), text);
}

TEST(ExprJson, NamesThePathOfAFault) {
  const Cases cases = {
      {"{'type':'and','left':true,'right':{'type':'near'}}", "$.right: unknown predicate 'near'"},
      {"{'type':'is-null','term':'I'}", "$.term: no field of the schema is named 'I'"},
      {"{'type':'is-null','term':'p.x'}", "$.term: more than one field"},
      {"{'type':'is-null','term':'list.element'}", "$.term: cannot filter on list.element"},
      {"{'type':'is-null','term':'i','value':1}", "$: this predicate takes no 'value'"},
      {"{'type':'is-null','child':'i'}", "$.child: only a test of a field"},
      {"{'type':'in','term':'i','values':[1,null]}", "$.values[1]: expected a string"},
      {"{'type':'eq','term':'date','value':'soon'}", "$.value: 'soon' is not a date"},
      {"{'type':'eq','term':'d','value':'NaN'}", "$.value: NaN cannot be compared"},
      {"{'type':'eq','term':'s','value':1}", "$.value: cannot compare string with a number"},
      {"{'type':'starts-with','term':'i','value':1}", "$.term: only a string has a prefix"},
      {"{'type':'eq','left':{'type':'reference','id':99},'right':1}", "$.left.id: no field"},
      {"{'type':'eq','left':{'type':'reference','id':2},'right':{'type':'reference','id':3}}",
       "$.right: only a comparison with a literal"},
      {"{'type':'is-null','term':{'type':'transform','transform':'day','term':'i'}}",
       "$.term: day does not apply to int"},
      {"{'type':'is-null','child':{'type':'apply','function':{'catalog':'sql_functions','"
       "identifier':['year']},'arguments':[{'type':'reference','id':7}]}}",
       "$.child.function: the function 'sql_functions.year' is not supported"},
  };
  for (const auto& [json, failure] : cases) {
    EXPECT_THAT(test::Failure(Read(Requoted(json))), testing::StartsWith(failure));
  }
}

TEST(ExprJson, WritesALongChainShallowEnoughToRead) {
  const std::vector<ExprPtr> alternatives(5000, Filter("i = 1"));
  EXPECT_EQ(Ok(Read(Write(Or(alternatives))))->children.size(), alternatives.size());
}

TEST(ExprJson, KeepsTheMeaningOverARoundTrip) {
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    test::RandomPredicates random(seed);
    const format::Field& column = random.Column();
    const ExprPtr filter = random.Predicate({&column});
    const std::string json = Write(filter);
    ASSERT_EQ(json.find("Infinity"), std::string::npos) << json;
    const ExprPtr read = Ok(Read(json));
    for (int i = 0; i < 20; ++i) {
      const format::Literal value = random.Value(*column.type);
      ASSERT_EQ(test::Matches(*read, value), test::Matches(*filter, value))
          << Text(filter) << " as " << json;
    }
  }
}

}  // namespace
}  // namespace calve::expr
