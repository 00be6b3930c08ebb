#include "symbolize/perf_maps.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iterator>
#include <optional>

#include <fmt/core.h>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"
#include "symbolize/names.hpp"

namespace pprofkit::symbolize {
namespace {

constexpr std::int64_t largest_perf_map = 256 << 20;
constexpr std::size_t longest_generated_name = 4096;
constexpr std::int64_t second_ns = 1'000'000'000;

std::optional<std::uint64_t> take_hex(std::string_view& line) {
  line = base::trim(line);
  line.remove_prefix(line.starts_with("0x") ? 2 : 0);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number, 16);
  line.remove_prefix(end - line.data());
  const bool is_whole = error == std::errc() && (line.starts_with(' ') || line.starts_with('\t'));
  return is_whole ? std::optional(number) : std::nullopt;
}

std::int64_t nanoseconds_of(const timespec& time) {
  return time.tv_sec * second_ns + time.tv_nsec;
}

// Since the Unix epoch; nothing if the process has gone.
std::optional<std::int64_t> process_start_ns(pid_t pid) {
  constexpr std::size_t start_field = 19;  // After the name, which may hold spaces.
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), line, '\0');
  const std::vector<std::string> fields = base::split(base::trim(line.substr(line.rfind(')') + 1)), ' ');
  if (fields.size() <= start_field) {
    return std::nullopt;
  }
  timespec now{};
  timespec since_boot{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  ::clock_gettime(CLOCK_BOOTTIME, &since_boot);
  return nanoseconds_of(now) - nanoseconds_of(since_boot) +
         std::atoll(fields[start_field].c_str()) * (second_ns / ::sysconf(_SC_CLK_TCK));
}

}  // namespace

void PerfMap::add(std::string_view lines) {
  lines.remove_prefix(lines.starts_with("\xef\xbb\xbf") ? 3 : 0);
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    add_line(line);
  }
}

void PerfMap::add_line(std::string_view line) {
  const auto start = take_hex(line);
  const auto size = start ? take_hex(line) : std::nullopt;
  const std::string_view name = truncate_utf8(base::trim(line), longest_generated_name);
  if (!start || !size || *start + *size <= *start || name.empty()) {
    return;
  }
  const std::uint64_t end = *start + *size;
  const auto cut_at = [&](std::uint64_t address) {
    const auto after = pieces_.lower_bound(address);
    if (after != pieces_.begin() && std::prev(after)->second.end > address) {
      Piece& piece = std::prev(after)->second;
      pieces_[address] = piece;
      piece.end = address;
    }
  };
  cut_at(*start);
  cut_at(end);
  pieces_.erase(pieces_.lower_bound(*start), pieces_.lower_bound(end));
  pieces_[*start] = {end, make_valid_utf8(name)};
}

std::string_view PerfMap::name_at(std::uint64_t address) const {
  const auto after = pieces_.upper_bound(address);
  if (after == pieces_.begin() || std::prev(after)->second.end <= address) {
    return {};
  }
  return std::prev(after)->second.name;
}

PerfMaps::Process PerfMaps::describe(pid_t pid) const {
  // Files are dated by a coarse clock.
  constexpr std::int64_t slack_ns = second_ns / 10;
  const std::int64_t ours = std::chrono::nanoseconds(start_.time_since_epoch()).count();
  // A process that starts its own recorder is older than the recording, and may have gone by now.
  Process process{.start_ns = process_start_ns(pid).value_or(ours - second_ns) - slack_ns};
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string line; std::getline(status, line);) {
    const std::string last = line.substr(line.rfind('\t') + 1);
    if (line.starts_with("NSpid:")) {
      process.own_path = fmt::format("/proc/{}/root/tmp/perf-{}.map", pid, last);
    } else if (line.starts_with("Uid:")) {
      process.owner = static_cast<uid_t>(std::atoll(last.c_str()));
    }
  }
  return process;
}

void PerfMaps::read_on(Process& process, std::int64_t size) {
  constexpr std::size_t remembered_bytes = 256;
  const auto read_from = [&](std::int64_t start) {
    std::string text(std::max<std::int64_t>(size - start, 0), '\0');
    text.resize(std::max<ssize_t>(::pread(::fileno(process.file.get()), text.data(), text.size(), start), 0));
    return text;
  };
  std::int64_t start = process.read_to - std::ssize(process.last_bytes);
  std::string text = read_from(start);
  if (!text.starts_with(process.last_bytes)) {
    process.last_bytes.clear();
    start = 0;
    text = read_from(start);
  }
  process.map.add(std::string_view(text).substr(process.last_bytes.size()));
  text.resize(text.rfind('\n') + 1);
  process.read_to = start + std::ssize(text);
  process.last_bytes = text.substr(text.size() - std::min(text.size(), remembered_bytes));
}

void PerfMaps::refresh(pid_t pid, Process& process) {
  struct stat status{};
  for (const std::string& path : {process.own_path, fmt::format("/tmp/perf-{}.map", pid)}) {
    // Anyone can put anything in /tmp.
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) {
      continue;
    }
    if (::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_uid == ::geteuid() || status.st_uid == 0 || status.st_uid == process.owner) &&
        nanoseconds_of(status.st_mtim) >= process.start_ns) {
      process.file.reset(::fdopen(descriptor, "r"));
      break;
    }
    ::close(descriptor);
  }
  if (!process.file || ::fstat(::fileno(process.file.get()), &status) != 0) {
    return;
  }
  const std::pair<std::int64_t, std::int64_t> version(status.st_size, nanoseconds_of(status.st_mtim));
  if (std::exchange(process.version, version) != version) {
    read_on(process, std::min(version.first, largest_perf_map));
  }
  if (::access(fmt::format("/proc/{}", pid).c_str(), F_OK) != 0) {
    process.file.reset();
  }
}

std::string PerfMaps::name_at(pid_t pid, std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  auto known = processes_.find(pid);
  if (known == processes_.end()) {
    known = processes_.emplace(pid, describe(pid)).first;
  }
  Process& process = known->second;
  if (std::chrono::steady_clock::now() - process.checked > std::chrono::seconds(1)) {
    refresh(pid, process);
    process.checked = std::chrono::steady_clock::now();
  }
  const std::string_view name = process.map.name_at(address);
  return is_mangled(name) ? readable_name(name) : std::string(name);
}

void PerfMaps::expire() {
  const std::lock_guard lock(mutex_);
  for (auto& [pid, process] : processes_) {
    process.checked = {};
  }
}

}  // namespace pprofkit::symbolize
