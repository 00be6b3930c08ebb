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
    writer_.emplace([this](std::string_view bytes) { file_->append(bytes); }, dictionary);
  }
}

bool TraceOutput::add(const trace::Event& event) {
  for (const std::shared_ptr<TraceBuffer>& window : windows_) {
    window->add(event, windows_.size());
  }
  if (flight_recorder_) {
    flight_recorder_->add(event, 1);
    return true;
  }
  return writer_ && add_to_file(event);
}

bool TraceOutput::try_to_write(auto write) {
  try {
    write();
    return true;
  } catch (const Error& error) {
    failure_ = error.what();
    writer_.reset();
    return false;
  }
}

bool TraceOutput::add_to_file(const trace::Event& event) {
  if (file_is_full()) [[unlikely]] {
    const auto left_out = open_slices_left_out_.find(event.thread);
    if (event.kind == trace::EventKind::slice_begin) {
      ++open_slices_left_out_[event.thread];
    }
    if (event.kind != trace::EventKind::slice_end) {
      return false;
    }
    if (left_out != open_slices_left_out_.end()) {
      if (--left_out->second == 0) {
        open_slices_left_out_.erase(left_out);
      }
      return false;
    }
  }
  return try_to_write([&] { writer_->add(event); });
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
  run::add_fact(run, "trace_not_written", failure_.empty() ? 0 : 1, failure_);
}

void TraceOutput::flush(bool is_last) {
  if (writer_ && try_to_write([&] { is_last ? writer_->finish() : writer_->flush(); }) && is_last) {
    writer_.reset();
  }
}

}  // namespace pprofkit::record
