#include <algorithm>

#include <gtest/gtest.h>

#include "sample_trace.hpp"
#include "support/testing.hpp"
#include "trace/activity.hpp"
#include "trace/reader.hpp"

namespace pprofkit::trace {
namespace {

// Perfetto's own trace processor is the judge. Each query gives one cell.
std::string perfetto_answers(const std::vector<Event>& events, const std::vector<std::string>& queries) {
  const test::TempFolder folder;
  std::string sql = "select (select count(*) from stats where value > 0 and severity != 'info') || ' errors'";
  for (const std::string& query : queries) {
    sql += " as answer union all select (" + query + ")";
  }
  return test::trace_query(folder.write("trace.pftrace", test::write_trace(events)), sql);
}

TEST(TraceWriter, PerfettoReadsEveryKindOfEvent) {
  const std::vector<std::string> queries{
      "select group_concat(ts || '+' || dur) from slice where name = 'handle'",
      "select depth || ' ' || extract_arg(arg_set_id, 'source.file_name') from slice where name = 'parse'",
      "select dur from slice where name like 'a%</script>%'",
      "select group_concat(dur) from slice where name = 'task: handle'",
      "select extract_arg(arg_set_id, 'debug.tenant') from slice where name = 'task: handle' and ts = 2000",
      "select count(*) from flow",
      R"(select group_concat(name || '=' || dur)
         from (select * from slice where category in ('state', 'log', 'wait') order by ts, name))",
      R"(select group_concat(name || '=' || top)
         from (select name, max(value) as top from counter
               join process_counter_track track on track_id = track.id group by name))",
      "select group_concat(name) from thread where tid > 0",
      R"(select group_concat(frame.name) from perf_sample
         join stack_profile_callsite site on callsite_id = site.id
         join stack_profile_frame frame on frame_id = frame.id)"};
  EXPECT_EQ(perfetto_answers(test::one_of_everything(), queries),
            "answer\n0 errors\n2000+1000\n1 parser.cpp\n1000\n2500,3000\nacme\n1\n"
            "conn: reading=600,waiting: lock=2000,cache miss=0\n"
            "CPU use (cores)=0.3,Live heap=4096.0,Threads=2.0,queue=2.5\nmain,renamed\nparse,<unknown>\n");
}

TEST(TraceWriter, AWindowFromTheMiddleOfARunIsBalanced) {
  EXPECT_EQ(perfetto_answers({{.kind = EventKind::slice_end, .time = 100},
                              {.kind = EventKind::slice_begin, .name = 0, .time = 200},
                              {.kind = EventKind::slice_begin, .name = 1, .time = 300},
                              {.kind = EventKind::slice_end, .thread = 1, .time = 900}},
                             {"select group_concat(name || '=' || dur) from slice"}),
            "answer\n0 errors\nhandle=700,parse=600\n");
}

TEST(TraceActivity, ThreadsThatShareACoreUseOneCore) {
  constexpr std::int64_t ms = 1'000'000;
  const std::vector<CpuStep> sharing{{40 * ms, 10 * ms}, {80 * ms, 10 * ms}};
  std::vector<Load> loads;
  for (int thread = 0; thread < 4; ++thread) {
    add_loads(sharing, 0, loads);
  }
  std::vector<double> cores;
  for (const Point& point : cpu_use(loads, {0, 100 * ms})) {
    cores.push_back(point.value);
  }
  EXPECT_EQ(cores, (std::vector<double>{1, 1, 1, 1, 1, 1, 1, 1, 0, 0}));
}

TEST(TraceWriter, HoldsNeitherSamplesNorEndedThreadsUntilItFinishes) {
  constexpr std::int64_t ms = 1'000'000;
  std::vector<Event> events;
  // Each thread lives for 4 ms and uses half of them; thread 0 lives throughout.
  for (std::uint32_t thread = 1; thread <= 40'000; ++thread) {
    const std::int64_t time = 4 * ms * thread;
    events.push_back({.kind = EventKind::thread_begin, .thread = thread == 1 ? 0 : thread, .time = time});
    events.push_back(
        {.kind = EventKind::cpu_sample, .thread = thread, .time = time + 4 * ms, .value = 2 * ms, .id = 1});
    events.push_back({.kind = EventKind::thread_end, .thread = thread, .time = time + 4 * ms});
  }
  std::string bytes;
  test::SampleDictionary dictionary;
  Writer writer([&](std::string_view piece) { bytes += piece; }, dictionary);
  for (const Event& event : events) {
    writer.add(event);
  }
  EXPECT_GT(std::ranges::count(parse_trace(bytes, "unfinished").events, EventKind::cpu_sample, &Event::kind),
            35'000);
  writer.finish();
  const test::TempFolder folder;
  EXPECT_EQ(test::trace_query(folder.write("trace.pftrace", bytes), R"(select
      (select count(*) from perf_sample) as samples,
      (select count(*) from process_counter_track) as tracks,
      (select round(avg(value), 1) from counter join process_counter_track t on track_id = t.id where name like 'CPU%') as cores)"),
            "samples\ttracks\tcores\n40000\t2\t0.5\n");
}

TEST(TraceWriter, HandsOnBytesBeforeItFinishes) {
  std::size_t written = 0;
  test::SampleDictionary dictionary;
  Writer writer([&](std::string_view piece) { written += piece.size(); }, dictionary);
  for (std::int64_t time = 0; time < 200'000; time += 2) {
    writer.add({.kind = EventKind::slice_begin, .name = 0, .time = time});
    writer.add({.kind = EventKind::slice_end, .time = time + 1});
  }
  const std::size_t before = written;
  writer.finish();
  EXPECT_GT(before, written * 9 / 10);
}

}  // namespace
}  // namespace pprofkit::trace
