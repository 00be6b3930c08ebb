#pragma once

#include <pprofkit/profile/parse.hpp>

#include <optional>
#include <string_view>

#include "import/text_input.hpp"

// The formats other than pprof. Each function returns nothing if the input is not in its format, and throws
// an Error if it is but cannot be read. The text ones get the first line, and a reader that stands after it.
namespace pprofkit::profile {

inline constexpr std::string_view lacks_memory_map = "it has no memory map, so it may be cut short";

// Machine words of 4 or 8 bytes in either byte order: "0 3 0 period 0", records of "count depth address...",
// the trailer "0 1 0", and then the memory map as text. With 1 as the third word the text holds Java symbols.
std::optional<ParsedProfile> parse_gperftools_cpu(std::string_view bytes, const ParseOptions& options);

// "heap profile: COUNTS @ kind", then "COUNTS @ address...", where COUNTS is "objects: bytes [objects:
// bytes]" for what is in use and what was ever allocated.
std::optional<ParsedProfile> parse_gperftools_heap(std::string_view first_line, LineReader& lines);

// "heap_v2/interval", then for each stack "@ address..." and "t*: COUNTS", with more such lines for threads.
std::optional<ParsedProfile> parse_jemalloc_heap(std::string_view first_line, LineReader& lines);

// "--- contention:", lines of "key = value", then "cycles count @ address...".
std::optional<ParsedProfile> parse_contention(std::string_view first_line, LineReader& lines);

// "--- threadz 1 ---", then for each thread "--- Thread ... stack: ---" and lines that hold addresses.
std::optional<ParsedProfile> parse_thread_dump(std::string_view first_line, LineReader& lines);

// Go's "NAME profile: total N", then "count @ address...".
std::optional<ParsedProfile> parse_counts(std::string_view first_line, LineReader& lines);

// What `pprof --raw` writes: "--- symbol", lines of "0xADDRESS name", "---", a marker such as "--- profile",
// and a CPU, heap or contention profile. So the text may go on as binary data.
bool starts_with_symbols(std::string_view bytes);
std::optional<ParsedProfile> parse_symbolized(std::string_view first_line, LineReader& lines);

// For each sample a header, and either a frame on the same line or a call chain below: see perf_lines.hpp.
std::optional<ParsedProfile> parse_perf_script(std::string_view first_line, LineReader& lines);

// "root;caller;leaf count", or "root;caller;leaf before after".
std::optional<ParsedFile> parse_folded(std::string_view first_line, LineReader& lines, int folded_counts);

}  // namespace pprofkit::profile
