#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "io/descriptor.h"

namespace calve::test {

/// An HTTP server on loopback that sends whatever bytes a test gives it. Thread-safe.
class ScriptedServer {
 public:
  struct Request {
    std::string method;
    std::string target;
    /// With names in lower case.
    std::map<std::string, std::string> headers;
    std::string body;
  };

  /// A reply that is empty or incomplete, on a connection that stays open, is a stall.
  struct Reply {
    enum class Then { kStayOpen, kClose, kReset };
    std::string bytes;
    Then then = Then::kStayOpen;
  };

  /// Also gets the request's number, from 0. Called on several threads, and may block.
  using Script = std::function<Reply(const Request&, size_t)>;

  explicit ScriptedServer(Script script);
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer();

  const std::string& url() const { return url_; }
  std::vector<Request> requests() const;
  size_t connections() const;
  void AwaitRequests(size_t count) const;

  /// `headers` are whole lines.
  static Reply Answer(int status, const std::string& body, const std::string& headers = "");

 private:
  void AcceptConnections();
  void Serve(int socket);

  const Script script_;
  const io::Descriptor listener_;
  std::string url_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::vector<Request> requests_;
  std::vector<int> open_sockets_;
  std::vector<std::thread> servers_;
  std::thread acceptor_;
};

/// Binds a TCP socket to a free loopback port, and gives its URL. Until it listens, it refuses.
std::string BindToLoopback(const io::Descriptor& socket);

}  // namespace calve::test
