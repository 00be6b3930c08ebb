#include "record/proc_files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/uio.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>
#include <sstream>

#include <fmt/core.h>

#include "base/format.hpp"
#include "record/descriptor.hpp"

namespace pprofkit::record {

std::string read_thread_file(pid_t pid, pid_t tid, std::string_view file) {
  const Descriptor descriptor(
      open(fmt::format("/proc/{}/task/{}/{}", pid, tid, file).c_str(), O_RDONLY | O_CLOEXEC));
  if (!descriptor) {
    return {};
  }
  // The kernel gives a long file a page at a time, in whole lines, so a small piece is the last.
  constexpr ssize_t small_piece = 256;
  std::string text;
  char piece[8192];
  ssize_t size = 0;
  do {
    size = read(descriptor.get(), piece, sizeof piece);
    text.append(piece, std::max<ssize_t>(size, 0));
  } while (size > small_piece || (size > 0 && file == "maps"));
  if (text.ends_with('\n')) {
    text.pop_back();
  }
  return text;
}

std::string read_process_link(pid_t tid, std::string_view link) {
  char target[PATH_MAX];
  const ssize_t size = readlink(fmt::format("/proc/{}/{}", tid, link).c_str(), target, sizeof target);
  return {target, static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string proc_field(std::string_view text, std::string_view key) {
  const std::string start = fmt::format("{}:", key);
  for (const std::string& line : base::split(text, '\n')) {
    if (line.starts_with(start)) {
      return std::string(base::trim(std::string_view(line).substr(start.size())));
    }
  }
  return {};
}

std::int64_t stat_field(const std::string& stat, int number) {
  std::istringstream words(stat.substr(stat.rfind(')') + 1));
  std::string word;
  for (int field = 3; field <= number; ++field) {
    words >> word;
  }
  return words ? std::atoll(word.c_str()) : 0;
}

std::vector<pid_t> list_threads(pid_t pid) {
  std::vector<pid_t> threads;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(fmt::format("/proc/{}/task", pid).c_str()),
                                                   closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (const pid_t tid = std::atoi(entry->d_name); tid > 0) {
      threads.push_back(tid);
    }
  }
  return threads;
}

pid_t live_thread(pid_t pid) {
  const auto has_memory = [](pid_t tid) {
    constexpr int virtual_size = 23;
    return stat_field(read_process_file(tid, "stat"), virtual_size) != 0;
  };
  if (!has_memory(pid)) {
    for (const pid_t tid : list_threads(pid)) {
      if (has_memory(tid)) {
        return tid;
      }
    }
  }
  return pid;
}

std::optional<Progress> read_progress(pid_t pid, pid_t tid) {
  Progress progress;
  std::istringstream words(read_thread_file(pid, tid, "schedstat"));
  return words >> progress.cpu_ns >> progress.queued_ns >> progress.turns ? std::optional(progress)
                                                                          : std::nullopt;
}

bool read_remote_memory(pid_t tid, std::uint64_t address, void* buffer, std::size_t size) {
  const iovec here{buffer, size};
  const iovec there{reinterpret_cast<void*>(address), size};
  return process_vm_readv(tid, &here, 1, &there, 1, 0) == static_cast<ssize_t>(size);
}

}  // namespace pprofkit::record
