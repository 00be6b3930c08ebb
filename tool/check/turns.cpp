#include "check/turns.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "base/format.hpp"
#include "base/terminal.hpp"
#include "check/printing.hpp"

namespace pprofkit::check {
namespace {

using Clock = std::chrono::steady_clock;

// The runs of one side, added up as if by --repeat.
class RunSum {
 public:
  void add(const run::RunFolder& folder, run::Mode mode) {
    profile::Profile profile = load::load_profiles({folder.path()}, {.mode = mode}).profile;
    // A sum of peaks would be no peak, so the first run's stands for all.
    std::vector<double> factors;
    factors.reserve(profile.sample_types.size());
    for (const profile::ValueType& type : profile.sample_types) {
      factors.push_back(
          sum_.runs.empty() || run::describe_sample_type(type.type).kind != run::Kind::peak ? 1 : 0);
    }
    profile::scale(profile, factors);
    profiles_.add(profile);
    const run::Run run = run::read_run(folder.run_file());
    if (sum_.runs.empty()) {
      sum_ = {
          .pprofkit_version = run.pprofkit_version,
          .command = run.command,
          .working_directory = run.working_directory,
          .workload = run.workload,
          .source_roots = run.source_roots,
          .project_roots = run.project_roots,
          .modes = {run::info(mode).is_profile() ? mode : run::Mode::cpu},
          .engine = run.engine,
          .frequency_hz = run.frequency_hz,
          .start_unix_ns = run.start_unix_ns,
          .exit_code = run.exit_code,
          .totals = {.peak_bytes = run.totals.peak_bytes, .peak_bytes_error = run.totals.peak_bytes_error},
          .processes = run.processes,
          .facts = run.facts};
    }
    sum_.runs.push_back(run::repetition_between({}, run.totals, run.duration_ns));
    sum_.duration_ns += run.duration_ns;
    sum_.totals += run.totals;
  }

  void write(const run::RunFolder& folder, const std::optional<std::string>& comparison) {
    sum_.comparison = comparison;
    std::filesystem::create_directories(folder.path());
    folder.write(sum_, {{run::info(sum_.modes[0]).file, profile::encode_pprof(profiles_.finish())}});
  }

 private:
  profile::Merger profiles_;
  run::Run sum_;
};

bool is_settled(const Comparison& comparison) {
  std::vector<Change> judged = comparison.changes;
  judged.push_back(comparison.total);
  std::erase_if(judged,
                [](const Change& change) { return !change.paired || change.verdict == Verdict::not_judged; });
  const auto settles = [&](const Change& change) {
    return is_settled(*change.paired, comparison.limits.max_increase);
  };
  return !judged.empty() &&
         (std::ranges::all_of(judged, settles) || std::ranges::any_of(judged, [&](const Change& change) {
            return change.verdict == Verdict::regression && settles(change);
          }));
}

class Tournament {
 public:
  explicit Tournament(Turns turns) : turns_(std::move(turns)) {
    turns_.request.before = {folders_[0]};
    turns_.request.after = {folders_[1]};
    turns_.request.limits.misses = misses_of_last_look;
  }
  Tournament(const Tournament&) = delete;
  Tournament& operator=(const Tournament&) = delete;
  ~Tournament() {
    base::show_progress("");
    std::error_code ignored;
    std::filesystem::remove_all(scratch_, ignored);
  }

  Comparison play() {
    const Comparison comparison = play_pairs();
    const run::RunFolder folder(turns_.folder);
    sums_[0].write(folder.previous(), std::nullopt);
    sums_[1].write(folder, headline(comparison));
    return comparison;
  }

 private:
  Comparison play_pairs() {
    std::size_t pairs = 0;
    while ((pairs < fewest_pairs || has_time_for_another(pairs)) && play_pair(pairs + 1)) {
      if (const std::optional<double> misses = misses_of_early_look(++pairs)) {
        if (Comparison comparison = judge_->compare(misses); is_settled(comparison)) {
          return comparison;
        }
      }
    }
    if (pairs < fewest_pairs) {
      throw Error(fmt::format("the comparison was stopped, and it takes {} pairs of runs to say anything",
                              fewest_pairs));
    }
    return judge_->compare(misses_of_last_look);
  }

  // With one to spare, for the results.
  bool has_time_for_another(std::size_t pairs) const {
    const Clock::duration elapsed = Clock::now() - start_;
    return elapsed + 3 * elapsed / (2 * static_cast<std::int64_t>(pairs)) <= turns_.time_limit;
  }

  bool play_pair(std::size_t number) {
    base::show_progress(fmt::format("pair {}, after {} of at most {}", number,
                                    base::format_duration((Clock::now() - start_).count()),
                                    base::format_duration(turns_.time_limit.count())));
    const bool is_new_first = std::bernoulli_distribution()(random_);
    for (const bool is_new : {is_new_first, !is_new_first}) {
      if (!turns_.record(is_new, folders_[is_new ? 1 : 0])) {
        return false;
      }
    }
    if (!judge_) {
      judge_.emplace(turns_.request);
    }
    judge_->add_before(folders_[0]);
    judge_->add_after(folders_[1]);
    for (std::size_t side = 0; side < sums_.size(); ++side) {
      sums_[side].add(run::RunFolder(folders_[side]), *turns_.request.loading.mode);
    }
    return true;
  }

  Turns turns_;
  const std::filesystem::path scratch_ = turns_.folder / fmt::format(".pprofkit-{}-runs.tmp", getpid());
  // Of one length, since a program's environment holds the path, and its size moves the stack.
  const std::array<std::filesystem::path, 2> folders_{scratch_ / "old", scratch_ / "new"};
  const Clock::time_point start_ = Clock::now();
  std::random_device random_;
  std::optional<Judge> judge_;
  std::array<RunSum, 2> sums_;
};

}  // namespace

Comparison compare_in_turns(Turns turns) {
  run::RunFolder(turns.folder).remove_leftovers();
  return Tournament(std::move(turns)).play();
}

}  // namespace pprofkit::check
