#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <ostream>

#include "analysis/call_table.hpp"
#include "analysis/frames.hpp"
#include "report/formats.hpp"

namespace pprofkit::report {
namespace {

using namespace analysis;

// "(1) name" the first time, and "(1)" after that.
class NameTable {
 public:
  std::string operator()(std::string_view name) {
    const std::size_t known = names_.size();
    const std::string text = name.find_first_not_of(' ') == std::string_view::npos ? "???" : printable(name);
    const profile::StringId id = names_.intern(text);
    return id < known ? fmt::format("({})", id) : fmt::format("({}) {}", id, text);
  }

 private:
  profile::StringTable names_;
};

std::string event_name(const profile::ValueType& type) {
  std::string name = type.type + "_" + type.unit;
  std::ranges::replace_if(name, [](unsigned char letter) { return !std::isalnum(letter); }, '_');
  return std::isalpha(static_cast<unsigned char>(name[0])) ? name : "cost" + name;
}

std::string function_of(const Frame& frame) {
  return Frame{.function = frame.function, .binary = frame.binary}.name();
}

std::string position_of(const Frame& frame) {
  return fmt::format("{:#x} {}", frame.address, std::max<std::int64_t>(frame.line, 0));
}

// The format has no negative costs, so rises and falls are counted apart.
struct Cost {
  std::int64_t rise = 0;
  std::int64_t fall = 0;
  std::size_t last_sample = 0;

  void add(std::int64_t value, std::size_t sample_number) {
    if (std::exchange(last_sample, sample_number) != sample_number) {
      (value > 0 ? rise : fall) += std::abs(value);
    }
  }
};

using Call = CallTable<Cost>::Row;

struct Costs {
  Cost total;
  Cost without_stack;
  std::vector<Cost> own;    // By frame.
  std::vector<Call> calls;  // Sorted by caller.

  std::string text(const Cost& cost) const {
    return total.fall == 0 ? std::to_string(cost.rise)
                           : fmt::format("{} {} {}", cost.rise + cost.fall, cost.rise, cost.fall);
  }
};

Costs count_costs(const View& view, const Frames& frames) {
  Costs costs{.own = std::vector<Cost>(frames.size())};
  CallTable<Cost> calls;
  std::vector<FrameId> stack;
  std::size_t sample_number = 0;
  for (const profile::Sample sample : view.profile.samples) {
    const std::int64_t value = sample.values[view.column];
    if (value == 0 || (value < 0 && view.options.drop_negative)) {
      continue;
    }
    frames.expand(sample.stack, stack);
    costs.total.add(value, ++sample_number);
    (stack.empty() ? costs.without_stack : costs.own[stack.back()]).add(value, sample_number);
    for (std::size_t depth = 1; depth < stack.size(); ++depth) {
      if (stack[depth - 1] != stack[depth]) {
        calls.at(stack[depth - 1], stack[depth]).add(value, sample_number);
      }
    }
  }
  costs.calls = std::move(calls).take();
  std::ranges::sort(costs.calls, {}, [](const Call& call) { return std::pair(call.caller, call.callee); });
  return costs;
}

}  // namespace

void write_callgrind(const View& view, std::ostream& out) {
  Options options = view.options;
  options.detail.granularity = Granularity::addresses;
  const Frames frames(view.profile, options, Binaries::kept_apart);
  const Costs costs = count_costs(view, frames);
  out << "# callgrind format\nversion: 1\ncreator: pprofkit\npositions: instr line\n"
      << "events: " << event_name(view.type()) << (costs.total.fall == 0 ? "" : " increase decrease")
      << "\nsummary: " << costs.text(costs.total) << '\n';

  NameTable binaries;
  NameTable files;
  NameTable functions;
  const auto write_names = [&](const char* prefix, const Frame& frame) {
    out << prefix << "ob=" << binaries(frame.binary) << '\n';
    out << prefix << "fl=" << files(frame.file) << '\n';
    out << prefix << "fn=" << functions(function_of(frame)) << '\n';
  };
  const auto write_place = [&](const Frame& frame, const Cost& own, std::span<const Call> calls) {
    if (own.last_sample == 0 && calls.empty()) {
      return;
    }
    out << '\n';
    write_names("", frame);
    out << position_of(frame) << ' ' << costs.text(own) << '\n';
    for (const auto& [caller, callee, cost] : calls) {
      write_names("c", frames[callee]);
      // Sampling does not count calls, but with calls=0 callgrind_annotate takes the cost for the caller's
      // own.
      out << "calls=1 " << position_of(frames[callee]) << '\n'
          << position_of(frame) << ' ' << costs.text(cost) << '\n';
    }
  };
  for (FrameId frame = 0; frame < frames.size(); ++frame) {
    write_place(frames[frame], costs.own[frame],
                std::ranges::equal_range(costs.calls, frame, {}, &Call::caller));
  }
  write_place({}, costs.without_stack, {});
}

}  // namespace pprofkit::report
