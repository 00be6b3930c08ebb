#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "trace/event.hpp"

namespace pprofkit::trace {

// Streams events into a Perfetto file; perfetto.proto describes it. For one thread at a time.
//
// The events may be a window cut from the middle of a run: an end with nothing open is skipped, a thread
// begins at its first event, and what is open at finish() ends at the last time seen. Its memory does not
// grow with the number of events. What `write_bytes` throws passes through, and the file then ends there.
class Writer {
 public:
  Writer(std::function<void(std::string_view)> write_bytes, Dictionary& dictionary);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  void add(const Event& event);
  // Writes what is held back, but for the CPU samples of the last moment, so that the file can be read as it
  // is.
  void flush();
  void finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pprofkit::trace
