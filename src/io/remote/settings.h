#pragma once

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
/// variable. A failure names the setting, and never a secret. Immutable.
class Settings {
 public:
  /// In order of precedence. An empty value counts as not set.
  using Keys = std::vector<std::string>;

  Settings(Properties properties, Properties variables)
      : properties_(std::move(properties)), variables_(std::move(variables)) {}

  const Properties& properties() const { return properties_; }

  std::optional<Setting> Find(const Keys& keys) const;
  std::string Text(const Keys& keys) const;
  Result<std::optional<bool>> Flag(const Keys& keys) const;

  /// Each leaves `number` alone where no key is set. A key that ends in -ms gives seconds.
  Status Read(const Keys& keys, bool zero_allowed, int& number) const;
  Status Read(const Keys& keys, bool zero_allowed, double& number) const;

 private:
  Properties properties_;
  Properties variables_;
};

/// The URL with its scheme, https by default, and no trailing slash. Empty for no setting.
Result<std::string> ParseEndpoint(const std::optional<Setting>& setting);

/// Reads the limits, certificates and proxy whose names start with `prefix`, such as "s3".
Result<Transport> ParseTransport(const Settings& settings, const std::string& prefix);

/// Whether `text` could be a bucket, a region or a host, and so may go into a host name.
bool IsPlainName(std::string_view text);

/// A local file of settings or keys, without the white space around it. Blocks.
Result<std::string> ReadSmallFile(const std::string& path);

}  // namespace calve::io
