#include "report/reference.hpp"

#include <re2/re2.h>

#include <pprofkit/profile/units.hpp>

namespace pprofkit::test {
namespace {

std::string our_report(const Arguments& arguments) {
  return output_of(Arguments{pprofkit_program(), "report"} + arguments);
}

// Older releases of pprof know no columns.
Top without_columns(std::string table) {
  RE2::GlobalReplace(&table, R"((:\d+):\d+)", R"(\1)");
  return parse_top(table);
}

std::string quoted(const std::string& text) {
  return "\\Q" + text + "\\E";
}

// The functions in the middle of the deepest stack, and at its leaf: most samples have one but not the other.
std::vector<Arguments> frame_filters(const profile::Profile& profile) {
  const auto depth = [](const profile::Sample& sample) { return sample.stack.size(); };
  std::span<const profile::LocationId> stack;
  for (const profile::Sample sample : profile.samples) {
    stack = depth(sample) > stack.size() ? sample.stack : stack;
  }
  const auto pattern_of = [&](profile::LocationId id) {
    const profile::Location& location = profile.locations[id];
    if (!location.lines.empty()) {
      return quoted(profile.function_name(location.lines.back().function));
    }
    return location.mapping == profile::no_mapping
               ? "."
               : quoted(profile.strings[profile.mappings[location.mapping].file]);
  };
  const std::string middle = pattern_of(stack[stack.size() / 2]);
  const std::string leaf = pattern_of(stack[0]);
  // Matches names, files and binaries here and there, and so splits locations with inlined calls.
  const std::string scattered = "[a-f]$|lib[cp]";
  return {{"-focus=" + middle},
          {"-ignore=" + leaf},
          {"-hide=" + scattered},
          {"-show=" + scattered},
          {"-show_from=" + scattered},
          {"-prune_from=" + scattered},
          {"-focus=" + scattered, "-ignore=" + leaf, "-hide=" + middle, "-show_from=[g-p]$",
           "-prune_from=[q-z]$", "-relative_percentages"}};
}

std::vector<Arguments> label_filters(const profile::Profile& profile) {
  for (const profile::Sample sample : profile.samples) {
    for (const profile::Label& label : profile.label_sets[sample.labels]) {
      const std::string& key = profile.strings[label.key];
      const std::string value =
          label.is_numeric() ? std::to_string(label.number) + "b" : quoted(profile.strings[label.text]);
      return {{("-tagfocus=" + key).append("=").append(value)},
              {"-tagignore=" + value + (label.is_numeric() ? ":" : "")},
              {"-tagroot=" + key},
              {"-tagleaf=" + key, "-taghide=" + key}};
    }
  }
  return {};
}

}  // namespace

std::string exact_unit(const profile::ValueType& type) {
  const auto unit = profile::find_unit(type.unit);
  return "-unit=" + (unit ? std::string(unit->symbol) : "count");
}

void expect_same_top_as_go_pprof(const Arguments& arguments, bool may_be_empty) {
  const Arguments all = Arguments{"-top", "-nodefraction=0", "-edgefraction=0"} + arguments;
  SCOPED_TRACE(base::shell_join(all));
  const Top theirs = without_columns(go_pprof(all));
  const Top ours = without_columns(our_report(all));
  ASSERT_NE(ours.total, "");
  ASSERT_TRUE(may_be_empty || !theirs.rows.empty());
  EXPECT_EQ(ours.total, theirs.total);
  EXPECT_EQ(ours.rows.size(), theirs.rows.size());
  for (const auto& [name, cost] : theirs.rows) {
    ASSERT_TRUE(ours.rows.contains(name)) << name;
    ASSERT_EQ(ours.rows.at(name), cost) << name;
  }
}

void expect_same_as_go_pprof(const Arguments& input) {
  const profile::Profile profile = profile::decode_pprof(our_report(Arguments{"-proto"} + input));
  ASSERT_FALSE(profile.samples.empty());
  for (std::size_t column = 0; column < profile.sample_types.size(); ++column) {
    expect_same_top_as_go_pprof(
        Arguments{"-sample_index=" + std::to_string(column), exact_unit(profile.sample_types[column])} +
            input,
        profile.total(column) == 0);
  }
  const std::vector<Arguments> details{{"-filefunctions"}, {"-lines"}, {"-addresses"}, {"-noinlines"}};
  for (const auto& group : {details, frame_filters(profile), label_filters(profile)}) {
    for (const Arguments& options : group) {
      expect_same_top_as_go_pprof(
          options + Arguments{exact_unit(profile.sample_types[profile.default_column()])} + input,
          group != details);
    }
  }
}

}  // namespace pprofkit::test
