#include "catalog/postgres_uri.h"

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "io/http/message.h"

namespace calve::catalog {
namespace {

// Adds HOST, HOST:PORT or [ADDRESS]:PORT to libpq's two lists.
Status AddPostgresHost(std::string_view place, PostgresOptions& options) {
  std::string_view port;
  const size_t colon = place.rfind(':');
  if (colon != place.npos &&
      (place.starts_with('[') ? !place.ends_with(']') : colon == place.find(':'))) {
    port = place.substr(colon + 1);
    place = place.substr(0, colon);
  }
  // It may be part of a password, which libpq would quote.
  if (!port.empty() && !ParseNumber<uint16_t>(port)) {
    return Status::Invalid("the port in the catalog's uri is no number from 0 to 65535");
  }
  if (place.starts_with('[')) place = place.substr(1, place.size() - 2);
  const std::string comma = options.contains("host") ? "," : "";
  options["host"] += comma + arrow::util::UriUnescape(place);
  options["port"] += comma + std::string(port);
  return Status::OK();
}

io::Form ParsePostgresQuery(std::string query) {
  io::Form fields;
  std::ranges::replace(query, '+', ' ');
  for (const std::string_view field : arrow::internal::SplitString(query, '&')) {
    const size_t equals = field.find('=');
    if (field.empty()) continue;
    fields.emplace_back(
        field.substr(0, equals),
        equals == field.npos ? "" : arrow::util::UriUnescape(field.substr(equals + 1)));
  }
  return fields;
}

// Most of the driver's properties only tune it, and are passed over.
Status AddJdbcProperty(const std::string& key, const std::string& value, PostgresOptions& options) {
  constexpr auto kKeywords = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"user", "user"},
       {"password", "password"},
       {"sslmode", "sslmode"},
       {"sslcert", "sslcert"},
       {"sslkey", "sslkey"},
       {"sslrootcert", "sslrootcert"},
       {"sslpassword", "sslpassword"},
       {"sslnegotiation", "sslnegotiation"},
       {"channelbinding", "channel_binding"},
       {"requireauth", "require_auth"},
       {"gssencmode", "gssencmode"},
       {"kerberosservername", "krbsrvname"},
       {"applicationname", "application_name"},
       {"connecttimeout", "connect_timeout"}});
  const std::string name = AsciiLower(key);
  for (const auto& [jdbc, keyword] : kKeywords) {
    if (name != jdbc) continue;
    options[std::string(keyword)] = value;
    return Status::OK();
  }
  if (name == "ssl") {
    if (AsciiLower(value) != "false") options.emplace("sslmode", "verify-full");
  } else if (name == "options") {
    options["options"] += " " + value;
  } else if (name == "currentschema") {
    std::string& words = options["options"] += " -csearch_path=";
    for (const char c : value)
      words += c == ' ' || c == '\\' ? std::string{'\\', c} : std::string{c};
  } else if (name == "targetservertype") {
    // A standby may lag behind a commit.
    if (value == "primary" || value == "master") options["target_session_attrs"] = "primary";
  } else if (name.starts_with("ssl") || name.starts_with("authentication") ||
             name == "socketfactory") {
    return Status::NotImplemented("the JDBC property ", key, " is not supported");
  }
  return Status::OK();
}

