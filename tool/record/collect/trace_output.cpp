#include "record/collect/trace_output.hpp"

#include <pprofkit/profile/error.hpp>

#include "run/fact_kinds.hpp"

namespace pprofkit::record {

TraceOutput::TraceOutput(const Options& options, const std::filesystem::path& folder,
                         trace::Dictionary& dictionary)
    : enabled_(options.has(run::Mode::trace)), max_bytes_(options.max_trace_bytes) {
  if (options.flight_recorder) {
    kept_ns_ = options.flight_recorder->count();
    flight_recorder_.emplace();
  } else if (enabled_) {
    file_.emplace(folder / run::info(run::Mode::trace).file);
    writer_.emplace(
        [this](std::string_view bytes) {
          file_->write(bytes);
          bytes_written_ += static_cast<std::int64_t>(bytes.size());
        },
        dictionary);
  }
}

bool TraceOutput::add(const trace::Event& event) {
  for (const std::shared_ptr<TraceBuffer>& window : windows_) {
    window->add(event);
  }
  if (flight_recorder_) {
    flight_recorder_->add(event);
    return true;
  }
  return writer_ && add_to_file(event);
}

bool TraceOutput::add_to_file(const trace::Event& event) {
  if (file_is_full()) [[unlikely]] {
    std::int64_t& left_out = open_slices_left_out_[event.thread];
    if (event.kind != trace::EventKind::slice_end || left_out > 0) {
      left_out += event.kind == trace::EventKind::slice_begin ? 1 : 0;
      left_out -= event.kind == trace::EventKind::slice_end ? 1 : 0;
      return false;
    }
  }
  try {
    writer_->add(event);
    return true;
  } catch (const Error& error) {
    failure_ = error.what();
    writer_.reset();
    file_.reset();
    return false;
  }
}

void TraceOutput::forget_old_events(std::int64_t now) {
  std::erase_if(windows_, [](const auto& window) { return window.use_count() == 1; });
  if (flight_recorder_) {
    flight_recorder_->forget_before(now - kept_ns_);
  }
}

std::shared_ptr<TraceBuffer> TraceOutput::open_window() {
  return windows_.emplace_back(std::make_shared<TraceBuffer>());
}

void TraceOutput::describe(run::Run& run) const {
  run::add_fact(run, "flight_recorder_full", flight_recorder_ ? flight_recorder_->overflow_count() : 0);
  run::add_fact(run, "trace_full", file_is_full() ? max_bytes_ : 0);
}

AtomicFile* TraceOutput::finish_file() {
  if (!failure_.empty()) {
    throw Error(failure_);
  }
  if (!writer_) {
    return nullptr;
  }
  writer_->finish();
  writer_.reset();
  return &*file_;
}

}  // namespace pprofkit::record
