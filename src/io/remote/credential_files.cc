#include "io/remote/credential_files.h"

#include <fmt/format.h>
#include <sys/stat.h>

namespace calve::io {
namespace {

std::string NamedOrAtHome(const Settings& settings, const std::string& variable,
                          const std::string& usual) {
  const std::string path = settings.Find({variable}).value_or(Setting{"", "~/" + usual}).value;
  return path.starts_with("~/") ? settings.Text({"HOME"}) + path.substr(1) : path;
}

}  // namespace

CredentialFiles::CredentialFiles(const Settings& settings)
    : aws_config(NamedOrAtHome(settings, "AWS_CONFIG_FILE", ".aws/config")),
      aws_credentials(NamedOrAtHome(settings, "AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")),
      google_named(settings.Text({"GOOGLE_APPLICATION_CREDENTIALS"})),
      gcloud(NamedOrAtHome(settings, "CLOUDSDK_CONFIG", ".config/gcloud") +
             "/application_default_credentials.json"),
      azure_profile(NamedOrAtHome(settings, "AZURE_CONFIG_DIR", ".azure") + "/azureProfile.json") {}

std::string StampsOf(const std::vector<std::string>& files) {
  std::string stamps;
  for (const std::string& path : files) {
    struct stat facts{};
    stat(path.c_str(), &facts);
    stamps += fmt::format(" {} {} {}.{}", facts.st_ino, facts.st_size, facts.st_mtim.tv_sec,
                          facts.st_mtim.tv_nsec);
  }
  return stamps;
}

std::string WhoReads(const Settings& settings) {
  const auto [aws_config, aws_credentials, google_named, gcloud, azure_profile] =
      CredentialFiles(settings);
  return settings.Fingerprint() +
         StampsOf({aws_config, aws_credentials, google_named, gcloud, azure_profile});
}

}  // namespace calve::io
