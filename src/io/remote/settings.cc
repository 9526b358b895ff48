#include "io/remote/settings.h"

#include <fmt/format.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/text.h"
#include "io/remote/credential_files.h"
#include "io/store.h"

namespace calve::io {
namespace {

template <typename Number>
Status ReadSetting(const std::optional<Setting>& setting, bool zero_allowed, Number& number) {
  constexpr int kLargest = 1'000'000'000;
  if (!setting) return Status::OK();
  const std::string& text = setting->value;
  number = ParseNumber<Number>(text).value_or(-1);
  if (!((number > 0 || (zero_allowed && number == 0)) && number <= kLargest)) {
    return Status::Invalid(setting->key, " is '", text, "', but must be a ",
                           std::is_integral_v<Number> ? "whole " : "", "number ",
                           zero_allowed ? "from" : "above", " 0, up to ", kLargest);
  }
  if (setting->key.ends_with("-ms")) number /= 1000;
  return Status::OK();
}

uint64_t Digest(std::string_view text) {
  std::array<uint64_t, SHA256_DIGEST_LENGTH / sizeof(uint64_t)> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest[0];
}

}  // namespace

Properties ProcessVariables() {
  Properties variables;
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

Settings::Settings(Properties own, Properties variables)
    : own_(std::make_shared<Properties>(std::move(own))),
      variables_(std::make_shared<Properties>(std::move(variables))) {}

Settings Settings::WithCatalogs(const Properties& defaults, const Properties& overrides) const {
  // An insertion leaves a key that is there as it is.
  Properties said = overrides;
  // Or else the user's more specific name would win.
  if (said.contains("client.region")) said.emplace("s3.region", said.at("client.region"));
  said.insert(catalogs_->begin(), catalogs_->end());
  for (const auto& entry : defaults) {
    if (!own_->contains(entry.first)) said.insert(entry);
  }
  Settings merged = *this;
  merged.catalogs_ = std::make_shared<Properties>(said);
  said.insert(own_->begin(), own_->end());
  merged.properties_ = std::make_shared<Properties>(std::move(said));
  return merged;
}

std::string Settings::Fingerprint() const {
  std::string text;
  for (const Properties* part : {own_.get(), variables_.get(), catalogs_.get()}) {
    for (const auto& [key, value] : *part) text += Joined({key, value});
    text += '\n';
  }
  return text;
}

Settings Settings::Own() const {
  Settings own = *this;
  own.catalogs_ = std::make_shared<Properties>();
  own.properties_ = own_;
  return own;
}

Settings Settings::WithOnlyCloudVariables() const {
  static constexpr std::array kPrefixes = {"AWS_",    "AZURE_",    "CLOUDSDK_", "GCE_",
                                           "GOOGLE_", "IDENTITY_", "MSI_"};
  Properties variables = *variables_;
  std::erase_if(variables, [](const Properties::value_type& variable) {
    // The clouds' own files lie there.
    return variable.first != "HOME" && std::ranges::none_of(kPrefixes, [&](const char* prefix) {
             return variable.first.starts_with(prefix);
           });
  });
  Settings fewer = *this;
  fewer.variables_ = std::make_shared<Properties>(std::move(variables));
  return fewer;
}

std::optional<Setting> Settings::Find(const Keys& keys) const {
  for (const std::string& key : keys) {
    const Properties& place =
        std::isupper(static_cast<unsigned char>(key[0])) ? *variables_ : *properties_;
    const auto found = place.find(key);
    if (found != place.end() && !found->second.empty()) return Setting{key, found->second};
  }
  return std::nullopt;
}

std::string Settings::Text(const Keys& keys) const { return Find(keys).value_or(Setting{}).value; }

Result<std::optional<bool>> Settings::Flag(const Keys& keys) const {
  const std::optional<Setting> setting = Find(keys);
  if (!setting) return std::nullopt;
  const std::string value = AsciiLower(setting->value);
  if (value == "true" || value == "1") return true;
  if (value == "false" || value == "0") return false;
  return Status::Invalid(setting->key, " is '", value, "', but must be true or false");
}

Status Settings::Read(const Keys& keys, bool zero_allowed, int& number) const {
  return ReadSetting(Find(keys), zero_allowed, number);
}

Status Settings::Read(const Keys& keys, bool zero_allowed, double& number) const {
  return ReadSetting(Find(keys), zero_allowed, number);
}

Result<std::string> ParseEndpoint(const std::optional<Setting>& setting) {
  if (!setting) return "";
  std::string endpoint = setting->value;
  if (endpoint.find("://") == std::string::npos) endpoint.insert(0, "https://");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  // The value is not quoted, as it may hold a password.
  if (!(endpoint.starts_with("http://") || endpoint.starts_with("https://")) ||
      endpoint.find_first_of("@?# \t\r\n") != std::string::npos) {
    return Status::Invalid(
        setting->key,
        " must be like https://HOST or http://HOST:PORT, with no user or password, and no query");
  }
  return endpoint;
}

Status ReadPatience(const Settings& settings, const Settings::Keys& retries,
                    const Settings::Keys& outage_timeout, RetryPolicy& policy) {
  if (settings.Own().Find(retries)) policy.outage_timeout = 0;
  ARROW_RETURN_NOT_OK(settings.Read(retries, true, policy.retries));
  return settings.Read(outage_timeout, true, policy.outage_timeout);
}

Result<Transport> ParseTransport(const Settings& settings, const std::string& prefix) {
  Transport transport;
  HttpOptions& http = transport.http;
  RetryPolicy& retry = transport.retry;
  ARROW_RETURN_NOT_OK(
      settings.Read({prefix + ".max-connections", "http-client.apache.max-connections"}, false,
                    http.max_connections));
  ARROW_RETURN_NOT_OK(
      settings.Read({prefix + ".connect-timeout", "http-client.apache.connection-timeout-ms",
                     "http-client.urlconnection.connection-timeout-ms"},
                    false, http.connect_timeout));
  ARROW_RETURN_NOT_OK(
      settings.Read({prefix + ".request-timeout", "http-client.apache.socket-timeout-ms",
                     "http-client.urlconnection.socket-timeout-ms"},
                    false, http.stall_timeout));
  ARROW_RETURN_NOT_OK(
      settings.Read({prefix + ".idle-timeout", "http-client.apache.connection-max-idle-time-ms"},
                    false, http.idle_timeout));
  ARROW_RETURN_NOT_OK(settings.Read({prefix + ".hedge.min-wait-ms"}, true, http.least_hedge_wait));
  ARROW_RETURN_NOT_OK(ReadPatience(settings, {prefix + ".retry.num-retries"},
                                   {prefix + ".retry.outage-timeout"}, retry));
  ARROW_RETURN_NOT_OK(settings.Read({prefix + ".retry.min-wait-ms"}, true, retry.first_wait));
  ARROW_RETURN_NOT_OK(settings.Read({prefix + ".retry.max-wait-ms"}, true, retry.longest_wait));
  ARROW_ASSIGN_OR_RAISE(const auto hedging, settings.Flag({prefix + ".hedge.enabled"}));
  http.hedging = hedging.value_or(true);

  const Settings own = settings.Own();
  // What a catalog vends changes often, but follows from the login, which is among these.
  transport.reader = Digest(WhoReads(own));
  transport.ca_setting = prefix + ".ca-bundle";
  http.ca_bundle = own.Text({transport.ca_setting});
  ARROW_ASSIGN_OR_RAISE(const auto by_variables,
                        own.Flag({"http-client.proxy-use-environment-variable-values"}));
  if (!by_variables.value_or(true)) http.proxy = "";
  // Here an empty value has a meaning: no proxy.
  for (const std::string& key :
       Settings::Keys{"http-client.proxy-endpoint", prefix + ".proxy-uri"}) {
    if (own.properties().contains(key)) http.proxy = own.properties().at(key);
  }
  return transport;
}

std::string Joined(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text += fmt::format("{}:{}", part.size(), part);
  return text;
}

bool IsPlainName(std::string_view text) {
  return !text.empty() && std::isalnum(static_cast<unsigned char>(text[0])) &&
         std::ranges::all_of(text, [](unsigned char c) {
           return std::isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

Result<std::string> ReadSmallFile(const std::string& path) {
  constexpr size_t kLargest = size_t{16} << 20;
  std::ifstream file(path, std::ios::binary);
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return NotFound(path + ": no such file");
  std::string text;
  for (char c = 0; text.size() <= kLargest && file.get(c);) text += c;
  if (file.eof()) return std::string(TrimBlanks(text));
  if (file) return Status::Invalid(path, ": too large to be a file of settings");
  return Status::IOError(path, ": ", std::generic_category().message(errno));
}

}  // namespace calve::io
