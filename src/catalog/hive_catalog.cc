#include <arrow/util/string.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/client_certificate.h"
#include "catalog/thrift.h"
#include "runtime/module.h"

namespace calve::catalog {
namespace {

// The fields of a Table in hive_metastore.thrift.
constexpr int kHiveTableName = 1;
constexpr int kHiveTableParameters = 9;
constexpr int kHiveTableKind = 12;

struct HiveConfig {
  // Each is HOST:PORT.
  std::vector<std::string> addresses;
  io::SocketOptions socket;
  // A user and their groups, or nothing.
  std::vector<std::string> ugi;
};

Result<std::vector<std::string>> ParseHiveAddresses(const std::string& uris) {
  constexpr std::string_view kScheme = "thrift://";
  std::vector<std::string> addresses;
  for (std::string_view uri : arrow::internal::SplitString(uris, ',')) {
    uri = TrimBlanks(uri);
    if (uri.empty() && !addresses.empty()) continue;
    if (uri.ends_with('/')) uri.remove_suffix(1);
    std::string address(uri.starts_with(kScheme) ? uri.substr(kScheme.size()) : "");
    // The uri is not quoted, as it may hold a password.
    if (address.empty() || address.find_first_of("@/?# ") != std::string::npos) {
      return Status::Invalid(
          "the uri of a Hive Metastore must be thrift://HOST:PORT, or several with commas between");
    }
    if (address.ends_with(']') || address.find(':') == std::string::npos) address += ":9083";
    addresses.push_back(std::move(address));
  }
  return addresses;
}

Status RefuseHiveLogins(const io::Settings& settings) {
  for (const char* key : {"hive.kerberos-authentication", "hive.metastore.sasl.enabled"}) {
    ARROW_ASSIGN_OR_RAISE(const auto wanted, settings.Flag({key}));
    if (wanted.value_or(false)) {
      return Status::NotImplemented(key, " asks for Kerberos, which is not supported; give the ",
                                    "table's metadata file instead");
    }
  }
  const std::string mode = settings.Text({"hive.metastore.client.auth.mode"});
  if (!mode.empty() && AsciiLower(mode) != "nosasl") {
    return Status::NotImplemented("hive.metastore.client.auth.mode is ", mode,
                                  ", and no login to a Hive Metastore is supported");
  }
  for (const auto& [java, ours] : {std::pair{"hive.metastore.truststore.path", "ssl.cabundle"},
                                   std::pair{"hive.metastore.keystore.path", "ssl.client.cert"}}) {
    if (settings.Find({java}) && !settings.Find({ours})) {
      return Status::NotImplemented(java, " is not supported; name a PEM file with ", ours);
    }
  }
  return Status::OK();
}

Result<HiveConfig> ParseHiveConfig(const io::Settings& settings) {
  ARROW_RETURN_NOT_OK(RefuseHiveLogins(settings));
  // The default catalog may have another table of the same name.
  const auto named = settings.Find({"metastore.catalog.default", "hive.metastore.catalog.default"});
  if (named && AsciiLower(named->value) != "hive") {
    return Status::NotImplemented(
        named->key, " is ", named->value, ", but of a Metastore's ",
        "catalogs only hive is supported; give the table's metadata file");
  }
  HiveConfig config;
  io::HttpOptions& http = config.socket.http;
  http = {.connect_timeout = 10,
          .stall_timeout = 60,
          .ca_bundle = settings.Text({"ssl.cabundle"}),
          .client_certificate = settings.Text({"ssl.client.cert"}),
          .client_key = settings.Text({"ssl.client.key"})};
  ARROW_RETURN_NOT_OK(CheckClientCertificate(http.client_certificate, http.client_key));
  ARROW_ASSIGN_OR_RAISE(config.addresses, ParseHiveAddresses(settings.Text({"uri"})));
  // A variable gives the name in lower case.
  ARROW_ASSIGN_OR_RAISE(const auto tls,
                        settings.Flag({"hive.metastore.use.SSL", "hive.metastore.use.ssl"}));
  config.socket.tls = tls.value_or(settings.Find({"ssl.cabundle", "ssl.client.cert"}).has_value());
  ARROW_RETURN_NOT_OK(settings.Read({"hive.connect-timeout"}, false, http.connect_timeout));
  ARROW_RETURN_NOT_OK(settings.Read({"hive.request-timeout"}, false, http.stall_timeout));
  if (const std::string ugi = settings.Text({"ugi"}); !ugi.empty()) {
    for (const auto part : arrow::internal::SplitString(ugi, ':')) config.ugi.emplace_back(part);
  }
  return config;
}

// Without this, Hive 3 fails a whole request that meets one of its own insert-only tables.
ThriftStruct HiveCapabilities() {
  constexpr int32_t kInsertOnlyTables = 2;
  return ThriftStruct().Add(std::vector{kInsertOnlyTables});
}

std::string HiveTableType(const ThriftValue& table) {
  return AsciiLower(table.Field(kHiveTableParameters).At("table_type"));
}

Status CheckHiveLevels(const Namespace& levels) {
  if (levels.size() <= 1) return Status::OK();
  return NotInCatalog("a Hive Metastore has no nested namespaces, such as " +
                      FormatNamespace(levels));
}

// Connects for each call of a catalog's, and so holds nothing that could go stale.
class HiveCatalog final : public Catalog, public std::enable_shared_from_this<HiveCatalog> {
 public:
  explicit HiveCatalog(HiveConfig config) : config_(std::move(config)) {}

