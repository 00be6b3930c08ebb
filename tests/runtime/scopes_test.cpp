// `report --scopes` and the summary's table, judged by Perfetto's trace processor.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

std::string ask_scopes(const std::filesystem::path& source, const std::string& filter) {
  const TempFolder folder;
  output_of({pprofkit_program(), "report", "--scopes", "--json", "-o", folder / "scopes.json", source});
  return output_of({"jq", "-r", filter, folder / "scopes.json"});
}

TEST(ScopeTable, HasTheTimesThatPerfettoFinds) {
  const Recorded run({"--mode", "trace"}, {subject("labels"), "nested_scopes"});
  const std::string ours = ask_scopes(run / "", R"(.scopes | sort_by(.name)[] |
      [.name, .count, .total_ns, .self_ns, .mean_ns, .p99_ns, .max_ns] | join(" "))");
  const std::string theirs = trace_query(run / "trace.pftrace", R"(
      with own as (
        select s.name, s.dur,
               s.dur - ifnull((select sum(dur) from slice where parent_id = s.id), 0) self,
               exists (select 1 from ancestor_slice(s.id) a where a.name = s.name) is_inner,
               cume_dist() over (partition by s.name order by s.dur) share
        from slice s join thread_track t on t.id = s.track_id where s.category is null)
      select name || ' ' || count(*) || ' ' || sum(iif(is_inner, 0, dur)) || ' ' || sum(self) || ' ' ||
             (sum(dur) / count(*)) || ' ' || min(iif(share >= 0.99, dur, null)) || ' ' || max(dur) line
      from own group by name order by name)");
  EXPECT_EQ("line\n" + ours, theirs);
  EXPECT_THAT(ours, ContainsRegex("^batch 2 .*\ndescend 1500 .*\ngetter 1500 "));
  EXPECT_THAT(run.result.errors, ContainsRegex("count +total +self +mean +p99 +max +scope"));
  EXPECT_THAT(run.result.errors, ContainsRegex("1,500 .*s +descend"));
}

TEST(ScopeTable, SaysWhichScopesWereThrottled) {
  const Recorded run({"--mode", "trace"}, {subject("labels"), "getters", "10000000"});
  EXPECT_EQ(ask_scopes(run / "", R"(.scopes[] | [.name, .count, .throttled, .slices < .count] | join(" "))"),
            "caller 1 false false\ngetter 10000000 true true\n");
  EXPECT_THAT(run.result.errors, ContainsRegex("10,000,000 .*getter.*throttled: only [0-9,]+ timed"));

  std::filesystem::rename(run / "trace.pftrace", run.scratch / "alone");
  EXPECT_THAT(ask_scopes(run.scratch / "alone", ".warnings[]"),
              HasSubstr("throttled or dropped are not counted"));
}

TEST(ScopeTable, NeedsATrace) {
  const Recorded run({"--mode", "cpu"}, {subject("labels"), "getters", "1"});
  const base::ProcessResult result = run_pprofkit({"report", "--scopes", run / ""});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("trace"));
}

}  // namespace
}  // namespace pprofkit::test
