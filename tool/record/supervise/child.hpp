#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "record/options.hpp"

namespace pprofkit::record {

// The program that `record` runs, with the runtime preloaded. Its orphaned descendants become ours.
class Child {
 public:
  // Throws Error if it cannot be started.
  Child(const Options& options, const std::string& session_address,
        const std::optional<std::string>& benchmark_report);

  pid_t pid() const { return pid_; }

  // Waits for whatever has ended, without blocking.
  void reap();
  bool is_running() const { return !status_; }
  bool has_other_descendants() const { return has_children_; }

  // As from wait().
  const std::optional<int>& status() const { return status_; }
  // Of it and of every descendant that was waited for.
  std::int64_t cpu_ns() const { return cpu_ns_; }
  // The highest resident size of any one of those, or 0 if it is not known.
  std::uint64_t peak_resident_size() const {
    return peak_kilobytes_ > inherited_kilobytes_ ? peak_kilobytes_ * 1024 : 0;
  }

  void signal(int number) const;

 private:
  pid_t pid_ = 0;
  std::optional<int> status_;
  bool has_children_ = true;
  std::int64_t cpu_ns_ = 0;
  std::int64_t peak_kilobytes_ = 0;
  std::int64_t inherited_kilobytes_ = 0;  // The kernel starts a child's peak at ours.
};

// Why a program that ran did not load the runtime, and what to do.
std::string explain_unrecorded(const std::string& program);

}  // namespace pprofkit::record
