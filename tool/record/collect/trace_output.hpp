#pragma once

#include <memory>
#include <optional>

#include "record/collect/growing_file.hpp"
#include "record/collect/trace_buffer.hpp"
#include "record/options.hpp"
#include "trace/writer.hpp"

namespace pprofkit::record {

// Where the timeline goes: streamed to its file or, as a flight recorder, kept in memory; and to open
// windows.
class TraceOutput {
 public:
  TraceOutput(const Options& options, const std::filesystem::path& folder, trace::Dictionary& dictionary);

  bool enabled() const { return enabled_; }

  // Returns false if the recording's own trace does not get it.
  bool add(const trace::Event& event);

  void forget_old_events(std::int64_t now);
  const std::optional<TraceBuffer>& flight_recorder() const { return flight_recorder_; }

  // It gets events for as long as it is held.
  std::shared_ptr<TraceBuffer> open_window();
  void describe(run::Run& run) const;

  // Null for a flight recorder.
  GrowingFile* file() { return file_ ? &*file_ : nullptr; }
  // Writes what the file lacks to be read as it is, and if `is_last` its end.
  void flush(bool is_last);

 private:
  // Once the file has reached its limit, it takes only the ends of what it has begun.
  bool file_is_full() const { return file_ && file_->size() >= max_bytes_; }
  bool add_to_file(const trace::Event& event);
  bool try_to_write(auto write);

  bool enabled_;
  std::int64_t max_bytes_;
  std::int64_t kept_ns_ = 0;
  std::optional<TraceBuffer> flight_recorder_;
  std::vector<std::shared_ptr<TraceBuffer>> windows_;

  std::optional<GrowingFile> file_;
  std::optional<trace::Writer> writer_;
  std::map<std::uint32_t, std::int64_t> open_slices_left_out_;  // By thread.
  std::string failure_;
};

}  // namespace pprofkit::record
