#include "import/perf_lines.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "import/text_input.hpp"

namespace pprofkit::profile {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
// With the space before it. Where two numbers could be confused, their columns tell them apart.
constexpr std::ptrdiff_t period_width = 11;
constexpr std::ptrdiff_t address_width = 17;

bool is_made_of(std::string_view word, std::string_view letters) {
  return !word.empty() && word.find_first_not_of(letters) == nowhere;
}

bool is_decimal(std::string_view word) {
  return is_made_of(word, "0123456789");
}

bool is_address(std::string_view word) {
  return word.size() <= 16 && is_made_of(word, "0123456789abcdef");
}

bool is_thread_id(std::string_view word) {
  const auto is_id = [](std::string_view id) { return is_decimal(id) || id == "-1"; };
  const std::size_t slash = word.find('/');
  return is_id(word.substr(0, slash)) && (slash == nowhere || is_id(word.substr(slash + 1)));
}

bool is_processor(std::string_view word) {
  return word.starts_with('[') && word.ends_with(']') && is_thread_id(word.substr(1, word.size() - 2));
}

bool is_timestamp(std::string_view word) {
  const std::size_t dot = word.find('.');
  return word.ends_with(':') && dot != nowhere && is_decimal(word.substr(0, dot)) &&
         is_decimal(word.substr(dot + 1, word.size() - dot - 2));
}

bool is_event(std::string_view word) {
  return word.size() > 1 && word.ends_with(':');
}

std::ptrdiff_t width_after(std::string_view before, std::string_view word) {
  return word.data() + word.size() - (before.data() + before.size());
}

std::optional<std::int64_t> period_in(std::string_view word) {
  std::int64_t period = 0;
  return is_decimal(word) && Scanner(word).integer(period) ? std::optional(period) : std::nullopt;
}

// A command may hold spaces and numbers, so these words are read from the right.
void read_thread(std::span<const std::string_view> words, PerfHeader& header) {
  const auto take_if = [&](auto is_wanted) {
    const std::string_view last = !words.empty() && is_wanted(words.back()) ? words.back() : "";
    words = words.first(words.size() - (last.empty() ? 0 : 1));
    return last;
  };
  // The field `misc` gives the processor's mode.
  take_if([&](std::string_view word) { return words.size() > 2 && is_made_of(word, "KUHGg"); });
  take_if(is_processor);
  const std::string_view ids = take_if(is_thread_id);
  header.pid = ids.substr(0, ids.find('/') == nowhere ? 0 : ids.find('/'));
  if (!words.empty()) {
    header.command = std::string_view(words.front().begin(), words.back().end());
  }
}

// Where the bracket that ends the text opens.
std::size_t find_opening_bracket(std::string_view text) {
  int depth = 0;
  for (std::size_t at = text.ends_with(')') ? text.size() : 0; at-- > 0;) {
    depth += static_cast<int>(text[at] == ')') - static_cast<int>(text[at] == '(');
    if (depth == 0) {
      return at == 0 || text[at - 1] == ' ' || text[at - 1] == '\t' ? at : nowhere;
    }
  }
  return nowhere;
}

std::string_view without_offset(std::string_view name) {
  const std::size_t plus = name.rfind("+0x");
  return plus != nowhere && is_address(name.substr(plus + 3)) ? name.substr(0, plus) : name;
}

std::string_view if_known(std::string_view name) {
  return name == "[unknown]" || name == "unknown" ? "" : name;
}

}  // namespace

