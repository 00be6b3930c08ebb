#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <pprofkit/profile/profile.hpp>

namespace pprofkit::test {

// A Grafana Pyroscope server on loopback, with its default limits, for both the Push API and /ingest. It is
// stricter than the real one: what that would accept but discard, trim or count twice, this refuses.
class StandIn {
 public:
  struct Options {
    std::string authorization;  // Required, if set.
    bool needs_tenant = false;
    std::filesystem::path certificate;  // With the key: serves HTTPS.
    std::filesystem::path key;
    bool keeps_profiles = true;  // Otherwise only their totals.
  };

  struct Received {
    std::string route;  // push or ingest
    std::string tenant;
    std::map<std::string, std::string> labels;
    profile::Profile profile;
  };

  // What to do in place of accepting a request.
  struct Fault {
    int status = 0;  // 0: say nothing until the client gives up.
    std::string message = "injected";
    std::string retry_after;
    // Stores it all the same. Requests that repeat it byte for byte are then accepted, and only counted.
    bool stores = false;
  };

  StandIn();
  explicit StandIn(Options options);
  ~StandIn();

  std::string url() const;

  // While it is away, connections are refused. Nothing else can take its port.
  void go_away();
  void come_back();
  void fail_next(const std::vector<Fault>& faults);

  std::vector<Received> received() const;
  // Over all accepted profiles.
  std::int64_t total(const std::string& sample_type) const;
  std::size_t series_count() const;
  std::size_t copy_count() const;
  // Of every request, accepted or not.
  std::vector<std::chrono::steady_clock::time_point> request_times() const;
  // Why requests were refused, but for injected faults.
  std::vector<std::string> refusals() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pprofkit::test
