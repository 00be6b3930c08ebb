#include "load/load.hpp"

#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/filter.hpp>
#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/text.hpp>
#include <pprofkit/profile/units.hpp>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <set>
#include <utility>

#include "base/format.hpp"
#include "base/paths.hpp"
#include "load/perf_data.hpp"
#include "load/replaced_binaries.hpp"
#include "load/sums.hpp"
#include "load/trace_samples.hpp"
#include "run/facts.hpp"
#include "symbolize/symbolizer.hpp"
#include "trace/reader.hpp"

namespace pprofkit::load {
namespace {

namespace fs = std::filesystem;
using namespace profile;

bool is_plain_file(const std::string& source) {
  return source != "-" && base::is_file(source);
}

template <typename Action>
auto naming_errors(const std::string& source, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(public_name(source) + ": " + error.what());
  }
}

bool names_nothing(const Profile& profile) {
  return profile.functions.empty() && std::ranges::all_of(profile.mappings, [](const Mapping& mapping) {
           return mapping.file == empty_string;
         });
}

class Loader {
 public:
  explicit Loader(const LoadOptions& options)
      : options_(options), symbolizer_(search_paths(options.symbolization)) {}

  Profile load_all(const std::vector<std::string>& sources, const run::TimeRange& range) {
    range_ = range;
    names_sources_ = sources.size() > 1 || !options_.bases.empty();
    Sum sum;
    for (const std::string& source : sources) {
      if (source != "-" && base::is_folder(source) && !is_perf_data(source)) {
        add_folder(source, sum);
      } else {
        add_file(source, sum);
      }
      has_only_recordings_ =
          has_only_recordings_ && source != "-" && run::find_run_file(source, options_.mode);
    }
    if (!differential_.empty() && (differential_.size() < sources.size() || !options_.bases.empty())) {
      refuse_differential(differential_[0]);
    }
    if (sum.is_empty()) {
      std::vector<std::string> names(sources.size());
      std::ranges::transform(sources, names.begin(), public_name);
      throw Error("no profile in " + base::join(names, ", ") +
                  " falls between --since and --until; times are in UTC unless they end in an offset");
    }
    return sum.finish();
  }

  std::optional<Profile> take_own_base() {
    return own_base_.is_empty() ? std::nullopt : std::optional(own_base_.finish());
  }

  std::vector<std::string> take_warnings() { return std::move(warnings_); }
  std::vector<std::string> take_outdated_facts() { return std::move(outdated_facts_); }
  bool has_only_recordings() const { return has_only_recordings_; }

 private:
  void warn(const std::string& warning) {
    if (std::ranges::find(warnings_, warning) == warnings_.end()) {
      warnings_.push_back(warning);
    }
  }

  static bool affects_a_type_of(const run::Fact& fact, std::string_view mode) {
    return std::ranges::any_of(run::all_sample_types, [&](const run::SampleType& type) {
      return !type.figure.empty() && type.mode == run::find_mode(mode) && run::affects(fact, type.figure);
    });
  }

  // By file.
  static std::map<std::string, std::size_t> count_nameless(const Profile& profile) {
    std::map<std::string, std::size_t> counts;
    for (const Location& location : profile.locations) {
      if (location.mapping != no_mapping && !symbolize::has_name(profile, location)) {
        ++counts[profile.strings[profile.mappings[location.mapping].file]];
      }
    }
    return counts;
  }

  // A debug file may have been installed since the recording.
  bool is_outdated(const run::Fact& fact) const {
    return fact.key == "names_missing" && std::ranges::any_of(newly_named_, [&](const std::string& file) {
             return fact.text.find(file + " ") != std::string::npos;
           });
  }

