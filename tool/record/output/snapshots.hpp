#pragma once

#include <condition_variable>
#include <thread>

#include "record/output/output.hpp"

namespace pprofkit::record {

// Writes a snapshot when a signal, the program, a slow task or a crash calls for one. That is done on a
// thread of its own, so that the arena goes on being read. The one that is still owed at the end is written
// too.
class Snapshots {
 public:
  Snapshots(const Options& options, Recording& recording, Output& output);

  void check_triggers(bool signalled);

 private:
  void request_unasked(const std::string& reason);
  // Requests that come while one is being written are answered together by the next.
  void request(const std::string& reason);
  void work(const std::stop_token& stop);

  const Options& options_;
  Recording& recording_;
  Output& output_;

  std::uint32_t program_requests_seen_ = 0;
  std::int64_t next_slow_task_ns_ = 0;
  int unasked_count_ = 0;

  std::mutex mutex_;
  std::condition_variable_any requested_;
  std::string reason_;
  std::jthread thread_;
};

}  // namespace pprofkit::record
