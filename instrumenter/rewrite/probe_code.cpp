#include "rewrite/probe_code.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/format.hpp"
#include "embedded.hpp"

namespace pprofkit::instrument {
namespace {

std::string workload_list(const Probe& probe) {
  return probe.workloads.contains("") ? ""
                                      : base::join({probe.workloads.begin(), probe.workloads.end()}, ";");
}

// The same in every compilation that includes the function, so that the linker keeps one object for it.
std::string identifier(const Probe& probe) {
  constexpr std::size_t longest_name = 40;
  std::string name = probe.name.substr(0, longest_name);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  const std::string identity =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", kind_name(probe.kind), probe.name, probe.file, probe.offset,
                  probe.key, probe.expression, workload_list(probe));
  return fmt::format("{}_{:016x}", name, std::hash<std::string>()(identity));
}

std::string upper_kind(const Probe& probe) {
  std::string name(kind_name(probe.kind));
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return name;
}

std::string flow_variable(const Probe& coroutine) {
  return fmt::format("pprofkit_flow_{}", coroutine.offset);
}

std::string coroutine_opening(const Probe& probe) {
  const std::vector<Suspension>& suspensions = probe.coroutine.suspensions;
  const bool is_generator = !suspensions.empty() && std::ranges::all_of(suspensions, &Suspension::is_yield);
  return fmt::format("PPROFKIT_COROUTINE_({}, {}, {})", flow_variable(probe), is_generator,
                     probe.coroutine.result);
}

// templates/coroutine_support.hpp explains the forms.
void add_suspension_edits(const Probe& probe, std::vector<Edit>& edits) {
  const std::string flow = flow_variable(probe);
  for (const Suspension& suspension : probe.coroutine.suspensions) {
    if (suspension.keeps_operand) {
      edits.push_back({suspension.keyword, 0, fmt::format("((void){}.suspend(), ", flow)});
    } else {
      edits.push_back({suspension.keyword, 0, suspension.feeds_call ? flow + ".resume(" : ""});
      edits.push_back({suspension.operand, 0,
                       fmt::format(" {}.away().{}(", flow, suspension.is_yield ? "pass" : "await")});
    }
    edits.push_back({suspension.end, 0, suspension.feeds_call && !suspension.keeps_operand ? "))" : ")"});
  }
}

// Several allocator probes on one function share the variable for its result.
std::vector<const Probe*> one_allocator_a_function(const std::vector<Probe>& probes) {
  std::set<std::pair<std::string, std::size_t>> seen;
  std::vector<const Probe*> allocators;
  for (const Probe& probe : probes) {
    if (probe.kind == Kind::allocator && seen.emplace(probe.file, probe.offset).second) {
      allocators.push_back(&probe);
    }
  }
  return allocators;
}

// templates/pool_support.h explains the macros.
void add_return_edits(const Returns& returns, std::vector<Edit>& edits) {
  for (const auto& [begin, end] : returns.comma_values) {
    edits.push_back({begin, 0, "("});
    edits.push_back({end, 0, ")"});
  }
  for (const auto& [begin, end] : returns.stretches) {
    edits.push_back({begin, 0, " PPROFKIT_FLIP_RETURN_ "});
    edits.push_back({end, 0, " PPROFKIT_FLIP_RETURN_ "});
  }
}

std::string return_definitions(const std::vector<Probe>& probes) {
  std::string code;
  for (const Probe* allocator : one_allocator_a_function(probes)) {
    for (std::size_t count = 0; count < allocator->returns.stretches.size(); ++count) {
      code +=
          "#pragma push_macro(\"return\")\n#define return return pprofkit_result =\n"
          "#pragma push_macro(\"return\")\n#undef return\n";
    }
  }
  return code;
}

std::string macro_name(const Probe& probe) {
  return probe.kind == Kind::start ? "PPROFKIT_START_PROFILER"
                                   : fmt::format("PPROFKIT_{}_{}", upper_kind(probe), identifier(probe));
}

std::string enumerator_function(const std::string& name, const Enumerators& enumerators) {
  std::string code = fmt::format(
      "PPROFKIT_INLINE_ void {}(struct pprofkit_guard* guard, struct pprofkit_probe* probe, long value) {{\n"
      "  switch ((unsigned long)value) {{\n",
      name);
  for (const auto& [value, text] : enumerators) {
    code += fmt::format("    case {}UL: pprofkit_text_(guard, probe, {}); break;\n",
                        static_cast<std::uint64_t>(value), string_literal(text));
  }
  return code + "    default: pprofkit_probe_enter_signed(guard, probe, value);\n  }\n}\n";
}

std::string definition(const Probe& probe) {
  const std::string id = identifier(probe);
  std::string code = fmt::format(
      "\nPPROFKIT_DEFINE_PROBE_ pprofkit_probe_{} = {{{}, {}, {}, {}, {}, PPROFKIT_PROBE_{}, {{0, 0, 0, "
      "0}}}};\n",
      id, string_literal(probe.name), string_literal(probe.key), string_literal(probe.file),
      string_literal(workload_list(probe)), probe.line, upper_kind(probe));
  const std::string objects = fmt::format("pprofkit_guard_{0}, pprofkit_probe_{0}", id);
  if (is_of_pool(probe.kind)) {
    return code + fmt::format("#define {} PPROFKIT_ENTER_{}_({}, {}, ({}))\n", macro_name(probe),
                              upper_kind(probe), objects, string_literal(probe.pool), probe.expression);
  }
  if (probe.kind != Kind::label) {
    return code + fmt::format("#define {} PPROFKIT_ENTER_({})\n", macro_name(probe), objects);
  }
  std::string value = fmt::format("PPROFKIT_VALUE_, ({})", probe.expression);
  if (!probe.enumerators.empty()) {
    code += enumerator_function("pprofkit_name_" + id, probe.enumerators);
    value = fmt::format("pprofkit_name_{}, (long)({})", id, probe.expression);
  }
  return code + fmt::format("#define {} PPROFKIT_ENTER_LABEL_({}, {})\n", macro_name(probe), objects, value);
}

// A main that a pattern chose has its slice from that probe, in the runs that enable it.
std::string start_definition(const Probe& start, const std::vector<Probe>& probes) {
  const auto scope = std::ranges::find_if(probes, [&](const Probe& probe) {
    return probe.kind == Kind::scope && probe.file == start.file && probe.offset == start.offset;
  });
  return fmt::format(
      "\nPPROFKIT_DEFINE_PROBE_ pprofkit_main_probe = {{\"main\", \"\", {}, \"{}\", {}, PPROFKIT_PROBE_MAIN, "
      "{{0, 0, 0, 0}}}};\n#define {} PPROFKIT_START_({})\n",
      string_literal(start.file), while_tracing, start.line, macro_name(start),
      scope == probes.end() ? "1"
                            : fmt::format("!pprofkit_probe_enabled(&pprofkit_probe_{})", identifier(*scope)));
}

}  // namespace