  Result<CatalogEntry> Load(const TableName& name, const SharedMetadata& /*shared*/) override {
    ARROW_RETURN_NOT_OK(CheckHiveLevels(name.levels));
    Connection connection;
    ARROW_ASSIGN_OR_RAISE(const std::string location, Locate(connection, name));
    return CatalogEntry{.metadata_location = location,
                        .is_current = std::bind_front(&HiveCatalog::IsStillAt, shared_from_this(),
                                                      std::make_shared<Looks>(), name, location)};
  }

  Result<std::vector<Namespace>> Namespaces(const Namespace& parent) override {
    ARROW_RETURN_NOT_OK(CheckHiveLevels(parent));
    std::vector<Namespace> databases;
    if (!parent.empty()) return databases;
    Connection connection;
    ARROW_ASSIGN_OR_RAISE(const auto names, Names(connection, "get_all_databases", {}));
    for (const std::string& name : names) databases.push_back({name});
    return databases;
  }

  // The server could filter by the parameter, but not in any letter case, as writers spell it.
  Result<std::vector<std::string>> Tables(const Namespace& levels) override {
    constexpr ptrdiff_t kTablesAtOnce = 100;
    ARROW_RETURN_NOT_OK(CheckHiveLevels(levels));
    Connection connection;
    ARROW_ASSIGN_OR_RAISE(const auto all,
                          Names(connection, "get_all_tables", ThriftStruct().Add(levels[0])));
    if (all.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto databases, Names(connection, "get_all_databases", {}));
      if (std::ranges::count(databases, AsciiLower(levels[0])) == 0) {
        return Missing("namespace " + FormatNamespace(levels));
      }
    }
    std::vector<std::string> names;
    for (auto next = all.begin(); next != all.end();) {
      const std::vector<std::string> some(next, next + std::min(kTablesAtOnce, all.end() - next));
      next += std::ssize(some);
      ARROW_ASSIGN_OR_RAISE(const ThriftValue tables,
                            CallEitherWay(connection, "get_table_objects_by_name",
                                          ThriftStruct().Add(levels[0]).Add(some)));
      ARROW_RETURN_NOT_OK(Refusal(tables));
      for (const ThriftValue& table : tables.items) {
        if (HiveTableType(table) == "iceberg") names.push_back(table.Field(kHiveTableName).text);
      }
    }
    return names;
  }

 private:
  using Connection = std::unique_ptr<io::Socket>;

  // A follower's looks share a connection, from the first one on.
  struct Looks {
    std::mutex mutex;
    Connection connection;
  };

  Result<std::string> Locate(Connection& connection, const TableName& name) {
    constexpr int kNoSuchObject = 2;
    ARROW_ASSIGN_OR_RAISE(
        const ThriftValue result,
        CallEitherWay(connection, "get_table", ThriftStruct().Add(name.levels[0]).Add(name.name)));
    if (result.id == kNoSuchObject) return Missing("table " + name.ToString());
    ARROW_RETURN_NOT_OK(Refusal(result));
    if (result.Field(kHiveTableKind).text == "VIRTUAL_VIEW") return RefuseView(name.ToString());
    std::string location = result.Field(kHiveTableParameters).At("metadata_location");
    if (HiveTableType(result) == "iceberg" && !location.empty()) return location;
    return Status::Invalid(name.ToString(),
                           " is in the Hive Metastore, but is no Iceberg table: it lacks the "
                           "parameters table_type=ICEBERG and metadata_location");
  }

  Result<bool> IsStillAt(const std::shared_ptr<Looks>& looks, const TableName& name,
                         const std::string& location) {
    const std::scoped_lock lock(looks->mutex);
    const bool was_connected = looks->connection != nullptr;
    Result<std::string> now = Locate(looks->connection, name);
    // The server may have closed a connection that was idle.
    if (!now.ok() && was_connected && !looks->connection) now = Locate(looks->connection, name);
    ARROW_RETURN_NOT_OK(now);
    return *now == location;
  }

