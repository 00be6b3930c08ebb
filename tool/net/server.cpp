#include "net/server.hpp"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <poll.h>

#include <cstdlib>
#include <list>
#include <utility>

#include <pprofkit/profile/error.hpp>

#include "base/threads.hpp"

namespace pprofkit::net {
namespace {

constexpr std::size_t largest_body = std::size_t{8} << 20;
// Each takes a descriptor, and a recorder must have some left for its files.
constexpr unsigned max_connections = 512;
constexpr unsigned idle_seconds = 60;
constexpr std::size_t max_unsent_bytes = std::size_t{128} << 20;
constexpr std::size_t small_answer = std::size_t{64} << 10;

template <class Order>
void read_fields(MHD_Connection* connection, MHD_ValueKind kind, Fields<Order>& fields) {
  const MHD_KeyValueIterator add = [](void* to, MHD_ValueKind, const char* name, const char* value) {
    static_cast<Fields<Order>*>(to)->emplace(name, value == nullptr ? "" : value);
    return MHD_YES;
  };
  MHD_get_connection_values(connection, kind, add, &fields);
}

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

MHD_Result reply(MHD_Connection* connection, HttpResponse response) {
  MHD_Response* const message =
      MHD_create_response_from_buffer(response.body.size(), response.body.data(), MHD_RESPMEM_MUST_COPY);
  if (message == nullptr) {
    return MHD_NO;
  }
  response.headers.insert({{"Content-Type", response.content_type}, {"X-Content-Type-Options", "nosniff"}});
  for (const auto& [name, value] : response.headers) {
    MHD_add_response_header(message, name.c_str(), value.c_str());
  }
  const MHD_Result result = MHD_queue_response(connection, response.status, message);
  MHD_destroy_response(message);
  return result;
}

}  // namespace

bool HttpRequest::has_client_left() const {
  pollfd closed{socket, POLLRDHUP, 0};
  return ::poll(&closed, 1, 0) > 0;
}

bool HttpRequest::is_addressed_locally() const {
  const std::string host = headers.get("Host");
  const std::string name = host.substr(0, host.find(':'));
  in_addr numeric{};
  return name.empty() || ::strcasecmp(name.c_str(), "localhost") == 0 || name.starts_with('[') ||
         ::inet_pton(AF_INET, name.c_str(), &numeric) == 1;
}

// The static members are libmicrohttpd's callbacks, in the order in which it calls them.
struct HttpServer::State {
  static void on_connection(State* self, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode event) {
    const std::lock_guard lock(self->mutex);
    self->idle.remove(socket_of(connection));
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
      self->add_idle(socket_of(connection));
    }
  }

  static HttpRequest* on_request_line(State* /*self*/, const char* line_target, MHD_Connection* connection) {
    const std::string target = line_target == nullptr ? "" : line_target;
    const std::size_t question = target.find('?');
    return new HttpRequest{.query = question == std::string::npos ? "" : target.substr(question + 1),
                           .socket = socket_of(connection)};
  }

  // Called for the headers, for each piece of the body, and once more at its end.
  static MHD_Result on_data(void* self, MHD_Connection* connection, const char* path, const char* method,
                            const char* /*version*/, const char* piece, std::size_t* size, void** context) {
    HttpRequest& request = *static_cast<HttpRequest*>(*context);
    if (request.method.empty()) {
      request.method = method;
      request.path = path;
      read_fields(connection, MHD_HEADER_KIND, request.headers);
      read_fields(connection, MHD_GET_ARGUMENT_KIND, request.parameters);
      if (request.method != "GET" && request.method != "HEAD" && request.method != "POST") {
        return reply(connection, {.status = 405});
      }
      const bool fits =
          std::strtoull(request.headers.get("Content-Length").c_str(), nullptr, 10) <= largest_body;
      return fits ? MHD_YES : reply(connection, {.status = 413});
    }
    if (*size > 0) {
      // No answer can be given in the middle of a chunked body, so one that grows too large is cut off.
      return request.body.append(piece, std::exchange(*size, 0)).size() <= largest_body ? MHD_YES : MHD_NO;
    }
    return static_cast<State*>(self)->answer(connection, request);
  }

