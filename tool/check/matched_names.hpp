#pragma once

#include <pprofkit/profile/profile.hpp>

#include <set>
#include <string>
#include <utility>

namespace pprofkit::check {

// Functions are compared by name, so this keeps a function from seeming new when only its name is. A baseline
// may come from a release that spelled names worse, or from a machine that had fewer of them.
//
// Each member edits the profile. A new run is matched to the old runs that were added before it.
class MatchedNames {
 public:
  // Without `respells`, names stay in the style that the user has asked for.
  explicit MatchedNames(bool respells) : respells_(respells) {}

  void add_old(profile::Profile& profile);
  // Returns whether it had to give up names that the old runs could not have had.
  bool adapt_new(profile::Profile& profile) const;

 private:
  void make_comparable(profile::Profile& profile) const;
  bool keep_short_names(profile::Profile& profile) const;
  bool forget_extra_names(profile::Profile& profile) const;

  bool respells_;
  std::set<std::string> names_;
  std::set<std::string> inlined_names_;
  std::set<std::pair<std::string, std::string>> unqualified_;  // Of inlined functions, with their files.
  std::set<std::string> comments_;
  std::set<std::string> files_with_nameless_code_;
};

}  // namespace pprofkit::check