void AddPostgresDefaults(const io::Settings& settings, PostgresOptions& options) {
  if (const auto bundle = settings.Find({"ssl.cabundle"})) {
    options.emplace("sslrootcert", bundle->value);
    options.emplace("sslmode", "verify-full");
  }
  // A packaged OpenSSL looks for the system's roots where it was built. They prove nothing without
  // the host's name, so under a weaker mode the word stays, for libpq to refuse.
  const auto given = [&](const char* keyword, const char* variable) {
    return options.contains(keyword) ? options[keyword] : settings.Text({variable});
  };
  const std::string mode = given("sslmode", "PGSSLMODE");
  if (given("sslrootcert", "PGSSLROOTCERT") == "system" &&
      (mode.empty() || mode == "verify-full")) {
    if (std::string roots = io::CaBundle({}); !roots.empty()) {
      options["sslrootcert"] = std::move(roots);
      options["sslmode"] = "verify-full";
    }
  }
  if (const auto file = settings.Find({"ssl.client.cert"})) options.emplace("sslcert", file->value);
  if (const auto file = settings.Find({"ssl.client.key"})) options.emplace("sslkey", file->value);
  if (!settings.Find({"PGCONNECT_TIMEOUT"})) options.emplace("connect_timeout", "10");
  // A server that vanishes in a query is noticed in about a minute, and not in hours.
  options.insert({{"keepalives_idle", "30"}, {"keepalives_interval", "5"}});
  options["client_encoding"] = "UTF8";
  options["fallback_application_name"] = "calve";
}

}  // namespace

bool IsPostgresUri(std::string_view uri) {
  return uri.starts_with("jdbc:postgresql:") ||
         (uri.starts_with("postgres") && uri.find("://") != uri.npos);
}

Result<PostgresOptions> ParsePostgresOptions(const io::Settings& settings) {
  constexpr std::string_view kJdbc = "jdbc:postgresql:";
  constexpr std::string_view kProperty = "jdbc.";
  const std::string uri = settings.Text({"uri"});
  const bool is_jdbc = uri.starts_with(kJdbc);
  std::string rest = uri.substr(is_jdbc ? kJdbc.size() : uri.find("://") + 1);
  rest = rest.starts_with("//") ? rest.substr(2) : "/" + rest;

  PostgresOptions options;
  for (const auto& [key, value] : settings.properties()) {
    if (!key.starts_with(kProperty)) continue;
    ARROW_RETURN_NOT_OK(AddJdbcProperty(key.substr(kProperty.size()), value, options));
  }
  // As in SQLAlchemy, a password may have a slash, a question mark or an @ that is not escaped.
  const size_t first_at = rest.find('@');
  const size_t at = rest.rfind('@', rest.find_first_of("/?", first_at));
  const size_t colon = std::min(rest.find(':'), at);
  if (at != rest.npos && colon < rest.find('/') && first_at < rest.find('=', rest.find('?'))) {
    options["user"] = arrow::util::UriUnescape(rest.substr(0, colon));
    if (colon < at) {
      options["password"] = arrow::util::UriUnescape(rest.substr(colon + 1, at - colon - 1));
    }
    rest.erase(0, at + 1);
  }
  const size_t query = std::min(rest.find('?'), rest.size());
  const size_t path = std::min(rest.find('/'), query);
  if (path < query) {
    options["dbname"] = arrow::util::UriUnescape(rest.substr(path + 1, query - path - 1));
  }
  const io::Form fields = ParsePostgresQuery(rest.substr(std::min(query + 1, rest.size())));
  std::string hosts;
  for (const auto& [key, value] : fields) {
    if (key == "host" && !is_jdbc) hosts += (hosts.empty() ? "" : ",") + value;
  }
  if (hosts.empty()) hosts = rest.substr(0, path);
  if (hosts.empty() && is_jdbc) hosts = "localhost";
  for (const std::string_view place : arrow::internal::SplitString(hosts, ',')) {
    ARROW_RETURN_NOT_OK(AddPostgresHost(place, options));
  }
  for (const auto& [key, value] : fields) {
    if (is_jdbc) {
      ARROW_RETURN_NOT_OK(AddJdbcProperty(key, value, options));
    } else if (key == "ssl" && value == "true") {
      // libpq knows this only in a URI.
      options.emplace("sslmode", "require");
    } else if (key != "host") {
      options[key] = value;
    }
  }
  AddPostgresDefaults(settings, options);
  return options;
}

}  // namespace calve::catalog
