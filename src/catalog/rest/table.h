#pragma once

#include <memory>
#include <string>

#include "catalog/rest/session.h"
#include "catalog/rest/vended_store.h"
#include "plan/planner.h"

namespace calve::catalog {

/// A loaded table's place in its REST catalog. Cheap to copy, and thread-safe.
struct RestTable {
  std::shared_ptr<RestSession> session;
  std::string path;
  /// The table's own bearer token, or empty.
  std::string token;

  /// `call.path` is below the table's.
  Result<JsonDocument> Call(RestCall call) const;
  /// Renews through the credentials endpoint, else by loading the table again, whose metadata is
  /// then ignored. `plan_id` is empty for credentials that no plan gave.
  VendedStore::Renew Renewal(const std::string& plan_id) const;
};

/// Has the catalog plan a scan. The credentials that come with a plan go to `store`.
plan::PlanElsewhere ServerPlanner(RestTable table, std::shared_ptr<VendedStore> store);

}  // namespace calve::catalog
