#include <arrow/util/string.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "catalog/config.h"

namespace calve::catalog {
namespace {

// Each key is one of the starts with one of the ends. One that ends in a dot takes any name after
// it.
struct KeyGroup {
  std::string_view starts;
  std::string_view ends;
};

constexpr KeyGroup kOurKeys[] = {
    {"",
     "type uri catalog-impl py-catalog-impl warehouse prefix token credential oauth2-server-uri "
     "scope audience resource header. namespace-separator scan-planning-mode rest-page-size "
     "snapshot-loading-mode "
     "rest-scan-planning.poll-timeout-ms ssl.cabundle ssl.client.cert ssl.client.key sts.endpoint "
     "read.missing-field-ids read.record-counts"},
    {"auth. rest.auth.", "type basic.username basic.password"},
    {"auth.oauth2.", "client_id client-id client_secret client-secret token_url token-url scope"},
    {"auth.", "google.scopes google.credentials_path google.credentials-path entra.scopes"},
    {"gcp.auth.", "scopes credentials-path credentials-json"},
    {"signer. s3.signer.", "uri endpoint"},
    {"rest.",
     "sigv4-enabled signing-name signing-region client.max-retries client.connection-timeout-ms "
     "client.socket-timeout-ms client.outage-timeout"},
    {"glue.", "id endpoint max-retries outage-timeout lakeformation-enabled"},
    {"hive.",
     "connect-timeout request-timeout kerberos-authentication metastore.sasl.enabled "
     "metastore.use.SSL metastore.use.ssl"},
    {"jdbc.", "user password"},
    {"s3.",
     "sse.type sse.key sse.md5 requester-pays access-points. use-arn-region-enabled "
     "acceleration-enabled access-grants.enabled"},
    {"s3. glue.", "dualstack-enabled"},
    {"s3. client. glue. rest.",
     "access-key-id secret-access-key session-token region profile-name role-arn "
     "role-session-name"},
    {"client.assume-role.", "arn region session-name external-id timeout-sec tags."},
    {"encryption.", "kms-type kms-impl"},
    {"kms.", "endpoint encryption-algorithm-spec"},
    {"azure.keyvault.", "url key-wrap-algorithm"},
    {"s3. gcs. adls. kms.",
     "ca-bundle proxy-uri max-connections connect-timeout request-timeout idle-timeout "
     "retry.num-retries retry.outage-timeout "
     "retry.min-wait-ms retry.max-wait-ms hedge.enabled hedge.min-wait-ms"},
    {"http-client.",
     "proxy-endpoint proxy-use-environment-variable-values apache.max-connections "
     "apache.connection-max-idle-time-ms"},
    {"http-client.apache. http-client.urlconnection.", "connection-timeout-ms socket-timeout-ms"},
    {"s3.",
     "endpoint anonymous path-style-access force-virtual-addressing signer remote-signing-enabled"},
    {"gcs.",
     "service.host user-project project-id requester-pays no-auth oauth2.token decryption-key "
     "impersonate.service-account"},
    {"adls.",
     "connection-string connection-string. sas-token sas-token. account-name account-key "
     "account-host "
     "blob-storage-authority blob-storage-scheme anon token tenant-id client-id client-secret "
     "auth.shared-key.account.name auth.shared-key.account.key"},
};

// Those of Java and PyIceberg that would pass for a slip.
constexpr KeyGroup kTheirKeys[] = {
    {"",
     "ugi gcs.encryption-key glue.account-id s3.resolve-region "
     "http-client.apache.connection-acquisition-timeout-ms"},
    {"", "hive.kerberos-service-name s3.sse-kms-key-id s3.access-grants.fallback-to-iam"},
};

std::vector<std::string> SpellOut(std::span<const KeyGroup> groups) {
  std::vector<std::string> keys;
  for (const KeyGroup& group : groups) {
    for (const std::string_view start : arrow::internal::SplitString(group.starts, ' ')) {
      for (const std::string_view end : arrow::internal::SplitString(group.ends, ' ')) {
        keys.emplace_back(start).append(end);
      }
    }
  }
  return keys;
}

// How many items must be added, dropped, changed or swapped with the next.
template <typename Items>
size_t Edits(const Items& from, const Items& to) {
  std::vector<std::vector<size_t>> edits(from.size() + 1, std::vector<size_t>(to.size() + 1));
  std::iota(edits[0].begin(), edits[0].end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    edits[i][0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      edits[i][j] = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                              edits[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

// In lower case, with a dot between words.
std::string Plain(std::string_view key) {
  std::string plain = AsciiLower(TrimBlanks(key));
  std::ranges::replace_if(plain, [](char c) { return c == '-' || c == '_'; }, '.');
  return plain;
}

// A slip of one letter, or in a long key of two; or a word too many or too few.
bool IsNear(const std::string& given, const std::string& known) {
  constexpr size_t kLongKey = 9;
  const auto words = arrow::internal::SplitString(given, '.');
  const auto known_words = arrow::internal::SplitString(known, '.');
  // Such as oss.endpoint, which is for another service.
  if (Edits(words[0], known_words[0]) > 1) return Edits(given, known) <= 1;
  return Edits(given, known) <= (known.size() < kLongKey ? 1 : 2) ||
         (words[0] == known_words[0] && std::min(words.size(), known_words.size()) > 1 &&
          words.size() != known_words.size() && Edits(words, known_words) == 1);
}

}  // namespace

Status RefuseNearMisses(const Properties& given) {
  static const std::vector<std::string> kOurs = SpellOut(kOurKeys);
  static const std::vector<std::string> kTheirs = SpellOut(kTheirKeys);
  for (const auto& [key, value] : given) {
    const auto is_key = [&](const std::string& known) {
      return known.ends_with('.') ? key.starts_with(known) : key == known;
    };
    if (std::ranges::any_of(kOurs, is_key) || std::ranges::any_of(kTheirs, is_key)) continue;
    std::string meant;
    for (const std::string& known : kOurs) {
      // The name that follows an open key is the user's to choose.
      const size_t name = known.ends_with('.') ? key.find('.', known.size() - 3) : key.npos;
      const std::string start = key.substr(0, name == key.npos ? name : name + 1);
      const std::string whole = known + key.substr(start.size());
      if (IsNear(Plain(start), Plain(known)) &&
          (meant.empty() || Edits(Plain(key), Plain(whole)) < Edits(Plain(key), Plain(meant)))) {
        meant = whole;
      }
    }
    if (!meant.empty()) {
      return Status::Invalid("there is no setting '", key, "'; did you mean '", meant, "'?");
    }
  }
  return Status::OK();
}

}  // namespace calve::catalog
