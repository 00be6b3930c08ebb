#include <csignal>

#include "report/reports.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Check : public ReportTest {
 protected:
  Check() {
    save("old", example(2500, 50'000));
    save("slower", example(3000, 50'000));
  }

  static profile::Profile example(std::int64_t parse, std::int64_t other) {
    return cpu_profile({{"main;handle;parse", parse, {{"tenant", "acme"}, {"task", "Get"}}},
                        {"main;other", other, {{"tenant", "globex"}}}});
  }

  base::ProcessResult check(const Arguments& arguments) const {
    return run_pprofkit(Arguments{"check"} + arguments, folder.path());
  }

  void save_heap(const std::string& name, std::int64_t period, std::int64_t objects) const {
    profile::Profile profile{.sample_types = {{"alloc_objects", "count"}, {"alloc_space", "bytes"}},
                             .period_type = {"space", "bytes"},
                             .period = period};
    profile::Builder builder(profile);
    builder.add_sample(std::vector{builder.add_frame("grow")}, std::vector{objects, objects * 100});
    save(name, profile);
  }

  void save_run(const std::string& name, std::int64_t calls, std::int64_t mean_ns,
                run::Mode mode = run::Mode::cpu) const {
    save(name + "/" + std::string(run::info(mode).file), example(2500, 50'000));
    run::write_run({.totals = {.process_cpu_ns = 1'000'000'000},
                    .tasks = {{.name = "Get",
                               .count = calls,
                               .cpu_ns = {.total = calls * mean_ns, .standard_deviation = 500}}}},
                   folder / name / "run.json");
  }
};

TEST_F(Check, NamesTheFunctionThatRegressedAndExitsOne) {
  const auto result = check({"--base", "old", "slower", "--max-increase", "5%"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.output,
              AllOf(ContainsRegex("regression +25s +30s +\\+20.0% +[0-9.]+% +self +parse"),
                    Not(HasSubstr("handle")), Not(HasSubstr("main")), HasSubstr("FAIL: 1 regression ")));
  EXPECT_EQ(check({"--base", "old", "slower", "--no-fail"}).status, 0);
}

TEST_F(Check, PassesTheSameAFasterAndAnAllowedRun) {
  EXPECT_THAT(check({"--base", "old", "old"}).output,
              testing::EndsWith("past the limit of 5% and past noise.\n"));
  const auto faster = check({"--base", "slower", "old"});
  EXPECT_EQ(faster.status, 0);
  EXPECT_THAT(faster.output, ContainsRegex("improvement .* parse"));
  const auto allowed = check({"--base", "old", "slower", "--max-increase=20%"});
  EXPECT_EQ(allowed.status, 0);
  EXPECT_THAT(allowed.output, ContainsRegex("within limit .* parse"));
}

TEST_F(Check, OutsideAGateAClearFallNeedsNoMoreSamples) {
  save("long", example(300, 100));
  save("short", example(0, 100));
  EXPECT_THAT(check({"--base=long", "short"}).output, HasSubstr("Too few samples"));
  EXPECT_THAT(check({"--base=long", "short", "--no-fail"}).output,
              AllOf(HasSubstr("to 1s; `parse` explains it.\n"), Not(HasSubstr("few samples"))));
}

TEST_F(Check, ACallerThatOnlyKeptItsShareExplainsNothing) {
  for (const int scale : {1, 2}) {
    save("times" + std::to_string(scale), cpu_profile({{"start;work;a", 3000 * scale},
                                                       {"start;work;b", 3000 * scale},
                                                       {"start;work;c", 2000 * scale},
                                                       {"start;tidy", 2000 * scale}}));
  }
  EXPECT_THAT(check({"--base=times1", "times2"}).output,
              testing::StartsWith("The total rose by 100.0%, from 100s to 200s.\n"));
}

TEST_F(Check, TheAdvisedLengthIsThatOfOneOfTheRepeatedRuns) {
  save("repeated/cpu.pprof", example(0, 100));
  run::write_run({.runs = std::vector<run::Repetition>(2)}, folder / "repeated/run.json");
  EXPECT_THAT(check({"--base=old", "repeated"}).output, HasSubstr("(about 21.6 s a run)"));
}

TEST_F(Check, OpensWithWhatHappenedToTheTotal) {
  save("doubled", example(5000, 100'000));
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"--base=old", "old"}, "The total stayed at 525s.\n"},
      {{"--base=old", "slower"}, "The total rose by 1.0%, from 525s to 530s, which is within noise.\n"},
      {{"--base=old", "doubled"}, "The total rose by 100.0%, from 525s to 1050s; `other` explains it.\n"},
      {{"--base=doubled", "old", "--by=function"},
       "The total fell by 50.0%, from 1050s to 525s; `other` explains it.\n"},
      {{"--base", save("empty", cpu_profile({})), "old"},
       "The total rose, from 0 to 525s; `other` explains it.\n"},
      {{"--base=old", "doubled", "--normalize"}, "The runs are scaled to equal totals"},
  };
  for (const auto& [arguments, opening] : cases) {
    EXPECT_THAT(check(arguments).output, testing::StartsWith(opening));
  }
}

TEST_F(Check, WorkThatMovedWhileTheTotalFellStillFailsButIsExplained) {
  save("tuned", cpu_profile({{"main;handle;parse", 2500}, {"main;faster", 8000}}));
  const std::string news = " total fell by 80.0%, but 1 row grew past the limit of 5% and past noise.";
  const auto gate = check({"--base=old", "tuned"});
  EXPECT_EQ(gate.status, 1);
  EXPECT_THAT(gate.output, AllOf(ContainsRegex("improvement [^\n]* other\n.*regression [^\n]* faster\n"),
                                 HasSubstr("--by total"), testing::EndsWith("FAIL: the" + news + "\n")));
  EXPECT_THAT(check({"--base=old", "tuned", "--markdown"}).output, testing::StartsWith("**FAIL: the" + news));
  EXPECT_EQ(check({"--base=old", "tuned", "--by=total"}).status, 0);

  const auto look = check({"--base=old", "tuned", "--no-fail"});
  EXPECT_EQ(look.status, 0);
  EXPECT_THAT(look.output, AllOf(testing::EndsWith("\nThe" + news + "\n"), testing::Not(HasSubstr("FAIL"))));
}

TEST_F(Check, JudgesOnlyWhatItIsAskedTo) {
  EXPECT_EQ(check({"--base=old", "slower", "--by=total"}).status, 0);
  EXPECT_EQ(check({"--base=old", "slower", "--ignore=parse"}).status, 0);
  EXPECT_EQ(check({"--base=old", "slower", "--min-share=10%"}).status, 0);
  EXPECT_EQ(check({"--base=old", "slower", "--noise=10%"}).status, 0);
  EXPECT_THAT(check({"--base=old", "slower", "--by=label:tenant"}).output,
              ContainsRegex("regression .* label tenant +acme"));
  EXPECT_THAT(check({"--base=old", "slower", "--by=task"}).output,
              ContainsRegex("regression .* label task +Get"));
}

TEST_F(Check, NormalizingComparesShares) {
  save("longer", example(5000, 100'000));
  save("longer-and-slower", example(6000, 100'000));
  EXPECT_EQ(check({"--base=old", "longer"}).status, 1);
  EXPECT_EQ(check({"--base=old", "longer", "--normalize"}).status, 0);
  EXPECT_EQ(check({"--base=old", "longer-and-slower", "--normalize"}).status, 1);
}

TEST_F(Check, SeveralRunsShowThatTheMachineIsNoisy) {
  save("fast", example(2000, 40'000));
  save("slow", example(3000, 60'000));
  EXPECT_EQ(check({"--base=old", "slow"}).status, 1);
  EXPECT_EQ(check({"--base=old", "--base=fast", "--base=slow", "slow", "slow", "old"}).status, 0);
}

TEST_F(Check, TheMachinesSpeedExcusesOnlyWhatTheRestOfTheProgramShares) {
  const auto runs = [&](const std::string& flag, const std::string& name, std::int64_t parse,
                        std::int64_t other) {
    Arguments arguments;
    for (const int speed : {90, 100, 110}) {
      const std::string file =
          save(name + std::to_string(speed), example(parse * speed / 100, other * speed / 100));
      arguments.push_back(flag + file);
    }
    return arguments;
  };
  const Arguments base = runs("--base=", "base", 2500, 5000);
  EXPECT_EQ(check(base + runs("", "alone", 3000, 5000)).status, 1);
  EXPECT_EQ(check(base + runs("", "together", 3000, 6000)).status, 0);
  EXPECT_EQ(check(base + runs("", "others-tuned", 2650, 2000)).status, 0);
}

TEST_F(Check, ASmallFunctionMayMoveByALittleOfTheTotal) {
  const std::string base = "--base=" + save("small", example(30, 5000));
  EXPECT_EQ(check({base, save("contended", example(120, 5000))}).status, 0);
  EXPECT_EQ(check({base, "contended", "--noise=0"}).status, 1);
  EXPECT_EQ(check({base, save("worse", example(150, 5000))}).status, 1);
}

TEST_F(Check, WithTooFewSamplesItSaysHowLongToRun) {
  save("short", example(10, 90));
  save("short-slower", example(15, 100));
  const auto result = check({"--base=short", "short-slower"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.output,
              AllOf(HasSubstr("Too few samples: one side has 100"), HasSubstr("(about 43.3 s a run)")));
  EXPECT_EQ(check({"--base=short", "short-slower", "--require-samples"}).status, 2);
  EXPECT_THAT(check({"--base=old", save("empty", cpu_profile({}))}).output, HasSubstr("one side has 0"));
}

TEST_F(Check, ExactHeapProfilesHaveNoNoiseAndSampledOnesDo) {
  for (const auto& [period, status] : {std::pair(1, 1), {524'288, 0}}) {
    save_heap("before", period, 100'000);
    save_heap("after", period, 106'000);
    const auto result = check({"--base=before", "after"});
    EXPECT_EQ(result.status, status);
    EXPECT_EQ(result.output.find("--heap-interval exact") != std::string::npos, period > 1);
  }
}

TEST_F(Check, TasksAreComparedPerCallByTheirExactMeters) {
  for (const run::Mode mode : {run::Mode::cpu, run::Mode::trace}) {
    const std::string name(run::mode_name(mode));
    save_run(name + "1", 1000, 2000, mode);
    save_run(name + "2", 3000, 2020, mode);
    save_run(name + "3", 500, 2400, mode);
    const Arguments base =
        mode == run::Mode::cpu ? Arguments{"--by=task", "--base=cpu1"} : Arguments{"--base=trace1"};
    EXPECT_EQ(check(base + Arguments{name + "2"}).status, 0);
    EXPECT_THAT(check(base + Arguments{name + "3"}).output,
                ContainsRegex("regression +2us +2.40us .* task, per call +Get"));
  }
}

TEST_F(Check, MarkdownAndJsonKeepNamesAsText) {
  save("odd", cpu_profile({{"operator|`<b>\n", 9000}}));
  EXPECT_THAT(check({"--markdown", "--base=old", "odd"}).output,
              AllOf(testing::StartsWith("**FAIL"), HasSubstr("| new | "),
                    HasSubstr("| self | `` operator\\|`<b>\\n `` |\n")));
  check({"--json", "-o", "out", "--base=old", "odd"});
  EXPECT_EQ(output_of({"jq", "-r", R"(.passed, (.rows[] | select(.verdict == "regression") | .name))",
                       folder / "out"}),
            "false\noperator|`<b>\n\n");
}

TEST_F(Check, ErrorsExitTwoAndAGateOnNothingIsOne) {
  save_heap("heap", 1, 1);
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"old"}, "missing --base"},
      {{"--base=absent", "old"}, "absent"},
      {{"--base=heap", "old"}, "measure different things"},
      {{"--base=old", "old", "--max-increase=0.05"}, "expected a percentage"},
      {{"--base=old", "old", "--by=colour"}, "expected total, function"},
      {{"--base=old", "old", "--by=label:tennant"}, "no sample has the label"},
      {{"--base=old", "old", "--focus=prase"}, "nothing to compare"},
      {{"--base=old", "old", "--by=total", "--normalize"}, "could never fail"},
  };
  for (const auto& [arguments, message] : cases) {
    const auto result = check(arguments);
    EXPECT_EQ(result.status, 2) << message;
    EXPECT_THAT(result.errors, HasSubstr(message));
  }
}

TEST_F(Check, ACallerIsNamedOnlyIfNothingOfItsOwnBelowItIs) {
  const auto regressions = [&](const std::string& before, const std::string& after) {
    check({"--json", "-o", "out", "--base", folder.write("a", before + "main;rest 900000\n"),
           folder.write("b", after + "main;rest 900000\n")});
    return output_of(
        {"jq", "-cj", R"([.rows[] | select(.verdict == "regression") | .name])", folder / "out"});
  };
  EXPECT_EQ(regressions("main;a;b;a;c 5000\n", "main;a;b;a;c 10000\n"), R"(["c"])");
  EXPECT_EQ(regressions("main;a;b;std::sort 5000\n", "main;a;b;std::sort 10000\n"), R"(["std::sort","b"])");
  EXPECT_EQ(regressions("main;a;b;rest 5000\n", "main;a;b;rest 10000\n"), R"(["b"])");
}

TEST_F(Check, ALossRefusesOnlyIfItCouldChangeTheVerdict) {
  const auto status_with = [&](const run::FactKey& key, std::int64_t count, const Arguments& arguments) {
    run::Run run{.totals = {.cpu_ns = 525'000'000'000, .cpu_samples = 52'500}};
    run::add_fact(run, key, count);
    save("lossy/cpu.pprof", example(2500, 50'000));
    run::write_run(run, folder / "lossy/run.json");
    return check(arguments).status;
  };
  const Arguments as_new{"--base=old", "lossy"};
  const Arguments as_old{"--base=lossy", "slower"};
  EXPECT_EQ(status_with("incomplete", 1, as_new), 2);
  EXPECT_EQ(status_with("incomplete", 1, as_old), 2);
  EXPECT_EQ(status_with("stacks_shortened", 40, as_new), 0);
  EXPECT_EQ(status_with("heap_samples_dropped", 1'000'000, as_new), 0);
  EXPECT_EQ(status_with("cpu_missing", 100'000'000, as_new), 0);
  EXPECT_EQ(status_with("cpu_missing", 100'000'000, as_old), 1);
  EXPECT_EQ(status_with("cpu_missing", 60'000'000'000, as_new), 2);
  EXPECT_EQ(status_with("cpu_missing", 60'000'000'000, as_old), 2);
  EXPECT_EQ(status_with("cpu_without_stacks", 400'000'000'000, as_new), 2);
  EXPECT_EQ(status_with("cpu_without_stacks", 400'000'000'000, as_new + Arguments{"--by=total"}), 0);
}

TEST_F(Check, AnyCostCanBeJudgedPerCallOfATask) {
  save_run("many", 1000, 2000);
  save_run("few", 500, 2000);
  EXPECT_EQ(check({"--base=many", "few"}).status, 0);
  const auto result = check({"--base=many", "few", "--per=Get"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.output, HasSubstr("The total for one call of Get rose by 100.0%"));
  EXPECT_THAT(check({"--base=many", "few", "--per=Put"}).errors, HasSubstr("no calls of the task"));
}

TEST_F(Check, TheFastStartOfOneSideIsNoRegression) {
  const auto status_with = [&](std::int64_t fast_samples) {
    save("plain/cpu.pprof", cpu_profile({{"main;work", 50'000}}));
    save("fast/cpu.pprof", cpu_profile({{"main;work", 55'000}}));
    run::write_run({.totals = {.cpu_ns = 150'000'000, .fast_samples = fast_samples}},
                   folder / "fast/run.json");
    return check({"--base=plain", "fast"}).status;
  };
  EXPECT_EQ(status_with(0), 1);
  EXPECT_EQ(status_with(600), 0);
}

TEST_F(Check, ThreeRunsInAllAreEnoughToSeeADoubling) {
  const auto result = check({"--base", folder.write("a", "work 10000\n"), folder.write("b", "work 20000\n"),
                             folder.write("c", "work 21000\n")});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.output, ContainsRegex("regression .* \\+105.0% +4[0-9.]+% +total"));
}

TEST_F(Check, NoiseFarPastTheLimitIsAShortage) {
  const Arguments runs{"--base", folder.write("a", "work 10000\n"), folder.write("b", "work 10000\n"),
                       folder.write("c", "work 16000\n")};
  const auto result = check(runs);
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.output, HasSubstr("but the runs are too noisy to judge"));
  EXPECT_EQ(check(runs + Arguments{"--require-samples"}).status, 2);
}

TEST_F(Check, ACrashIsAnErrorAndSoIsAnEarlyEndThatSavesTime) {
  save("run/cpu.pprof", example(2000, 40'000));
  const auto ended_by = [&](int signal) {
    run::write_run({.exit_signal = signal}, folder / "run/run.json");
    return check({"--base=old", "run"});
  };
  for (const int signal : {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE}) {
    const auto result = ended_by(signal);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.errors, HasSubstr("run: the program crashed with SIG"));
  }
  const auto killed = ended_by(SIGKILL);
  EXPECT_EQ(killed.status, 2);
  EXPECT_THAT(killed.errors, HasSubstr("killed by SIGKILL"));
  EXPECT_EQ(check({"--base=run", "run"}).status, 0);
  EXPECT_EQ(ended_by(SIGTERM).errors, "");
  EXPECT_EQ(ended_by(SIGINT).errors, "");
}

}  // namespace
}  // namespace pprofkit::test
