#include "io/curl/failure.h"

#include <fmt/format.h>
#include <openssl/x509_vfy.h>

#include <system_error>

namespace calve::io {
namespace {

long NumberFrom(CURL* easy, CURLINFO what) {
  long number = 0;
  if (easy != nullptr) curl_easy_getinfo(easy, what, &number);
  return number;
}

std::string WithSystemsReason(const std::string& cause, CURL* easy) {
  const auto number = static_cast<int>(NumberFrom(easy, CURLINFO_OS_ERRNO));
  if (number == 0) return cause;
  return fmt::format("{} ({})", cause, AsciiLower(std::generic_category().message(number)));
}

std::string FaultOfCertificate(long verdict) {
  switch (verdict) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "is not valid at the time on this machine's clock";
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
      return "is not signed by a trusted authority";
    // libcurl checks the name itself, and leaves one of the first two.
    case X509_V_OK:
    case X509_V_ERR_UNSPECIFIED:
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "is for another host";
    default:
      return fmt::format("is not valid (X.509 error {})", verdict);
  }
}

}  // namespace

TransferFailure ExplainFailure(CURLcode code, CURL* easy, const HttpOptions& options) {
  using enum HttpResponse::Outcome;
  if (const long status = NumberFrom(easy, CURLINFO_HTTP_CONNECTCODE); status >= 300) {
    constexpr long kWantsLogin = 407;
    return {kUnreachable,
            fmt::format("the proxy answered HTTP {}{}", status,
                        status == kWantsLogin ? ": it wants a user and password in its URL" : "")};
  }
  const std::string no_connection = NumberFrom(easy, CURLINFO_USED_PROXY) != 0
                                        ? "no connection could be made through the proxy"
                                        : "no connection could be made";
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
      return {kUnreachable, "the proxy's URL is malformed, or its host has no address"};
    case CURLE_COULDNT_RESOLVE_HOST:
      return {kUnreachable, "no address was found for the host"};
    case CURLE_COULDNT_CONNECT:
      return {kUnreachable, WithSystemsReason(no_connection, easy)};
    // Only connecting is timed by libcurl.
    case CURLE_OPERATION_TIMEDOUT:
      return {kUnreachable, fmt::format("{} in {} s", no_connection, options.connect_timeout)};
    case CURLE_SSL_CONNECT_ERROR:
      return {kUnreachable, "the TLS handshake failed, as it does where a server wants http://"};
    case CURLE_SSL_CLIENTCERT:
    case CURLE_SSL_CERTPROBLEM:
      return {kFailed, "the TLS handshake failed for want of a usable client certificate"};
    case CURLE_SEND_ERROR:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_RECV_ERROR:
      return {kInterrupted, WithSystemsReason("the connection broke", easy)};
    case CURLE_GOT_NOTHING:
      return {kInterrupted, "the server hung up without a reply"};
    case CURLE_PARTIAL_FILE:
      return {kInterrupted, "the reply was cut short"};
    case CURLE_WEIRD_SERVER_REPLY:
      return {kInterrupted, "the reply is not valid HTTP"};
    case CURLE_PEER_FAILED_VERIFICATION:
      return {kUntrusted, "the server's certificate " +
                              FaultOfCertificate(NumberFrom(easy, CURLINFO_SSL_VERIFYRESULT))};
    case CURLE_SSL_CACERT_BADFILE:
      return {kUntrusted, fmt::format("no certificates can be read from '{}'", options.ca_bundle)};
    case CURLE_BAD_CONTENT_ENCODING:
      return {kFailed, "the reply is not compressed as it says"};
    case CURLE_UNSUPPORTED_PROTOCOL:
      return {kFailed, "the address is not that of an HTTP server, or that server wants https://"};
    case CURLE_PROXY:
      return {kFailed, "the proxy refused the connection"};
    case CURLE_URL_MALFORMAT:
      return {kFailed, "the URL is malformed"};
    case CURLE_BAD_FUNCTION_ARGUMENT:
      return {kFailed, "a header or a setting has characters that HTTP cannot carry"};
    case CURLE_TOO_LARGE:
      return {kFailed, "the request, or a header of the reply, is too long"};
    case CURLE_OUT_OF_MEMORY:
      return {kFailed, "out of memory"};
    default:
      return {kFailed,
              fmt::format("the request failed, with libcurl's code {}", static_cast<int>(code))};
  }
}

}  // namespace calve::io
