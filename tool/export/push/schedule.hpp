#pragma once

#include <algorithm>
#include <chrono>
#include <random>

#include "export/push/client.hpp"

namespace pprofkit::exports {

// When to send next, and when to give an upload up.
class Schedule {
 public:
  static constexpr int max_retries = 10;
  static constexpr std::chrono::nanoseconds longest_backoff = std::chrono::minutes(5);

  explicit Schedule(std::chrono::nanoseconds first_backoff) : first_backoff_(first_backoff) {}

  struct Step {
    bool retry = false;  // Otherwise the upload is done with: accepted, refused or given up.
    std::chrono::nanoseconds pause{};
  };

  // An attempt that reached no server uses up no retry: the fault cannot be the upload's.
  Step after(const Upload& upload, const Reply& reply) {
    if (reply.verdict == Verdict::accepted || reply.verdict == Verdict::refused) {
      retries_ = 0;
      restart_backoff();
      return {.pause = pause_per_byte * upload.profile_bytes};
    }
    backoff_ = std::min(std::max(2 * backoff_, first_backoff_), longest_backoff);
    // The jitter keeps a fleet from returning to a recovered server all at once.
    const std::chrono::nanoseconds jitter(backoff_.count() / 1024 * (std::random_device()() % 256));
    const auto pause =
        std::min(std::max<std::chrono::nanoseconds>(backoff_ + jitter, reply.retry_after), longest_backoff);
    if (reply.verdict == Verdict::try_again && ++retries_ > max_retries) {
      retries_ = 0;
      return {.pause = pause};
    }
    return {.retry = true, .pause = pause};
  }

  void restart_backoff() { backoff_ = {}; }

 private:
  // 3.3 MB a second, where the server allows 4.
  static constexpr std::chrono::nanoseconds pause_per_byte{300};

  std::chrono::nanoseconds first_backoff_;
  std::chrono::nanoseconds backoff_{};
  int retries_ = 0;
};

}  // namespace pprofkit::exports
