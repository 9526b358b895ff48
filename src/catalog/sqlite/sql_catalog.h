#pragma once

#include "catalog/catalog.h"

/// The entry of the module that this folder makes.
extern "C" void calve_open_sql_catalog(const calve::catalog::CatalogConfig& config,
                                       calve::Result<calve::catalog::CatalogPtr>& catalog);
