#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/pattern.hpp>
#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "analysis/machine_code.hpp"
#include "base/format.hpp"
#include "base/json_text.hpp"
#include "base/terminal.hpp"
#include "report/formats.hpp"
#include "report/json_format.hpp"
#include "report/listing.hpp"

namespace pprofkit::report {
namespace {

using namespace analysis;

struct Disassembly : ListedCost {
  MachineCode code;
  std::vector<ListedCost> costs;  // One for each instruction.
};

void add_instruction_costs(const View& view, std::vector<Disassembly>& routines) {
  std::vector<std::vector<ListedCost*>> charged(view.profile.locations.size());
  for (Disassembly& routine : routines) {
    routine.costs.resize(routine.code.instructions.size());
    for (const profile::LocationId location : routine.code.locations) {
      charged[location].push_back(&routine);
    }
    for (std::size_t at = 0; at < routine.costs.size(); ++at) {
      for (const profile::LocationId location : routine.code.instructions[at].locations) {
        charged[location].push_back(&routine.costs[at]);
      }
    }
  }
  const Sampling sampling = view.sampling();
  std::size_t sample_number = 0;
  for (const profile::Sample sample : view.profile.samples) {
    const std::int64_t value = sample.values[view.column];
    ++sample_number;
    for (std::size_t depth = 0; value != 0 && depth < sample.stack.size(); ++depth) {
      for (ListedCost* cost : charged[sample.stack[depth]]) {
        cost->add(value, sampling.of(sample), sample_number, depth == 0);
      }
    }
  }
}

// The functions that match the pattern, costliest first.
std::vector<Disassembly> annotate_code(const View& view) {
  const std::string& text = view.options.pattern;
  const profile::Pattern pattern(text, "--disasm");
  // So that libfoo.so+0x1a40 can be pasted as it is.
  const auto is_wanted = [&](std::string_view name) { return name == text || pattern.is_found_in(name); };
  std::vector<Disassembly> routines;
  for (MachineCode& code : find_machine_code(view.profile, *view.code_files, is_wanted)) {
    routines.emplace_back().code = std::move(code);
  }
  add_instruction_costs(view, routines);
  std::erase_if(routines, [](const Disassembly& routine) { return routine.last_sample == 0; });
  std::ranges::stable_sort(routines, {}, [](const Disassembly& routine) { return -std::abs(routine.cum); });
  if (routines.empty()) {
    throw Error("--disasm: no function with samples matches \"" + printable(text) +
                "\"; --text --nodefraction=0 lists them all");
  }
  if (std::ranges::all_of(routines, [](const Disassembly& routine) { return routine.costs.empty(); })) {
    throw Error(
        printable("--disasm: cannot show " + routines[0].code.function + ": " + routines[0].code.problem));
  }
  return routines;
}

class SourceTexts {
 public:
  explicit SourceTexts(const View& view) : paths_(view.options.sources) { versions_.add(view.profile); }

  // Empty if the file has changed since it was profiled, as its lines may have moved.
  std::string_view line(const symbolize::Frame& frame) {
    const auto [known, is_new] = files_.try_emplace(std::string(frame.file));
    SourceFile& file = known->second;
    if (is_new) {
      file = read_source_file(known->first, paths_, versions_);
      if (!file.warning.empty()) {
        base::print_warning(fmt::format("the text of {} is left out. {}", frame.file, file.warning));
        file = {};
      }
    }
    return frame.line >= 1 && frame.line <= std::ssize(file.lines) ? base::trim(file.lines[frame.line - 1])
                                                                   : "";
  }

 private:
  const SourcePaths& paths_;
  SourceVersions versions_;
  std::map<std::string, SourceFile> files_;
};

std::string heading_text(const CodeHeading& heading, std::string_view source) {
  const symbolize::Frame& frame = *heading.frame;
  std::string text = std::string(2 * heading.depth, ' ');
  text += heading.depth == 0 ? "" : printable(frame.name) + " (inline) ";
  text += printable(frame.file.substr(frame.file.rfind('/') + 1));
  text += frame.line == 0 ? "" : fmt::format(":{}", frame.line);
  return text + (source.empty() ? "" : "  " + printable_source(source));
}

std::string frames_as_json(std::span<const symbolize::Frame> frames) {
  std::vector<std::string> objects;
  for (const symbolize::Frame& frame : frames) {
    objects.push_back(fmt::format(R"({{"name":{},"file":{},"line":{}}})", base::json_string(frame.name),
                                  base::json_string(frame.file), frame.line));
  }
  return base::join(objects, ",");
}

}  // namespace

void write_disasm(const View& view, std::ostream& out) {
  std::vector<Disassembly> routines = annotate_code(view);
  const std::size_t trimmed = view.options.trim_rows(routines);
  const QuantityFormat format = view.quantity_format();
  const auto cell = [&](std::int64_t value) { return value == 0 ? "." : format(value); };
  SourceTexts sources(view);
  out << "Total: " << format(view.total) << '\n';
  for (const Disassembly& routine : routines) {
    const MachineCode& code = routine.code;
    out << routine_heading(view, out,
                           code.function + (code.is_partial ? " (only the inlined calls that match)" : "") +
                               (code.binary.empty() ? "" : " in " + code.binary),
                           routine);
    if (!code.problem.empty()) {
      out << " No instructions: " << printable(code.problem) << '\n';
    }
    const PlacedInstruction* before = nullptr;
    for (std::size_t at = 0; at < code.instructions.size(); ++at) {
      const PlacedInstruction& instruction = code.instructions[at];
      for (const CodeHeading& heading : headings_of(instruction, std::exchange(before, &instruction))) {
        const std::string text = heading_text(heading, sources.line(*heading.frame));
        out << fmt::format("{:22}; {}\n", "", base::styled(out, base::Style::green, text));
      }
      const ListedCost& cost = routine.costs[at];
      const std::string row = fmt::format("{:>10} {:>10} {:10x}: {}", cell(cost.flat), cell(cost.cum),
                                          instruction.address, printable(instruction.text));
      print_listed_row(out, row, cost.cum);
    }
  }
  print_trimmed(out, trimmed);
}

void write_disasm_json(const View& view, std::ostream& out) {
  std::vector<Disassembly> routines = annotate_code(view);
  out << functions_opening(view, view.options.trim_rows(routines));
  base::Separator between_functions;
  for (const Disassembly& routine : routines) {
    const MachineCode& code = routine.code;
    out << between_functions()
        << fmt::format(R"({{"name":{},"binary":{},"is_partial":{},"problem":{},{},"instructions":[)",
                       base::json_string(code.function), base::json_string(code.binary), code.is_partial,
                       code.problem.empty() ? "null" : base::json_string(code.problem),
                       cost_members(view, routine));
    base::Separator between_instructions;
    for (std::size_t at = 0; at < code.instructions.size(); ++at) {
      const PlacedInstruction& instruction = code.instructions[at];
      out << between_instructions()
          << fmt::format(R"({{"address":"{:#x}","text":{},{},"frames":[{}]}})", instruction.address,
                         base::json_string(instruction.text), cost_members(view, routine.costs[at]),
                         frames_as_json(instruction.frames));
    }
    out << "]}";
  }
  out << "]}\n";
}

}  // namespace pprofkit::report
