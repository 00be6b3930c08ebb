#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "trace/event.hpp"

namespace pprofkit::record {

// The latest events of a trace, in memory. Slices and states that began earlier and are still open are kept.
class TraceBuffer {
 public:
  // It shares its room with `sharers` - 1 others.
  void add(const trace::Event& event, std::size_t sharers);
  void forget_before(std::int64_t time);

  // The bytes of a Perfetto file.
  std::string encode(trace::Dictionary& dictionary) const;

  // How many events had to go early, to keep the memory bounded.
  std::int64_t overflow_count() const { return overflow_count_; }

 private:
  struct Open {
    std::vector<trace::Event> slices;
    std::map<std::uint32_t, trace::Event> states;
  };

  void forget_oldest();

  std::deque<trace::Event> events_;
  std::map<std::uint32_t, Open> open_by_thread_;
  std::int64_t forgotten_until_ = 0;
  std::int64_t overflow_count_ = 0;
};

}  // namespace pprofkit::record
