#pragma once

#include <memory>
#include <optional>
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
  /// The access to ask for, if not the session's. Empty asks for none.
  std::optional<std::string> delegation;

  /// Takes the token from the reply that loaded the table, and gives the settings with its config.
  Result<io::Settings> Adopt(Json reply);
  /// Loads the table again under the login, for all but its metadata. `once` as in a call.
  Result<JsonDocument> Reload(const std::stop_token& stop, bool once = false) const;
  /// `call.path` is below the table's.
  Result<JsonDocument> Call(RestCall call, int* status = nullptr) const;
  /// Renews through the credentials endpoint, else by loading the table again, whose metadata is
  /// then ignored. `plan_id` is empty for credentials that no plan gave.
  VendedStore::Renew Renewal(const std::string& plan_id) const;
};

/// Has the catalog plan a scan. The credentials that come with a plan go to `store`.
plan::PlanElsewhere ServerPlanner(RestTable table, std::shared_ptr<VendedStore> store);

}  // namespace calve::catalog
