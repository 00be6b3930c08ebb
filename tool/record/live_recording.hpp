#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <pprofkit/profile/profile.hpp>

#include "run/facts.hpp"

namespace pprofkit::record {

// Collects CPU, wall or lock samples for as long as it lives. Any number may be open at once.
class ProfileWindow {
 public:
  virtual ~ProfileWindow() = default;

  // The samples since the window was opened or last taken, symbolized, with that span as time and duration.
  virtual profile::Profile take() = 0;
};

// Collects the trace for as long as it lives.
class TraceWindow {
 public:
  virtual ~TraceWindow() = default;

  // The bytes of a Perfetto file. Call it once.
  virtual std::string finish() = 0;
};

// A recording in progress, as live endpoints, continuous files and uploads see it. Any thread may call any
// member, also after the program has ended; none makes the program wait.
class LiveRecording {
 public:
  virtual ~LiveRecording() = default;

  virtual bool records(run::Mode mode) const = 0;
  virtual std::vector<std::string> command() const = 0;

  virtual std::unique_ptr<ProfileWindow> open_profile_window(run::Mode mode) = 0;
  virtual std::unique_ptr<TraceWindow> open_trace_window() = 0;

  // From the start of the recording; the heap's inuse_* columns are as of now.
  virtual profile::Profile whole_profile(run::Mode mode) = 0;

  virtual std::optional<std::string> function_at(std::uint64_t address) = 0;

  // Goes to standard error at once, and into run.json. A repeated message is kept once.
  virtual void warn(const std::string& message) = 0;
  // For run.json and the summary.
  virtual void add_fact(const run::FactKey& key, std::int64_t count, const std::string& detail) = 0;
};

// Something that runs beside a recording. It is made before the program starts.
class Service {
 public:
  virtual ~Service() = default;

  // Called once the program has started, and so can inherit no more descriptors.
  virtual void start() {}

  // Called once, when every sample has been read: deliver what is left, within a bounded time.
  virtual void finish() = 0;
};

}  // namespace pprofkit::record
