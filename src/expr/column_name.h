#pragma once

#include <span>
#include <string>
#include <vector>

#include "expr/expr.h"
#include "runtime/status.h"

namespace calve::expr {

/// The field that these names lead to, as `ResolveColumn` finds it.
Result<const format::Field*> ResolvePath(std::span<const std::string> parts,
                                         const format::Schema& schema);

/// Every field whose full name is exactly this. Dots within names can make that more than one.
std::vector<const format::Field*> FieldsNamed(std::string_view name, const format::Schema& schema);

/// The full name as filter text spells it, with quotes where they are needed.
std::string QuotedName(int32_t field_id, const format::Schema& schema);

/// Whether this word, in any case, can name a column only in quotes.
bool IsReservedWord(std::string_view word);

/// Fails where a list or a map encloses the field.
Result<Term> TermFor(const format::Field& field, const format::Schema& schema);

}  // namespace calve::expr
