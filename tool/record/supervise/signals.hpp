#pragma once

#include <csignal>
#include <optional>

#include "base/signal_witness.hpp"
#include "shared/arena.hpp"

namespace pprofkit::record {

// Catches the signals that are sent to the recorder. One at a time may exist.
class Signals {
 public:
  struct Caught {
    int number;
    bool sent_to_group;  // Then the program has it already, and must not get it twice.
    bool asks_to_stop;
  };

  // `shares_group` says that the program will be in our process group.
  explicit Signals(bool shares_group);

  // The program inherits what we were told to ignore or block, but may then choose to handle it.
  void catch_the_rest() const;
  // Before the program runs again, which must inherit what it did the first time.
  void restore_for_program();
  void dismiss_witness() { witness_.reset(); }

  // From now on, a signal rings this arena's doorbell; null for none.
  static void wake(shared::Arena* arena);

  std::optional<Caught> take();
  static bool take_snapshot_request();

  // As this signal of job control would have, had it not been caught.
  static void suspend(int number);

 private:
  sigset_t ignored_{};
  sigset_t blocked_{};
  std::optional<base::SignalWitness> witness_;
};

}  // namespace pprofkit::record