  // The first figure is the mode of the file, which may be left from a run before that of `run_file`.
  void warn_of_facts(const std::string& source, const fs::path& run_file,
                     std::array<std::string_view, 2> figures) {
    try {
      const run::Run run = base::is_there(run_file) ? run::read_run(run_file) : run::Run();
      for (const run::Fact& fact : run.facts) {
        if (is_outdated(fact)) {
          outdated_facts_.push_back(fact.text);
        } else if (fact.harm != "detail" && std::ranges::count(run.modes, figures[0], run::mode_name) > 0 &&
                   (run::affects(fact, figures[0]) || run::affects(fact, figures[1]) ||
                    affects_a_type_of(fact, figures[0]))) {
          warn((names_sources_ ? public_name(source) + ": " : "") + printable(fact.text));
        }
      }
    } catch (const Error& error) {
      warn(error.what());
    }
  }

  void add_folder(const std::string& folder, Sum& sum) {
    const run::ModeData data = run::RunFolder(folder).find(options_.mode, range_);
    if (!data.warning.empty()) {
      warn(data.warning);
    }
    if (!data.is_continuous) {
      add_file(data.files[0].path, sum);
      return;
    }
    warn_of_facts(folder, data.folder.run_file(), {run::mode_name(data.mode), "intervals"});
    IntervalSum intervals(sum);
    for (const run::IntervalFile& interval : data.files) {
      const fs::path& file = interval.path;
      try {
        add_file(file, intervals);
      } catch (const Error&) {
        if (is_plain_file(file)) {
          throw;
        }
        warn(printable(file.string()) + " is left out: the recorder removed it while it was being read");
      }
    }
    intervals.finish();
    if (const std::string gaps = intervals.describe_gaps(); !gaps.empty()) {
      warn(public_name(folder) + ": " + gaps);
    }
  }

  template <typename Target>
  void add_file(const std::string& source, Target& sum) {
    ParsedFile parsed = parse(source);
    if (!range_.overlaps(parsed.profile.time_nanos, parsed.profile.duration_nanos)) {
      return;
    }
    for (const std::string& warning : parsed.warnings) {
      warn(public_name(source) + ": " + warning);
    }
    const std::map<std::string, std::size_t> nameless = count_nameless(parsed.profile);
    symbolize(parsed, source);
    std::map<std::string, std::size_t> still_nameless = count_nameless(parsed.profile);
    for (const auto& [file, count] : nameless) {
      if (still_nameless[file] < count) {
        newly_named_.insert(file);
      }
    }
    if (const auto run_file = is_plain_file(source) ? run::find_run_file(source) : std::nullopt) {
      const bool is_trace = fs::path(source).filename() == run::info(run::Mode::trace).file;
      const run::Mode mode = run::mode_of(parsed.profile).value_or(run::Mode::cpu);
      warn_of_facts(source, *run_file,
                    {run::mode_name(is_trace ? run::Mode::trace : mode), run::mode_name(mode)});
    }
    if (parsed.base) {
      differential_.push_back(source);
      own_base_.add(std::move(*parsed.base));
    }
    naming_errors(source, [&] { sum.add(std::move(parsed.profile)); });
  }

  // A trace's clock is tied to the calendar only by the run.json beside it. 0 if unknown.
  std::int64_t start_of(const trace::Trace& trace, const std::string& source) {
    const std::optional<fs::path> file = run::find_run_file(source);
    if (!file) {
      return 0;
    }
    try {
      const run::Run run = run::read_run(*file);
      std::int64_t time = 0;
      const bool overflows = __builtin_sub_overflow(trace.span.begin, run.start_ns, &time) ||
                             __builtin_add_overflow(run.start_unix_ns, time, &time);
      return overflows ? 0 : time;
    } catch (const Error& error) {
      warn(error.what());
      return 0;
    }
  }

