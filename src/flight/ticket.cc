#include "flight/ticket.h"

#include <arrow/util/compression.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "flight/secrets.h"

namespace calve::flight {
namespace {

constexpr int64_t kTicketVersion = 1;
constexpr size_t kSignatureBytes = 64;
constexpr size_t kLeastSecretBytes = 16;
constexpr int64_t kMostShardBytes = int64_t{1} << 30U;
constexpr std::string_view kSkipPrefix = "skip ";

// The line before the shard.
struct TicketHeader {
  static Result<TicketHeader> FromJson(std::string_view json) {
    ARROW_ASSIGN_OR_RAISE(const JsonDocument document, JsonDocument::Parse(json));
    const Json root = document.root();
    int64_t version = 0;
    ARROW_RETURN_NOT_OK(root.Read("version", version));
    if (version != kTicketVersion) {
      return Status::NotImplemented("the ticket has format version ", version,
                                    ", and this calve reads version ", kTicketVersion);
    }
    TicketHeader header;
    ARROW_RETURN_NOT_OK(root.Read("table", header.table) & root.Read("uuid", header.uuid) &
                        root.Read("expires", header.expires) &
                        root.Read("lifetime", header.lifetime) & root.Read("size", header.size) &
                        root.ReadOptional("sharers", header.sharers));
    return header;
  }

  std::string ToJson() const {
    JsonWriter out;
    out.BeginObject().Key("version").Int(kTicketVersion);
    out.Key("table").String(table).Key("uuid").String(uuid);
    out.Key("expires").Int(expires).Key("lifetime").Int(lifetime);
    return out.Key("size").Int(size).Key("sharers").Int(sharers).EndObject().Finish();
  }

