#include "io/kms/key_service.h"

#include <utility>

#include "base/text.h"
#include "io/remote/credential_files.h"
#include "io/store.h"
#include "runtime/commons.h"
#include "runtime/stoppably.h"

namespace calve::io {
namespace {

// Seconds, as in Java. Access that is taken away ends within this time.
constexpr double kKeyLifetime = 3600;

struct Cloud {
  std::string_view type;
  // What `encryption.kms-impl` calls it.
  std::string_view java_class;
  decltype(&UnwrapByAws) unwrap;
};

constexpr Cloud kClouds[] = {
    {"aws", "org.apache.iceberg.aws.AwsKeyManagementClient", UnwrapByAws},
    {"gcp", "org.apache.iceberg.gcp.GcpKeyManagementClient", UnwrapByGoogle},
    {"azure", "org.apache.iceberg.azure.keymanagement.AzureKeyManagementClient", UnwrapByAzure},
};

Result<std::string> Ask(const runtime::Resources& resources, const Settings& settings,
                        const format::WrappedKey& wrapped) {
  const std::string type = AsciiLower(settings.Text({"encryption.kms-type"}));
  const std::string java_class = settings.Text({"encryption.kms-impl"});
  for (const Cloud& cloud : kClouds) {
    if (type.empty() ? java_class == cloud.java_class : type == cloud.type)
      return cloud.unwrap(resources, settings, wrapped);
  }
  if (!type.empty()) {
    return Status::Invalid("encryption.kms-type is '", type, "', but must be aws, gcp or azure");
  }
  if (resources.unwrap_key) return resources.unwrap_key(wrapped.bytes, wrapped.key_id);
  return Status::Invalid(
      "no key service is set; set encryption.kms-type to aws, gcp or azure, or in C++ or Python "
      "give the runtime an unwrap_key");
}

Status NamingKey(const Status& failure, const std::string& key_id) {
  std::string message = fmt::format("the table is encrypted, and its key '{}' cannot be used: {}",
                                    key_id, failure.message());
  // A key that is not found must not pass for a missing table or file.
  return IsAccessDenied(failure) ? AccessDenied(std::move(message))
                                 : Status(failure.code(), message);
}

}  // namespace

encryption::Unwrap KeyService(std::shared_ptr<runtime::Resources> resources,
                              Properties properties) {
  return
      [resources = std::move(resources),
       own = std::make_shared<const Properties>(std::move(properties))](
          const format::WrappedKey& wrapped, const std::stop_token& stop) -> Result<std::string> {
        const Settings settings(*own);
        const std::string name = Joined({"key", WhoReads(settings), wrapped.key_id, wrapped.bytes});
        const auto ask = [=]() -> Result<runtime::AnyValue> {
          Result<std::string> key = Guarded([&] { return Ask(*resources, settings, wrapped); });
          if (!key.ok()) return NamingKey(key.status(), wrapped.key_id);
          return std::make_shared<const std::string>(*std::move(key));
        };
        runtime::AnyValue key = resources->commons->keys.Find(name);
        if (!key) {
          // A service may be waited for through an outage, and a callback cannot be stopped.
          const auto borrow = [=] {
            return resources->commons->keys.Borrow(name, {1, kKeyLifetime}, ask);
          };
          ARROW_ASSIGN_OR_RAISE(key, runtime::Stoppably(borrow, stop));
        }
        return *std::static_pointer_cast<const std::string>(key);
      };
}

}  // namespace calve::io
