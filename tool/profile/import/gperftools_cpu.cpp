#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/limits.hpp>

#include <array>
#include <unordered_map>

#include "checks.hpp"
#include "import/address_profile.hpp"
#include "import/formats.hpp"

namespace pprofkit::profile {
namespace {

class WordReader {
 public:
  WordReader(std::string_view bytes, std::size_t width, bool big_endian)
      : rest_(bytes), width_(width), big_endian_(big_endian) {}

  std::size_t words_left() const { return rest_.size() / width_; }
  std::string_view rest() const { return rest_; }

  std::uint64_t next() {
    if (words_left() == 0) {
      throw Error(
          "the gperftools CPU profile is cut short in the middle of a record; the program must exit "
          "normally, or call ProfilerStop, to finish it");
    }
    std::uint64_t word = 0;
    for (std::size_t byte = 0; byte < width_; ++byte) {
      word = word << 8 | static_cast<std::uint8_t>(rest_[big_endian_ ? byte : width_ - 1 - byte]);
    }
    rest_.remove_prefix(width_);
    return word;
  }

 private:
  std::string_view rest_;
  std::size_t width_;
  bool big_endian_;
};

struct Header {
  WordReader records;
  bool is_java;
  std::uint64_t period_us;
};

std::optional<Header> read_header(std::string_view bytes) {
  for (const std::size_t width : {4, 8}) {
    for (const bool big_endian : {false, true}) {
      WordReader words(bytes, width, big_endian);
      if (words.words_left() < 2 || words.next() != 0 || words.next() != 3) {
        continue;
      }
      const std::uint64_t variant = words.next();
      const std::uint64_t period = words.next();
      if (variant <= 1 && period > 0 && period <= INT64_MAX && words.next() == 0) {
        return Header{words, variant == 1, period};
      }
    }
  }
  return std::nullopt;
}

// Returns the text after the trailer, or nothing if the records end without one.
template <typename Visit>
std::optional<std::string_view> for_each_record(WordReader words, Visit visit) {
  Addresses stack;
  while (words.rest().find_first_not_of("\r\n") != std::string_view::npos) {
    const std::uint64_t count = words.next();
    const std::uint64_t depth = words.next();
    check_limit(depth, limits::stack_depth, "frames in one stack");
    stack.resize(depth);
    for (std::uint64_t& address : stack) {
      address = words.next();
    }
    if (count == 0 && depth == 1 && stack[0] == 0) {
      return words.rest();
    }
    if (count > INT64_MAX) {
      throw_overflow();
    }
    visit(static_cast<std::int64_t>(count), stack);
  }
  return std::nullopt;
}

void remove_second_frames(Addresses& stack, const Addresses& unwanted) {
  for (const std::uint64_t address : unwanted) {
    if (stack.size() > 1 && stack[1] == address) {
      stack.erase(stack.begin() + 1);
    }
  }
}

// Some unwinders leave the signal handler, and then the kernel's trampoline, under every leaf.
Addresses find_signal_frames(const WordReader& records) {
  Addresses found;
  for (std::size_t round = 0; round < 2 && found.size() == round; ++round) {
    std::size_t total = 0;
    std::unordered_map<std::uint64_t, std::size_t> second_frames;
    for_each_record(records, [&](std::int64_t, Addresses& stack) {
      ++total;
      remove_second_frames(stack, found);
      if (stack.size() > 1) {
        ++second_frames[stack[1]];
      }
    });
    for (const auto& [address, count] : second_frames) {
      if (count >= total - total / 32) {
        found.push_back(address);
      }
    }
  }
  return found;
}

// "name (file:line)", "name (library path)" or just "name".
Line parse_java_symbol(std::string_view name, Builder& builder) {
  std::string_view file;
  std::int64_t line = 0;
  if (const std::size_t open = name.rfind(" ("); open != std::string_view::npos && name.ends_with(')')) {
    file = name.substr(open + 2, name.size() - open - 3);
    name = trim_spaces(name.substr(0, open));
    const std::size_t colon = file.rfind(':');
    Scanner number(colon == std::string_view::npos ? "" : file.substr(colon + 1));
    file = number.integer(line) ? file.substr(0, colon) : file.substr(file.rfind('/') + 1);
  } else if (name.find("generated stub/JIT") != std::string_view::npos) {
    name = "STUB";
  }
  return {builder.add_function(name, name, file), std::max<std::int64_t>(line, 0)};
}

void read_java_symbols(LineReader& lines, AddressProfile& result) {
  std::unordered_map<std::uint64_t, std::string_view> symbols;
  while (const auto line = lines.next()) {
    Scanner scanner(*line);
    if (std::uint64_t address = 0; line->starts_with("0x") && scanner.hex(address)) {
      symbols[address] = scanner.rest();
    }
  }
  for (Location& location : result.profile().locations) {
    if (const auto symbol = symbols.find(location.address); symbol != symbols.end()) {
      location.lines = {parse_java_symbol(symbol->second, result.builder())};
    }
    location.address = 0;
  }
}

// `pprof --raw` writes a local profile of any kind as these records, with the period 1 and no trailer. It has
// already removed signal frames and stepped back into the calls.
ParsedProfile parse_rewritten(const WordReader& records) {
  AddressProfile result({{"samples", "count"}}, {}, 0);
  for_each_record(records,
                  [&](std::int64_t count, Addresses& stack) { result.add(stack, std::array{count}); });
  result.warn(
      "pprof --raw did not save the unit, so the values are shown as counts: they are samples if it was a "
      "CPU profile, and bytes or objects if it was a heap profile");
  LineReader no_map("");
  return result.finish(no_map);
}

}  // namespace

std::optional<ParsedProfile> parse_gperftools_cpu(std::string_view bytes, const ParseOptions& options) {
  const auto header = read_header(bytes);
  if (!header) {
    return std::nullopt;
  }
  if (header->period_us == 1 && !header->is_java && !for_each_record(header->records, [](auto, auto&) {})) {
    return parse_rewritten(header->records);
  }
  const std::int64_t period = checked_multiply(static_cast<std::int64_t>(header->period_us), 1000);
  AddressProfile result({{"samples", "count"}, {"cpu", "nanoseconds"}}, {"cpu", "nanoseconds"}, period);
  result.profile().drop_frames =
      "ProfileData::(Add|prof_handler)|CpuProfiler::prof_handler|__pthread_sighandler|__restore";

  const Addresses signal_frames =
      header->is_java || options.keep_callers ? Addresses{} : find_signal_frames(header->records);
  const auto text = for_each_record(header->records, [&](std::int64_t count, Addresses& stack) {
    if (!header->is_java && !stack.empty()) {
      remove_second_frames(stack, signal_frames);
      // The leaf can come twice: from the signal's context, and again from the unwinder.
      if (stack.size() > 1 && stack[1] == stack[0]) {
        stack.erase(stack.begin() + 1);
      }
      step_back_into_calls(stack, Leaf::exact);
    }
    result.add(stack, std::array{count, checked_multiply(count, period)});
  });

  if (!text) {
    if (result.profile().samples.empty()) {
      throw Error(
          "the gperftools CPU profile is cut short after its header; the program must exit normally, "
          "or call ProfilerStop, to finish it");
    }
    result.warn(
        "it is cut short, so it lacks its last samples and its memory map; the program must exit "
        "normally, or call ProfilerStop, to finish it");
  } else if (!text->empty() && !text->ends_with('\n')) {
    throw Error("the gperftools CPU profile is cut short in its memory map; copy or record it again");
  }
  LineReader lines(text.value_or(""));
  if (header->is_java) {
    read_java_symbols(lines, result);
    return result.finish_without_addresses();
  }
  return result.finish(lines);
}

}  // namespace pprofkit::profile