  ParsedFile parse(const std::string& source) {
    if (is_plain_file(source) && trace::is_trace_file(source)) {
      trace::Trace trace = trace::read_trace(source);
      Profile profile = samples_of(trace);
      profile.time_nanos = start_of(trace, source);
      return {{std::move(profile), std::move(trace.warnings)}};
    }
    const PerfNaming naming{options_.symbolization.local ? &symbolizer_ : nullptr, options_.binary};
    if (source != "-" && is_perf_data(source)) {
      return {naming_errors(source, [&] { return read_perf_data(source, naming); })};
    }
    std::string bytes = read_source(source, options_.fetching);
    if (trace::is_trace(bytes)) {
      trace::Trace trace = trace::parse_trace(bytes, public_name(source));
      return {{samples_of(trace), std::move(trace.warnings)}};
    }
    return naming_errors(source, [&] {
      return parse_any_profile(std::move(bytes), options_.parsing, options_.folded_counts, naming);
    });
  }

  void symbolize(ParsedProfile& parsed, const std::string& source) {
    const Symbolization& wanted = options_.symbolization;
    std::vector<std::string> problems;
    if (wanted.local) {
      const fs::path main_binary = substitute_library(parsed.profile, options_.binary) ? "" : options_.binary;
      for (const std::string& warning :
           find_replaced_binaries(parsed, is_plain_file(source) ? source : "", main_binary)) {
        warn(warning);
      }
      problems = symbolizer_.symbolize(parsed.profile, {.main_binary = main_binary, .force = wanted.force});
    }
    if (wanted.remote && is_url(source)) {
      try {
        symbolize_remotely(parsed.profile, source, options_.fetching);
      } catch (const Error& error) {
        problems.push_back("cannot get names from the server of " + public_name(source) + ": " +
                           error.what());
      }
    }
    const auto has_name = [&](const Location& location) {
      return symbolize::has_name(parsed.profile, location);
    };
    if (wanted.local && names_nothing(parsed.profile)) {
      problems.push_back(public_name(source) +
                         " has addresses but names no binary; give the program before the profile");
    }
    if (wanted.force || !std::ranges::all_of(parsed.profile.locations, has_name)) {
      for (const std::string& problem : problems) {
        warn(problem);
      }
    }
  }

  const LoadOptions& options_;
  run::TimeRange range_;
  bool names_sources_ = false;
  bool has_only_recordings_ = true;
  symbolize::Symbolizer symbolizer_;
  std::vector<std::string> warnings_;
  std::vector<std::string> outdated_facts_;
  std::set<std::string> newly_named_;
  std::vector<std::string> differential_;
  Sum own_base_;
};

void normalize(Profile& profile, const Profile& base) {
  std::vector<double> factors(profile.sample_types.size(), 1);
  for (std::size_t column = 0; column < factors.size(); ++column) {
    const ValueType& type = profile.sample_types[column];
    const auto total = static_cast<double>(profile.total(column));
    if (const auto other = base.find_column(type.type); other && total != 0) {
      factors[column] = static_cast<double>(base.total(*other)) / total *
                        conversion_factor(base.sample_types[*other].unit, type.unit).value_or(1);
    }
  }
  scale(profile, factors);
}

void label_as_base(Profile& profile) {
  const Label mark = Builder(profile).text_label(base_label, "true");
  std::vector<LabelSetId> marked(profile.label_sets.size());
  for (LabelSetId id = 0; id < marked.size(); ++id) {
    std::vector<Label> labels(profile.label_sets[id].begin(), profile.label_sets[id].end());
    std::erase_if(labels, [&](const Label& label) { return label.key == mark.key; });
    labels.push_back(mark);
    marked[id] = profile.label_sets.intern(labels);
  }
  for (std::size_t index = 0; index < profile.samples.size(); ++index) {
    profile.samples.set_labels(index, marked[profile.samples[index].labels]);
  }
}

bool is_read_from(const fs::path& file, const fs::path& input) {
  std::error_code ignored;
  if (!base::is_folder(input)) {
    return fs::equivalent(input, file, ignored);
  }
  const bool is_data =
      file.extension() == ".pprof" || file.extension() == ".pftrace" || file.filename() == "run.json";
  const fs::path folder = fs::canonical(file, ignored).parent_path();
  return is_data &&
         (fs::equivalent(input, folder, ignored) || fs::equivalent(input, folder.parent_path(), ignored));
}

}  // namespace

