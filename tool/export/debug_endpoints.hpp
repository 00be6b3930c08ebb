#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>

#include "base/threads.hpp"
#include "export/scrape_limiter.hpp"
#include "export/services.hpp"
#include "net/server.hpp"

namespace pprofkit::exports {

// Go's /debug/pprof for a recording, with `wall` and a Perfetto `trace` added.
class DebugEndpoints final : public record::Service {
 public:
  // Starts serving, or throws Error.
  DebugEndpoints(const ServiceOptions& options, record::LiveRecording& recording);
  ~DebugEndpoints() override;

  // Requests that are still waiting get what has been collected so far.
  void finish() override;

 private:
  net::HttpResponse answer(const net::HttpRequest& request);
  net::HttpResponse route(const net::HttpRequest& request, const std::string& name);
  void check_access(const net::HttpRequest& request) const;
  void require(run::Mode mode) const;
  void wait(const net::HttpRequest& request, std::chrono::nanoseconds time);

  std::string encode_for(const net::HttpRequest& request, profile::Profile profile, run::Mode mode,
                         bool is_cumulative);

  net::HttpResponse sampled_profile(const net::HttpRequest& request, run::Mode mode, const std::string& name);
  net::HttpResponse heap_profile(const net::HttpRequest& request, const run::Endpoint& endpoint);
  net::HttpResponse trace(const net::HttpRequest& request);
  net::HttpResponse symbols(const net::HttpRequest& request);

  ListenOptions options_;
  record::LiveRecording& recording_;
  ScrapeLimiter limiter_;
  base::StopSignal stop_;
  std::atomic<int> waiting_ = 0;
  std::optional<net::HttpServer> server_;
};

}  // namespace pprofkit::exports
