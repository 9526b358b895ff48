#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/status.h"
#include "calve/options.h"

namespace calve::catalog {

/// One catalog's settings, which hold its storage settings too. A plain value.
struct CatalogConfig {
  std::string name;
  Properties properties;

  /// Whether the properties say where the catalog is, or of what kind.
  bool names_a_catalog() const;
};

/// The settings of the catalog `name`, or of the default one if that is empty: those of
/// `.pyiceberg.yaml`, under those of the PYICEBERG_* variables, under `given`. Nested keys are
/// joined by dots. A failure quotes no value.
Result<CatalogConfig> LoadConfig(std::string_view name, const Properties& given);

/// `base`, with `over` winning where both have a key.
Properties Merged(Properties base, const Properties& over);

/// The value of the first of `keys` that is set and not empty, else nothing.
std::string Lookup(const Properties& properties, std::initializer_list<std::string_view> keys);

}  // namespace calve::catalog
