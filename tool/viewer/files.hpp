#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/folder.hpp"

namespace pprofkit::viewer {

// What load::load_profiles is given: a file, a URL, or a continuous folder with one of its modes.
struct Source {
  std::string name;
  std::optional<run::Mode> mode;
};

struct Files {
  std::vector<Source> profiles;
  std::vector<Source> traces;
  std::vector<Source> previous;  // The profiles of the run before, for those that have one.
  std::vector<Source> older;     // Those of the runs before that, the newest of each mode first.
  std::vector<run::ModeData> continuous;
};

// Sorts files by kind, and replaces each folder with its data of every mode, or of the one given.
Files find_files(const std::vector<std::string>& sources, std::optional<run::Mode> mode,
                 const run::TimeRange& range);

// Moves the continuous folders among the profiles, so that each is shown as one sum.
void add_up_intervals(Files& files);

// Whether a profile and a trace, or two profiles, were recorded together. A workload's folder has a run for
// each mode, and a run leaves the files of other modes from the runs before it.
bool are_of_one_run(const std::string& file, const std::string& other);

// Changes when a file is written again, or an interval is added.
std::string fingerprint(Files files);

}  // namespace pprofkit::viewer
