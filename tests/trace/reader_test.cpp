#include "trace/reader.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "sample_trace.hpp"
#include "support/testing.hpp"

namespace pprofkit::trace {
namespace {

const Event& first_of(const Trace& trace, EventKind kind) {
  return trace.events.at(std::ranges::find(trace.events, kind, &Event::kind) - trace.events.begin());
}

TEST(TraceReader, GivesBackThreadsAndSlices) {
  const Trace trace = parse_trace(test::write_trace(test::one_of_everything()), "trace");
  EXPECT_TRUE(trace.warnings.empty());
  EXPECT_EQ(trace.span.begin, 1000);
  EXPECT_EQ(trace.span.end, 6000);
  ASSERT_EQ(trace.threads.size(), 2);
  EXPECT_EQ(trace.threads[1].info.name, "renamed");
  EXPECT_EQ(trace.threads[1].life.begin, 1500);
  EXPECT_EQ(trace.threads[1].life.end, 5000);
  const Slice& inner = trace.threads[0].slices.at(1);
  EXPECT_EQ(trace.names[inner.name].file, "parser.cpp");
  EXPECT_EQ(inner.depth, 1);
  EXPECT_EQ(inner.end - inner.begin, 300);
  EXPECT_EQ(trace.names[trace.threads[1].slices.at(0).name].text, "a\uFFFD</script>\n\"");
}

TEST(TraceReader, GivesBackEveryOtherEvent) {
  const Trace trace = parse_trace(test::write_trace(test::one_of_everything()), "trace");
  const Event& task = first_of(trace, EventKind::task);
  EXPECT_EQ(std::tuple(task.id, task.duration, task.value, task.bytes), std::tuple(7, 2500, 1400, 64));
  EXPECT_EQ(trace.label_sets[task.labels], (Labels{{"tenant", "acme"}}));
  const Event& state = first_of(trace, EventKind::state);
  EXPECT_EQ(trace.names[state.id].text, "reading");
  EXPECT_EQ(state.duration, 600);
  const Event& sample = first_of(trace, EventKind::cpu_sample);
  EXPECT_EQ(trace.names[trace.stacks[sample.id].at(0)].text, "parse");
  EXPECT_EQ(first_of(trace, EventKind::wait).duration, 2000);
  EXPECT_EQ(first_of(trace, EventKind::counter).number, 2.5);
  EXPECT_EQ(first_of(trace, EventKind::live_heap).bytes, 4096);
  EXPECT_EQ(trace.names[first_of(trace, EventKind::log).name].text, "cache miss");
}

TEST(TraceReader, SamplesInOneFunctionKeepTheirOwnLines) {
  const Trace trace =
      parse_trace(test::write_trace({{.kind = EventKind::cpu_sample, .time = 10, .value = 1, .id = 1},
                                     {.kind = EventKind::cpu_sample,
                                      .time = 20,
                                      .value = 1,
                                      .id = test::SampleDictionary::on_the_next_line}}),
                  "trace");
  const auto line_of = [&](std::size_t sample) {
    return trace.names[trace.stacks[trace.events.at(sample).id].at(0)].line;
  };
  EXPECT_EQ(std::pair(line_of(0), line_of(1)), std::pair(20, 21));
}

TEST(TraceReader, WarnsOfTheLinesInATraceOfTheFirstRelease) {
  const Trace trace = read_trace(test::source_dir() / "tests/compatibility/8672252/run/trace.pftrace");
  ASSERT_EQ(trace.warnings.size(), 1);
  EXPECT_NE(trace.warnings[0].find("on one of its lines"), std::string::npos);
}

TEST(TraceReader, AFileCutAnywhereGivesAnErrorOrAWarning) {
  const std::string whole = test::write_trace(test::one_of_everything());
  const std::size_t first_packet = 2 + whole[1];
  for (std::size_t size = 0; size < first_packet; ++size) {
    EXPECT_THROW(parse_trace(whole.substr(0, size), "trace"), Error);
  }
  for (std::size_t size = first_packet; size < whole.size(); ++size) {
    EXPECT_EQ(parse_trace(whole.substr(0, size), "trace").warnings.size(), 1) << size;
  }
}

TEST(TraceReader, AChangedByteNeverGivesANumberOutsideTheTables) {
  const std::string whole = test::write_trace(test::one_of_everything());
  std::size_t events = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 0x34;
    Trace trace;
    test::error_of([&] { trace = parse_trace(changed, "trace"); });
    for (const Event& event : trace.events) {
      ASSERT_LT(event.thread, trace.threads.size());
      ASSERT_TRUE(event.kind != EventKind::cpu_sample || event.id < trace.stacks.size());
      ASSERT_TRUE(event.kind != EventKind::task || event.name < trace.names.size());
    }
    events += trace.events.size();
  }
  EXPECT_GT(events, whole.size());
}

TEST(TraceReader, ReadsGzipUnderAnyName) {
  const test::TempFolder folder;
  const auto plain = folder.write("plain", test::write_trace(test::one_of_everything()));
  const auto zipped = folder.write("zipped", test::output_of({"gzip", "-c", plain}));
  EXPECT_TRUE(is_trace_file(zipped));
  EXPECT_FALSE(read_trace(zipped).events.empty());
  EXPECT_EQ(read_trace(zipped).events.size(), read_trace(plain).events.size());
}

TEST(TraceReader, NamesAFileThatIsNoTrace) {
  const test::TempFolder folder;
  const auto file = folder.write("notes.txt", "\nhello, world, and a good deal more\n");
  EXPECT_FALSE(is_trace_file(file));
  EXPECT_TRUE(test::error_of([&] { read_trace(file); }).starts_with(file.string() + " is not a trace"));
}

TEST(TraceReader, StopsAtTheMemoryLimitAndSaysSo) {
  const std::vector<Event> events(10'000, {.kind = EventKind::slice_begin, .name = 0, .time = 1});
  const Trace trace = parse_trace(test::write_trace(events), "trace", 1000 * sizeof(Slice));
  EXPECT_LE(trace.threads.at(0).slices.size(), 1000);
  EXPECT_FALSE(trace.threads.at(0).slices.empty());
  EXPECT_NE(trace.warnings.at(0).find("only its first part"), std::string::npos);
}

}  // namespace
}  // namespace pprofkit::trace
