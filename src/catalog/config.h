#pragma once

#include <set>
#include <string>
#include <string_view>

#include "io/remote/credential_files.h"
#include "io/remote/settings.h"

namespace calve::catalog {

/// One catalog's settings, which hold its storage settings too. A plain value.
struct CatalogConfig {
  std::string name;
  io::Settings settings;
  /// The names of the other catalogs that are configured.
  std::set<std::string> others;

  /// Whether they say where the catalog is, or of what kind.
  bool names_a_catalog() const {
    return settings.Find({"type", "uri", "catalog-impl", "py-catalog-impl"}).has_value();
  }
  /// The failure for one that does not.
  std::string HowToConfigure() const;

  /// The same only for the same catalog, settings and credential files, as those are now. It
  /// holds their secrets.
  std::string Identity() const { return io::Joined({name, io::WhoReads(settings)}); }
};

/// The settings of the catalog `name`, or of the default one if that is empty: those of
/// `.pyiceberg.yaml`, under those of the PYICEBERG_* variables, under `given`. Nested keys are
/// joined by dots. A failure quotes no value.
Result<CatalogConfig> LoadConfig(std::string_view name, Properties given);

/// Fails on a key that is not one of calve's, Java's or PyIceberg's, yet is so like one of calve's
/// that it was surely meant to be. Ignored, it might have another store's table read.
Status RefuseNearMisses(const Properties& given);

}  // namespace calve::catalog
