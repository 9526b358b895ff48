#include "io/azure/account.h"
#include "io/s3/config.h"
#include "support/results.h"

namespace calve::io {
namespace {

using test::Failure;
using test::Ok;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Both maps may be the same one, as their keys never meet.
Result<S3Config> Parse(Properties settings) {
  // Else on EC2 the machine's own region would be asked for.
  settings.emplace("AWS_EC2_METADATA_DISABLED", "true");
  return ParseS3Config(Settings(settings, settings));
}

TEST(S3Config, AddressesABucket) {
  struct Case {
    Properties settings;
    std::string bucket, url;
  };
  for (const auto& [settings, bucket, url] : std::vector<Case>{
           {{}, "b", "https://b.s3.us-east-1.amazonaws.com/"},
           {{}, "a.b", "https://s3.us-east-1.amazonaws.com/a.b/"},
           {{{"AWS_DEFAULT_REGION", "cn-north-1"}},
            "b",
            "https://b.s3.cn-north-1.amazonaws.com.cn/"},
           {{{"client.region", "r1"}, {"AWS_REGION", "r2"}, {"s3.path-style-access", "true"}},
            "b",
            "https://s3.r1.amazonaws.com/b/"},
           {{{"s3.endpoint", "http://h:9/"}, {"AWS_ENDPOINT_URL_S3", "x"}}, "b", "http://h:9/b/"},
           {{{"AWS_ENDPOINT_URL_S3", "h/p"}, {"AWS_ENDPOINT_URL", "x"}}, "b", "https://h/p/b/"},
           {{{"AWS_ENDPOINT_URL", "h"}, {"s3.path-style-access", "false"}}, "b", "https://b.h/"},
           {{{"s3.endpoint", "h"}, {"s3.force-virtual-addressing", "True"}}, "b", "https://b.h/"},
           {{{"s3.endpoint", "s3.amazonaws.com"}}, "b", "https://b.s3.amazonaws.com/"},
       }) {
    const S3Config config = Ok(Parse(settings));
    EXPECT_EQ(Ok(FindBucketRoute(config, bucket, config.region)).url, url);
  }
}

TEST(S3Config, NeverMixesKeysOfTwoSources) {
  const auto keys = [](const Properties& settings) -> std::string {
    const auto found = Ok(Parse(settings)).credentials;
    return found ? found->access_key_id + found->secret_access_key + found->token : "chain";
  };
  Properties settings;
  EXPECT_EQ(keys(settings), "chain");
  settings = {
      {"AWS_ACCESS_KEY_ID", "a"}, {"AWS_SECRET_ACCESS_KEY", "b"}, {"AWS_SESSION_TOKEN", "c"}};
  EXPECT_EQ(keys(settings), "abc");
  settings.insert({{"client.access-key-id", "d"}, {"client.secret-access-key", "e"}});
  EXPECT_EQ(keys(settings), "de");
  settings.insert({{"s3.access-key-id", "f"}, {"s3.secret-access-key", "g"}});
  EXPECT_EQ(keys(settings), "fg");
  settings.emplace("s3.anonymous", "true");
  EXPECT_EQ(keys(settings), "");
}

TEST(S3Config, ReadsSecondsAndMilliseconds) {
  const S3Config config = Ok(Parse({{"s3.connect-timeout", "1.5"},
                                    {"http-client.apache.socket-timeout-ms", "250"},
                                    {"s3.retry.max-wait-ms", "2000"}}));
  EXPECT_EQ(config.http.connect_timeout, 1.5);
  EXPECT_EQ(config.http.stall_timeout, 0.25);
  EXPECT_EQ(config.retry.longest_wait, 2);
}

TEST(S3Config, NamesABadSettingButNoSecret) {
  for (const auto& [key, value] :
       std::vector<std::pair<std::string, std::string>>{{"s3.endpoint", "http://user:hunter2@host"},
                                                        {"s3.secret-access-key", "hunter2"},
                                                        {"AWS_ACCESS_KEY_ID", "alone"},
                                                        {"s3.region", "a/b"},
                                                        {"s3.anonymous", "perhaps"},
                                                        {"s3.max-connections", "0"},
                                                        {"s3.retry.num-retries", "1.5"},
                                                        {"s3.request-timeout", "nan"},
                                                        {"s3.connect-timeout", "-1"},
                                                        {"s3.profile-name", "none"}}) {
    EXPECT_THAT(Failure(Parse({{key, value}})), AllOf(HasSubstr(key), Not(HasSubstr("hunter2"))));
  }
}

TEST(AzureAccount, GetsItsOwnEndpointAndCredentialsOnly) {
  const std::string host = "a.dfs.core.windows.net";
  const std::string usual = "https://a.blob.core.windows.net ";
  const std::string of_a = "AccountName=a;AccountKey=k==;EndpointSuffix=core.chinacloudapi.cn";
  struct Case {
    std::string host;
    Properties settings;
    std::string found;
  };
  for (const auto& [at, settings, found] : std::vector<Case>{
           {host, {}, usual + "chain"},
           {host, {{"adls.sas-token." + host, "s"}, {"adls.account-key", "k"}}, usual + "sas s"},
           {"a.blob.core.windows.net", {{"adls.sas-token." + host, "s"}}, usual + "sas s"},
           {host, {{"adls.sas-token.a", "s"}}, usual + "sas s"},
           {host, {{"adls.sas-token.b.dfs.core.windows.net", "s"}}, usual + "chain"},
           {host, {{"adls.account-name", "b"}, {"adls.account-key", "k"}}, usual + "chain"},
           {"", {{"adls.account-name", "a"}, {"adls.account-key", "k"}}, usual + "key k"},
           {host, {{"adls.auth.shared-key.account.key", "k"}}, usual + "key k"},
           {host, {{"adls.token", "t"}, {"AZURE_STORAGE_KEY", "k"}}, usual + "bearer t"},
           {host, {{"adls.client-secret", "c"}, {"AZURE_STORAGE_KEY", "k"}}, usual + "chain"},
           {"", {{"adls.connection-string", of_a}}, "https://a.blob.core.chinacloudapi.cn key k=="},
           {"b", {{"adls.connection-string", of_a}}, "https://b.blob.core.windows.net chain"},
           {"a.example", {{"adls.connection-string.a.example", "http://h/a/"}}, "http://h/a chain"},
           {host, {{"adls.blob-storage-authority", ".h"}}, "https://a.h chain"},
           {"onelake.dfs.fabric.microsoft.com",
            {},
            "https://onelake.blob.fabric.microsoft.com chain"},
           {"a.core.windows.net.example", {{"adls.token", "t"}}, "is not one of Azure's hosts"},
           {"", {}, "names no account"},
       }) {
    const Result<AzureAccount> account = FindAzureAccount(Settings(settings, settings), at);
    std::string text = account.ok() ? account->endpoint + " " : account.status().message();
    if (account.ok()) {
      const Credentials given = account->credentials.value_or(Credentials{.source = "none"});
      text += given.source == "none" ? "chain"
              : given.bearer         ? "bearer " + given.token
              : !given.token.empty() ? "sas " + given.token
                                     : "key " + given.secret_access_key;
    }
    EXPECT_THAT(text, HasSubstr(found));
  }
}

}  // namespace
}  // namespace calve::io
