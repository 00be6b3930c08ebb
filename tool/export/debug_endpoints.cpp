#include "export/debug_endpoints.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>
#include <pprofkit/profile/differences.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/pprof.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"
#include "base/terminal.hpp"
#include "export/debug_pages.hpp"
#include "export/heap_snapshot.hpp"
#include "load/fetch.hpp"
#include "net/credentials.hpp"

namespace pprofkit::exports {
namespace {

using namespace std::chrono_literals;
using run::Mode;

constexpr std::string_view root = "/debug/pprof/";
constexpr std::int64_t longest_profile_seconds = 86400;
// A trace is held in memory until it is sent.
constexpr double longest_trace_seconds = 300;
constexpr int max_waiting = 24;

class Refusal : public Error {
 public:
  Refusal(int http_status, const std::string& message) : Error(message), status(http_status) {}
  int status;
};

// 0 unless the text is a positive number.
template <typename Number>
Number seconds_of(const net::HttpRequest& request, Number longest) {
  const std::string text = request.parameters.get("seconds");
  Number seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (error != std::errc() || end != text.data() + text.size() || !(seconds > 0)) {
    return 0;
  }
  if (seconds > longest) {
    throw Refusal(400, fmt::format("seconds may be {} at most", longest));
  }
  return seconds;
}

net::HttpResponse attachment(const std::string& name, std::string bytes) {
  return {.content_type = "application/octet-stream",
          .body = std::move(bytes),
          .headers = {{"Content-Disposition", fmt::format("attachment; filename=\"{}\"", name)}}};
}

net::HttpResponse failure(int status, const std::string& message) {
  net::HttpResponse response{
      .status = status, .body = printable(message) + "\n", .headers = {{"X-Go-Pprof", "1"}}};
  if (status == 401) {
    response.headers["WWW-Authenticate"] = "Basic realm=\"pprofkit\", Bearer";
  }
  return response;
}

}  // namespace

DebugEndpoints::DebugEndpoints(const ServiceOptions& options, record::LiveRecording& recording)
    : options_(options.listen),
      recording_(recording),
      limiter_(options.push, [&recording](const std::string& message) { recording.warn(message); }) {
  options_.token = net::read_secret(options_.token_file, options_.token, "listen token");
  if (options_.token.empty() && !options_.without_token && !net::is_loopback(options_.address->host)) {
    throw Error(
        fmt::format("{} is not a loopback address, so --listen needs a token. Set PPROFKIT_LISTEN_TOKEN or "
                    "--listen-token-file, or let anyone in with --listen-without-token",
                    options_.address->host));
  }
  server_.emplace(*options_.address, [this](const net::HttpRequest& request) { return answer(request); });
  server_->start();
  base::print_note(fmt::format("serving profiles at {}{}", server_->url(), root));
}

DebugEndpoints::~DebugEndpoints() {
  finish();
}

void DebugEndpoints::finish() {
  stop_.set();
  server_.reset();
}

void DebugEndpoints::check_access(const net::HttpRequest& request) const {
  if (options_.token.empty()) {
    if (!options_.without_token && !request.is_addressed_locally()) {
      throw Refusal(403, "without a token, the host must be localhost or an IP address");
    }
    return;
  }
  // Basic credentials are for browsers and Go's pprof, which can send no other header.
  const std::string given = request.headers.get("authorization");
  if (!net::same_authorization(given, "Bearer " + options_.token) &&
      !net::same_authorization(given, net::basic_authorization("pprofkit", options_.token))) {
    throw Refusal(401,
                  "send the token as 'Authorization: Bearer TOKEN', or as the password of the user pprofkit");
  }
}

net::HttpResponse DebugEndpoints::answer(const net::HttpRequest& request) {
  try {
    check_access(request);
    if (request.path == "/" || request.path == "/debug/pprof") {
      return {.status = 302, .headers = {{"Location", std::string(root)}}};
    }
    if (!request.path.starts_with(root)) {
      throw Refusal(404, "Unknown profile");
    }
    return route(request, request.path.substr(root.size()));
  } catch (const Refusal& refusal) {
    return failure(refusal.status, refusal.what());
  } catch (const std::exception& error) {
    return failure(500, error.what());
  }
}

net::HttpResponse DebugEndpoints::route(const net::HttpRequest& request, const std::string& name) {
  if (name.empty()) {
    return {.content_type = "text/html; charset=utf-8", .body = index_page(recording_)};
  }
  if (const auto endpoint = std::ranges::find(run::all_endpoints, name, &run::Endpoint::name);
      endpoint != run::all_endpoints.end()) {
    require(endpoint->mode);
    if (endpoint->mode == Mode::trace) {
      return trace(request);
    }
    return endpoint->mode == Mode::mem ? heap_profile(request, *endpoint)
                                       : sampled_profile(request, endpoint->mode, name);
  }
  if (name == "cmdline") {
    return {.body = base::join(recording_.command(), std::string_view("\0", 1))};
  }
  if (name == "symbol") {
    return symbols(request);
  }
  throw Refusal(404, "Unknown profile");
}

void DebugEndpoints::require(Mode mode) const {
  if (!recording_.records(mode)) {
    throw Refusal(404, fmt::format("this recording has no {0} data: add {0} to --mode or PPROFKIT_MODE",
                                   run::mode_name(mode)));
  }
}

void DebugEndpoints::wait(const net::HttpRequest& request, std::chrono::nanoseconds time) {
  struct Place {
    std::atomic<int>& waiting;
    ~Place() { --waiting; }
  };
  const int position = ++waiting_;
  const Place place{waiting_};
  if (position > max_waiting) {
    throw Refusal(503, fmt::format("{} profiles are being collected already; try again later", max_waiting));
  }
  const base::Clock::time_point end = base::Clock::now() + time;
  while (!stop_.wait_until(std::min(end, base::Clock::now() + 500ms)) && base::Clock::now() < end) {
    if (request.has_client_left()) {
      throw Refusal(500, "the client closed its connection");
    }
  }
}

std::string DebugEndpoints::encode_for(const net::HttpRequest& request, profile::Profile profile, Mode mode,
                                       bool is_cumulative) {
  // As in Go, it is a snapshot of this moment. A store would refuse the recording's start after an hour.
  if (is_cumulative) {
    profile.time_nanos = base::unix_now_ns();
    profile.duration_nanos = 0;
  }
  if (request.parameters.get("limits") != "off" && request.headers.get(load::limits_header) != "off") {
    limiter_.apply(profile, mode, is_cumulative);
  }
  return profile::encode_pprof(profile);
}

net::HttpResponse DebugEndpoints::sampled_profile(const net::HttpRequest& request, Mode mode,
                                                  const std::string& name) {
  const std::chrono::seconds time(seconds_of(request, longest_profile_seconds));
  // As in Go, where a scraper takes the differences itself.
  if (mode == Mode::lock && time == 0s) {
    return attachment(name, encode_for(request, recording_.whole_profile(mode), mode, true));
  }
  const auto window = recording_.open_profile_window(mode);
  wait(request, time == 0s ? 30s : time);
  return attachment(name, encode_for(request, window->take(), mode, false));
}

net::HttpResponse DebugEndpoints::heap_profile(const net::HttpRequest& request,
                                               const run::Endpoint& endpoint) {
  const std::string name(endpoint.name);
  const std::chrono::seconds time(seconds_of(request, longest_profile_seconds));
  const bool wants_text = !request.parameters.get("debug").empty() && request.parameters.get("debug") != "0";
  if (time == 0s && !request.parameters.get("seconds").empty()) {
    throw Refusal(400, "seconds must be a positive whole number");
  }
  if (time != 0s && wants_text) {
    throw Refusal(400, "seconds and debug cannot be combined");
  }
  profile::Profile heap = heap_snapshot(recording_);
  if (wants_text) {
    return {.body = heap_as_text(heap)};
  }
  if (time != 0s) {
    const base::Clock::time_point start = base::Clock::now();
    wait(request, time);
    heap = profile::subtract(heap_snapshot(recording_), heap);
    heap.time_nanos = base::unix_now_ns();
    heap.duration_nanos = std::chrono::nanoseconds(base::Clock::now() - start).count();
    profile::mark_as_differences(heap);
  }
  heap.default_sample_type = endpoint.sample_type;
  return attachment(time == 0s ? name : name + "-delta",
                    encode_for(request, std::move(heap), Mode::mem, time == 0s));
}

net::HttpResponse DebugEndpoints::trace(const net::HttpRequest& request) {
  const std::chrono::duration<double> time(seconds_of(request, longest_trace_seconds));
  const auto window = recording_.open_trace_window();
  wait(request, time == 0s ? 1s : std::chrono::ceil<std::chrono::nanoseconds>(time));
  return attachment(std::string(run::info(Mode::trace).file), window->finish());
}

net::HttpResponse DebugEndpoints::symbols(const net::HttpRequest& request) {
  net::HttpResponse response{.body = "num_symbols: 1\n"};
  for (const std::string& word : base::split(request.method == "POST" ? request.body : request.query, '+')) {
    const std::uint64_t address = std::strtoull(word.c_str(), nullptr, 0);
    if (const auto name = address == 0 ? std::nullopt : recording_.function_at(address)) {
      response.body += fmt::format("{:#x} {}\n", address, printable(*name));
    }
  }
  return response;
}

}  // namespace pprofkit::exports
