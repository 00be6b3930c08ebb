#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "base/threads.hpp"
#include "export/push/client.hpp"
#include "export/push/schedule.hpp"
#include "export/push/spool.hpp"

namespace pprofkit::exports {

// Sends uploads in order from a spool on disk, on a thread of its own, starting with what earlier processes
// left there. Every loss is warned of.
class Uploader {
 public:
  struct Counts {
    std::int64_t sent = 0;
    std::int64_t lost = 0;
    std::int64_t waiting = 0;
  };

  // Throws Error for options that cannot work. `warn` is called from any thread.
  Uploader(const PushOptions& options, Warn warn);
  ~Uploader();

  void start();

  // Writes to the spool, and never waits for the server.
  void add(const Upload& upload);

  // Starts attempts for PushOptions::patience at most, and lets the last one end. The rest stays in the
  // spool.
  Counts finish();

 private:
  void run();
  // The pause before the next attempt; nothing if the spool is empty.
  std::optional<Schedule::Step> send_oldest();
  bool pause(const std::optional<Schedule::Step>& step);
  void report_loss(std::int64_t count, const std::string& message);
  void stop(base::Clock::time_point deadline);

  Warn warn_;
  PushClient client_;
  std::string tenant_;
  Spool spool_;
  Schedule schedule_;
  std::chrono::nanoseconds patience_;
  std::set<std::pair<bool, int>> reported_;  // By whether it was retried, and status.

  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_news_ = false;
  bool is_hurrying_ = false;
  std::optional<base::Clock::time_point> deadline_;
  Counts counts_;
  std::thread thread_;
};

}  // namespace pprofkit::exports