  static Status Missing(const std::string& what) {
    return NotInCatalog(fmt::format("the Hive Metastore has no {}; {}", what, kHowToList));
  }

  static Status Refusal(const ThriftValue& result) {
    if (result.id == 0) return Status::OK();
    const std::string words = io::Quotable(result.Field(1).text, {});
    const std::string message = "the Hive Metastore refused: " + words;
    // Every authoriser's refusal is a MetaException, known only by its words.
    const bool denied = words.find("AccessControlException") != std::string::npos ||
                        words.find("Permission denied") != std::string::npos;
    return denied ? io::AccessDenied(message + "; ugi names the user") : Status::IOError(message);
  }

  Result<std::vector<std::string>> Names(Connection& connection, std::string_view method,
                                         const ThriftStruct& arguments) {
    ARROW_ASSIGN_OR_RAISE(const ThriftValue result, Call(connection, method, arguments));
    ARROW_RETURN_NOT_OK(Refusal(result));
    std::vector<std::string> names;
    names.reserve(result.items.size());
    for (const ThriftValue& item : result.items) names.push_back(item.text);
    return names;
  }

  // Hive 2.3 added forms that wrap arguments and result in a struct, and 4.0.1 dropped the old
  // ones.
  Result<ThriftValue> CallEitherWay(Connection& connection, const std::string& method,
                                    const ThriftStruct& arguments) {
    const ThriftStruct request = ThriftStruct(arguments).Add(HiveCapabilities());
    Result<ThriftValue> result = Call(connection, method + "_req", ThriftStruct().Add(request));
    if (result.status().IsNotImplemented()) return Call(connection, method, arguments);
    if (!result.ok() || result->id != 0) return result;
    ThriftValue inner = result->Field(1);
    inner.id = 0;
    return inner;
  }

  // The result's one field. Every call only reads, so any fault may be tried at the next server.
  Result<ThriftValue> Call(Connection& connection, std::string_view method,
                           const ThriftStruct& arguments) {
    const size_t count = config_.addresses.size();
    const size_t first = preferred_;
    std::vector<std::string> faults;
    for (size_t i = 0; i < count; ++i) {
      const size_t server = (first + i) % count;
      const Status connected = connection ? Status::OK() : Connect(server).Value(&connection);
      Result<ThriftValue> result =
          connected.ok() ? CallThrift(*connection, method, arguments) : connected;
      if (result.ok()) {
        preferred_ = server;
        return std::move(result->items.front());
      }
      if (!result.status().IsIOError()) return result;
      connection.reset();
      faults.push_back(config_.addresses[server] + ": " + result.status().message());
    }
    const std::string told = fmt::to_string(fmt::join(faults, "; "));
    // Most servers that want SASL hang up without a word.
    const bool hung_up = told.find("closed the connection") != std::string::npos ||
                         told.find("reset by peer") != std::string::npos;
    return Status::IOError("no Hive Metastore answered (", told, "); check uri, and ",
                           config_.socket.tls ? "that it speaks TLS and is trusted by ssl.cabundle"
                                              : "whether it needs hive.metastore.use.SSL=true",
                           hung_up ? "; or it may need Kerberos, which is not supported" : "");
  }

  Result<Connection> Connect(size_t server) const {
    ARROW_ASSIGN_OR_RAISE(const auto connect, CALVE_MODULE_FUNCTION("curl", calve_connect_socket));
    Result<Connection> connection;
    connect(config_.addresses[server], config_.socket, connection);
    if (!connection.ok() || config_.ugi.empty()) return connection;
    const std::vector<std::string> groups(config_.ugi.begin() + 1, config_.ugi.end());
    ARROW_ASSIGN_OR_RAISE(
        const ThriftValue result,
        CallThrift(**connection, "set_ugi", ThriftStruct().Add(config_.ugi[0]).Add(groups)));
    ARROW_RETURN_NOT_OK(Refusal(result.items.front()));
    return connection;
  }

  const HiveConfig config_;
  // The server that last answered.
  std::atomic<size_t> preferred_ = 0;
};

}  // namespace

Result<CatalogPtr> OpenHiveCatalog(const CatalogConfig& config) {
  ARROW_ASSIGN_OR_RAISE(HiveConfig hive, ParseHiveConfig(config.settings));
  return std::make_shared<HiveCatalog>(std::move(hive));
}

}  // namespace calve::catalog
