#pragma once

#include <sys/types.h>

#include <optional>

#include "shared/arena.hpp"

namespace pprofkit::record {

// Catches the signals that are sent to the recorder. One at a time may exist.
class Signals {
 public:
  struct Stop {
    int number;
    bool sent_to_group;  // Then the program has it already, and must not get it twice.
  };

  // `shares_group` says that the program will be in our process group.
  explicit Signals(bool shares_group);
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  // From now on, a signal rings this arena's doorbell; null for none.
  static void wake(shared::Arena* arena);

  // SIGINT, SIGTERM, SIGHUP or SIGQUIT.
  std::optional<Stop> take_stop();
  // SIGUSR1.
  static bool take_snapshot_request();

  void dismiss_witness();

 private:
  bool witness_has(int number) const;

  // A process that does nothing but share our group with all signals blocked: a signal that is pending there
  // too was sent to the group.
  pid_t witness_ = 0;
};

}  // namespace pprofkit::record
