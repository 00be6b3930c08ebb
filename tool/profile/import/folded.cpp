#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/limits.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <unordered_set>

#include "checks.hpp"
#include "import/formats.hpp"
#include "import/named_function.hpp"

namespace pprofkit::profile {
namespace {

struct FoldedLine {
  std::string_view frames;
  std::int64_t count = 0;
  bool was_rounded = false;
};

std::optional<FoldedLine> split_line(std::string_view line) {
  const std::size_t space = line.find_last_of(" \t");
  if (space == std::string_view::npos) {
    return std::nullopt;
  }
  FoldedLine folded{trim_spaces(line.substr(0, space))};
  const std::string_view number = line.substr(space + 1);
  if (Scanner scanner(number); scanner.integer(folded.count) && scanner.at_end()) {
    return folded;
  }
  double fraction = 0;
  const auto parsed = std::from_chars(number.data(), number.data() + number.size(), fraction);
  if (parsed.ec != std::errc{} || parsed.ptr != number.data() + number.size() || !std::isfinite(fraction)) {
    return std::nullopt;
  }
  folded.count = checked_truncate(std::round(fraction));
  folded.was_rounded = fraction != std::round(fraction);
  return folded;
}

template <typename Visit>
void for_each_frame(std::string_view frames, Visit visit) {
  while (!frames.empty()) {
    const std::size_t length = std::min(frames.find(';'), frames.size());
    if (const std::string_view name = trim_spaces(frames.substr(0, length)); !name.empty()) {
      visit(name);
    }
    frames.remove_prefix(std::min(length + 1, frames.size()));
  }
}

// The number before the count, if it could be a count too.
std::optional<FoldedLine> split_again(const FoldedLine& line) {
  const std::string_view number = line.frames.substr(line.frames.find_last_of(" \t") + 1);
  const bool is_count = !number.empty() && number.size() < 19 &&
                        number.find_first_not_of("0123456789.") == std::string_view::npos &&
                        (number[0] != '0' || number.size() == 1 || number[1] == '.');
  const auto again = is_count ? split_line(line.frames) : std::nullopt;
  return again && !again->frames.ends_with(';') ? again : std::nullopt;
}

// "main;worker 1 20" has two counts, or a name that ends in a number. Only the whole file can tell which.
bool has_two_counts(std::string_view first_line, const LineReader& lines,
                    std::vector<std::string>& warnings) {
  const auto for_each_line = [&](auto visit) {
    LineReader rest = lines;
    for (std::optional line = first_line; line; line = rest.next_record()) {
      if (const auto folded = split_line(*line)) {
        visit(*folded);
      }
    }
  };
  std::size_t all = 0;
  std::size_t with_two = 0;
  for_each_line([&](const FoldedLine& line) {
    ++all;
    with_two += split_again(line) ? 1 : 0;
  });
  if (with_two * 2 <= all) {
    return false;
  }
  check_limit(with_two, limits::table_rows, "lines with two counts");
  std::unordered_set<std::string_view> stacks;
  std::unordered_set<std::string_view> leaves;
  for_each_line([&](const FoldedLine& line) {
    if (const auto again = split_again(line)) {
      stacks.insert(again->frames);
      leaves.insert(trim_spaces(line.frames.substr(line.frames.rfind(';') + 1)));
    }
  });
  bool is_a_name = false;
  for_each_line([&](const FoldedLine& line) {
    for_each_frame(line.frames.substr(0, line.frames.rfind(';') + 1),
                   [&](std::string_view caller) { is_a_name = is_a_name || leaves.contains(caller); });
  });
  if (is_a_name) {
    return false;
  }
  // A differential file lists each stack once.
  if (with_two == all && stacks.size() == all) {
    warnings.emplace_back(
        "each line has two counts, so it is read as a differential profile: before, then after. If the first "
        "is part of a name, add --folded_counts=1");
    return true;
  }
  warnings.push_back(
      std::string(with_two == all ? "each line ends in two numbers, but stacks would repeat without the first"
                                  : "most lines end in two numbers, but not all") +
      ", so the first is read as part of a name. For a differential profile, add --folded_counts=2");
  return false;
}

class FoldedProfile {
 public:
  explicit FoldedProfile(Profile& profile) : builder_(profile) {
    profile.sample_types = {{"samples", "count"}};
  }

  void add(std::string_view frames, std::int64_t count) {
    stack_.clear();
    for_each_frame(frames, [&](std::string_view name) {
      stack_.push_back(location_of(name));
      check_limit(stack_.size(), limits::stack_depth, "frames in one stack");
    });
    std::ranges::reverse(stack_);
    builder_.add_sample(stack_, std::array{count});
    check_limit(builder_.profile().samples.size(), limits::samples, "samples");
  }

 private:
  static constexpr LocationId unseen = UINT32_MAX;

  LocationId location_of(std::string_view name) {
    const StringId id = builder_.add_string(name);
    check_limit(id, limits::table_rows, "strings");
    locations_.resize(builder_.profile().strings.size(), unseen);
    if (locations_[id] == unseen) {
      const FunctionId function =
          builder_.add_function(Function{id, needs_shortening(name) ? id : empty_string});
      locations_[id] = builder_.add_location({.lines = {{function}}});
    }
    return locations_[id];
  }

  Builder builder_;
  std::vector<LocationId> locations_;
  std::vector<LocationId> stack_;
};

}  // namespace

std::optional<ParsedFile> parse_folded(std::string_view first_line, LineReader& lines, int folded_counts) {
  if (!split_line(first_line)) {
    return std::nullopt;
  }
  ParsedFile parsed;
  FoldedProfile after(parsed.profile);
  std::optional<FoldedProfile> before;
  if (folded_counts == 2 || (folded_counts != 1 && has_two_counts(first_line, lines, parsed.warnings))) {
    before.emplace(parsed.base.emplace());
  }
  bool was_rounded = false;
  for (std::optional line = first_line; line; line = lines.next_record()) {
    const auto folded = split_line(*line);
    if (!folded) {
      lines.fail("a folded stack, \"root;caller;leaf count\"");
    }
    const auto first = before ? split_line(folded->frames) : folded;
    if (!first) {
      lines.fail("a folded stack with two counts, \"root;caller;leaf before after\"");
    }
    if (before) {
      before->add(first->frames, first->count);
    }
    after.add(first->frames, folded->count);
    was_rounded = was_rounded || folded->was_rounded || first->was_rounded;
  }
  if (was_rounded) {
    parsed.warnings.emplace_back("counts with a fraction were rounded; multiply them all first to keep it");
  }
  return parsed;
}

}  // namespace pprofkit::profile
