#include <array>
#include <utility>

#include "base/text.h"
#include "catalog/catalog.h"
#include "runtime/commons.h"

namespace calve::catalog {
namespace {

// Seconds. A login renews its own tokens, but what the catalog said of itself may change too.
constexpr double kLoginLifetime = 6 * 3600;
// After a failure, which the user may mend in a file of keys. A burst of them shares one login.
constexpr double kFailedLoginLifetime = 10;

// A type, or the name of a class without its package and its "Catalog".
std::string TypeOf(const io::Settings& settings) {
  std::string type = AsciiLower(settings.Text({"type", "catalog-impl", "py-catalog-impl"}));
  type.erase(0, type.rfind('.') + 1);
  if (type.ends_with("catalog")) type.erase(type.rfind("catalog"));
  if (!type.empty()) return type;

  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kBySchemes = {
      {{"http", "rest"},
       {"thrift", "hive"},
       {"sqlite", "sql"},
       {"jdbc:", "sql"},
       {"postgres", "sql"},
       {"mysql", "sql"}}};
  const std::string uri = settings.Text({"uri"});
  for (const auto& [scheme, implied] : kBySchemes) {
    if (uri.starts_with(scheme)) return std::string(implied);
  }
  return "";
}

// Borrows the login for each call, and so never has one that is too old.
class BorrowedCatalog final : public Catalog {
 public:
  using LogIn = decltype(&OpenRestCatalog);

  BorrowedCatalog(ResourcesPtr resources, CatalogConfig config, LogIn log_in)
      : resources_(std::move(resources)), config_(std::move(config)), log_in_(log_in) {}

  Result<CatalogPtr> Borrow() const {
    const auto make = [&] {
      auto own = std::make_shared<runtime::Resources>(*resources_);
      own->commons = nullptr;
      return log_in_(own, config_);
    };
    ARROW_ASSIGN_OR_RAISE(
        const runtime::AnyValue login,
        resources_->commons->logins.Borrow(config_.Identity(), {1, kLoginLifetime}, make));
    return std::const_pointer_cast<Catalog>(std::static_pointer_cast<const Catalog>(login));
  }

  Result<CatalogEntry> Load(const TableName& table, const SharedMetadata& shared) override {
    ARROW_ASSIGN_OR_RAISE(const CatalogPtr catalog, Borrow());
    Result<CatalogEntry> entry = catalog->Load(table, shared);
    // One table's refusal says nothing against the login, which renews its own token.
    return io::IsAccessDenied(entry.status()) ? std::move(entry) : Noted(std::move(entry));
  }

  Result<std::vector<Namespace>> Namespaces(const Namespace& parent) override {
    ARROW_ASSIGN_OR_RAISE(const CatalogPtr catalog, Borrow());
    return Noted(catalog->Namespaces(parent));
  }

  Result<std::vector<std::string>> Tables(const Namespace& levels) override {
    ARROW_ASSIGN_OR_RAISE(const CatalogPtr catalog, Borrow());
    return Noted(catalog->Tables(levels));
  }

 private:
  template <typename Value>
  Result<Value> Noted(Result<Value> outcome) const {
    if (outcome.status().IsIOError() && !IsNotInCatalog(outcome.status())) {
      resources_->commons->logins.Shorten(config_.Identity(), kFailedLoginLifetime);
    }
    return outcome;
  }

  const ResourcesPtr resources_;
  const CatalogConfig config_;
  const LogIn log_in_;
};

}  // namespace

bool IsRestCatalog(const CatalogConfig& config) { return TypeOf(config.settings) == "rest"; }

Result<CatalogPtr> ConnectCatalog(const ResourcesPtr& resources, const CatalogConfig& config) {
  if (!config.names_a_catalog()) return Status::Invalid(config.HowToConfigure());
  const std::string type = TypeOf(config.settings);
  if (type == "rest" || type == "glue") {
    auto catalog = std::make_shared<BorrowedCatalog>(
        resources, config, type == "rest" ? OpenRestCatalog : OpenGlueCatalog);
    ARROW_RETURN_NOT_OK(catalog->Borrow());
    return catalog;
  }
  if (type == "sql" || type == "jdbc") return OpenSqlCatalog(config);
  if (type == "hive") return OpenHiveCatalog(config);
  // The uri is not quoted, as it may hold a password.
  if (type.empty()) {
    return Status::Invalid("the uri of the catalog '", config.name,
                           "' must start with https://, http://, thrift://, postgresql://, "
                           "sqlite:/// or jdbc:");
  }
  return Status::NotImplemented("the catalog '", config.name, "' is of the type '", type,
                                "', which is not supported, only rest, glue, hive and sql; give "
                                "the table's folder or metadata file instead");
}

}  // namespace calve::catalog
