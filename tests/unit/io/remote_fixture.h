#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "io/open_store.h"
#include "io/range_cases.h"
#include "io/scripted_server.h"

// What the tests of remote stores share.
namespace calve::io {

using test::Ok;
using test::ScriptedServer;
using Request = ScriptedServer::Request;
using Reply = ScriptedServer::Reply;

inline const std::string kUri = "s3://bucket/digits";
inline constexpr auto Answer = &ScriptedServer::Answer;

inline std::string ObjectOf(const Request& request) {
  return std::string(request.target.find("empty") != std::string::npos ? "" : test::kDigits);
}

inline Reply Error(int status, const std::string& code, const std::string& more = "") {
  return Answer(status, fmt::format("<Error><Code>{}</Code>{}</Error>", code, more), "");
}

/// Follows RFC 9110.
inline Reply Faithful(const Request& request, size_t /*number*/ = 0) {
  const std::string object = ObjectOf(request);
  if (!request.headers.contains("range")) return Answer(200, object, "");
  const std::string range = request.headers.at("range").substr(6);
  const std::string before = range.substr(0, range.find('-'));
  const std::string after = range.substr(before.size() + 1);
  const int size = static_cast<int>(object.size());
  const int first = before.empty() ? std::max(0, size - std::stoi(after)) : std::stoi(before);
  const int last =
      before.empty() || after.empty() ? size - 1 : std::min(size - 1, std::stoi(after));
  if (first >= size) return Answer(416, "", fmt::format("Content-Range: bytes */{}\r\n", size));
  return Answer(206, object.substr(first, last - first + 1),
                fmt::format("Content-Range: bytes {}-{}/{}\r\n", first, last, size));
}

inline Reply Stall(const Request& /*request*/, size_t /*number*/) { return {}; }

/// An S3 store before a scripted server.
class RemoteTest : public testing::Test {
 protected:
  void Serve(ScriptedServer::Script script, const Properties& properties = {}) {
    store_.reset();
    server_ = std::make_unique<ScriptedServer>(std::move(script));
    Connect(server_->url(), properties);
  }

  void Connect(const std::string& endpoint, Properties properties = {}) {
    properties.insert({{"s3.endpoint", endpoint},
                       {"s3.proxy-uri", ""},
                       {"s3.access-key-id", "the-id"},
                       {"s3.secret-access-key", "the-secret"},
                       {"s3.session-token", "the-token"},
                       {"s3.request-timeout", "3600"},
                       {"s3.hedge.enabled", "false"},
                       {"s3.retry.min-wait-ms", "0"}});
    store_ = Ok(OpenS3Store({}, Settings(properties, {}), provider_));
    context_.recorder = std::make_shared<runtime::Recorder>();
  }

  std::future<Result<ReadResult>> Start(const std::string& uri = kUri) {
    return StartRead(*store_, uri, {2, 3}, context_);
  }
  std::string Read(const std::string& uri = kUri) { return Ok(Start(uri).get()).bytes->ToString(); }
  std::string Header(size_t request, const std::string& name) {
    return server_->requests().at(request).headers[name];
  }
  Metrics metrics() const { return context_.recorder->Read(); }

  std::stop_source stop_;
  CallContext context_{stop_.get_token()};
  std::shared_ptr<CredentialProvider> provider_;
  std::unique_ptr<ScriptedServer> server_;
  std::shared_ptr<Store> store_;
};

}  // namespace calve::io
