#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>

namespace pprofkit::record {

// Follows a process that need not be our child.
class ProcessWatch {
 public:
  explicit ProcessWatch(pid_t pid);
  ProcessWatch(const ProcessWatch&) = delete;
  ProcessWatch& operator=(const ProcessWatch&) = delete;
  ~ProcessWatch();

  // Reads its CPU time. Returns false once it has ended.
  bool refresh();

  // As last read while it ran.
  std::int64_t cpu_ns() const { return cpu_ns_; }

  // Does nothing once it has ended, even if its pid has been used again.
  void signal(int number) const;

 private:
  pid_t pid_;
  int descriptor_;
  clockid_t clock_{};
  bool has_clock_;
  std::int64_t cpu_ns_ = 0;
};

}  // namespace pprofkit::record
