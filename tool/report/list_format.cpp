#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/pattern.hpp>
#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <tuple>

#include "analysis/frames.hpp"
#include "base/format.hpp"
#include "base/json_text.hpp"
#include "base/terminal.hpp"
#include "report/formats.hpp"
#include "report/json_format.hpp"
#include "report/listing.hpp"

namespace pprofkit::report {
namespace {

using namespace analysis;

constexpr std::int64_t context_lines = 3;

struct SourceLine : ListedCost {
  std::int64_t number = 0;
  std::string text;  // The file's own bytes; empty if the file was not found.
};

// The part of one function that lies in one file.
struct Listing : ListedCost {
  std::string function;
  std::string file;                            // As in the profile.
  std::optional<std::filesystem::path> found;  // Where it was read from.
  // From the function's start to a little past its last line with a cost. Without the file, only the lines
  // that have one. Line 0 holds the cost that has no line.
  std::vector<SourceLine> lines;
  std::string warning;  // If the file may have changed.
};

struct Routine {
  ListedCost cost;
  std::int64_t start_line = INT64_MAX;
  std::map<std::int64_t, ListedCost> lines;
};

using Routines = std::map<std::pair<std::string, std::string>, Routine>;

Routines count_routines(const View& view) {
  const profile::Pattern wanted(view.options.pattern, "--list");
  Options options = view.options;
  options.detail.granularity = Granularity::lines;
  const Frames frames(view.profile, options, Binaries::kept_apart);
  Routines routines;
  std::vector<Routine*> routine_of(frames.size());
  for (FrameId id = 0; id < frames.size(); ++id) {
    const Frame& frame = frames[id];
    if (!frame.function.empty() && wanted.is_found_in(frame.function)) {
      routine_of[id] = &routines[{std::string(frame.function), std::string(frame.file)}];
    }
  }
  const Sampling sampling = view.sampling();
  std::size_t sample_number = 0;
  std::vector<FrameId> stack;
  for (const profile::Sample sample : view.profile.samples) {
    const std::int64_t value = sample.values[view.column];
    frames.expand(sample.stack, stack);
    ++sample_number;
    for (const FrameId& id : stack) {
      if (Routine* routine = routine_of[id]; routine != nullptr && value != 0) {
        const Estimate estimate = sampling.of(sample);
        routine->cost.add(value, estimate, sample_number, &id == &stack.back());
        routine->lines[std::max<std::int64_t>(frames[id].line, 0)].add(value, estimate, sample_number,
                                                                       &id == &stack.back());
        if (frames[id].start_line > 0) {
          routine->start_line = std::min(routine->start_line, frames[id].start_line);
        }
      }
    }
  }
  std::erase_if(routines, [](const auto& entry) { return entry.second.lines.empty(); });
  return routines;
}

std::vector<SourceLine> lines_of(Routine& routine, const SourceFile& source) {
  const auto count = static_cast<std::int64_t>(source.lines.size());
  if (const auto costly = routine.lines.upper_bound(0); costly != routine.lines.end()) {
    const std::int64_t first =
        routine.start_line <= costly->first ? routine.start_line : costly->first - context_lines;
    const std::int64_t last = std::min(routine.lines.rbegin()->first, count - context_lines) + context_lines;
    for (std::int64_t number = std::max<std::int64_t>(first, 1); number <= last; ++number) {
      routine.lines.try_emplace(number);
    }
  }
  std::vector<SourceLine> lines;
  lines.reserve(routine.lines.size());
  for (const auto& [number, cost] : routine.lines) {
    lines.push_back({cost, number, number >= 1 && number <= count ? source.lines[number - 1] : ""});
  }
  return lines;
}

// The functions that match the pattern, costliest first.
std::vector<Listing> annotate_source(const View& view) {
  std::map<std::string, SourceFile> sources;
  SourceVersions versions;
  versions.add(view.profile);
  std::vector<Listing> listings;
  for (auto& [key, routine] : count_routines(view)) {
    const auto& [function, file] = key;
    const auto [source, is_new] = sources.try_emplace(file);
    if (is_new) {
      source->second = read_source_file(file, view.options.sources, versions);
    }
    listings.push_back({routine.cost, function, file, source->second.path, lines_of(routine, source->second),
                        source->second.warning});
  }
  std::ranges::sort(listings, {}, [](const Listing& listing) {
    return std::tuple(-std::abs(listing.cum), std::string_view(listing.function),
                      std::string_view(listing.file));
  });
  if (listings.empty()) {
    throw Error("--list: no function with samples matches \"" + printable(view.options.pattern) +
                "\"; --text --nodefraction=0 lists them all");
  }
  return listings;
}

}  // namespace

void write_list(const View& view, std::ostream& out) {
  std::vector<Listing> listings = annotate_source(view);
  const std::size_t trimmed = view.options.trim_rows(listings);
  const QuantityFormat format = view.quantity_format();
  const auto cell = [&](std::int64_t value) { return value == 0 ? "." : format(value); };
  out << "Total: " << format(view.total) << '\n';
  for (const Listing& listing : listings) {
    const std::string file = listing.found ? listing.found->string() : listing.file;
    out << routine_heading(view, out, listing.function + (file.empty() ? "" : " in " + file), listing);
    if (file.empty()) {
      out << " No source lines are known: build with -g\n";
      continue;
    }
    if (!listing.found) {
      out << " The file cannot be found or read: give its folder with --source_path\n";
    }
    if (!listing.warning.empty()) {
      out << ' ' << base::styled(out, base::Style::yellow, listing.warning) << '\n';
    }
    for (const SourceLine& line : listing.lines) {
      const std::string row = fmt::format("{:>10} {:>10} {:6}:{}", cell(line.flat), cell(line.cum),
                                          line.number, printable_source(line.text));
      print_listed_row(out, row, line.cum);
    }
  }
  print_trimmed(out, trimmed);
}

void write_list_json(const View& view, std::ostream& out) {
  std::vector<Listing> listings = annotate_source(view);
  out << functions_opening(view, view.options.trim_rows(listings));
  base::Separator between_functions;
  for (const Listing& listing : listings) {
    out << between_functions()
        << fmt::format(R"({{"name":{},"file":{},"has_source":{},{}{},"lines":[)",
                       base::json_string(listing.function),
                       base::json_string(listing.found ? listing.found->string() : listing.file),
                       listing.found.has_value(), listing.warning.empty() ? "" : R"("source_changed":true,)",
                       cost_members(view, listing));
    base::Separator between_lines;
    for (const SourceLine& line : listing.lines) {
      out << between_lines()
          << fmt::format(R"({{"line":{},{},"text":{}}})", line.number, cost_members(view, line),
                         base::json_string(line.text));
    }
    out << "]}";
  }
  out << "]}\n";
}

}  // namespace pprofkit::report
