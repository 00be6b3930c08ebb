#include <gmock/gmock.h>

#include "base/format.hpp"
#include "run/fact_kinds.hpp"
#include "support/testing.hpp"

namespace pprofkit::run {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

Run reread(const std::string& json) {
  const test::TempFolder folder;
  return read_run(folder.write("run.json", json));
}

TEST(Facts, AreRepeatedForOldReaders) {
  run::Run run;
  add_fact(run, "stacks_shortened", 2);
  add_fact(run, "stacks_shortened", 1000);
  add_fact(run, "tasks_dropped", 0);
  add_fact(run, "cpu_missing", 2'000'000'000);
  const run::Run read = reread(to_json(run));
  ASSERT_THAT(read.facts, ElementsAre(Field(&Fact::count, 1002), Field(&Fact::key, "cpu_missing")));
  EXPECT_THAT(read.drops, ElementsAre(testing::Pair("stacks shortened", 1002)));
  EXPECT_THAT(read.warnings, ElementsAre(HasSubstr("2.00 s of CPU is missing")));
  EXPECT_EQ(to_json(read), to_json(run));
  EXPECT_TRUE(affects(read.facts[0], "wall"));
  EXPECT_FALSE(affects(read.facts[0], "mem"));
  EXPECT_TRUE(affects(read.facts[1], "mem"));
}

TEST(Facts, AreFoundInAFileThatHasNone) {
  const run::Run read = reread(R"json({"format_version": 1, "drops": {"heap samples dropped": 7},
      "warnings": ["cannot upload", "the trace reached 1.00 GB and ends there."]})json");
  ASSERT_THAT(read.facts,
              ElementsAre(Field(&Fact::key, "heap_samples_dropped"), Field(&Fact::key, "trace_full")));
  EXPECT_EQ(read.facts[0].count, 7);
  EXPECT_EQ(read.facts[0].harm, "total");
  EXPECT_EQ(read.facts[1].text, read.warnings.at(1));
}

TEST(Facts, OfOneKeyAreFewWhateverTheirDetails) {
  run::Run run;
  for (int pid = 0; pid < 1000; ++pid) {
    add_fact(run, "cpu_without_stacks", 1, std::to_string(pid));
  }
  ASSERT_EQ(run.facts.size(), 21);
  EXPECT_EQ(run.facts.back().count, 980);
}

TEST(Facts, AreAllWordedAndInTheManual) {
  const std::string manual = read_file(test::source_dir() / "docs" / "files.md");
  FactKey key = "never_on";
  for (const FactKind& kind : fact_kinds) {
    run::Run run;
    key.kind = &kind;
    add_fact(run, key, 1, "detail");
    const Fact& fact = run.facts.at(0);
    EXPECT_THAT(fact.harm, testing::AnyOf("total", "shares", "detail"));
    EXPECT_TRUE(manual.find("| `" + fact.key + "` | " + fact.harm + " | " + base::join(fact.affects, " ") +
                            " |") != std::string::npos)
        << fact.key;
  }
}

}  // namespace
}  // namespace pprofkit::run
