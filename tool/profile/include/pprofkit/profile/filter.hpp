#pragma once

#include <pprofkit/profile/profile.hpp>

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// pprof's filters, with pprof's names and meaning. They change samples and locations in place, and leave rows
// that nothing uses any more; compact() removes those.
namespace pprofkit::profile {

// Regular expressions, in the order they apply; an empty one is off. A frame matches by its function's name,
// its source file or its binary's path.
struct Filters {
  std::string focus;      // Keeps samples with a matching frame.
  std::string ignore;     // Drops them.
  std::string hide;       // Removes matching frames.
  std::string show;       // Removes all others.
  std::string show_from;  // Cuts off the callers of the match nearest the root.
  // "key=a,b" (any matches that label), "a,b" (each matches some "key:value") or a range, "key=4kb:1mb".
  std::string tagfocus;
  std::string tagignore;
  std::string tagshow;  // Keeps only the labels with a matching key.
  std::string taghide;
  std::string prune_from;  // Cuts off the callees of the function nearest the leaf that matches.

  // The name and expression of each filter that is on.
  std::vector<std::pair<std::string_view, std::string_view>> active() const;
};

// Returns the names of the filters that matched nothing. Throws an Error for a pattern that is not valid.
std::vector<std::string> apply_filters(Profile& profile, const Filters& filters);
// Applies them all: every focus, then every ignore, and so on.
std::vector<std::string> apply_all_filters(Profile& profile, std::span<const Filters> all);

// Prunes the stacks of a symbolized profile as its drop_frames and keep_frames ask.
void apply_drop_frames(Profile& profile);

// The label's own unit, or else the one that its key implies.
std::string_view label_unit(const Profile& profile, const Label& label);

}  // namespace pprofkit::profile
