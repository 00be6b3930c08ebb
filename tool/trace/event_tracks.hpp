#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "trace/definitions.hpp"
#include "trace/packet_stream.hpp"
#include "trace/written_thread.hpp"

namespace pprofkit::trace {

// Writes tasks, states, waits, logs and counters as Perfetto shows them best, each on a track that is made
// when it is first needed. Their slices have names like "task: GetUser", so that a query for a function's
// name finds exactly its calls.
class EventTracks {
 public:
  EventTracks(PacketStream& stream, Definitions& definitions) : stream_(stream), definitions_(definitions) {}

  // The event holds the dictionary's ids. One of any other kind is ignored.
  void add(const WrittenThread& thread, const Event& event);
  void close_states(const WrittenThread& thread, std::int64_t time);
  void forget(const WrittenThread& ended) { threads_.erase(ended.index); }

 private:
  struct StateTrack {
    std::uint64_t uuid = 0;
    bool is_open = false;
  };

  struct ThreadTracks {
    std::uint64_t segments = 0;
    std::uint64_t waits = 0;
    std::uint64_t log = 0;
    std::uint64_t releases = 0;
    std::map<std::uint32_t, StateTrack> states;
  };

  struct ProcessTracks {
    std::uint64_t heap = 0;
    std::map<std::uint32_t, std::uint64_t> counters;
    // Tasks overlap, and slices on one track may not. The key is when a track's last task ends.
    std::multimap<std::int64_t, std::uint64_t> tasks;
  };

  void add_task_segment(const WrittenThread& thread, const Event& event);
  void add_task(const WrittenThread& thread, const Event& event);
  void add_state(const WrittenThread& thread, const Event& event);
  void add_counter(const WrittenThread& thread, const Event& event);
  void add_live_heap(const WrittenThread& thread, const Event& event);
  void add_log(const WrittenThread& thread, const Event& event);
  void add_release(const WrittenThread& thread, const Event& event);
  void add_wait(const WrittenThread& thread, const Event& event);

  std::uint64_t child_track(const WrittenThread& thread, std::uint64_t ThreadTracks::* which,
                            const char* name);
  wire::TrackEvent& start_slice(std::uint64_t track, const Event& event, const char* category,
                                const std::string& name);
  void send_slice(std::uint64_t track, const Event& event);

  PacketStream& stream_;
  Definitions& definitions_;
  std::map<std::uint32_t, ThreadTracks> threads_;
  std::map<std::uint64_t, ProcessTracks> processes_;
};

}  // namespace pprofkit::trace
