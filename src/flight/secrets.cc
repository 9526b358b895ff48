#include "flight/secrets.h"

#include <arrow/flight/server.h>
#include <arrow/util/io_util.h>
#include <arrow/util/string.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace calve::flight {
namespace {

using Digest = std::array<unsigned char, 32>;

std::string InHex(const Digest& bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

Result<std::filesystem::path> UserSecretPath() {
  const std::filesystem::path name = "calve/flight-secret";
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state == '/') return state / name;
  const char* home = std::getenv("HOME");
  passwd entry{};
  passwd* user = nullptr;
  std::array<char, 4096> texts{};
  if (home == nullptr || *home == '\0') {
    getpwuid_r(geteuid(), &entry, texts.data(), texts.size(), &user);
    if (user == nullptr) return Status::IOError("this user has no home folder");
    home = user->pw_dir;
  }
  return home / (".local/state" / name);
}

Status FileFailure(const std::filesystem::path& path) {
  return Status::IOError(path.string(), ": ", std::generic_category().message(errno));
}

// Compares digests, so that not even the token's length shows in the time taken.
class TokenCheck final : public rpc::ServerMiddlewareFactory {
 public:
  TokenCheck(std::string salt, std::string digest)
      : salt_(std::move(salt)), digest_(std::move(digest)) {}

  Status StartCall(const rpc::CallInfo& /*info*/, const rpc::ServerCallContext& call,
                   std::shared_ptr<rpc::ServerMiddleware>* /*middleware*/) override {
    constexpr std::string_view kScheme = "Bearer ";
    const auto header = call.incoming_headers().find("authorization");
    if (header == call.incoming_headers().end() ||
        !arrow::internal::AsciiEqualsCaseInsensitive(header->second.substr(0, kScheme.size()),
                                                     kScheme)) {
      return rpc::MakeFlightError(
          rpc::FlightStatusCode::Unauthenticated,
          "this server requires a token, in the header 'authorization: Bearer TOKEN'");
    }
    ARROW_ASSIGN_OR_RAISE(const auto given, Sign(salt_, header->second.substr(kScheme.size())));
    if (SameInConstantTime(given, digest_)) return Status::OK();
    return rpc::MakeFlightError(rpc::FlightStatusCode::Unauthenticated, "the token is wrong");
  }

 private:
  const std::string salt_;
  const std::string digest_;
};

}  // namespace

Result<std::string> Sign(std::string_view secret, std::string_view text) {
  Digest digest{};
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr) {
    return Status::UnknownError("OpenSSL cannot compute HMAC-SHA256");
  }
  return InHex(digest);
}

bool SameInConstantTime(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

Result<std::string> RandomSecret() {
  Digest bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) {
    return Status::UnknownError("OpenSSL has no random bytes to give");
  }
  return InHex(bytes);
}

Result<std::string> ReadUserSecret() {
  ARROW_ASSIGN_OR_RAISE(const auto path, UserSecretPath());
  const arrow::internal::FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat about{};
  if (file.closed() || fstat(file.fd(), &about) != 0) return FileFailure(path);
  if (about.st_uid != geteuid() || (about.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return Status::IOError(path.string(), " is open to other users; delete it");
  }
  std::string secret(2 * sizeof(Digest), '\0');
  if (read(file.fd(), secret.data(), secret.size()) != std::ssize(secret)) {
    return Status::IOError(path.string(), " is damaged; delete it");
  }
  return secret;
}

Result<std::string> MakeUserSecret() {
  ARROW_ASSIGN_OR_RAISE(const auto path, UserSecretPath());
  std::error_code error;
  if (std::filesystem::exists(path, error)) return ReadUserSecret();
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) return Status::IOError(path.parent_path().string(), ": ", error.message());
  ARROW_ASSIGN_OR_RAISE(const std::string secret, RandomSecret());
  // Linked once whole, so that of servers which start together one wins and none reads half.
  std::string draft = path.string() + ".XXXXXX";
  const arrow::internal::FileDescriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.closed()) return FileFailure(path);
  const bool is_there = write(file.fd(), secret.data(), secret.size()) == std::ssize(secret) &&
                        fsync(file.fd()) == 0 &&
                        (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const Status status = is_there ? Status::OK() : FileFailure(path);
  unlink(draft.c_str());
  ARROW_RETURN_NOT_OK(status);
  return ReadUserSecret();
}

Status CheckToken(std::string_view token) {
  if (std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) return Status::OK();
  return Status::Invalid("a token may hold only printable ASCII characters, and no spaces");
}

Result<std::shared_ptr<rpc::ServerMiddlewareFactory>> RequireToken(const std::string& token) {
  ARROW_RETURN_NOT_OK(CheckToken(token));
  ARROW_ASSIGN_OR_RAISE(std::string salt, RandomSecret());
  ARROW_ASSIGN_OR_RAISE(std::string digest, Sign(salt, token));
  return std::make_shared<TokenCheck>(std::move(salt), std::move(digest));
}

}  // namespace calve::flight
