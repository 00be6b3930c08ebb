#include "targets.hpp"

#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/parse.hpp>
#include <pprofkit/profile/pprof.hpp>
#include <pprofkit/profile/text.hpp>

#include <array>
#include <sstream>

#include "base/format.hpp"
#include "load/time.hpp"
#include "load/trace_samples.hpp"
#include "report/chrome_format.hpp"
#include "report/formats.hpp"
#include "symbolize/names.hpp"
#include "symbolize/perf_maps.hpp"

namespace pprofkit::fuzz {
namespace {

using profile::Profile;

template <typename Action>
void allowing_errors(Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (*error.what() == '\0') {
      throw std::logic_error("an error has no message");
    }
  }
}

void require(bool holds, const char* claim) {
  if (!holds) {
    throw std::logic_error(claim);
  }
}

void check_round_trip(const Profile& original) {
  try {
    const Profile copy = profile::decode_pprof(encode_pprof(original, profile::Compression::none));
    require(copy.samples.size() == original.samples.size(), "a round trip keeps every sample");
    for (std::size_t column = 0; column < original.sample_types.size(); ++column) {
      require(copy.total(column) == original.total(column), "a round trip keeps every total");
    }
  } catch (const Error& error) {
    throw std::logic_error(std::string("what was read cannot be written and read again: ") + error.what());
  }
}

// One format and one set of options for each input, chosen by its size, keeps the fuzzer fast.
void write_a_report(Profile profile, std::size_t choice) {
  constexpr std::array writers{report::write_top,        report::write_tree,   report::write_traces,
                               report::write_tags,       report::write_raw,    report::write_dot,
                               report::write_callgrind,  report::write_folded, report::write_json,
                               report::write_speedscope, report::write_peek};
  analysis::Options options{.pattern = "."};
  options.detail.granularity = static_cast<analysis::Granularity>(choice % 5);
  options.detail.inlines = choice % 3 != 0;
  if (choice % 7 == 0) {
    options.filters = {{.hide = "a", .show_from = "[b-m]", .tagignore = "1kb:", .prune_from = "e"}};
    options.tag_roots = {"bytes"};
  }
  std::ostringstream out;
  writers[choice % writers.size()](analysis::make_view(std::move(profile), options), out);
  require(is_valid_utf8(out.str()), "a report is valid UTF-8");
}

void exercise(Profile profile, std::size_t choice) {
  check_round_trip(profile);
  if (choice % 4 == 0) {
    require(subtract(profile, profile).samples.empty(), "a profile minus itself is empty");
  }
  if (choice % 13 == 0) {
    apply_drop_frames(profile);
  }
  write_a_report(std::move(profile), choice);
}

void parse_and_exercise(std::string_view bytes) {
  allowing_errors([&] {
    profile::ParsedFile parsed = profile::parse_file(bytes);
    exercise(parsed.base ? subtract(parsed.profile, *parsed.base) : std::move(parsed.profile), bytes.size());
  });
}

}  // namespace

void pprof(std::string_view bytes) {
  allowing_errors([&] { exercise(profile::decode_pprof(bytes), bytes.size()); });
}

void gperftools_cpu(std::string_view bytes) {
  // Every header starts with four zero bytes.
  parse_and_exercise(std::string(4, '\0').append(bytes.substr(std::min<std::size_t>(4, bytes.size()))));
}

void text(std::string_view bytes) {
  parse_and_exercise(bytes);
}

void perf_script(std::string_view bytes) {
  // After a record of perf's own, little that follows can be taken for another format.
  parse_and_exercise(std::string("db 1 0.0: PERF_RECORD_COMM: db:1/1\n").append(bytes));
}

void symbolized(std::string_view bytes) {
  parse_and_exercise(std::string("--- symbol\n").append(bytes));
}

void trace(std::string_view bytes) {
  allowing_errors([&] {
    const trace::Trace parsed = trace::parse_trace(bytes, "input", std::size_t{64} << 20);
    std::ostringstream out;
    report::write_chrome_trace(parsed, out);
    require(is_valid_utf8(out.str()), "Chrome JSON is valid UTF-8");
    check_round_trip(load::samples_of(parsed));
  });
}

void arguments(std::string_view bytes) {
  const std::string text(bytes);
  base::parse_duration(text);
  base::parse_bytes(text);
  symbolize::readable_name(text);
  symbolize::PerfMap().add(text);
  allowing_errors([&] { load::parse_time(text, 1'700'000'000'000'000'000); });
  allowing_errors([&] {
    Profile profile{.sample_types = {{"samples", "count"}}};
    profile::Builder builder(profile);
    const std::array labels{builder.text_label("key", "value"), builder.number_label("bytes", 4096)};
    builder.add_sample({}, std::array<std::int64_t, 1>{1}, builder.add_labels(labels));
    apply_filters(profile, {.tagfocus = text.substr(0, 64)});
  });
}

}  // namespace pprofkit::fuzz