symbolize::SearchPaths search_paths(const Symbolization& symbolization) {
  symbolize::SearchPaths paths = symbolize::SearchPaths::from_environment();
  paths.binaries.insert(paths.binaries.begin(), symbolization.binary_folders.begin(),
                        symbolization.binary_folders.end());
  paths.debug_files.insert(paths.debug_files.begin(), symbolization.debug_folders.begin(),
                           symbolization.debug_folders.end());
  return paths;
}

Loaded load_profiles(const std::vector<std::string>& sources, const LoadOptions& options) {
  Loader loader(options);
  Profile profile = loader.load_all(sources, options.range);
  const bool has_own_base = options.bases.empty();
  // The range picks the profile out of a continuous folder; it would leave nothing of an earlier base.
  std::optional<Profile> base = has_own_base ? loader.take_own_base() : loader.load_all(options.bases, {});
  if (base && !(has_own_base && options.keeps_base_apart)) {
    if (options.is_diff_base || has_own_base) {
      label_as_base(*base);
    }
    if (options.normalize) {
      normalize(profile, *base);
    }
    profile =
        naming_errors(has_own_base ? sources[0] : options.bases[0], [&] { return subtract(profile, *base); });
    base.reset();
  }
  // A recording keeps its names, even those that the release which made it could not demangle.
  if (const auto style = options.symbolization.names;
      style && !(style == symbolize::NameStyle::brief && loader.has_only_recordings())) {
    symbolize::rename_functions(profile, *style);
    if (base) {
      symbolize::rename_functions(*base, *style);
    }
  }
  naming_errors(sources[0], [&] { apply_drop_frames(profile); });
  return {std::move(profile), loader.take_warnings(), std::move(base), loader.take_outdated_facts()};
}

bool are_differential(const std::vector<std::string>& sources, const LoadOptions& options) {
  return std::ranges::all_of(sources, [&](const std::string& source) {
    try {
      return is_plain_file(source) &&
             parse_file(read_file(source), options.parsing, options.folded_counts).base;
    } catch (const Error&) {
      return false;
    }
  });
}

void refuse_differential(const std::string& source) {
  throw Error(public_name(source) +
              " has two counts on each line, so it is a differential profile, which is a comparison already. "
              "Give it with no base and no other kind of profile. If its first count is part of a name, add "
              "--folded_counts=1");
}

void refuse_to_overwrite_input(const fs::path& output, std::vector<std::string> sources,
                               const LoadOptions& loading) {
  if (output == "-" || !base::is_file(output)) {
    return;
  }
  sources.insert(sources.end(), loading.bases.begin(), loading.bases.end());
  sources.push_back(loading.binary);
  for (const std::string& input : sources) {
    if (is_read_from(output, input)) {
      throw Error("the output would replace the input " + printable(output.string()) +
                  "; give -o another name");
    }
  }
}

std::optional<run::Mode> mode_for(const std::string& sample_type) {
  const std::optional<run::Mode> mode = run::describe_sample_type(sample_type).mode;
  // A trace has CPU samples too.
  return mode == run::Mode::cpu ? std::nullopt : mode;
}

std::string read_source(const std::string& source, const FetchOptions& fetching) {
  if (is_url(source)) {
    return naming_errors(source, [&] { return fetch(source, fetching); });
  }
  return source == "-" ? read_standard_input() : read_file(source);
}

std::string public_name(const std::string& source) {
  if (source == "-") {
    return "standard input";
  }
  return printable(is_url(source) ? public_url(source) : source);
}

fs::path take_binary(std::vector<std::string>& arguments) {
  if (arguments.size() < 2 || !is_plain_file(arguments[0])) {
    return {};
  }
  std::array<char, 4> magic{};
  std::ifstream(arguments[0], std::ios::binary).read(magic.data(), magic.size());
  if (std::string_view(magic.data(), magic.size()) != "\177ELF") {
    return {};
  }
  fs::path binary = arguments[0];
  arguments.erase(arguments.begin());
  return binary;
}

}  // namespace pprofkit::load
