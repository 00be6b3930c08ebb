#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// The kinds of line that `perf script` prints. Which fields they have depends on its version and options.
namespace pprofkit::profile {

// "ADDRESS [SYMBOL[+0xOFFSET]] [(FILE)]"
struct PerfFrame {
  std::uint64_t address = 0;
  std::string_view symbol;  // Empty if unknown, like the file.
  std::string_view file;
  bool is_inlined = false;
  bool has_brackets = false;  // Around a file, known or not.

  std::string_view source_file;  // These two come from the next line.
  std::int64_t source_line = 0;
};

// "[COMMAND] [[PID/]TID] [[CPU]] [TIME:] [PERIOD] [EVENT:] REST", with a time or an event at least.
struct PerfHeader {
  std::string_view command;
  std::string_view pid;
  std::optional<double> seconds;
  std::optional<std::int64_t> period;
  std::string_view event;
  std::string_view rest;  // With the spaces before it.
};

// "... PERF_RECORD_MMAP2 PID/TID: [0xSTART(0xSIZE) @ OFFSET ...]: r-xp FILE"
struct PerfMap {
  std::string_view pid;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  std::string_view file;
};

std::optional<PerfHeader> parse_perf_header(std::string_view line);
std::optional<PerfFrame> parse_perf_frame(std::string_view line);
// Without a call graph, the frame ends the header's line, after what a tracepoint prints.
std::optional<PerfFrame> find_perf_frame(std::string_view rest);
// "FILE:LINE [(inlined)]" or "BINARY[ADDRESS]". Returns whether the line is one.
bool parse_perf_source(std::string_view line, PerfFrame& frame);
// Nothing for a mapping that holds no code.
std::optional<PerfMap> parse_perf_map(std::string_view line);

}  // namespace pprofkit::profile
