#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/json.h"
#include "calve/options.h"
#include "io/credentials.h"
#include "io/remote/settings.h"
#include "io/store.h"
#include "runtime/resources.h"

namespace calve::catalog {

/// Storage properties that hold credentials, by the prefix of the URIs that they are for.
using Grants = std::map<std::string, Properties>;

/// The credentials in a catalog's reply: its `storage-credentials`, and those in its `config`,
/// which are for a whole scheme.
Result<Grants> GrantsIn(Json reply);

/// The grant of the longest prefix that covers all of `prefix`, or null.
const Properties* GrantFor(const Grants& grants, std::string_view prefix);

/// Reads each URI with the vended credentials of its longest prefix, else with the client's own.
class VendedStore final : public io::Store {
 public:
  /// Asks the catalog again for what covers `prefix`. It may block, and is never called twice at
  /// once.
  using Renew = std::function<Result<Grants>(const std::string& prefix, const std::stop_token&)>;

  /// `signer`, if given, comes between the two. `why_not_vended` is added to a store's refusals.
  VendedStore(std::shared_ptr<runtime::Resources> resources, io::Settings settings,
              const std::shared_ptr<io::CredentialProvider>& signer = nullptr,
              std::string why_not_vended = "");
  ~VendedStore() override { stop_.request_stop(); }

  /// Later calls use these in place of any earlier grants for the same prefixes.
  void Adopt(const Grants& grants, const Renew& renew);

  void Read(io::ReadRequest request, ReadCallback done) override;
  void List(std::string folder, io::CallContext context, ListCallback done) override;
  io::AccessHints Hints(std::string_view uri) const override { return Find(uri)->Hints(uri); }
  std::shared_ptr<io::BytesAtHand> FindAtHand(const io::WantedAtHand& wanted) override {
    return Find(wanted.uri)->FindAtHand(wanted);
  }

 private:
  class Renewals;

  std::shared_ptr<io::Store> Find(std::string_view uri) const;

  const std::shared_ptr<runtime::Resources> resources_;
  const io::Settings settings_;
  const std::string why_not_vended_;
  const std::shared_ptr<Renewals> renewals_;
  std::stop_source stop_;
  mutable std::mutex mutex_;
  /// The empty prefix is always there.
  std::map<std::string, std::shared_ptr<io::Store>> by_prefix_;
};

}  // namespace calve::catalog
