#include "calve/expression.h"
#include "python/bindings.h"

namespace calve::python {
namespace {

std::string_view ViewOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

}  // namespace

void BindExpressions(nb::module_& module) {
  using Value = Expression::Value;
  using Column = Expression::Column;

  nb::class_<Value>(module, "Value")
      .def_static("null", [] { return Value(nullptr); })
      .def_static("boolean", [](bool truth) { return Value(truth); })
      .def_static("real", [](double number) { return Value(number); })
      .def_static("decimal", &Value::Decimal)
      .def_static("string", [](std::string_view text) { return Value(text); })
      .def_static("binary", [](const nb::bytes& bytes) { return Value::Binary(ViewOf(bytes)); })
      .def_static("uuid", [](const nb::bytes& bytes) { return Value::Uuid(ViewOf(bytes)); })
      .def_static("date", &Value::Date)
      .def_static("time", &Value::Time)
      .def_static("timestamp", &Value::Timestamp);

  nb::class_<Expression>(module, "Expression")
      .def(nb::init<std::string_view>())
      .def_static("always", &Expression::Always, nb::arg().none())
      .def("both", [](const Expression& a, const Expression& b) { return a && b; })
      .def("either", [](const Expression& a, const Expression& b) { return a || b; })
      .def("negated", &Expression::operator!)
      .def("is_true", &Expression::IsTrue)
      .def("check", [](const Expression& expression) { ThrowUnlessOk(expression.status()); })
      .def("text", &Expression::ToString);

  nb::class_<Column, Expression>(module, "Column")
      .def(nb::init<std::string>())
      .def("field", &Column::Field)
      .def("eq", &Column::operator==)
      .def("ne", &Column::operator!=)
      .def("lt", &Column::operator<)
      .def("le", &Column::operator<=)
      .def("gt", &Column::operator>)
      .def("ge", &Column::operator>=)
      .def("isin",
           [](const Column& column, const std::vector<Value>& all) { return column.In(all); })
      .def("starts_with", &Column::StartsWith)
      .def("ends_with", &Column::EndsWith)
      .def("contains", &Column::Contains)
      .def("like", &Column::Like)
      .def("is_of", &Column::IsOf)
      .def("is_null", &Column::IsNull)
      .def("is_nan", &Column::IsNan);
}

}  // namespace calve::python
