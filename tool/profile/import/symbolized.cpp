#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/limits.hpp>

#include <algorithm>
#include <unordered_map>

#include "checks.hpp"
#include "import/formats.hpp"
#include "import/named_function.hpp"

namespace pprofkit::profile {
namespace {

using SymbolsByAddress = std::unordered_map<std::uint64_t, std::string_view>;

bool is_section(std::string_view line, std::string_view name) {
  Scanner scanner(line);
  return scanner.eat("---") && scanner.rest() == name;
}

SymbolsByAddress read_symbol_section(LineReader& lines) {
  SymbolsByAddress symbols;
  for (auto line = lines.next_record(); !line || !line->starts_with("---"); line = lines.next_record()) {
    if (!line) {
      throw Error("the profile is cut short in its symbols; copy or save it again");
    }
    Scanner scanner(*line);
    if (std::uint64_t address = 0; line->starts_with("0x") && scanner.hex(address)) {
      symbols[address] = scanner.rest();
      check_limit(symbols.size(), limits::table_rows, "symbols");
    } else if (line->find('=') == std::string_view::npos) {
      lines.fail("\"0xADDRESS name\", \"binary=path\" or \"---\"");
    }
  }
  return symbols;
}

ParsedProfile parse_cpu_section(std::string_view bytes) {
  // Names tell a signal handler from a caller that all samples share.
  auto parsed = parse_gperftools_cpu(bytes, {.keep_callers = true});
  if (!parsed) {
    throw Error("the symbols are not followed by a CPU, heap or contention profile; save it again");
  }
  return std::move(*parsed);
}

// A tool that converts line ends also converts the bytes of the records that look like one.
ParsedProfile parse_cpu_section(std::string_view bytes, bool has_crlf) {
  try {
    return parse_cpu_section(bytes);
  } catch (const Error&) {
    if (!has_crlf) {
      throw;
    }
  }
  std::string restored;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (!bytes.substr(at).starts_with("\r\n")) {
      restored += bytes[at];
    }
  }
  return parse_cpu_section(restored);
}

ParsedProfile parse_profile_section(LineReader& lines, bool has_crlf) {
  while (true) {
    const std::string_view rest = lines.rest();
    const std::string_view bytes = rest.substr(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (bytes.starts_with('\0')) {
      return parse_cpu_section(bytes, has_crlf);
    }
    const auto line = lines.next_record();
    if (!line) {
      throw Error("the profile is cut short after its symbols; copy or save it again");
    }
    // jeprof's marker for a contention profile is also that profile's own first line.
    const bool is_marker = line->starts_with("---") &&
                           (line->find("contention") == std::string_view::npos ||
                            LineReader(lines).next_record().value_or("").starts_with("--- contention"));
    if (is_marker || line->starts_with('%')) {
      continue;
    }
    for (const auto parse : {parse_gperftools_heap, parse_jemalloc_heap, parse_contention}) {
      if (auto parsed = parse(*line, lines)) {
        return std::move(*parsed);
      }
    }
    lines.fail("a CPU, heap or contention profile after the symbols");
  }
}

// pprof tells functions of one name apart as "name<0000000000401136>".
std::string_view without_address(std::string_view name) {
  const std::size_t open = name.find_last_not_of("0123456789abcdef", name.size() - 2);
  const bool has_address =
      name.ends_with('>') && open != std::string_view::npos && name[open] == '<' && name.size() - open >= 10;
  return has_address ? name.substr(0, open) : name;
}

// "outer--inlined--innermost"
std::vector<Line> lines_of_symbol(std::string_view names, Builder& builder) {
  std::vector<Line> lines;
  while (!names.empty()) {
    std::size_t end = names.find("--");
    while (end != std::string_view::npos && names.substr(0, end).ends_with("operator")) {
      end = names.find("--", end + 2);
    }
    const std::string_view name = without_address(trim_spaces(names.substr(0, end)));
    if (!name.empty() && name != "??" && !name.starts_with("0x") && !name.starts_with("0000")) {
      lines.push_back({add_named_function(builder, name)});
      check_limit(lines.size(), limits::inline_depth, "inlined calls at one address");
    }
    names.remove_prefix(end == std::string_view::npos ? names.size() : end + 2);
  }
  std::ranges::reverse(lines);
  return lines;
}

void name_locations(const SymbolsByAddress& symbols, ParsedProfile& parsed) {
  Profile& profile = parsed.profile;
  Builder builder(profile);
  std::size_t unlisted = 0;
  for (Location& location : profile.locations) {
    // A caller is listed under its call, as it is here, or under its return address.
    auto symbol = symbols.find(location.address);
    symbol = symbol != symbols.end() ? symbol : symbols.find(location.address + 1);
    if (symbol == symbols.end()) {
      ++unlisted;
    } else {
      location.lines = lines_of_symbol(symbol->second, builder);
    }
    check_limit(profile.functions.size(), limits::table_rows, "mappings, locations and functions");
  }
  // The binaries on this machine may be of another build.
  for (Mapping& mapping : profile.mappings) {
    mapping.has_functions = true;
  }
  if (unlisted > 0) {
    parsed.warnings.push_back("addresses that are not among its symbols, and so have no names: " +
                              std::to_string(unlisted));
  }
}

void remove_signal_handlers(Profile& profile) {
  const auto is_handler = [&](LocationId id) {
    const std::vector<Line>& lines = profile.locations[id].lines;
    const std::string_view name = lines.empty() ? "" : profile.function_name(lines.back().function).c_str();
    return name.starts_with("__restore") || name == "__kernel_rt_sigreturn" ||
           name.starts_with("CpuProfiler::prof_handler") || name.starts_with("ProfileHandler::SignalHandler");
  };
  profile.samples.rewrite([&](std::vector<LocationId>& stack, LabelSetId) {
    if (!stack.empty()) {
      stack.erase(stack.begin() + 1, std::find_if_not(stack.begin() + 1, stack.end(), is_handler));
    }
    return true;
  });
}

}  // namespace

bool starts_with_symbols(std::string_view bytes) {
  return is_section(LineReader(bytes.substr(0, 4096)).next_record().value_or(""), "symbol");
}

std::optional<ParsedProfile> parse_symbolized(std::string_view first_line, LineReader& lines) {
  if (!is_section(first_line, "symbol")) {
    return std::nullopt;
  }
  const std::string_view section = lines.rest();
  const bool has_crlf = section.substr(0, section.find('\n') + 1).ends_with("\r\n");
  const SymbolsByAddress symbols = read_symbol_section(lines);
  ParsedProfile parsed = parse_profile_section(lines, has_crlf);
  std::erase(parsed.warnings, lacks_memory_map);
  name_locations(symbols, parsed);
  remove_signal_handlers(parsed.profile);
  return parsed;
}

}  // namespace pprofkit::profile
