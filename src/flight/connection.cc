#include "flight/connection.h"

#include "base/backoff.h"

namespace calve::flight {
namespace {

constexpr int kTriesWhenLost = 3;
constexpr int kTimeoutsWhenBusy = 3;
constexpr double kFirstPauseSeconds = 0.1;
constexpr double kLongestPauseSeconds = 0.8;

}  // namespace

Result<std::unique_ptr<Connection>> Connection::To(const Address& address,
                                                   const FlightReadOptions& options) {
  const auto half = std::chrono::milliseconds(options.timeout) / 2;
  const auto millis = static_cast<int>(half.count());
  auto channel = rpc::FlightClientOptions::Defaults();
  channel.tls_root_certs = options.tls_roots;
  channel.generic_options = {{"grpc.keepalive_time_ms", millis},
                             {"grpc.keepalive_timeout_ms", millis},
                             {"grpc.http2.ping_timeout_ms", 2 * millis},
                             {"grpc.http2.max_pings_without_data", 0},
                             // In spite of its name, how long an attempt to connect may take.
                             {"grpc.min_reconnect_backoff_ms", 2 * millis},
                             // A proxy's loopback is not ours.
                             {"grpc.enable_http_proxy", address.is_loopback() ? 0 : 1}};
  auto connection = std::make_unique<Connection>();
  ARROW_ASSIGN_OR_RAISE(const auto location, rpc::Location::Parse(address.ToUri()));
  ARROW_ASSIGN_OR_RAISE(connection->client_, rpc::FlightClient::Connect(location, channel));
  rpc::FlightCallOptions& call = connection->call_;
  if (!options.token.empty()) call.headers.emplace_back("authorization", "Bearer " + options.token);
  call.read_options.use_threads = false;
  call.read_options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;

  // A gRPC server hangs up on a client that pings it a few times with no reply to a call between,
  // as happens while it waits on its store or on this client. So it is given calls to reply to.
  connection->heartbeat_ = std::jthread(
      [client = connection->client_.get(), beat = call, half](const std::stop_token& stop) mutable {
        beat.timeout = half / 2;
        while (Pause(half, stop)) static_cast<void>(client->ListActions(beat));
      });
  return connection;
}

Backoff::Backoff(const FlightReadOptions& options)
    : busy_deadline_(std::chrono::steady_clock::now() + kTimeoutsWhenBusy * options.timeout) {}

bool Backoff::Wait(bool is_busy, const std::stop_token& stop) {
  const std::chrono::duration<double> pause(
      BackoffSeconds(++tries_, kFirstPauseSeconds, kLongestPauseSeconds));
  if (is_busy ? std::chrono::steady_clock::now() > busy_deadline_ : tries_ >= kTriesWhenLost) {
    return false;
  }
  return Pause(std::chrono::round<std::chrono::milliseconds>(pause), stop);
}

}  // namespace calve::flight
