#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/address.hpp"
#include "net/fields.hpp"

namespace pprofkit::net {

struct HttpRequest {
  std::string method;
  std::string path;
  std::string query;  // As sent.
  Parameters parameters;
  Headers headers;
  std::string body;
  int socket = -1;

  // For a handler that waits.
  bool has_client_left() const;

  // False if the Host header is a name other than localhost. A web page can reach a loopback server by
  // pointing its own domain at 127.0.0.1, and this is the only sign of it.
  bool is_addressed_locally() const;
};

struct HttpResponse {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  Headers headers;
};

// Both as PEM text.
struct TlsIdentity {
  std::string certificate;
  std::string key;
};

// Answers GET, HEAD and POST. Each connection has a thread, which takes no signals, so a handler may wait. An
// exception from the handler becomes status 500.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;
  // Beyond this many connections that wait for a request, or for the rest of one, the oldest is closed.
  static constexpr std::size_t max_idle_connections = 128;

  // Binds the port, or throws Error. Connections wait until start().
  HttpServer(const ListenAddress& address, Handler handler, TlsIdentity tls = {});
  // Waits for the handlers that are running, and up to 30 seconds for their answers to be read.
  ~HttpServer();

  void start();

  int port() const;
  // As "http://127.0.0.1:6060".
  std::string url() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pprofkit::net
