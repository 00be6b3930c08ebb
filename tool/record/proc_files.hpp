#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the kernel tells of another process. Any of it may be missing, since a thread can end at any moment.
namespace pprofkit::record {

// All of /proc/PID/task/TID/<file> but its last newline, or "" with errno set.
std::string read_thread_file(pid_t pid, pid_t tid, std::string_view file);
inline std::string read_process_file(pid_t pid, std::string_view file) {
  return read_thread_file(pid, pid, file);
}

// Where /proc/TID/<link> points, or "" with errno set.
std::string read_process_link(pid_t tid, std::string_view link);

// What follows "key:" in a file such as `status`, or "".
std::string proc_field(std::string_view text, std::string_view key);

// A field of `stat` after the name, numbered as in proc(5); 0 if there is none.
std::int64_t stat_field(const std::string& stat, int number);

std::vector<pid_t> list_threads(pid_t pid);

// A thread through which the process's memory can be seen. The first may have ended before the others.
pid_t live_thread(pid_t pid);

// A thread's `schedstat`. While the thread runs, its CPU time may be a tick behind.
struct Progress {
  std::int64_t cpu_ns = 0;
  std::int64_t queued_ns = 0;
  std::int64_t turns = 0;  // How often it has been given a processor.

  bool operator==(const Progress&) const = default;
};
std::optional<Progress> read_progress(pid_t pid, pid_t tid);

// Returns false with errno set unless all of it was read.
bool read_remote_memory(pid_t tid, std::uint64_t address, void* buffer, std::size_t size);

}  // namespace pprofkit::record
