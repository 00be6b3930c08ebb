#include "viewer/server.hpp"

#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <climits>
#include <csignal>
#include <iostream>
#include <mutex>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/environment.hpp"
#include "base/terminal.hpp"
#include "net/server.hpp"
#include "viewer/browser.hpp"
#include "viewer/call_graph.hpp"
#include "viewer/encode.hpp"
#include "viewer/page.hpp"
#include "viewer/shrink.hpp"
#include "viewer/sources.hpp"

namespace pprofkit::viewer {
namespace {

// The same every time, so that links and an SSH tunnel keep working.
constexpr int usual_port = 7377;

// About 200 MB in the browser.
constexpr std::size_t timeline_limit = 10'000'000;

struct Loaded {
  std::string fingerprint;
  // The page's numbers for files and stacks mean something only in the copy that it loaded.
  std::uint64_t generation = 0;
  Document document;
  std::string data;
};

class Routes {
 public:
  explicit Routes(const Inputs& inputs) : inputs_(inputs) {}

  std::shared_ptr<const Loaded> reload_if_changed() {
    const std::scoped_lock lock(mutex_);
    if (std::string fingerprint = viewer::fingerprint(inputs_);
        !loaded_ || loaded_->fingerprint != fingerprint) {
      const auto now = std::chrono::system_clock::now().time_since_epoch();
      const auto generation = static_cast<std::uint64_t>(now / std::chrono::microseconds(1));
      auto loaded =
          std::make_shared<Loaded>(Loaded{std::move(fingerprint), generation, load_document(inputs_)});
      std::optional<Timeline>& timeline = loaded->document.timeline;
      if (timeline) {
        shrink_timeline(*timeline, timeline_limit);
      }
      loaded->data = encode(loaded->document, generation);
      timeline.reset();
      loaded_ = std::move(loaded);
    }
    return loaded_;
  }

  net::HttpResponse answer(const net::HttpRequest& request) {
    if (request.path == "/") {
      return {.content_type = "text/html; charset=utf-8", .body = std::string(empty_page())};
    }
    if (request.path == "/api/data") {
      return {.content_type = "application/octet-stream", .body = reload_if_changed()->data};
    }
    if (request.path != "/api/source" && request.path != "/api/graph" &&
        request.path != "/api/instructions") {
      return {.status = 404, .body = "There is no such page.\n"};
    }
    const std::shared_ptr<const Loaded> loaded = current();
    if (request.parameters.get("generation") != std::to_string(loaded->generation)) {
      return {.status = 409,
              .body = "The profile has changed since this page was loaded. Reload the page.\n"};
    }
    if (request.path == "/api/instructions") {
      return {.content_type = "application/json", .body = instructions(loaded->document, request)};
    }
    return request.path == "/api/source" ? source(loaded->document, request)
                                         : graph(loaded->document, request);
  }

 private:
  std::shared_ptr<const Loaded> current() {
    const std::scoped_lock lock(mutex_);
    return loaded_;
  }

  static net::HttpResponse source(const Document& document, const net::HttpRequest& request) {
    const std::string number = request.parameters.get("file");
    StringId file = 0;
    std::from_chars(number.data(), number.data() + number.size(), file);
    std::optional<SourceFile> found = read_source(document, file);
    if (!found) {
      return {.status = 204};
    }
    net::HttpResponse response{.body = std::move(found->text)};
    if (!found->warning.empty()) {
      response.headers = {{"Source-Warning", found->warning}};
    }
    return response;
  }

  static std::string instructions(const Document& document, const net::HttpRequest& request) {
    const auto name = static_cast<StringId>(std::atoll(request.parameters.get("function").c_str()));
    const profile::StringTable& strings = document.tables->strings();
    return document.instructions.json_of(request.parameters.get("profile"),
                                         name < strings.size() ? strings[name] : "");
  }

  // A missing Graphviz is an answer rather than a failure, which the browser would log as an error.
  static net::HttpResponse graph(const Document& document, const net::HttpRequest& request) {
    const std::optional<GraphRequest> wanted = decode_graph_request(request.body);
    if (!wanted) {
      return {.status = 400, .body = "Expected the stacks and weights to draw.\n"};
    }
    try {
      return {.content_type = "image/svg+xml", .body = draw_call_graph(*document.tables, *wanted)};
    } catch (const Error& error) {
      return {.body = error.what()};
    }
  }

  const Inputs& inputs_;
  std::mutex mutex_;
  std::shared_ptr<const Loaded> loaded_;
};

bool names_this_server(const net::HttpRequest& request, const net::ListenAddress& address) {
  const std::string host = request.headers.get("host");
  const std::string name = host.substr(0, host.find(':'));
  std::array<char, HOST_NAME_MAX + 1> own_name{};
  ::gethostname(own_name.data(), own_name.size() - 1);
  return request.is_addressed_locally() || name == address.host ||
         (name == own_name.data() && !net::is_loopback(address.host));
}

std::unique_ptr<net::HttpServer> bind(const net::ListenAddress& address, bool may_take_another_port,
                                      const net::HttpServer::Handler& handler) {
  try {
    return std::make_unique<net::HttpServer>(address, handler);
  } catch (const Error&) {
    if (!may_take_another_port) {
      throw;
    }
    base::print_note(fmt::format("port {} is taken, so the page is on another", address.port));
    return std::make_unique<net::HttpServer>(net::ListenAddress{}, handler);
  }
}

void announce(const net::HttpServer& server, const net::ListenAddress& address,
              const ViewerOptions& options) {
  const std::string url = server.url() + "/";
  const bool is_private = net::is_loopback(address.host);
  if (!is_private) {
    base::print_warning("anyone who can reach " + url + " can read the profile and its source files");
  }
  const std::optional<std::string> tunnel =
      is_private ? ssh_forwarding_command({address.host, server.port()}) : std::nullopt;
  std::cout << "Serving " << url << " until Ctrl-C\n";
  if (tunnel) {
    std::cout << "To see it from your own machine, run there:\n  " << *tunnel << '\n';
  }
  std::cout.flush();
  // An editor's remote session sets BROWSER to something that forwards the port itself.
  if (!options.no_browser && (!tunnel || base::environment_variable("BROWSER"))) {
    if (const std::optional<std::string> problem = open_in_browser(url)) {
      base::print_note(fmt::format("no browser was opened: {}. Open {} yourself", *problem, url));
    }
  }
}

}  // namespace

void serve_viewer(const Inputs& inputs, const ViewerOptions& options) {
  const net::ListenAddress address =
      options.listen ? net::parse_listen_address(*options.listen) : net::ListenAddress{.port = usual_port};
  Routes routes(inputs);
  const std::unique_ptr<net::HttpServer> server =
      bind(address, !options.listen, [&](const net::HttpRequest& request) {
        net::HttpResponse response =
            names_this_server(request, address)
                ? routes.answer(request)
                : net::HttpResponse{
                      .status = 403,
                      .body = "The Host header names another site. Use this server's address.\n"};
        response.headers.emplace("Cache-Control", "no-store");
        response.headers.emplace("Cross-Origin-Resource-Policy", "same-origin");
        return response;
      });
  routes.reload_if_changed();

  sigset_t endings;
  ::sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    ::sigaddset(&endings, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  server->start();
  announce(*server, address, options);
  int received = 0;
  ::sigwait(&endings, &received);
  // A second Ctrl-C need not wait for a request under way.
  ::pthread_sigmask(SIG_UNBLOCK, &endings, nullptr);
}

}  // namespace pprofkit::viewer
