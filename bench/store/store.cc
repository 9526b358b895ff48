#include "store/store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "store/listing.h"

namespace calve::store {
namespace {

bool IsRead(const Request& request) { return request.method == "GET" || request.method == "HEAD"; }

std::string_view KindOf(std::string_view key) {
  if (key.empty()) return "bucket";
  if (key.find("/data/") != std::string_view::npos) return "data";
  return key.ends_with(".avro") ? "manifest" : "metadata";
}

Response Xml(int status, std::string text) {
  return {
      .status = status, .headers = "Content-Type: application/xml\r\n", .text = std::move(text)};
}

Response JsonObject(const std::string& members) {
  return {.headers = "Content-Type: application/json\r\n", .text = '{' + members + '}'};
}

Response Error(int status, std::string_view code) {
  return Xml(status, fmt::format("<Error><Code>{0}</Code><Message>{0}</Message></Error>", code));
}

Response GetObject(const std::string& path, std::string_view range_header) {
  Descriptor file(open(path.c_str(), O_RDONLY));
  if (!file.valid() && errno != ENOENT && errno != ENOTDIR) return Error(500, "InternalError");
  struct stat facts{};
  if (fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode)) return Error(404, "NoSuchKey");

  const auto size = static_cast<uint64_t>(facts.st_size);
  const auto range = SelectRange(range_header, size);
  if (range && range->length == 0) {
    Response response = Error(416, "InvalidRange");
    response.headers += fmt::format("Content-Range: bytes */{}\r\n", size);
    return response;
  }
  std::string headers = fmt::format(
      "Accept-Ranges: bytes\r\nETag: \"{:x}-{:x}\"\r\n"
      "Last-Modified: Thu, 01 Jan 1970 00:00:00 GMT\r\n",
      facts.st_ino, size);
  if (range) {
    headers += fmt::format("Content-Range: bytes {}-{}/{}\r\n", range->offset,
                           range->offset + range->length - 1, size);
  }
  return {.status = range ? 206 : 200,
          .headers = std::move(headers),
          .file = std::move(file),
          .range = range.value_or(ByteRange{0, size})};
}

}  // namespace

void Store::Serve(Descriptor socket) {
  Connection connection(std::move(socket), tls_);
  bool is_counted = false;
  while (const auto request = connection.Receive()) {
    if (const std::optional<Response> report = Report(*request)) {
      if (!connection.SendHead(*report, request->method != "HEAD")) return;
      continue;
    }
    if (!std::exchange(is_counted, true)) {
      ++connections_;
      resumed_ += connection.resumed_session() ? 1 : 0;
    }
    // A write may have a body, which is not read, so no further request can be found after it.
    if (!Reply(connection, *request) || !IsRead(*request)) return;
  }
}

bool Store::Reply(Connection& connection, const Request& request) {
  const bool with_body = request.method != "HEAD";
  if (++under_way_ > pace_.most_at_once && pace_.most_at_once > 0) {
    --under_way_;
    ++refused_;
    return connection.SendHead(Error(503, "SlowDown"), with_body);
  }
  // Given up before the last bytes go, which may bring the client's next request.
  std::unique_ptr<Store, void (*)(Store*)> place(this, [](Store* self) { --self->under_way_; });
  const Response response = Answer(request);
  WaitOutDelay();
  ByteRange left = with_body ? response.range : ByteRange();
  if (left.length == 0) place.reset();
  if (!connection.SendHead(response, with_body)) return false;

  Link& shared = LinkOf(request);
  Link own(pace_.bytes_per_second);
  own.Begin();
  while (left.length > 0) {
    if (connection.HasHungUp()) return false;
    const uint64_t chunk = std::min({left.length, own.chunk(), shared.chunk()});
    own.Carry(chunk);
    shared.Carry(chunk);
    if (chunk == left.length) place.reset();
    bytes_ += chunk;
    if (!connection.SendFile(response.file.get(), {left.offset, chunk})) return false;
    left = {left.offset + chunk, left.length - chunk};
  }
  return true;
}

Link& Store::LinkOf(const Request& request) {
  // AWS4-HMAC-SHA256 Credential=ID/DATE/...
  const std::string_view signature = ValueOf(request.headers, "authorization");
  const std::string client(signature.substr(0, signature.find('/')));
  const std::lock_guard lock(mutex_);
  return links_.try_emplace(client, pace_.client_bytes_per_second).first->second;
}

std::optional<Response> Store::Report(const Request& request) {
  if (request.path == "/_counts") return ReportCounts(request.method == "DELETE");
  if (request.path == "/_trips") return ReportTrips();
  if (request.path != "/_traffic") return std::nullopt;
  return JsonObject(fmt::format(R"("bytes": {}, "refused": {}, "connections": {}, "resumed": {})",
                                bytes_.load(), refused_.load(), connections_.load(),
                                resumed_.load()));
}

void Store::WaitOutDelay() {
  std::unique_lock lock(mutex_);
  const uint64_t trip = round_trips_ + 1;
  const uint64_t resets = resets_;
  lock.unlock();
  std::this_thread::sleep_for(pace_.delay);
  lock.lock();
  if (resets == resets_) round_trips_ = std::max(round_trips_, trip);
}

Response Store::Answer(const Request& request) {
  const std::string& path = request.path;
  const size_t slash = path.find('/', 1);
  const std::string key = slash == std::string::npos ? "" : path.substr(slash + 1);
  if (!IsRead(request)) return Error(405, "MethodNotAllowed");
  {
    const std::lock_guard lock(mutex_);
    ++counts_[fmt::format("{} {}", request.method, KindOf(key))];
    if (KindOf(key) == "data") data_keys_.insert(path);
  }
  if ((path + '/').find("/../") != std::string::npos) return Error(400, "InvalidURI");
  if (!key.empty()) return GetObject(root_ + path, ValueOf(request.headers, "range"));

  const std::string bucket = root_ + path.substr(0, slash);
  if (path == "/" || access(bucket.c_str(), F_OK) != 0) return Error(404, "NoSuchBucket");
  if (request.method == "HEAD") return {};
  if (ValueOf(request.query, "list-type") != "2") return Error(501, "NotImplemented");
  return Xml(200, ListObjects(bucket, request.query));
}

Response Store::ReportCounts(bool reset) {
  const std::lock_guard lock(mutex_);
  std::string members;
  for (const auto& [name, count] : counts_) {
    members += fmt::format("{}\"{}\": {}", members.empty() ? "" : ", ", name, count);
  }
  if (reset) {
    counts_.clear();
    data_keys_.clear();
    round_trips_ = 0;
    ++resets_;
  }
  return JsonObject(members);
}

Response Store::ReportTrips() {
  const std::lock_guard lock(mutex_);
  return JsonObject(
      fmt::format(R"("round trips": {}, "data files": {})", round_trips_, data_keys_.size()));
}

}  // namespace calve::store
