#include "viewer/load.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/pprof.hpp>
#include <pprofkit/profile/units.hpp>

#include "analysis/view.hpp"
#include "base/format.hpp"
#include "base/modified.hpp"
#include "load/code_files.hpp"
#include "load/restarts.hpp"
#include "load/sums.hpp"
#include "viewer/files.hpp"

namespace pprofkit::viewer {
namespace {

namespace fs = std::filesystem;
using run::Mode;

// More bars than this would be too narrow to select.
constexpr std::size_t most_intervals = 240;

// Older runs are offered as bases until they have this many rows, since each slows the page's first paint.
constexpr std::size_t most_older_rows = 50'000;

constexpr std::int64_t nanoseconds_per_ms = 1'000'000;

std::string kind_of(const profile::Profile& profile) {
  if (const std::optional<Mode> mode = run::mode_of(profile)) {
    return std::string(run::mode_name(*mode));
  }
  return profile.sample_types.empty() ? "" : profile.sample_types.back().type;
}

// The page knows only nanoseconds and bytes.
void convert_to_base_units(profile::Profile& profile) {
  std::vector<double> factors;
  for (profile::ValueType& type : profile.sample_types) {
    const std::optional<profile::Unit> unit = profile::find_unit(type.unit);
    factors.push_back(unit ? unit->size : 1);
    type.unit = unit ? std::string(unit->base) : type.unit;
  }
  if (std::ranges::count(factors, 1) != std::ssize(factors)) {
    profile::scale(profile, factors);
  }
}

Origin origin_of(const std::vector<Source>& sources, const profile::Profile& profile) {
  Origin origin{.start_unix_ns = profile.time_nanos};
  for (const Source& source : sources) {
    origin.title += (origin.title.empty() ? "" : ", ") + source.name;
  }
  for (const profile::Mapping& mapping : profile.mappings) {
    if (mapping.build_id != profile::empty_string) {
      origin.build_ids[fs::path(profile.strings[mapping.file]).filename()] =
          profile.strings[mapping.build_id];
    }
  }
  if (const auto file =
          sources.size() == 1 ? run::find_run_file(sources[0].name, sources[0].mode) : std::nullopt) {
    try {
      const run::Run run = run::read_run(*file);
      origin.command = base::shell_join(run.command);
      origin.runs = std::max<std::size_t>(run.runs.size(), 1);
    } catch (const Error&) {
      // Loading the profile has warned of it.
      return origin;
    }
  }
  return origin;
}

class Loader {
 public:
  explicit Loader(const Inputs& inputs) : inputs_(inputs), loading_(inputs.loading) {
    loading_.bases.clear();
    loading_.keeps_base_apart = true;
    if (!inputs.without_source) {
      document_.instructions = Instructions(std::make_shared<load::CodeFiles>(inputs.sources, loading_));
    }
  }

  Document load() {
    Files files = find_files(inputs_.sources, loading_.mode, loading_.range);
    if (inputs_.sources.size() > 1) {
      add_up_intervals(files);
    }
    document_.title = base::join(inputs_.sources, ", ");
    trace_ = files.traces.empty() || !files.continuous.empty() ? "" : files.traces[0].name;
    load_run();
    for (const run::ModeData& data : files.continuous) {
      load_intervals(data);
    }
    load_profiles(files.profiles, document_.profiles);
    load_memory(files);
    load_trace(files);
    load_base(files);
    tell_of_separate_runs(files);
    choose_sample_type();
    choose_source_roots();
    for (const auto& [name, expression] : inputs_.options.active_filters()) {
      warn(fmt::format("The profiles were filtered with --{} {}", name, expression));
    }
    return std::move(document_);
  }

 private:
  void warn(const std::string& warning) {
    if (std::ranges::find(document_.warnings, warning) == document_.warnings.end()) {
      document_.warnings.push_back(warning);
    }
  }

