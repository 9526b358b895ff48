#pragma once

#include <map>
#include <optional>
#include <string>

#include "io/remote/settings.h"

namespace calve::io {

/// What AWS's `config` and `credentials` files say. Immutable.
class AwsProfiles {
 public:
  /// Blocks. A file that is missing or may not be read counts as empty, as it does for AWS's tools.
  explicit AwsProfiles(const Settings& settings);

  bool Has(const std::string& profile) const { return sections_.contains("profile " + profile); }

  /// A key in an indented block is named like `s3.addressing_style`. What the profile lacks is
  /// looked for in its `services` section.
  std::optional<Setting> Find(const std::string& profile, const std::string& key) const;
  std::string Text(const std::string& profile, const std::string& key) const;

 private:
  void Load(const std::string& path, bool is_config);
  std::string ValueIn(const std::string& section, const std::string& key) const;

  std::map<std::string, Properties> sections_;
};

}  // namespace calve::io
