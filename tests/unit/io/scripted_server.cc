#include "io/scripted_server.h"

#include <arrow/util/string.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <optional>
#include <sstream>
#include <stdexcept>

namespace calve::test {
namespace {

bool ReceiveMore(int socket, std::string& pending) {
  std::array<char, 4096> piece{};
  const ssize_t count = recv(socket, piece.data(), piece.size(), 0);
  if (count > 0) pending.append(piece.data(), count);
  return count > 0;
}

std::optional<ScriptedServer::Request> ReceiveRequest(int socket) {
  std::string pending;
  while (pending.find("\r\n\r\n") == std::string::npos) {
    if (!ReceiveMore(socket, pending)) return std::nullopt;
  }
  ScriptedServer::Request request;
  std::istringstream head(pending);
  std::string line;
  std::getline(head >> request.method >> request.target, line);
  while (std::getline(head, line) && line != "\r") {
    const size_t colon = line.find(": ");
    request.headers[arrow::internal::AsciiToLower(line.substr(0, colon))] =
        line.substr(colon + 2, line.size() - colon - 3);
  }
  request.body = pending.substr(pending.find("\r\n\r\n") + 4);
  const auto length = request.headers.find("content-length");
  while (length != request.headers.end() && request.body.size() < std::stoul(length->second)) {
    if (!ReceiveMore(socket, request.body)) return std::nullopt;
  }
  return request;
}

}  // namespace

std::string BindToLoopback(const io::Descriptor& socket) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  if (bind(socket.get(), generic, size) != 0 || getsockname(socket.get(), generic, &size) != 0) {
    throw std::runtime_error("no loopback port");
  }
  return fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
}

ScriptedServer::ScriptedServer(Script script)
    : script_(std::move(script)),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      url_(BindToLoopback(listener_)) {
  if (listen(listener_.get(), SOMAXCONN) != 0) throw std::runtime_error("cannot listen");
  acceptor_ = std::thread([this] { AcceptConnections(); });
}

ScriptedServer::~ScriptedServer() {
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  {
    const std::lock_guard lock(mutex_);
    for (const int socket : open_sockets_) shutdown(socket, SHUT_RDWR);
  }
  for (std::thread& server : servers_) server.join();
}

void ScriptedServer::AcceptConnections() {
  for (int socket = 0; (socket = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const std::lock_guard lock(mutex_);
    open_sockets_.push_back(socket);
    servers_.emplace_back([this, socket] {
      const io::Descriptor owned(socket);
      Serve(socket);
      const std::lock_guard closing(mutex_);
      std::erase(open_sockets_, socket);
    });
  }
}

void ScriptedServer::Serve(int socket) {
  while (const std::optional<Request> request = ReceiveRequest(socket)) {
    std::unique_lock lock(mutex_);
    const size_t number = requests_.size();
    requests_.push_back(*request);
    changed_.notify_all();
    lock.unlock();

    const Reply reply = script_(*request, number);
    send(socket, reply.bytes.data(), reply.bytes.size(), MSG_NOSIGNAL);
    if (reply.then == Reply::Then::kReset) {
      const linger at_once{.l_onoff = 1, .l_linger = 0};
      setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
    }
    if (reply.then != Reply::Then::kStayOpen) return;
  }
}

std::vector<ScriptedServer::Request> ScriptedServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

size_t ScriptedServer::connections() const {
  const std::lock_guard lock(mutex_);
  return servers_.size();
}

void ScriptedServer::AwaitRequests(size_t count) const {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return requests_.size() >= count; });
}

ScriptedServer::Reply ScriptedServer::Answer(int status, const std::string& body,
                                             const std::string& headers) {
  return {fmt::format("HTTP/1.1 {} Scripted\r\nContent-Length: {}\r\n{}\r\n{}", status, body.size(),
                      headers, body)};
}

}  // namespace calve::test