  std::string table;
  std::string uuid;
  int64_t expires = 0;
  int64_t lifetime = 0;
  int64_t size = 0;
  int64_t sharers = 1;
};

std::chrono::nanoseconds SinceEpoch() {
  return std::chrono::system_clock::now().time_since_epoch();
}

const uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

Result<std::string> Compress(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(const auto codec, arrow::util::Codec::Create(arrow::Compression::ZSTD));
  std::string frame(codec->MaxCompressedLen(std::ssize(text), BytesOf(text)), '\0');
  ARROW_ASSIGN_OR_RAISE(const int64_t size,
                        codec->Compress(std::ssize(text), BytesOf(text), std::ssize(frame),
                                        reinterpret_cast<uint8_t*>(frame.data())));
  frame.resize(size);
  return frame;
}

Result<std::string> Decompress(std::string_view frame, int64_t size) {
  if (size < 0 || size > kMostShardBytes) return Status::Invalid("the shard is too large");
  ARROW_ASSIGN_OR_RAISE(const auto codec, arrow::util::Codec::Create(arrow::Compression::ZSTD));
  std::string text(size, '\0');
  ARROW_RETURN_NOT_OK(codec->Decompress(std::ssize(frame), BytesOf(frame), size,
                                        reinterpret_cast<uint8_t*>(text.data())));
  return text;
}

// The ticket's lifetime starts now.
Result<rpc::FlightEndpoint> Seal(std::string_view secret, TicketHeader header,
                                 std::string_view frame, rpc::FlightEndpoint endpoint) {
  header.expires = std::chrono::ceil<std::chrono::seconds>(SinceEpoch()).count() + header.lifetime;
  const std::string content = header.ToJson().append("\n").append(frame);
  ARROW_ASSIGN_OR_RAISE(const std::string signature, Sign(secret, content));
  endpoint.ticket.ticket = signature + content;
  endpoint.expiration_time = rpc::Timestamp(std::chrono::seconds(header.expires));
  return endpoint;
}

Result<int64_t> TakeRowsToSkip(std::string_view& ticket) {
  if (!ticket.starts_with(kSkipPrefix)) return 0;
  ticket.remove_prefix(kSkipPrefix.size());
  const size_t line_end = ticket.find('\n');
  const int64_t rows = ParseNumber<int64_t>(ticket.substr(0, line_end)).value_or(-1);
  if (rows < 0 || line_end == std::string_view::npos) {
    return Status::Invalid("the ticket's first line must be 'skip' and a number of rows");
  }
  ticket.remove_prefix(line_end + 1);
  return rows;
}

}  // namespace

struct TicketOffice::Opened {
  std::string secret;
  TicketHeader header;
  std::string_view frame;
};

Result<TicketOffice> TicketOffice::Make(const FlightServerOptions& options,
                                        bool workers_are_local) {
  if (options.ticket_lifetime.count() < 1 || options.ticket_lifetime.count() > INT32_MAX) {
    return Status::Invalid("a ticket's lifetime must be from 1 to ", INT32_MAX, " seconds");
  }
  TicketOffice office;
  office.lifetime_ = options.ticket_lifetime;
  office.secret_ = options.secret;
  if (!options.secret.empty()) {
    if (options.secret.size() >= kLeastSecretBytes) return office;
    return Status::Invalid("the secret must have at least ", kLeastSecretBytes,
                           " bytes, or anyone with a ticket could guess it");
  }
  if (options.workers.empty()) {
    office.honours_user_secret_ = true;
    ARROW_ASSIGN_OR_RAISE(office.secret_, RandomSecret());
    return office;
  }
  if (!workers_are_local) {
    return Status::Invalid(
        "workers that are not on loopback need a secret to sign tickets with: give every server "
        "the same one");
  }
  const Status status = MakeUserSecret().Value(&office.secret_);
  if (status.ok()) return office;
  return status.WithMessage("no secret was given, and none can be kept for this user's servers: ",
                            status.message());
}

Result<rpc::FlightEndpoint> TicketOffice::Issue(const Order& order) const {
  const std::string json = order.shard.ToJson();
  ARROW_ASSIGN_OR_RAISE(const std::string frame, Compress(json));
  const TicketHeader header{order.table,       order.table_uuid, 0,
                            lifetime_.count(), std::ssize(json), order.sharers};
  ARROW_ASSIGN_OR_RAISE(rpc::FlightEndpoint endpoint, Seal(secret_, header, frame, {}));
  if (endpoint.ticket.ticket.size() > kMostTicketBytes || header.size > kMostShardBytes) {
    return Status::CapacityError("a shard of ", order.table, " does not fit a ticket of ",
                                 kMostTicketBytes >> 20U,
                                 " MiB: ask for lazy planning, or for more shards");
  }
  return endpoint;
}

Result<rpc::FlightEndpoint> TicketOffice::Renew(rpc::FlightEndpoint endpoint) const {
  const std::string ticket = std::move(endpoint.ticket.ticket);
  ARROW_ASSIGN_OR_RAISE(const Opened opened, Open(ticket));
  return Seal(opened.secret, opened.header, opened.frame, std::move(endpoint));
}

Result<Order> TicketOffice::Redeem(std::string_view ticket) const {
  ARROW_ASSIGN_OR_RAISE(const int64_t rows_to_skip, TakeRowsToSkip(ticket));
  ARROW_ASSIGN_OR_RAISE(const Opened opened, Open(ticket));
  ARROW_ASSIGN_OR_RAISE(const std::string json, Decompress(opened.frame, opened.header.size));
  ARROW_ASSIGN_OR_RAISE(Shard shard, Shard::FromJson(json));
  return Order{opened.header.table, opened.header.uuid, std::move(shard),
               std::max<int64_t>(opened.header.sharers, 1), rows_to_skip};
}

Result<TicketOffice::Opened> TicketOffice::Open(std::string_view ticket) const {
  if (ticket.size() > kMostTicketBytes) {
    return Status::Invalid("the ticket is larger than ", kMostTicketBytes >> 20U, " MiB");
  }
  const std::string_view signature = ticket.substr(0, kSignatureBytes);
  const std::string_view content = ticket.substr(signature.size());
  Opened opened{secret_, {}, {}};
  const auto is_signed = [&] {
    const Result<std::string> expected = Sign(opened.secret, content);
    return expected.ok() && SameInConstantTime(*expected, signature);
  };
  // The user's is read each time, since a coordinator that starts later may be the one to make it.
  if (!is_signed() &&
      !(honours_user_secret_ && ReadUserSecret().Value(&opened.secret).ok() && is_signed())) {
    return Denied(
        "the ticket's signature is wrong: it was altered, or this server does not have the secret "
        "of the one that planned it");
  }
  const size_t line_end = content.find('\n');
  if (line_end == std::string_view::npos) return Status::Invalid("the ticket has no shard");
  ARROW_ASSIGN_OR_RAISE(opened.header, TicketHeader::FromJson(content.substr(0, line_end)));
  if (std::chrono::floor<std::chrono::seconds>(SinceEpoch()).count() >= opened.header.expires) {
    return Denied("the ticket has expired: plan the scan again");
  }
  opened.frame = content.substr(line_end + 1);
  return opened;
}

rpc::Ticket ResumeAfter(int64_t rows, const rpc::Ticket& ticket) {
  return rows == 0 ? ticket
                   : rpc::Ticket(fmt::format("{}{}\n{}", kSkipPrefix, rows, ticket.ticket));
}

}  // namespace calve::flight
