#pragma once

// A database that is calve's alone, as those of `calve sql` and of Python's `calve.sql` are, has
// its `memory` of this type. That makes the configured catalog, paths and given names part of it.
namespace calve::sql {

/// It takes the option `tables`, a map like `SqlOptions::tables`.
inline constexpr const char* kAttachOwnCatalog =
    "ATTACH OR REPLACE ':memory:' AS memory (TYPE calve_own)";

}  // namespace calve::sql
