#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pprofkit/profile/profile.hpp>

// What can be recorded. The command line, the reports, the gate, the server and the page all read these
// tables.
namespace pprofkit::run {

enum class Mode : std::uint8_t { cpu, mem, trace, wall, lock };

struct ModeInfo {
  Mode mode;
  std::string_view name;
  std::string_view file;         // In a run folder.
  std::string_view upload_name;  // What Pyroscope calls it. Empty if its file is not a profile.

  bool is_profile() const { return !upload_name.empty(); }
};

// Where no mode is named, a folder stands for the first of these that it holds.
inline constexpr std::array all_modes{
    ModeInfo{Mode::cpu, "cpu", "cpu.pprof", "process_cpu"},
    ModeInfo{Mode::mem, "mem", "mem.pprof", "memory"},
    ModeInfo{Mode::wall, "wall", "wall.pprof", "wall"},
    ModeInfo{Mode::lock, "lock", "lock.pprof", "mutex"},
    ModeInfo{Mode::trace, "trace", "trace.pftrace", ""},
};

// How the values of successive intervals combine.
enum class Kind : std::uint8_t {
  flow,   // They add up.
  level,  // The last one counts.
  peak,   // The highest one counts.
};

struct SampleType {
  std::string_view name;
  std::string_view unit;
  std::optional<Mode> mode;  // Unset for the count of samples, which several modes have.
  Kind kind;
  std::string_view title;
  std::string_view flag_help;  // If set, --<name> selects it.
  std::string_view figure{};   // By this name facts affect it, apart from the rest of its mode.
};

// A mode's types are in the order of its profile's columns.
inline constexpr std::array all_sample_types{
    SampleType{"samples", "count", std::nullopt, Kind::flow, "Samples", ""},
    SampleType{"cpu", "nanoseconds", Mode::cpu, Kind::flow, "CPU time", ""},
    SampleType{"wall", "nanoseconds", Mode::wall, Kind::flow, "Wall time", ""},
    SampleType{"alloc_objects", "count", Mode::mem, Kind::flow, "Allocated objects",
               "Objects ever allocated."},
    SampleType{"alloc_space", "bytes", Mode::mem, Kind::flow, "Allocated bytes", "Bytes ever allocated."},
    SampleType{"inuse_objects", "count", Mode::mem, Kind::level, "Objects in use", "Objects not yet freed."},
    SampleType{"inuse_space", "bytes", Mode::mem, Kind::level, "Bytes in use", "Bytes not yet freed."},
    SampleType{"peak_space", "bytes", Mode::mem, Kind::peak, "Peak bytes", "Bytes at the peak."},
    SampleType{"resident_space", "bytes", Mode::mem, Kind::peak, "Resident bytes",
               "Resident memory near its peak.", "resident"},
    SampleType{"temporary_objects", "count", Mode::mem, Kind::flow, "Temporary objects",
               "Objects freed before the next allocation."},
    SampleType{"leaked_space", "bytes", Mode::mem, Kind::level, "Leaked bytes",
               "Bytes that nothing pointed to at exit.", "leaks"},
    SampleType{"leaked_objects", "count", Mode::mem, Kind::level, "Leaked objects",
               "Objects that nothing pointed to at exit.", "leaks"},
    SampleType{"contentions", "count", Mode::lock, Kind::flow, "Waits for locks",
               "Times a lock was waited for."},
    SampleType{"delay", "nanoseconds", Mode::lock, Kind::flow, "Lock delay", ""},
};

// The label of the CPU samples that are known to have been in the kernel.
inline constexpr std::string_view cpu_mode_label = "cpu_mode";
inline constexpr std::string_view kernel_cpu_mode = "kernel";

// Served under /debug/pprof/.
struct Endpoint {
  std::string_view name;
  Mode mode;
  std::string_view sample_type;  // The one that a reader should show first.
  std::string_view example_query;
  std::string_view help_html;
};

inline constexpr std::array all_endpoints{
    Endpoint{"profile", Mode::cpu, "cpu", "?seconds=30",
             "CPU profile of the next <code>seconds</code> (30)."},
    Endpoint{"wall", Mode::wall, "wall", "?seconds=30",
             "Where threads run and wait during the next <code>seconds</code> (30)."},
    Endpoint{"heap", Mode::mem, "inuse_space", "?debug=1",
             "Memory in use; with <code>seconds</code>, its change over that time."},
    Endpoint{"allocs", Mode::mem, "alloc_space", "?debug=1",
             "All allocations so far; with <code>seconds</code>, those during that time."},
    Endpoint{"mutex", Mode::lock, "delay", "",
             "Who has made others wait for locks so far; with <code>seconds</code>, during that time."},
    Endpoint{"trace", Mode::trace, "", "?seconds=1", "Perfetto trace of the next <code>seconds</code> (1)."},
};

const ModeInfo& info(Mode mode);
std::string_view mode_name(Mode mode);
std::vector<std::string> mode_names();
// Nothing for a name that this release does not know.
std::optional<Mode> find_mode(std::string_view name);
// Throws Error, listing the modes.
Mode parse_mode(std::string_view name);

// Another profiler's type is titled by its name, and adds up unless that name marks it as a level or a peak.
SampleType describe_sample_type(std::string_view name);
std::vector<profile::ValueType> sample_types_of(Mode mode);
// By the last sample type that belongs to a mode.
std::optional<Mode> mode_of(const profile::Profile& profile);

}  // namespace pprofkit::run