  void forget_fact(const std::string& text) {
    std::erase(document_.warnings, text);
    if (document_.run) {
      std::erase_if(document_.run->facts, [&](const run::Fact& fact) { return fact.text == text; });
    }
  }

  profile::Profile filtered(profile::Profile profile) const {
    analysis::Options options = inputs_.options;
    options.sample_index.clear();
    options.unit.clear();
    convert_to_base_units(profile);
    return analysis::make_view(std::move(profile), std::move(options)).profile;
  }

  // Several sources have no one run to describe. A task is found on the timeline by the times in its own run.
  void load_run() {
    if (inputs_.sources.size() != 1) {
      return;
    }
    try {
      document_.run =
          load::read_run_of(trace_.empty() ? inputs_.sources[0] : trace_, loading_.mode, loading_.range);
      if (!document_.run) {
        return;
      }
      document_.title = base::shell_join(document_.run->command);
      document_.warnings = document_.run->warnings;
      document_.source_versions.add_recording_time(document_.run->start_unix_ns);
      document_.tables->set_own_code(analysis::OwnCode(*document_.run));
    } catch (const Error& error) {
      warn(error.what());
    }
  }

  void load_profiles(const std::vector<Source>& sources, std::vector<SampleSet>& sets) {
    std::vector<std::pair<std::string, load::Sum>> sums;
    load::Sum own_base;
    std::map<std::string, std::vector<Source>> sources_by_kind;
    for (const Source& source : sources) {
      load::LoadOptions loading = loading_;
      loading.mode = source.mode;
      load::Loaded loaded = load::load_profiles({source.name}, loading);
      for (const std::string& warning : loaded.warnings) {
        warn(warning);
      }
      if (loaded.base) {
        if (!inputs_.loading.bases.empty() ||
            (sources.size() > 1 && !load::are_differential(inputs_.sources, loading))) {
          load::refuse_differential(source.name);
        }
        own_base.add(std::move(*loaded.base));
      }
      const std::string kind = kind_of(loaded.profile);
      // Several that are merged are more than the trace holds.
      if (!trace_.empty() && &sets == &document_.profiles &&
          (!are_of_one_run(source.name, trace_) ||
           std::ranges::count(sums, kind, &decltype(sums)::value_type::first) > 0)) {
        of_other_runs_.insert(kind);
      }
      sources_by_kind[kind].push_back(source);
      if (&sets == &document_.profiles) {
        std::ranges::for_each(loaded.outdated_facts, [&](const std::string& text) { forget_fact(text); });
        document_.source_versions.add(loaded.profile);
        document_.source_versions.add_recording_time(base::modified_unix_ns(source.name).value_or(0));
      }
      auto sum = std::ranges::find(sums, kind, &decltype(sums)::value_type::first);
      (sum != sums.end() ? *sum : sums.emplace_back(kind, load::Sum{})).second.add(std::move(loaded.profile));
    }
    for (auto& [kind, sum] : sums) {
      profile::Profile profile = filtered(sum.finish());
      add_rows(sets.emplace_back(empty_set(kind, profile)), profile, 0, *document_.tables);
      sets.back().is_of_another_run = of_other_runs_.contains(kind);
      sets.back().origin = origin_of(sources_by_kind[kind], profile);
      if (&sets == &document_.profiles) {
        document_.instructions.add(kind, std::move(profile));
      }
    }
    if (!own_base.is_empty()) {
      const profile::Profile profile = filtered(own_base.finish());
      add_rows(document_.base.emplace_back(empty_set(kind_of(profile), profile)), profile, 0,
               *document_.tables);
      document_.is_comparison = true;
      document_.base.back().origin.title = "the first count of each line";
    }
  }

