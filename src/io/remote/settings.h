#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "calve/options.h"
#include "io/http/retry.h"

namespace calve::io {

Properties ProcessVariables();

struct Setting {
  std::string key;
  std::string value;
};

/// Properties and environment variables under one roof: a key that starts with a capital names a
/// variable. It tells the user's own from those that a catalog sent. A failure names the setting,
/// and never a secret. Immutable, and cheap to copy.
class Settings {
 public:
  /// In order of precedence. An empty value counts as not set.
  using Keys = std::vector<std::string>;

  explicit Settings(Properties own, Properties variables = ProcessVariables());

  /// These, with what a catalog says under and over them.
  Settings WithCatalogs(const Properties& defaults, const Properties& overrides) const;
  /// Without what a catalog said.
  Settings Own() const;
  /// Without the variables that have nothing to do with a cloud, and so differ between processes.
  Settings WithOnlyCloudVariables() const;
  /// Only what a catalog said and is in force.
  Settings Catalogs() const { return Settings(*catalogs_, {}); }

  const Properties& properties() const { return *properties_; }
  /// The same only for the same settings. It holds their secrets.
  std::string Fingerprint() const;

  std::optional<Setting> Find(const Keys& keys) const;
  std::string Text(const Keys& keys) const;
  Result<std::optional<bool>> Flag(const Keys& keys) const;

  /// Each leaves `number` alone where no key is set. A key that ends in -ms gives seconds.
  Status Read(const Keys& keys, bool zero_allowed, int& number) const;
  Status Read(const Keys& keys, bool zero_allowed, double& number) const;

 private:
  std::shared_ptr<const Properties> own_;
  std::shared_ptr<const Properties> variables_;
  std::shared_ptr<const Properties> catalogs_ = std::make_shared<Properties>();
  /// The catalog's over the user's.
  std::shared_ptr<const Properties> properties_ = own_;
};

/// The URL with its scheme, https by default, and no trailing slash. Empty for no setting.
Result<std::string> ParseEndpoint(const std::optional<Setting>& setting);

/// Reads when to give up. A user who sets only the retries means them, and so waits out no outage.
Status ReadPatience(const Settings& settings, const Settings::Keys& retries,
                    const Settings::Keys& outage_timeout, RetryPolicy& policy);

/// Reads the limits, certificates and proxy whose names start with `prefix`, such as "s3".
/// Certificates and proxy decide who may see a request, so a catalog has no say in them.
Result<Transport> ParseTransport(const Settings& settings, const std::string& prefix);

/// The same only for the same parts.
std::string Joined(const std::vector<std::string>& parts);

/// Whether `text` could be a bucket, a region or a host, and so may go into a host name.
bool IsPlainName(std::string_view text);

/// A local file of settings or keys, without the white space around it. Blocks.
Result<std::string> ReadSmallFile(const std::string& path);

}  // namespace calve::io
