#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/gzip.hpp>
#include <pprofkit/profile/limits.hpp>
#include <pprofkit/profile/parse.hpp>
#include <pprofkit/profile/pprof.hpp>

#include <algorithm>
#include <array>

#include "checks.hpp"
#include "import/formats.hpp"

namespace pprofkit::profile {
namespace {

struct OtherFormat {
  std::string_view start;
  std::string_view explanation;
};

constexpr std::array<OtherFormat, 12> other_formats{{
    {"\177ELF", "it is a program; name it first, and then its profile"},
    {"PERFILE2", "it is perf's data file; turn it into text with perf script first"},
    {"# callgrind format", "it is a callgrind file; open it with KCachegrind or callgrind_annotate"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd; decompress it first"},
    {"\3757zXZ", "it is compressed with xz; decompress it first"},
    {"BZh9", "it is compressed with bzip2; decompress it first"},
    {"PK\3\4", "it is a zip archive; unpack it first"},
    {"\x89PNG", "it is an image"},
    {"%PDF-", "it is a PDF document"},
    {"<!DOCTYPE ", "it is a web page"},
    {"<!doctype ", "it is a web page"},
    {"{\"", "it is JSON; give the profile that it was made from"},
}};

// Protobuf's tags and small numbers are control characters, and its string table holds a zero byte.
bool is_text(std::string_view bytes) {
  const auto is_control = [](unsigned char byte) { return byte < '\t' || byte == 0x12; };
  return std::ranges::none_of(bytes.substr(0, 8), is_control) &&
         bytes.substr(0, 1 << 16).find('\0') == std::string_view::npos;
}

[[noreturn]] void throw_unknown(std::string_view bytes) {
  for (const OtherFormat& format : other_formats) {
    if (bytes.starts_with(format.start)) {
      throw Error("not a profile that pprofkit reads: " + std::string(format.explanation));
    }
  }
  throw Error(
      "not a profile, or cut short: it is not pprof, a gperftools or jemalloc profile, perf script's text, "
      "or folded stacks");
}

ParsedFile parse_text(std::string_view text, int folded_counts) {
  LineReader lines(text);
  auto first_line = lines.next_record();
  // tcmalloc puts a warning behind '%' when sampling is off.
  while (first_line && first_line->starts_with("%warn")) {
    first_line = lines.next_record();
  }
  if (!first_line) {
    throw Error("the file has only blank lines and comments; record the profile again");
  }
  for (const auto parse : {parse_gperftools_heap, parse_jemalloc_heap, parse_contention, parse_thread_dump,
                           parse_counts, parse_symbolized, parse_perf_script}) {
    if (auto parsed = parse(*first_line, lines)) {
      return {std::move(*parsed)};
    }
  }
  if (auto parsed = parse_folded(*first_line, lines, folded_counts)) {
    return std::move(*parsed);
  }
  if (first_line->find(';') != std::string_view::npos && !text.starts_with('<') && !text.starts_with('{')) {
    lines.fail("a folded stack, \"root;caller;leaf count\", or the start of another kind of profile");
  }
  throw_unknown(text);
}

ParsedFile parse_plain(std::string_view bytes, const ParseOptions& options, int folded_counts) {
  if (bytes.empty()) {
    throw Error("the file is empty; if the program was killed while profiling, it may have written nothing");
  }
  if (auto parsed = parse_gperftools_cpu(bytes, options)) {
    return {std::move(*parsed)};
  }
  if (const auto text = decode_utf16(bytes)) {
    return parse_text(*text, folded_counts);
  }
  if (is_text(bytes) || starts_with_symbols(bytes)) {
    return parse_text(bytes, folded_counts);
  }
  // A pprof file starts with the tag of one of its fifteen fields: a number, or something with a length.
  const auto tag = static_cast<unsigned char>(bytes[0]);
  const bool is_other = std::ranges::any_of(
      other_formats, [&](const OtherFormat& other) { return bytes.starts_with(other.start); });
  if (is_other || tag < 8 || tag > 127 || (tag & 5) != 0) {
    throw_unknown(bytes);
  }
  return {{.profile = decode_pprof(bytes)}};
}

}  // namespace

ParsedProfile parse_profile(std::string_view bytes, const ParseOptions& options) {
  ParsedFile file = parse_file(bytes, options);
  return {std::move(file.profile), std::move(file.warnings), std::move(file.inodes)};
}

ParsedFile parse_file(std::string_view bytes, const ParseOptions& options, int folded_counts) {
  check_limit(bytes.size(), limits::input_bytes, "bytes");
  // A gzipped profile is often gzipped once more, by hand or by a web server.
  std::string plain;
  for (int layer = 0; layer < 2 && is_gzip(bytes); ++layer) {
    plain = gunzip(bytes);
    bytes = plain;
  }
  ParsedFile parsed = parse_plain(bytes, options, folded_counts);
  validate(parsed.profile);
  if (parsed.base) {
    validate(*parsed.base);
  }
  return parsed;
}

}  // namespace pprofkit::profile