  void load_memory(const Files& files) {
    const auto source = std::ranges::find(files.profiles, run::info(Mode::mem).file,
                                          [](const Source& each) { return fs::path(each.name).filename(); });
    if (inputs_.sources.size() != 1 || source == files.profiles.end()) {
      return;
    }
    const fs::path file = run::RunFolder(fs::path(source->name).parent_path()).moments_file();
    try {
      const std::optional<run::Run> run = load::read_run_of(source->name, Mode::mem, {});
      if (!run || !run->memory) {
        return;
      }
      document_.memory = {*run->memory, run->totals.allocated_objects_error != 0};
      if (run->memory->moments.size() > 1) {
        document_.memory->moments = moments_set(filtered(load::load_profiles({file}, loading_).profile),
                                                run->memory->moments, *document_.tables);
      }
    } catch (const Error& error) {
      warn(fmt::format("The memory over time has no stacks. {}: {}", file.string(), error.what()));
    }
  }

  void tell_of_separate_runs(const Files& files) {
    if (!document_.run || files.profiles.empty()) {
      return;
    }
    const std::string& first = trace_.empty() ? files.profiles[0].name : trace_;
    if (std::ranges::all_of(files.profiles,
                            [&](const Source& each) { return are_of_one_run(each.name, first); })) {
      return;
    }
    std::vector<std::string> modes;
    for (const Mode mode : document_.run->modes) {
      modes.emplace_back(run::mode_name(mode));
    }
    warn(
        "This folder holds separate runs, so their totals differ. The duration, tasks and states are from "
        "the run that recorded " +
        base::join(modes, " and ") + ". To see one mode alone, add --mode.");
  }

  void add_interval(Mode mode, std::span<const run::IntervalFile> files, std::optional<SampleSet>& set) {
    load::Sum sum;
    load::IntervalSum intervals(sum);
    trace::Span span{INT64_MAX, 0};
    for (const run::IntervalFile& file : files) {
      try {
        profile::Profile profile = profile::read_pprof(file.path);
        const std::int64_t duration = profile.duration_nanos;
        if (loading_.range.overlaps(file.start_unix_ns, duration)) {
          intervals.add(std::move(profile));
          const std::int64_t begin = file.start_unix_ns / nanoseconds_per_ms;
          span = {std::min(span.begin, begin),
                  begin + std::max<std::int64_t>(duration / nanoseconds_per_ms, 1)};
        }
      } catch (const Error& error) {
        // One that is gone was pruned meanwhile.
        if (std::error_code ignored; fs::exists(file.path, ignored)) {
          warn(fmt::format("Left out: {}", error.what()));
        }
      }
    }
    intervals.finish();
    if (sum.is_empty()) {
      return;
    }
    const profile::Profile profile = filtered(sum.finish());
    if (!set) {
      set = empty_set(std::string(run::mode_name(mode)), profile);
      set->origin = {.title = inputs_.sources[0], .start_unix_ns = profile.time_nanos};
      document_.source_versions.add(profile);
    }
    try {
      const std::size_t first = set->rows.size();
      add_rows(*set, profile, set->intervals.size(), *document_.tables);
      combine_rows(*set, first);
      set->intervals.push_back(span);
    } catch (const Error& error) {
      warn(fmt::format("Left out: {}: {}", files[0].path.string(), error.what()));
    }
  }

  void load_intervals(const run::ModeData& data) {
    if (!data.warning.empty()) {
      warn(data.warning);
    }
    const Mode mode = data.mode;
    const std::vector<run::IntervalFile>& files = data.files;
    const std::size_t per_interval = (files.size() + most_intervals - 1) / most_intervals;
    std::optional<SampleSet> set;
    for (std::size_t first = 0; first < files.size(); first += per_interval) {
      add_interval(mode, std::span(files).subspan(first, std::min(per_interval, files.size() - first)), set);
    }
    if (!set) {
      throw Error(fmt::format("{} has no readable {} profile{}", inputs_.sources[0], run::mode_name(mode),
                              loading_.range.is_set() ? " between --since and --until" : ""));
    }
    if (per_interval > 1) {
      warn(
          fmt::format("Each bar of the chart adds up {} files. For more detail, open a shorter time with "
                      "--since and --until.",
                      per_interval));
    }
    document_.profiles.push_back(std::move(*set));
  }

