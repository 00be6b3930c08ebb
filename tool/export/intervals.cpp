#include "export/intervals.hpp"

#include <utility>

#include <pprofkit/profile/differences.hpp>
#include <pprofkit/profile/error.hpp>

#include "base/format.hpp"
#include "base/threads.hpp"
#include "export/heap_snapshot.hpp"
#include "export/push/upload_maker.hpp"
#include "export/push/uploader.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::exports {
namespace {

namespace fs = std::filesystem;
using profile::Profile;
using run::Mode;

constexpr std::chrono::seconds default_interval{15};
constexpr std::chrono::milliseconds shortest_interval{100};

class HeapWindow final : public record::ProfileWindow {
 public:
  explicit HeapWindow(record::LiveRecording& recording) : recording_(recording) {}

  Profile take() override {
    Profile current = heap_snapshot(recording_);
    Profile growth = previous_ ? profile::growth_since(current, *previous_) : current;
    profile::mark_as_differences(growth);
    previous_ = std::move(current);
    return growth;
  }

 private:
  record::LiveRecording& recording_;
  std::optional<Profile> previous_;
};

class IntervalService final : public record::Service {
 public:
  IntervalService(const ServiceOptions& options, const fs::path& folder, record::LiveRecording& recording)
      : recording_(recording), interval_(options.every.count() == 0 ? default_interval : options.every) {
    if (interval_ < shortest_interval) {
      throw Error("--every must be at least 100ms");
    }
    open_windows();
    if (options.every.count() != 0) {
      folder_.emplace(folder, options.retention);
      try {
        folder_->keep_earlier_run(start_);
      } catch (const Error& error) {
        recording.warn(std::string("the tasks of the recording before this one are not kept: ") +
                       error.what());
      }
    }
    if (!options.push.url.empty()) {
      PushOptions push = options.push;
      push.spool = fs::absolute(push.spool.empty() ? folder / "spool" : push.spool);
      const Warn warn = [&recording](const std::string& message) { recording.warn(message); };
      maker_.emplace(push, warn);
      uploader_.emplace(push, warn);
    }
  }

  ~IntervalService() override { stop(); }

  void start() override {
    if (uploader_) {
      uploader_->start();
    }
    thread_ = base::start_thread([this] {
      // After a stall, one longer interval covers the ticks that were missed.
      for (auto tick = base::Clock::now() + interval_; !stop_.wait_until(tick);
           tick += interval_ * ((base::Clock::now() - tick) / interval_ + 1)) {
        end_interval();
      }
    });
  }

  void finish() override {
    stop();
    end_interval();
    if (unwritten_ > 0) {
      recording_.warn("could not write " + base::counted(unwritten_, "interval file") + " in all");
    }
    if (uploader_) {
      uploader_->finish();
    }
  }

 private:
  void open_windows() {
    for (const run::ModeInfo& each : run::all_modes) {
      if (each.is_profile() && recording_.records(each.mode)) {
        windows_[each.mode] = each.mode == Mode::mem ? std::make_unique<HeapWindow>(recording_)
                                                     : recording_.open_profile_window(each.mode);
      }
    }
    if (windows_.empty()) {
      throw Error(
          "--every and --push work on profiles, and a trace is none: add cpu, mem, wall or lock to --mode");
    }
  }

  void stop() {
    stop_.set();
    if (thread_.joinable()) {
      thread_.join();
    }
  }

  void end_interval() {
    // File names count milliseconds, and must differ even if the clock is set back.
    const std::int64_t start = std::exchange(start_, std::max(base::unix_now_ns(), start_ + 1'000'000));
    for (const auto& [mode, window] : windows_) {
      try {
        Profile profile = window->take();
        profile.time_nanos = start;
        profile.duration_nanos = start_ - start;
        write(mode, profile);
        upload(std::move(profile));
      } catch (const std::exception& error) {
        recording_.warn(std::string("an interval is lost: ") + error.what());
      }
    }
  }

  void write(Mode mode, const Profile& profile) {
    if (!folder_) {
      return;
    }
    try {
      folder_->add(mode, profile);
    } catch (const Error& error) {
      // One fact for each gap, however many intervals and modes it spans.
      if (profile.time_nanos > unwritten_until_) {
        gap_start_ = profile.time_nanos;
      }
      const std::int64_t end = profile.time_nanos + profile.duration_nanos;
      recording_.add_fact("intervals_not_written", end - std::max(profile.time_nanos, unwritten_until_),
                          run::time_in_name(gap_start_));
      unwritten_until_ = end;
      if (unwritten_++ == 0) {
        recording_.warn(error.what() + std::string("; recording goes on"));
      }
    }
    // Also after a failure: a full disk may have room next time.
    if (const std::optional<std::string> problem = folder_->prune(start_)) {
      recording_.warn(*problem);
    }
  }

  void upload(Profile profile) {
    if (uploader_) {
      for (const Upload& upload : maker_->make(std::move(profile))) {
        uploader_->add(upload);
      }
    }
  }

  record::LiveRecording& recording_;
  std::chrono::nanoseconds interval_;
  std::int64_t start_ = base::unix_now_ns();
  std::map<Mode, std::unique_ptr<record::ProfileWindow>> windows_;
  std::optional<run::IntervalFolder> folder_;
  std::int64_t unwritten_ = 0;
  std::int64_t gap_start_ = 0;
  std::int64_t unwritten_until_ = 0;
  std::optional<UploadMaker> maker_;
  std::optional<Uploader> uploader_;
  base::StopSignal stop_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<record::Service> make_interval_service(const ServiceOptions& options, const fs::path& folder,
                                                       record::LiveRecording& recording) {
  return std::make_unique<IntervalService>(options, folder, recording);
}

}  // namespace pprofkit::exports
