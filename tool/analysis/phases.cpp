#include "analysis/phases.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include <pprofkit/profile/file.hpp>

#include "analysis/source_loops.hpp"
#include "base/paths.hpp"

namespace pprofkit::analysis {
namespace {

constexpr std::size_t most_phases = 100;
constexpr double least_share = 0.005;
// Below a loop of unknown length, a function needs enough samples for their places to tell.
constexpr double least_share_in_a_loop = 0.01;
constexpr double least_ns_in_a_loop = 10e6;

constexpr double ns_of_a_turn = 15;  // What a short turn of a loop spends outside deeper loops.
constexpr double few_calls = 1000;
constexpr double shortest_call_ns = 5000;  // About a hundred times a probe's cost.
constexpr double few_turns = 256;          // A loop no longer than this is as quick as plain code.

struct Candidate {
  double cpu_ns = 0;
  double wait_ns = 0;
  double lasting_ns = 0;  // In loops or waits, so that one call can be long.
  double plain_ns = 0;    // In code that a call runs once, so that there were many calls.
  double calls = 0;
  bool is_in_unknown_loop = false;
  bool is_top_of_thread = false;
  std::size_t last_sample = 0;
};

// One frame of a location.
struct PhaseFrame {
  const std::string* name = nullptr;
  Candidate* candidate = nullptr;  // Null unless it is the project's.
  bool is_standard = false;
  bool is_synchronizing = false;  // A mutex's or a condition variable's function.
  bool has_source = false;
  bool has_macro = false;
  std::vector<SourceLoops::Loop> loops;
};

// A function or a loop, as reached by one path from the start of a thread.
struct Step {
  std::size_t parent = 0;
  Candidate* candidate = nullptr;
  double turns = 1;  // 0 if unknown.
  bool is_visible_loop = false;
  double plain_ns = 0;  // Of a loop: sampled in it, and in no deeper one.
  double entries = 1;
  bool is_in_unknown_loop = false;
};

class PhaseFinder {
 public:
  explicit PhaseFinder(const OwnCode& own) : own_(own) {}

  void add(const profile::Profile& profile, bool is_wait) {
    std::vector<std::vector<PhaseFrame>> frames;
    frames.reserve(profile.locations.size());
    for (const profile::Location& location : profile.locations) {
      frames.push_back(frames_of(profile, location));
    }
    std::vector<const PhaseFrame*> stack;
    for (const profile::Sample sample : profile.samples) {
      // The briefest function can be kept waiting by other threads.
      const std::string_view wait = profile.label_text(sample.labels, "wait");
      if (is_wait && (wait == "lock" || wait == "runnable")) {
        continue;
      }
      stack.clear();
      for (const profile::LocationId location : std::views::reverse(sample.stack)) {
        for (const PhaseFrame& frame : frames[location]) {
          // What starts a thread has no loop.
          if (!stack.empty() || !frame.is_standard) {
            stack.push_back(&frame);
          }
        }
      }
      if (!stack.empty()) {
        charge(stack, static_cast<double>(sample.values.back()), is_wait);
      }
    }
  }

  std::vector<Phase> choose(double cpu_ns, double duration_ns) {
    estimate_calls();
    std::vector<Phase> phases;
    for (const auto& [name, candidate] : candidates_) {
      const double share = std::max(candidate.cpu_ns / cpu_ns, candidate.wait_ns / duration_ns);
      if (name != "main" && is_phase(candidate, share)) {
        phases.push_back({name, share});
      }
    }
    std::ranges::stable_sort(phases, std::greater(), &Phase::share);
    phases.resize(std::min(phases.size(), most_phases));
    return phases;
  }

 private:
  static bool is_phase(const Candidate& candidate, double share) {
    const double ns = candidate.cpu_ns + candidate.wait_ns;
    if (candidate.calls > few_calls && ns < candidate.calls * shortest_call_ns) {
      return false;
    }
    if (candidate.is_in_unknown_loop) {
      return share >= least_share_in_a_loop && ns >= least_ns_in_a_loop && candidate.lasting_ns * 2 >= ns;
    }
    // Much time in plain code shows a loop that was missed, such as a macro's or a tail call's.
    return (candidate.is_top_of_thread && candidate.plain_ns < least_ns_in_a_loop) ||
           (share >= least_share && candidate.plain_ns * 2 <= ns);
  }

  const std::optional<SourceLoops>& source(const std::string& file) {
    const auto [entry, is_new] = sources_.try_emplace(file);
    if (is_new && file.starts_with('/') && base::is_file(file) && ::access(file.c_str(), R_OK) == 0) {
      entry->second.emplace(read_file(file));
    }
    return entry->second;
  }

