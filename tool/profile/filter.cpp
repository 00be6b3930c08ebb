#include <pprofkit/profile/filter.hpp>
#include <pprofkit/profile/pattern.hpp>

#include <algorithm>
#include <array>
#include <functional>

#include "label_filter.hpp"

namespace pprofkit::profile {
namespace {

using Stack = std::vector<LocationId>;

// The name up to its parameters.
std::string_view bare_name(std::string_view name) {
  if (name.starts_with('.')) {
    name.remove_prefix(1);
  }
  for (std::size_t open = name.find('('); open != std::string_view::npos; open = name.find('(', open + 1)) {
    const bool is_call_operator = name.substr(0, open).ends_with("operator") && name.substr(open, 2) == "()";
    if (!is_call_operator && !name.substr(open).starts_with("(anonymous namespace)")) {
      return name.substr(0, open);
    }
  }
  return name;
}

// Tests each of a profile's strings at most once.
class StringMatcher {
 public:
  StringMatcher(const Profile& profile, std::function<bool(std::string_view)> test)
      : profile_(profile), test_(std::move(test)), known_(profile.strings.size()) {}

  bool operator()(StringId id) {
    if (!known_[id]) {
      known_[id] = test_(profile_.strings[id]);
    }
    return *known_[id];
  }

  bool matches_function(const Line& line) {
    const StringId name = profile_.functions[line.function].name;
    return name != empty_string && (*this)(name);
  }

  bool matches_line(const Line& line) {
    const Function& function = profile_.functions[line.function];
    return (*this)(function.name) || (*this)(function.file);
  }

  bool matches_binary(const Location& location) {
    return location.mapping != no_mapping && (*this)(profile_.mappings[location.mapping].file);
  }

  bool matches(const Location& location) {
    return matches_binary(location) ||
           std::ranges::any_of(location.lines, [&](const Line& line) { return matches_line(line); });
  }

 private:
  const Profile& profile_;
  std::function<bool(std::string_view)> test_;
  std::vector<std::optional<bool>> known_;
};

StringMatcher frame_matcher(const Profile& profile, const std::string& expression, std::string_view purpose) {
  return {profile, [pattern = Pattern(expression, purpose)](auto text) { return pattern.is_found_in(text); }};
}

// A flag for each location.
class Marks {
 public:
  template <typename Test>
  Marks(Profile& profile, Test test) {
    for (Location& location : profile.locations) {
      marks_.push_back(test(location));
    }
  }

  // Cheap to copy into an algorithm.
  auto test() const {
    return [this](LocationId id) { return marks_[id] != 0; };
  }
  bool any() const { return std::ranges::find(marks_, 1) != marks_.end(); }