  static void on_request_end(State* self, MHD_Connection* /*connection*/, HttpRequest** context,
                             MHD_RequestTerminationCode /*why*/) {
    const std::unique_ptr<HttpRequest> request(std::exchange(*context, nullptr));
    const std::lock_guard lock(self->mutex);
    if (request && self->busy.remove(request->socket) > 0) {
      self->unsent.remove_if([&](const auto& answer) { return answer.first == request->socket; });
      self->add_idle(request->socket);
      self->answered.notify_all();
    }
  }

  void add_idle(int socket) {
    idle.push_back(socket);
    if (idle.size() > max_idle_connections) {
      ::shutdown(idle.front(), SHUT_RDWR);
      idle.pop_front();
    }
  }

  // An answer stays in memory until it is read, so the slowest readers make way for the newest.
  void add_unsent(int socket, std::size_t size) {
    const std::lock_guard lock(mutex);
    std::size_t total = size;
    for (auto earlier = unsent.rbegin(); earlier != unsent.rend(); ++earlier) {
      if (total += earlier->second; total > max_unsent_bytes && earlier->second > small_answer) {
        ::shutdown(earlier->first, SHUT_RDWR);
      }
    }
    unsent.emplace_back(socket, size);
  }

  MHD_Result answer(MHD_Connection* connection, const HttpRequest& request) {
    if (const std::lock_guard lock(mutex); !is_ending && idle.remove(request.socket) > 0) {
      busy.push_back(request.socket);
    } else {
      return MHD_NO;
    }
    try {
      HttpResponse response = handler(request);
      add_unsent(request.socket, response.body.size());
      return reply(connection, std::move(response));
    } catch (const std::exception& error) {
      return reply(connection, {.status = 500, .body = error.what() + std::string("\n")});
    }
  }

  ListenAddress address;
  Handler handler;
  TlsIdentity tls;
  int listener = listen_on(address);
  MHD_Daemon* daemon = nullptr;

  std::mutex mutex;
  std::condition_variable answered;
  std::list<int> idle;                            // Sockets, oldest first.
  std::list<int> busy;                            // From the handler's start until its answer has been sent.
  std::list<std::pair<int, std::size_t>> unsent;  // Sockets and the sizes of their answers, oldest first.
  bool is_ending = false;
};

HttpServer::HttpServer(const ListenAddress& address, Handler handler, TlsIdentity tls)
    : state_(new State{address, std::move(handler), std::move(tls)}) {}

HttpServer::~HttpServer() {
  if (state_->daemon == nullptr) {
    ::close(state_->listener);
    return;
  }
  std::unique_lock lock(state_->mutex);
  state_->is_ending = true;
  state_->answered.wait_for(lock, std::chrono::seconds(30), [&] { return state_->busy.empty(); });
  lock.unlock();
  MHD_stop_daemon(state_->daemon);
}

void HttpServer::start() {
  State* const self = state_.get();
  const bool has_tls = !self->tls.key.empty();
  const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                         (has_tls ? MHD_USE_TLS : MHD_NO_FLAG);
  // The library's threads inherit this thread's blocked signals.
  base::start_thread([&] {
    // clang-format off
    self->daemon = MHD_start_daemon(flags, 0, nullptr, nullptr, &State::on_data, self,
        MHD_OPTION_LISTEN_SOCKET, self->listener,
        MHD_OPTION_CONNECTION_LIMIT, max_connections,
        MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds,
        MHD_OPTION_NOTIFY_CONNECTION, &State::on_connection, self,
        MHD_OPTION_URI_LOG_CALLBACK, &State::on_request_line, self,
        MHD_OPTION_NOTIFY_COMPLETED, &State::on_request_end, self,
        has_tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, self->tls.key.c_str(),
        MHD_OPTION_HTTPS_MEM_CERT, self->tls.certificate.c_str(),
        MHD_OPTION_END);
    // clang-format on
  }).join();
  if (self->daemon == nullptr) {
    throw Error("cannot serve on " + self->address.text() + ". Check the limits on threads and open files");
  }
}

int HttpServer::port() const {
  return state_->address.port;
}

std::string HttpServer::url() const {
  return (state_->tls.key.empty() ? "http://" : "https://") + state_->address.text();
}

}  // namespace pprofkit::net
