#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "record/catalog.hpp"
#include "record/outside/remote_unwinder.hpp"

namespace pprofkit::record {

struct WallTarget {
  std::uint32_t slot = 0;
  std::uint64_t start_ticks = 0;  // Tells it from a later thread in the same slot.
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::int64_t process_start_ns = 0;
  std::uint64_t labels_address = 0;  // These two are 0 in a process without the runtime.
  std::uint64_t busy_address = 0;
  bool predates_recording = false;
};

struct WallObservation {
  WallTarget target;
  std::int64_t time = 0;
  bool paused = false;
  std::int64_t queued_ns = 0;  // Spent waiting for a processor since the last look.
  // Empty while the thread runs or is ready to. Otherwise lock, condition, io, sleep or other, and the rest
  // is set.
  std::string_view reason;
  std::vector<shared::Frame> frames;
  std::vector<shared::Label> labels;
  std::string name;
};

// Sees from outside what threads are waiting for, without waking them: /proc gives a blocked thread's system
// call and registers, and its stack is read from its memory.
class WallSampler {
 public:
  explicit WallSampler(Catalog& catalog) : catalog_(catalog) {}

  // For a process whose files nothing else keeps open, in case they are deleted.
  void hold_files_of(std::int32_t pid);

  std::vector<WallObservation> observe(const std::vector<WallTarget>& targets);

  // The name of a process whose threads could not be read, or "".
  const std::string& unreadable() const { return unreadable_; }

 private:
  struct Memory {
    std::string progress;  // If this and the system call are the same, the thread has not run.
    std::string system_call;
    WallObservation observation;
  };
  struct Known {
    Memory memory;
    std::optional<std::int64_t> queued_ns;
  };
  using ProcessKey = std::pair<std::int32_t, std::int64_t>;

  bool observe_thread(const WallTarget& target, std::string progress, Memory& memory);
  bool describe_blocked(const std::string& system_call, WallObservation& observation);
  void note_refusal(const WallTarget& target, WallObservation& observation);

  Catalog& catalog_;
  std::map<std::pair<std::int32_t, std::uint64_t>, Known> threads_;
  std::map<ProcessKey, std::unique_ptr<RemoteUnwinder>> unwinders_;
  std::string unreadable_;
};

}  // namespace pprofkit::record
