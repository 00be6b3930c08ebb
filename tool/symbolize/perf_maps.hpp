#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace pprofkit::symbolize {

// The names that a JIT compiler gives to its code in /tmp/perf-PID.map. Each line is "START SIZE NAME", with
// the numbers in hex. A later line replaces what it overlaps, and a line of any other form is passed over.
class PerfMap {
 public:
  void add(std::string_view lines);

  // Empty if no line holds the address.
  std::string_view name_at(std::uint64_t address) const;

 private:
  struct Piece {
    std::uint64_t end = 0;
    std::string name;
  };

  void add_line(std::string_view line);

  std::map<std::uint64_t, Piece> pieces_;
};

// The maps of the processes of one recording. Any thread may call any member.
class PerfMaps {
 public:
  // Reads the process's map if it has changed, but at most once a second. What was read outlasts the file.
  std::string name_at(pid_t pid, std::uint64_t address);

  // Has the next use of each map look at its file again.
  void expire();

 private:
  struct Process {
    std::string own_path;  // Inside its container, if it has one.
    uid_t owner = 0;
    std::int64_t start_ns = 0;  // An older file is left from another process with this number.
    std::chrono::steady_clock::time_point checked;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{nullptr, std::fclose};
    std::pair<std::int64_t, std::int64_t> version;  // The size and time of what was read.
    // Where the last whole line ended, and the bytes before that, which tell growing from rewriting.
    std::int64_t read_to = 0;
    std::string last_bytes;
    PerfMap map;
  };

  Process describe(pid_t pid) const;
  static void refresh(pid_t pid, Process& process);
  static void read_on(Process& process, std::int64_t size);

  const std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  std::mutex mutex_;
  std::map<pid_t, Process> processes_;
};

}  // namespace pprofkit::symbolize
