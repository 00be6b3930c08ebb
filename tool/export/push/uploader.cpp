#include "export/push/uploader.hpp"

#include <utility>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/format.hpp"

namespace pprofkit::exports {

using base::counted;

Uploader::Uploader(const PushOptions& options, Warn warn)
    : warn_(std::move(warn)),
      client_(options, warn_),
      tenant_(options.tenant),
      spool_(options.spool, client_.url(), options.tenant, options.spool_bytes),
      schedule_(options.first_backoff),
      patience_(options.patience) {}

Uploader::~Uploader() {
  stop(base::Clock::now());
}

void Uploader::start() {
  thread_ = base::start_thread([this] { run(); });
}

void Uploader::add(const Upload& upload) {
  try {
    if (const std::int64_t removed = spool_.add(upload); removed > 0) {
      report_loss(removed,
                  fmt::format("the spool {} is full, so its oldest uploads are lost. Raise --push-spool-size "
                              "to ride out longer outages",
                              spool_.folder().string()));
    }
  } catch (const Error& error) {
    const std::string_view message = error.what();
    report_loss(1,
                fmt::format("uploads are lost, as the spool {} cannot be written{}", spool_.folder().string(),
                            message.substr(std::min(message.rfind(": "), message.size()))));
  }
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  changed_.notify_all();
}

void Uploader::report_loss(std::int64_t count, const std::string& message) {
  if (!message.empty()) {
    warn_(message);
  }
  const std::lock_guard lock(mutex_);
  counts_.lost += count;
}

std::optional<Schedule::Step> Uploader::send_oldest() {
  const Spool::Claim claim(spool_);
  if (!claim) {
    return std::nullopt;
  }
  const std::optional<Upload> upload = claim.read();
  if (!upload) {
    claim.remove();
    report_loss(1, fmt::format("{} was damaged, so it was removed unsent", claim.file().string()));
    return Schedule::Step{};
  }
  const Reply reply = client_.send(*upload);
  const Schedule::Step step = schedule_.after(*upload, reply);
  // The server's text can differ every time, so only the first of each kind is repeated.
  const bool is_new_problem =
      reported_.emplace(step.retry, reply.status != 0 ? reply.status : static_cast<int>(reply.verdict))
          .second;
  if (step.retry) {
    if (is_new_problem) {
      warn_(fmt::format("cannot upload to {} for now, and will try again: {}", client_.url(), reply.problem));
    }
    return step;
  }
  if (reply.verdict == Verdict::accepted) {
    const std::lock_guard lock(mutex_);
    ++counts_.sent;
  } else {
    const std::string retries =
        reply.verdict == Verdict::refused ? "" : fmt::format(" after {} retries", Schedule::max_retries);
    report_loss(1, is_new_problem
                       ? fmt::format("an upload to {} is lost{}: {}", client_.url(), retries, reply.problem)
                       : "");
  }
  claim.remove();
  return step;
}

// Returns false when it is time to stop.
bool Uploader::pause(const std::optional<Schedule::Step>& step) {
  std::unique_lock lock(mutex_);
  if (!step) {
    changed_.wait(lock, [&] { return has_news_ || deadline_; });
    return std::exchange(has_news_, false) && (!deadline_ || base::Clock::now() < *deadline_);
  }
  base::Clock::time_point next = base::Clock::now() + step->pause;
  changed_.wait_until(lock, next, [&] { return deadline_.has_value(); });
  if (!deadline_) {
    return true;
  }
  // A long backoff must not stand in the way of the last chance.
  if (!std::exchange(is_hurrying_, true) && next > *deadline_) {
    schedule_.restart_backoff();
    next = base::Clock::now();
  }
  if (next >= *deadline_) {
    return false;
  }
  lock.unlock();
  std::this_thread::sleep_until(next);
  return true;
}

void Uploader::run() {
  try {
    while (pause(send_oldest())) {
    }
  } catch (const std::exception& error) {
    // Going on could send an accepted upload again.
    warn_(fmt::format("uploading has stopped: {}", error.what()));
  }
}

void Uploader::stop(base::Clock::time_point deadline) {
  if (thread_.joinable()) {
    {
      const std::lock_guard lock(mutex_);
      deadline_ = deadline;
      changed_.notify_all();
    }
    thread_.join();
  }
}

Uploader::Counts Uploader::finish() {
  stop(base::Clock::now() + patience_);
  counts_.waiting = spool_.count();
  if (counts_.lost > 0) {
    warn_(fmt::format("lost {} to {} in all", counted(counts_.lost, "upload"), client_.url()));
  }
  if (counts_.waiting > 0) {
    std::vector<std::string> command{"pprofkit", "push", "--url", client_.url(), "--spool", spool_.folder()};
    if (!tenant_.empty()) {
      command.insert(command.end(), {"--tenant", tenant_});
    }
    warn_(
        fmt::format("left {} unsent. The next recording with this spool sends what is left, and so does: {}",
                    counted(counts_.waiting, "upload"), base::shell_join(command)));
  }
  return counts_;
}

}  // namespace pprofkit::exports