 private:
  std::vector<char> marks_;
};

// Each of these returns whether its pattern matched anything.

bool select_samples(Profile& profile, StringMatcher matcher, bool keep) {
  const Marks marks(profile, [&](const Location& location) { return matcher.matches(location); });
  profile.samples.rewrite(
      [&](Stack& stack, LabelSetId) { return std::ranges::any_of(stack, marks.test()) == keep; });
  return marks.any();
}

bool select_frames(Profile& profile, StringMatcher matcher, bool keep) {
  bool matched = false;
  const Marks emptied(profile, [&](Location& location) {
    if (!matcher.matches(location)) {
      return keep;
    }
    matched = true;
    const bool whole = matcher.matches_binary(location);
    std::erase_if(location.lines,
                  [&](const Line& line) { return (whole || matcher.matches_line(line)) != keep; });
    return location.lines.empty();
  });
  profile.samples.rewrite([&](Stack& stack, LabelSetId) {
    std::erase_if(stack, emptied.test());
    return !stack.empty();
  });
  return matched;
}

bool show_from(Profile& profile, StringMatcher matcher) {
  const Marks marks(profile, [&](Location& location) {
    if (!matcher.matches(location)) {
      return false;
    }
    while (!matcher.matches_binary(location) && !matcher.matches_line(location.lines.back())) {
      location.lines.pop_back();
    }
    return true;
  });
  profile.samples.rewrite([&](Stack& stack, LabelSetId) {
    stack.erase(std::find_if(stack.rbegin(), stack.rend(), marks.test()).base(), stack.end());
    return !stack.empty();
  });
  return marks.any();
}

bool prune_from(Profile& profile, const std::string& expression) {
  const Pattern pattern(expression, "prune_from");
  StringMatcher matcher(profile, [&](std::string_view name) { return pattern.is_found_in(bare_name(name)); });
  const Marks marks(profile, [&](Location& location) {
    const auto match = std::ranges::find_if(location.lines,
                                            [&](const Line& line) { return matcher.matches_function(line); });
    if (match == location.lines.end()) {
      return false;
    }
    location.lines.erase(location.lines.begin(), match);
    return true;
  });
  profile.samples.rewrite([&](Stack& stack, LabelSetId) {
    if (const auto match = std::ranges::find_if(stack, marks.test()); match != stack.end()) {
      stack.erase(stack.begin(), match);
    }
    return true;
  });
  return marks.any();
}

bool select_by_labels(Profile& profile, const std::string& expression, std::string_view purpose, bool keep) {
  const std::vector<bool> matches = match_label_sets(profile, expression, purpose);
  profile.samples.rewrite([&](Stack&, LabelSetId labels) { return matches[labels] == keep; });
  return std::ranges::find(matches, true) != matches.end();
}

struct Step {
  std::string_view name;
  std::string Filters::* expression;
  bool (*apply)(Profile& profile, const std::string& expression, std::string_view name);
};

template <bool (*select)(Profile&, StringMatcher, bool), bool keep>
bool by_frames(Profile& profile, const std::string& expression, std::string_view name) {
  return select(profile, frame_matcher(profile, expression, name), keep);
}

template <bool (*select)(Profile&, const std::string&, std::string_view, bool), bool keep>
bool by_labels(Profile& profile, const std::string& expression, std::string_view name) {
  return select(profile, expression, name, keep);
}

constexpr std::array<Step, 10> steps{{
    {"focus", &Filters::focus, by_frames<select_samples, true>},
    {"ignore", &Filters::ignore, by_frames<select_samples, false>},
    {"hide", &Filters::hide, by_frames<select_frames, false>},
    {"show", &Filters::show, by_frames<select_frames, true>},
    {"show_from", &Filters::show_from,
     [](Profile& profile, const std::string& expression, std::string_view name) {
       return show_from(profile, frame_matcher(profile, expression, name));
     }},
    {"tagfocus", &Filters::tagfocus, by_labels<select_by_labels, true>},
    {"tagignore", &Filters::tagignore, by_labels<select_by_labels, false>},
    {"tagshow", &Filters::tagshow, by_labels<filter_label_keys, true>},
    {"taghide", &Filters::taghide, by_labels<filter_label_keys, false>},
    {"prune_from", &Filters::prune_from,
     [](Profile& profile, const std::string& expression, std::string_view) {
       return prune_from(profile, expression);
     }},
}};

}  // namespace

std::vector<std::pair<std::string_view, std::string_view>> Filters::active() const {
  std::vector<std::pair<std::string_view, std::string_view>> filters;
  for (const Step& step : steps) {
    if (!(this->*step.expression).empty()) {
      filters.emplace_back(step.name, this->*step.expression);
    }
  }
  return filters;
}

std::vector<std::string> apply_filters(Profile& profile, const Filters& filters) {
  return apply_all_filters(profile, {&filters, 1});
}

std::vector<std::string> apply_all_filters(Profile& profile, std::span<const Filters> all) {
  std::vector<std::string> unmatched;
  for (const Step& step : steps) {
    for (const Filters& filters : all) {
      const std::string& expression = filters.*step.expression;
      if (!expression.empty() && !step.apply(profile, expression, step.name)) {
        unmatched.emplace_back(step.name);
      }
    }
  }
  return unmatched;
}

void apply_drop_frames(Profile& profile) {
  if (profile.drop_frames.empty()) {
    return;
  }
  const Pattern drop(profile.drop_frames, "the profile's drop_frames");
  const Pattern keep(profile.keep_frames, "the profile's keep_frames");
  StringMatcher matcher(profile, [&](std::string_view name) {
    return drop.matches_whole(bare_name(name)) && !keep.matches_whole(bare_name(name));
  });
  const Marks dropped(profile, [&](const Location& location) {
    return !location.lines.empty() && matcher.matches_function(location.lines.back());
  });
  const Marks cut(profile, [&](Location& location) {
    std::vector<Line>& lines = location.lines;
    const auto match = std::find_if(lines.rbegin(), lines.rend(),
                                    [&](const Line& line) { return matcher.matches_function(line); });
    if (match == lines.rend()) {
      return false;
    }
    if (match != lines.rbegin()) {
      lines.erase(lines.begin(), match.base());
    }
    return true;
  });
  profile.samples.rewrite([&](Stack& stack, LabelSetId) {
    // Matches at the root are left alone, or the whole stack would go.
    const auto first_kept = std::find_if_not(stack.rbegin(), stack.rend(), cut.test());
    if (const auto match = std::find_if(first_kept, stack.rend(), cut.test()); match != stack.rend()) {
      stack.erase(stack.begin(), dropped.test()(*match) ? match.base() : match.base() - 1);
    }
    return true;
  });
}

}  // namespace pprofkit::profile