  // Outermost first.
  std::vector<PhaseFrame> frames_of(const profile::Profile& profile, const profile::Location& location) {
    const std::string& module =
        profile.strings[location.mapping == profile::no_mapping ? profile::empty_string
                                                                : profile.mappings[location.mapping].file];
    std::vector<PhaseFrame> frames;
    for (const profile::Line& line : std::views::reverse(location.lines)) {
      const std::string& name = *names_.insert(profile.function_name(line.function)).first;
      const std::string& file = profile.strings[profile.functions[line.function].file];
      const Code code{name, file, module};
      PhaseFrame& frame = frames.emplace_back(PhaseFrame{.name = &name, .is_standard = is_standard(code)});
      frame.is_synchronizing = name.starts_with("pthread_cond_") || name.starts_with("pthread_mutex_");
      if (const std::optional<SourceLoops>& loops = source(file)) {
        frame.candidate = own_.contains(code) ? &candidates_[name] : nullptr;
        frame.has_source = line.line > 0;
        frame.has_macro = loops->has_macro(static_cast<int>(line.line));
        frame.loops = loops->around(static_cast<int>(line.line), name.find("{lambda") != std::string::npos);
      }
    }
    if (frames.empty()) {
      frames.push_back({.is_standard = is_standard({.module = module})});
    }
    return frames;
  }

  std::vector<std::size_t> path_of(const std::vector<const PhaseFrame*>& stack) {
    constexpr std::size_t call = -1;
    constexpr std::size_t recursion = -2;
    constexpr std::size_t unseen_code = -3;
    std::vector<std::size_t> path;
    std::set<const Candidate*> open;
    for (const PhaseFrame* frame : stack) {
      const auto take = [&](std::size_t which, Step step) {
        step.parent = path.empty() ? 0 : path.back();
        const auto [entry, is_new] = children_.try_emplace({step.parent, frame->name, which}, steps_.size());
        if (is_new) {
          steps_.push_back(step);
        }
        path.push_back(entry->second);
      };
      if (frame->candidate != nullptr) {
        if (!open.insert(frame->candidate).second) {
          take(recursion, {.turns = 0});
        }
        take(call, {.candidate = frame->candidate});
        // A thread's first function is often a lambda, which only passes the work on.
        frame->candidate->is_top_of_thread |= open.size() <= 2 && stack.front()->name != main_;
      }
      if (!frame->has_source) {
        take(unseen_code, {.turns = 0});
      }
      for (const SourceLoops::Loop& loop : frame->loops) {
        take(loop.start, {.turns = loop.turns, .is_visible_loop = true});
      }
    }
    return path;
  }

  void charge(const std::vector<const PhaseFrame*>& stack, double ns, bool is_wait) {
    ++sample_count_;
    const std::vector<std::size_t> path = path_of(stack);
    const PhaseFrame& leaf = *stack.back();
    // Handing work between threads says nothing of a call's length, even inside a loop.
    const bool is_handover = std::ranges::any_of(stack, &PhaseFrame::is_synchronizing);
    bool is_lasting = is_wait;
    bool is_plain = !is_wait && leaf.has_source && !leaf.has_macro;
    double turns = 1;
    for (const std::size_t index : std::views::reverse(path)) {
      Step& step = steps_[index];
      turns *= step.turns;
      if (step.candidate == nullptr && (turns == 0 || turns > few_turns)) {
        step.plain_ns += std::exchange(is_plain, false) ? ns : 0;
        is_lasting |= step.is_visible_loop;
      } else if (step.candidate != nullptr &&
                 std::exchange(step.candidate->last_sample, sample_count_) != sample_count_) {
        (is_wait ? step.candidate->wait_ns : step.candidate->cpu_ns) += ns;
        step.candidate->lasting_ns += is_lasting && !is_handover ? ns : 0;
        step.candidate->plain_ns += is_plain ? ns : 0;
      }
    }
  }

  // A step's parent comes before it.
  void estimate_calls() {
    for (Step& step : steps_ | std::views::drop(1)) {
      const Step& parent = steps_[step.parent];
      step.is_in_unknown_loop = parent.is_in_unknown_loop || step.turns == 0;
      step.entries = std::max(parent.entries * std::max(step.turns, 1.0),
                              step.is_in_unknown_loop ? step.plain_ns / ns_of_a_turn : 0);
      if (step.candidate != nullptr) {
        step.candidate->calls += step.entries;
        step.candidate->is_in_unknown_loop |= step.is_in_unknown_loop;
      }
    }
  }

  const OwnCode& own_;
  std::map<std::string, std::optional<SourceLoops>> sources_;
  std::set<std::string> names_;
  const std::string* main_ = &*names_.insert("main").first;
  std::map<std::string, Candidate> candidates_;
  std::vector<Step> steps_ = std::vector<Step>(1);
  std::map<std::tuple<std::size_t, const std::string*, std::size_t>, std::size_t> children_;
  std::size_t sample_count_ = 0;
};

}  // namespace

std::vector<Phase> find_phases(const profile::Profile& cpu, const profile::Profile& waits,
                               const OwnCode& own) {
  PhaseFinder finder(own);
  finder.add(cpu, false);
  finder.add(waits, true);
  return finder.choose(static_cast<double>(std::max<std::int64_t>(cpu.total(cpu.sample_types.size() - 1), 1)),
                       static_cast<double>(std::max<std::int64_t>(cpu.duration_nanos, 1)));
}

}  // namespace pprofkit::analysis
