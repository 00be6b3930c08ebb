#include "viewer/memory.hpp"

#include <algorithm>

#include <pprofkit/profile/error.hpp>

namespace pprofkit::viewer {

SampleSet moments_set(const profile::Profile& profile, const std::vector<run::Moment>& moments,
                      Tables& tables) {
  SampleSet set = empty_set("moments", profile);
  add_rows(set, profile, 0, tables);
  for (const run::Moment& moment : moments) {
    set.intervals.push_back({moment.time_ms, moment.time_ms});
  }
  for (Row& row : set.rows) {
    trace::Labels others;
    auto moment = moments.end();
    for (const profile::Label& label : tables.label_sets()[row.labels]) {
      const std::string& key = tables.strings()[label.key];
      const std::string& value = tables.strings()[label.text];
      if (key == run::moment_label) {
        moment = std::ranges::find(moments, std::atoll(value.c_str()), &run::Moment::time_ms);
      } else {
        others.emplace_back(key, value);
      }
    }
    if (moment == moments.end()) {
      throw Error("its moments are not those of run.json");
    }
    row.place = moment - moments.begin();
    row.labels = tables.add_labels(others);
  }
  return set;
}

}  // namespace pprofkit::viewer
