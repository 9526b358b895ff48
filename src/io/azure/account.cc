#include "io/azure/account.h"

#include <arrow/util/string.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/remote/protocol.h"

namespace calve::io {
namespace {

constexpr std::array kAzureDomains = {".core.windows.net", ".core.chinacloudapi.cn",
                                      ".core.usgovcloudapi.net", ".storage.azure.net",
                                      ".fabric.microsoft.com"};

// `Name=value;...`, or, as Java's Iceberg takes it, just the endpoint with or without a SAS.
struct ConnectionString {
  explicit ConnectionString(const std::optional<Setting>& setting = std::nullopt) {
    if (!setting) return;
    source = setting->key;
    const std::string& text = setting->value;
    if (text.starts_with("http://") || text.starts_with("https://")) {
      const size_t query = std::min(text.find('?'), text.size());
      fields = {{"blobendpoint", text.substr(0, query)},
                {"sharedaccesssignature", text.substr(query)}};
      return;
    }
    for (const std::string_view field : arrow::internal::SplitString(text, ';')) {
      if (const size_t equals = field.find('='); equals != field.npos) {
        fields[AsciiLower(TrimBlanks(field.substr(0, equals)))] = field.substr(equals + 1);
      }
    }
  }

  std::string Get(const std::string& name, const char* otherwise = "") const {
    return fields.contains(name) ? fields.at(name) : otherwise;
  }

  // The account that it names, or that its endpoint does: in the host, as Azure has it, or in the
  // path, as emulators have.
  std::string Owner() const {
    if (fields.contains("accountname")) return Get("accountname");
    const Place url = SplitUri(ParseEndpoint(Setting{source, Get("blobendpoint")}).ValueOr(""));
    const bool in_host = url.bucket.find(".blob.") != std::string::npos ||
                         url.bucket.find(".dfs.") != std::string::npos;
    return in_host ? url.bucket.substr(0, url.bucket.find('.')) : url.key;
  }