  void load_trace(const Files& files) {
    if (files.traces.size() > 1) {
      throw Error(fmt::format(
          "{} and {} are both traces, and a page has one timeline; give one, or choose a profile with --mode",
          files.traces[0].name, files.traces[1].name));
    }
    if (files.traces.empty()) {
      return;
    }
    if (!files.continuous.empty()) {
      warn(fmt::format("The trace is not shown beside intervals. Open it with: pprofkit view {}",
                       base::shell_quote(files.traces[0].name)));
      return;
    }
    trace::Trace trace = trace::read_trace(files.traces[0].name);
    for (const std::string& warning : trace.warnings) {
      warn(warning);
    }
    document_.timeline = make_timeline(std::move(trace), *document_.tables);
  }

  void load_base(const Files& files) {
    loading_.range = {};
    if (const std::vector<std::string>& bases = inputs_.loading.bases; !bases.empty()) {
      Files found = find_files(bases, loading_.mode, {});
      add_up_intervals(found);
      load_profiles(found.profiles.empty() ? found.traces : found.profiles, document_.base);
      document_.is_comparison = true;
    } else if (inputs_.sources.size() == 1 && !document_.is_comparison) {
      const bool is_paired = document_.run && document_.run->comparison;
      for (const Source& source : files.previous) {
        load_earlier_run(source, is_paired ? "the old version" : "the previous run");
      }
      std::size_t rows = 0;
      for (const Source& source : files.older) {
        if (rows < most_older_rows) {
          rows +=
              load_earlier_run(source, "history/" + fs::path(source.name).parent_path().filename().string());
        } else {
          document_.unloaded_bases.push_back(source.name);
        }
      }
    }
  }

  // Returns its number of rows.
  std::size_t load_earlier_run(const Source& source, const std::string& title) {
    try {
      load_profiles({source}, document_.base);
      document_.base.back().origin.title = title;
      return document_.base.back().rows.size();
    } catch (const Error& error) {
      warn(fmt::format("An earlier run cannot be compared: {}", error.what()));
      return 0;
    }
  }

  // The page opens on the default column of the first profile.
  void choose_sample_type() {
    const std::string& wanted = inputs_.options.sample_index;
    std::vector<SampleSet>& sets = document_.profiles;
    for (auto set = sets.begin(); !wanted.empty() && set != sets.end(); ++set) {
      profile::Profile header;
      for (const SampleType& type : set->types) {
        header.sample_types.push_back(type.type);
      }
      try {
        set->default_column = analysis::select_column(header, wanted);
        std::rotate(sets.begin(), set, set + 1);
        return;
      } catch (const Error&) {
        if (set + 1 == sets.end()) {
          throw;
        }
      }
    }
  }

  void choose_source_roots() {
    if (inputs_.without_source) {
      return;
    }
    std::vector<fs::path>& roots = document_.source_roots;
    roots = inputs_.options.sources.search;
    if (document_.run) {
      roots.insert(roots.end(), document_.run->source_roots.begin(), document_.run->source_roots.end());
    }
    std::error_code ignored;
    if (const fs::path here = fs::current_path(ignored); roots.empty() && here.has_relative_path()) {
      roots.push_back(here);
    }
  }

  const Inputs& inputs_;
  load::LoadOptions loading_;
  Document document_;
  std::string trace_;                    // The one that is shown, if any.
  std::set<std::string> of_other_runs_;  // Kinds of profile.
};

}  // namespace

Document load_document(const Inputs& inputs) {
  return Loader(inputs).load();
}

std::string fingerprint(const Inputs& inputs) {
  return fingerprint(find_files(inputs.sources, inputs.loading.mode, inputs.loading.range));
}

}  // namespace pprofkit::viewer