std::string apply_edits(std::string_view text, const std::vector<Edit>& edits) {
  std::multimap<std::size_t, const Edit&> by_offset;
  for (const Edit& edit : edits) {
    by_offset.emplace(edit.offset, edit);
  }
  std::string result;
  std::size_t done = 0;
  for (const auto& [offset, edit] : by_offset) {
    if (offset < done || offset + edit.removed > text.size()) {
      throw Error("a source file changed while it was being instrumented; build again");
    }
    result += text.substr(done, offset - done);
    result += edit.text;
    done = offset + edit.removed;
  }
  result += text.substr(done);
  return result;
}

std::map<std::string, std::vector<Edit>> probe_edits(const std::vector<Probe>& probes) {
  std::map<std::string, std::vector<Edit>> edits;
  const std::vector<const Probe*> allocators = one_allocator_a_function(probes);
  for (const Probe* allocator : allocators) {
    edits[allocator->file].push_back({allocator->offset, 0, " PPROFKIT_DECLARE_RESULT_ "});
  }
  for (const Probe& probe : probes) {
    const std::string macro = probe.kind == Kind::coroutine ? coroutine_opening(probe) : macro_name(probe);
    edits[probe.file].push_back({probe.offset, 0, fmt::format(" {} ", macro)});
  }
  // After those, since a suspension may stand right at the brace.
  for (const Probe& probe : probes) {
    add_suspension_edits(probe, edits[probe.file]);
  }
  for (const Probe* allocator : allocators) {
    add_return_edits(allocator->returns, edits[allocator->file]);
  }
  return edits;
}

std::string probe_definitions(const std::vector<Probe>& probes) {
  std::string code = "#pragma GCC system_header\n#line 1 \"pprofkit-probes.h\"\n";
  code += embedded::probe_header;
  code += embedded::probe_support;
  if (std::ranges::find(probes, Kind::coroutine, &Probe::kind) != probes.end()) {
    code += embedded::coroutine_support;
  }
  if (std::ranges::any_of(probes, is_of_pool, &Probe::kind)) {
    code += embedded::pool_support;
    code += return_definitions(probes);
  }
  for (const Probe& probe : probes) {
    if (probe.kind != Kind::start && probe.kind != Kind::coroutine) {
      code += definition(probe);
    }
  }
  if (const auto start = std::ranges::find(probes, Kind::start, &Probe::kind); start != probes.end()) {
    code += start_definition(*start, probes);
  }
  return code;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    // A question mark could start a trigraph.
    const bool is_plain = byte >= ' ' && byte < 127 && letter != '"' && letter != '\\' && letter != '?';
    literal += is_plain ? std::string(1, letter) : fmt::format("\\{:03o}", byte);
  }
  return literal + '"';
}

}  // namespace pprofkit::instrument