std::optional<PerfHeader> parse_perf_header(std::string_view line) {
  // A command has at most 15 letters, and so 8 words.
  std::array<std::string_view, 16> words{};
  Scanner scanner(line);
  std::ranges::generate(words, [&] { return scanner.word(); });
  const auto after = [&](std::string_view word) {
    return line.substr(word.data() + word.size() - line.data());
  };
  constexpr std::size_t latest_anchor = words.size() - 3;

  PerfHeader header;
  for (std::size_t time = 0; time <= latest_anchor; ++time) {
    if (!is_timestamp(words[time])) {
      continue;
    }
    read_thread(std::span(words).first(time), header);
    std::from_chars(&words[time].front(), &words[time].back(), header.seconds.emplace());
    std::size_t last = time;
    if (is_event(words[time + 2]) || width_after(words[time], words[time + 1]) < address_width) {
      header.period = period_in(words[time + 1]);
      last += header.period ? 1 : 0;
    }
    if (is_event(words[last + 1])) {
      ++last;
      header.event = words[last].substr(0, words[last].size() - 1);
    }
    header.rest = after(words[last]);
    return header;
  }
  for (std::size_t event = 2; event <= latest_anchor; ++event) {
    const std::string_view before = words[event - 1];
    if (!is_event(words[event]) || !(is_thread_id(before) || is_processor(before))) {
      continue;
    }
    const std::string_view earlier = words[event - 2];
    if (width_after(earlier, before) >= period_width || is_processor(earlier) ||
        (is_thread_id(earlier) && earlier.find('/') != nowhere)) {
      header.period = period_in(before);
    }
    read_thread(std::span(words).first(event - (header.period ? 1 : 0)), header);
    header.event = words[event].substr(0, words[event].size() - 1);
    header.rest = after(words[event]);
    return header;
  }
  return std::nullopt;
}

std::optional<PerfFrame> parse_perf_frame(std::string_view line) {
  Scanner scanner(line);
  const std::string_view address = scanner.word();
  PerfFrame frame;
  if (!is_address(address) || !Scanner(address).hex(frame.address)) {
    return std::nullopt;
  }
  std::string_view text = scanner.rest();
  // Registers or an instruction may follow the file.
  if (const std::size_t file = std::min(text.find(" (/"), text.find(" ([")); !text.ends_with(')')) {
    const std::size_t end = text.find(") ", file);
    text = text.substr(0, end == nowhere ? end : end + 1);
  }
  if (const std::size_t open = find_opening_bracket(text); open != nowhere) {
    const std::string_view inside = text.substr(open + 1, text.size() - open - 2);
    frame.is_inlined = inside == "inlined";
    frame.has_brackets = !frame.is_inlined;
    frame.file = frame.is_inlined ? "" : if_known(without_offset(inside));
    text = trim_spaces(text.substr(0, open));
  }
  frame.symbol = if_known(without_offset(text));
  return frame;
}

std::optional<PerfFrame> find_perf_frame(std::string_view rest) {
  Scanner scanner(rest);
  std::string_view before = rest.substr(0, 0);
  const char* start = nullptr;
  for (std::string_view word = scanner.word(); !word.empty(); before = word, word = scanner.word()) {
    if (is_address(word) && (before.empty() || width_after(before, word) >= address_width)) {
      start = word.data();
    }
  }
  return start == nullptr ? std::nullopt : parse_perf_frame(rest.substr(start - rest.data()));
}

bool parse_perf_source(std::string_view line, PerfFrame& frame) {
  constexpr std::string_view inlined = " (inlined)";
  const bool is_inlined = line.ends_with(inlined);
  line =
      line.substr(0, std::min(line.find(" (discriminator"), line.size() - (is_inlined ? inlined.size() : 0)));
  const std::size_t colon = line.rfind(':');
  const std::size_t bracket = line.rfind('[');
  if (colon != nowhere && is_decimal(line.substr(colon + 1))) {
    frame.source_file = line.starts_with("??") ? "" : line.substr(0, colon);
    Scanner(line.substr(colon + 1)).integer(frame.source_line);
  } else if (bracket == nowhere || !line.ends_with(']') ||
             !is_address(line.substr(bracket + 1, line.size() - bracket - 2))) {
    return false;
  }
  frame.is_inlined = frame.is_inlined || is_inlined;
  return true;
}

std::optional<PerfMap> parse_perf_map(std::string_view line) {
  Scanner scanner(line.substr(std::min(line.find("PERF_RECORD_MMAP"), line.size())));
  scanner.word();
  const std::string_view ids = scanner.word();
  PerfMap map{.pid = ids.substr(0, ids.find('/'))};
  if (!scanner.eat("[") || !scanner.hex(map.start) || !scanner.eat("(") || !scanner.hex(map.size) ||
      !scanner.eat(")") || !scanner.eat("@") || !scanner.hex(map.offset)) {
    return std::nullopt;
  }
  const std::string_view rest = scanner.rest();
  Scanner tail(rest.substr(std::min(rest.find("]:"), rest.size())));
  if (!tail.eat("]:") || tail.word().find('x') == nowhere) {
    return std::nullopt;
  }
  map.file = tail.rest();
  return map;
}

}  // namespace pprofkit::profile
