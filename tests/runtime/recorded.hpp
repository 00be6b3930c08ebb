#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <pprofkit/profile/profile.hpp>

#include "run/run.hpp"
#include "support/testing.hpp"

namespace pprofkit::test {

inline constexpr std::int64_t ms = 1'000'000;
inline constexpr std::int64_t megabyte = 1'000'000;

// A program from subjects/, as built, and its source.
std::string subject(const std::string& name);
std::string subject_source(const std::string& name);

// The lines "name value" that a subject printed. The values of a repeated name are added up.
struct Facts : std::map<std::string, std::int64_t> {
  // Throws if there was no such line: a zero would match a profile that has nothing either.
  std::int64_t operator[](const std::string& name) const;
};
Facts read_facts(const std::string& output);

// Which samples to count. What is left empty does not matter.
struct Where {
  std::string under;                          // A function anywhere in the stack.
  std::string in;                             // The innermost function.
  std::map<std::string, std::string> labels;  // "" for a label that must be absent.
};

// The files of one run.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path operator/(const std::string& name) const { return folder_ / name; }
  run::Run run() const;
  const profile::Profile& profile(const std::string& mode) const;

  // `column` is a sample type of any of the profiles; "samples" are those of the CPU. Throws if that profile
  // is empty.
  std::int64_t sum(const std::string& column, const Where& where = {}) const;

  // How far the CPU under a function may be from the truth, when it runs in this many stretches. At each end
  // of a stretch one sample can go astray, and on a busy machine a sample can stand for several ticks.
  double cpu_tolerance(int stretches = 1) const;

  // The `alloc_space` of `allocate`, by the program's own labels as "key=value key=value".
  std::map<std::string, std::int64_t> megabytes_by_labels() const;

  // "name@depth" for each slice of a scope or region, in order, by Perfetto's trace processor.
  std::string slices() const;

  bool has_fact(std::string_view key) const;

  // All of them, a line each.
  std::string warnings() const;

 private:
  std::filesystem::path folder_;
  mutable std::map<std::string, profile::Profile> profiles_;
};

std::vector<std::string> record_command(const std::filesystem::path& folder,
                                        const std::vector<std::string>& options,
                                        const std::vector<std::string>& command);

struct Scratch {
  TempFolder scratch;
};

// Runs a command under `pprofkit record`.
struct Recorded : Scratch, RunFolder {
  Recorded(const std::vector<std::string>& options, const std::vector<std::string>& command,
           const std::map<std::string, std::optional<std::string>>& environment = {});

  base::ProcessResult result;
  Facts facts;
};

// Runs `record` on a subject as a user other than root, who may not call perf_event_open.
struct RecordedUnprivileged : Scratch, RunFolder {
  RecordedUnprivileged(const std::vector<std::string>& options, std::vector<std::string> command);

  base::ProcessResult result;
  Facts facts;
};

// Copies pprofkit, its runtime and the subjects' library to where any user can run them.
void copy_for_anyone(const TempFolder& folder, const std::string& program);

// Waits for the subject to say "ready", and returns its pid.
int wait_until_ready(const base::Process& process);

}  // namespace pprofkit::test