  std::string source;
  Properties fields;
};

bool IsOfAzure(std::string_view host) {
  return IsPlainName(host) &&
         std::ranges::any_of(kAzureDomains, [&](const char* end) { return host.ends_with(end); });
}

std::string NamedAccount(const Settings& settings) {
  return settings.Text({"adls.account-name", "adls.auth.shared-key.account.name",
                        "AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"});
}

Result<ConnectionString> ConnectionFor(const Settings& settings, const std::string& host,
                                       const std::string& name) {
  if (const auto own =
          settings.Find({"adls.connection-string." + host, "adls.connection-string." + name})) {
    return ConnectionString(own);
  }
  ConnectionString shared(
      settings.Find({"adls.connection-string", "AZURE_STORAGE_CONNECTION_STRING"}));
  std::string owner = shared.Owner();
  if (owner.empty()) owner = NamedAccount(settings);
  if (name.empty() || owner == name) return shared;
  if (!owner.empty()) return ConnectionString();
  if (!shared.fields.contains("blobendpoint")) return shared;
  // Its endpoint may hold other files under the same paths.
  return Status::Invalid(shared.source, " does not say which account its endpoint serves; add ",
                         "AccountName to it, or set adls.account-name");
}

// The same account under its other service's name.
std::string OtherHost(std::string host) {
  if (const size_t at = host.find(".dfs."); at != host.npos) return host.replace(at, 5, ".blob.");
  if (const size_t at = host.find(".blob."); at != host.npos) return host.replace(at, 6, ".dfs.");
  return host;
}

Result<std::string> EndpointOf(const Settings& settings, const ConnectionString& connection,
                               std::string host, const std::string& name) {
  if (std::string url = connection.Get("blobendpoint"); !url.empty()) {
    return ParseEndpoint(Setting{connection.source, std::move(url)});
  }
  if (connection.fields.contains("usedevelopmentstorage")) {
    return Status::NotImplemented("UseDevelopmentStorage in ", connection.source,
                                  " is not supported; give the BlobEndpoint and the key");
  }
  if (const std::string suffix = connection.Get("endpointsuffix"); !suffix.empty()) {
    return ParseEndpoint(Setting{
        connection.source,
        connection.Get("defaultendpointsprotocol", "https") + "://" + name + ".blob." + suffix});
  }
  if (auto authority = settings.Find({"adls.blob-storage-authority"})) {
    std::string& url = authority->value;
    url = url.starts_with('.') ? name + url : url + "/" + name;
    if (const auto scheme = settings.Find({"adls.blob-storage-scheme"})) {
      url.insert(0, scheme->value + "://");
    }
    return ParseEndpoint(authority);
  }
  if (const auto given = settings.Find({"adls.account-host"})) return ParseEndpoint(given);

  if (host.find('.') == std::string::npos) host = name + ".blob.core.windows.net";
  if (!IsOfAzure(host)) {
    return Status::Invalid(host, " is not one of Azure's hosts; to read from it, set ",
                           "adls.connection-string.", host, " to its URL");
  }
  // Every account serves its files as blobs too, with or without a hierarchical namespace.
  return "https://" + (host.find(".dfs.") == std::string::npos ? host : OtherHost(host));
}

Result<std::optional<Credentials>> CredentialsOf(const Settings& settings,
                                                 const ConnectionString& connection,
                                                 const std::string& host, const std::string& name) {
  // A setting that goes with an account's name holds for that account alone.
  const auto owned = [&](const std::string& key, const std::string& owner_key) {
    const std::string owner = settings.Text({owner_key});
    return owner.empty() || owner == name ? settings.Find({key}) : std::nullopt;
  };
  const auto key = [&](const Setting& found) {
    return Credentials{
        .access_key_id = name, .secret_access_key = found.value, .source = found.key};
  };
  const auto token = [](const Setting& found, bool bearer = false) {
    return Credentials{.token = found.value, .source = found.key, .bearer = bearer};
  };

  ARROW_ASSIGN_OR_RAISE(const auto anonymous, settings.Flag({"adls.anon"}));
  if (anonymous.value_or(false)) return Credentials{.source = "adls.anon"};
  const std::string sas = "adls.sas-token.";
  if (auto found = settings.Find({sas + host, sas + OtherHost(host), sas + name})) {
    return token(*found);
  }
  if (auto found = owned("adls.sas-token", "adls.account-name")) return token(*found);
  if (auto found = owned("adls.account-key", "adls.account-name")) return key(*found);
  if (auto found = owned("adls.auth.shared-key.account.key", "adls.auth.shared-key.account.name")) {
    return key(*found);
  }
  if (auto found = settings.Find({"adls.token"})) return token(*found, true);

  // A service principal in the properties wins over whatever the variables have.
  const bool principal = settings.Find({"adls.client-secret"}).has_value();
  if (principal && connection.source.starts_with("AZURE_")) return std::nullopt;
  if (Setting found{connection.source, connection.Get("accountkey")}; !found.value.empty()) {
    return key(found);
  }
  if (Setting found{connection.source, connection.Get("sharedaccesssignature")};
      !found.value.empty()) {
    return token(found);
  }
  if (principal) return std::nullopt;
  if (auto found = owned("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCOUNT_NAME")) {
    return key(*found);
  }
  if (auto found = owned("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT")) return key(*found);
  if (auto found = settings.Find({"AZURE_STORAGE_SAS_TOKEN"})) return token(*found);
  return std::nullopt;
}

}  // namespace

Result<AzureAccount> FindAzureAccount(const Settings& settings, const std::string& host) {
  AzureAccount account{.name = host.substr(0, host.find('.'))};
  if (account.name.empty()) account.name = NamedAccount(settings);
  ARROW_ASSIGN_OR_RAISE(const auto connection, ConnectionFor(settings, host, account.name));
  if (account.name.empty()) account.name = connection.Owner();
  if (!IsPlainName(account.name)) {
    return Status::Invalid("the location names no account; set adls.account-name");
  }
  ARROW_ASSIGN_OR_RAISE(account.endpoint, EndpointOf(settings, connection, host, account.name));

  const auto connection_in = [&](const Settings& layer) {
    return ConnectionFor(layer, host, account.name).ValueOr(ConnectionString());
  };
  const Settings own = settings.Own();
  const bool at_azure = account.endpoint.starts_with("https://" + account.name + ".") &&
                        IsOfAzure(account.endpoint.substr(std::string_view("https://").size()));
  account.unvouched =
      !at_azure &&
      account.endpoint != EndpointOf(own, connection_in(own), host, account.name).ValueOr("");
  for (const auto& [layer, vended] :
       {std::pair(settings.Catalogs(), true), std::pair(own, false)}) {
    ARROW_ASSIGN_OR_RAISE(account.credentials,
                          CredentialsOf(layer, connection_in(layer), host, account.name));
    if (!account.credentials) continue;
    account.credentials->vended = vended;
    break;
  }
  return account;
}

}  // namespace calve::io
