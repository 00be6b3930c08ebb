// `record --pid`, on programs that were started without pprofkit.

#include <csignal>
#include <random>
#include <thread>

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "record/attach/permission.hpp"
#include "record/proc_files.hpp"
#include "run/continuous.hpp"
#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

struct Target : base::Process {
  explicit Target(const Words& command)
      : base::Process({.arguments = command}), id(wait_until_ready(*this)) {}

  Facts work() const {
    signal(SIGUSR1);
    if (!eventually([&] { return read_facts(output()).contains("done"); })) {
      throw Error("the program did not finish: " + output() + errors());
    }
    return read_facts(output());
  }

  // Whether any of its threads is stopped or traced.
  bool is_held() const {
    return std::ranges::any_of(record::list_threads(id), [&](pid_t tid) {
      const std::string status = record::read_thread_file(id, tid, "status");
      return record::proc_field(status, "State").find("stop") != std::string::npos ||
             std::atoi(record::proc_field(status, "TracerPid").c_str()) != 0;
    });
  }

  pid_t id;
};

// It is recording once it has been made.
struct Attached : Scratch, RunFolder {
  Attached(pid_t pid, bool may_use_perf, const Words& options = {},
           const Words& program = {pprofkit_program()})
      : RunFolder(scratch / "run"),
        recorder({.arguments = program + Words{"record", "--pid", std::to_string(pid), "-o", "run"} + options,
                  .environment = {{"PPROFKIT_PERF", may_use_perf ? "1" : "0"}},
                  .directory = scratch.path(),
                  .own_process_group = true}) {
    fs::permissions(scratch.path(), fs::perms::all);
    eventually([&] { return recorder.errors().find('\n') != std::string::npos; });
    if (recorder.errors().find("recording process") == std::string::npos) {
      throw Error(recorder.errors());
    }
  }

  void stop() {
    recorder.signal(SIGINT);
    const base::ProcessResult result = recorder.wait();
    EXPECT_EQ(result.status, 0) << result.errors;
  }

  // Stops come at random, and on a busy machine less often than they should.
  double tolerance() const {
    const auto total = static_cast<double>(sum("cpu"));
    return run().engine == "ptrace" ? std::max(cpu_tolerance(), 2 * total / std::sqrt(sum("samples")))
                                    : cpu_tolerance();
  }

  base::Process recorder;
};

// Copies of the programs, and the words that run one of them as a user without privileges.
struct Unprivileged {
  Unprivileged() { copy_for_anyone(folder, subject("attached")); }

  Words command(const std::string& program) const {
    const Words as_nobody{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};
    return (getuid() == 0 ? as_nobody : Words{}) + Words{folder / "bin" / program};
  }

  TempFolder folder;
};

std::string refusal(pid_t pid, bool may_use_perf, const Words& options = {},
                    const Words& program = {pprofkit_program()}) {
  const TempFolder folder;
  fs::permissions(folder.path(), fs::perms::all);
  const base::ProcessResult result = base::run_process(
      {.arguments =
           program + Words{"record", "--pid", std::to_string(pid), "--duration=1", "-o", "run"} + options,
       .environment = {{"PPROFKIT_PERF", may_use_perf ? "1" : "0"}},
       .directory = folder.path()});
  EXPECT_EQ(result.status, 2);
  EXPECT_TRUE(fs::is_empty(folder.path()));
  return result.errors;
}

// The parameter says whether perf events may be used, where the machine allows them.
using Attach = ::testing::TestWithParam<bool>;
INSTANTIATE_TEST_SUITE_P(By, Attach, ::testing::Bool(),
                         [](const auto& each) { return each.param ? "perf" : "stops"; });

TEST_P(Attach, ChargesOldAndNewThreadsAsTheirOwnClocksDo) {
  for (const char* program : {"attached", "attached_static"}) {
    SCOPED_TRACE(program);
    Target target({subject(program), "phases"});
    Attached run(target.id, GetParam(), {"--mode", "cpu,wall"});
    const Facts facts = target.work();
    run.stop();
    EXPECT_NEAR(run.sum("cpu"), facts["cpu"], 20 * ms);
    EXPECT_NEAR(run.run().totals.process_cpu_ns, facts["cpu"], 20 * ms);
    for (const auto& [function, root] : {std::pair("in_first_thread", "main"),
                                         {"in_old_thread", "old_thread"},
                                         {"in_new_thread", "new_thread"}}) {
      EXPECT_NEAR(run.sum("cpu", {.under = function}), facts[function], run.tolerance()) << function;
      EXPECT_GE(run.sum("cpu", {.under = root}), run.sum("cpu", {.under = function})) << function;
    }
    EXPECT_EQ(run.sum("cpu", {.under = "before_attaching"}), 0);
    EXPECT_GT(run.sum("cpu", {.labels = {{"thread", "newcomer"}}}), 100 * ms);
    EXPECT_NEAR(run.sum("wall", {.under = "nap", .labels = {{"wait", "sleep"}}}), facts["nap"],
                facts["nap"] * 0.33);
    EXPECT_NEAR(run.sum("wall", {.labels = {{"thread", program}}}), run.run().duration_ns,
                run.run().duration_ns * 0.1);
    EXPECT_EQ(run.run().command, (Words{subject(program), "phases"}));
    EXPECT_EQ(run.run().totals.threads, 3);
    EXPECT_EQ(run.has_fact("sampled_by_stops"), run.run().engine == "ptrace");
    EXPECT_FALSE(run.has_fact("names_missing") || run.has_fact("stacks_shortened")) << run.warnings();
    target.signal(SIGUSR1);
    EXPECT_EQ(target.wait().status, 0);
  }
}

TEST_P(Attach, GivesAFolderLikeAnyOtherAndLeavesTheProcessRunning) {
  Target target({subject("attached"), "busy"});
  Attached run(target.id, GetParam(), {"--duration", "1s", "--every", "0.3"});
  EXPECT_EQ(run.recorder.wait().status, 0);
  EXPECT_FALSE(target.wait_for(std::chrono::milliseconds(0)));
  EXPECT_FALSE(target.is_held());
  EXPECT_GE(run.run().duration_ns, 1000 * ms);
  EXPECT_FALSE(run.run().exit_code);
  EXPECT_FALSE(run::list_interval_files(run / "").empty());
  EXPECT_THAT(output_of({pprofkit_program(), "check", "--by", "total", "--base", run / "cpu.pprof",
                         run / "cpu.pprof"}),
              HasSubstr("PASS"));
  EXPECT_THAT(go_pprof({"-top", run / "cpu.pprof"}), HasSubstr("in_first_thread"));
  EXPECT_THAT(output_of({pprofkit_program(), "report", "--list", "busy", run / "cpu.pprof"}),
              HasSubstr("attached.c"));
}

TEST_P(Attach, EndsWithTheProcess) {
  Target target({subject("attached"), "without_first_thread"});
  Attached run(target.id, GetParam());
  const Facts facts = target.work();
  target.signal(SIGUSR1);
  EXPECT_EQ(run.recorder.wait().status, 0);
  EXPECT_EQ(target.wait().status, 0);
  EXPECT_NEAR(run.sum("cpu", {.under = "carry_on"}), facts["in_first_thread"], run.tolerance());
}

TEST_P(Attach, NamesEachPluginThatIsLoadedAtOneAddress) {
  const TempFolder folder;
  fs::copy_file(subject("libplugin_a.so"), folder / "plugin.so");
  fs::copy_file(subject("libplugin_b.so"), folder / "rebuilt.so");
  for (const Words& plugins : {Words{subject("libplugin_a.so"), subject("libplugin_b.so")},
                               Words{folder / "plugin.so", folder / "plugin.so", folder / "rebuilt.so"}}) {
    Target target(Words{subject("attached"), "plugins"} + plugins);
    Attached run(target.id, GetParam());
    const Facts facts = target.work();
    run.stop();
    EXPECT_NEAR(run.sum("cpu", {.under = "plugin_a_work"}), facts["early"], run.tolerance());
    EXPECT_NEAR(run.sum("cpu", {.under = "plugin_b_work"}), facts["late"], run.tolerance());
  }
}

TEST_P(Attach, DoesNotChargeACallForTheWaitThatFollowsIt) {
  Target target({subject("attached"), "waking"});
  Attached run(target.id, GetParam());
  target.work();
  run.stop();
  if (!run.has_fact("stops_biased")) {
    EXPECT_LT(run.sum("cpu", {.under = "wake_reader"}), run.sum("cpu", {.under = "main"}) / 3);
  }
}

TEST_P(Attach, FollowsAnExec) {
  Target target({subject("attached"), "exec", subject("attached_static")});
  Attached run(target.id, GetParam());
  const Facts facts = target.work();
  run.stop();
  EXPECT_NEAR(run.sum("cpu", {.under = "exec"}), facts["in_old_thread"], run.tolerance());
  EXPECT_NEAR(run.sum("cpu", {.under = "work"}), facts["in_first_thread"], run.tolerance());
  EXPECT_EQ(run.run().processes.back().executable, fs::canonical(subject("attached_static")));
}

// Without privileges, a library that was deleted before attaching cannot be opened.
TEST_P(Attach, NeverTakesNamesFromAFileThatHasReplacedTheLoadedOne) {
  const Unprivileged user;
  const auto put = [&](const std::string& from, const std::string& to) {
    fs::remove(user.folder / to);
    fs::copy_file(subject(from), user.folder / to);
    fs::permissions(user.folder / to, fs::perms::all);
  };
  put("libplugin_a.so", "plugin.so");
  Target target(user.command("attached") +
                Words{"plugins", user.folder / "plugin.so", user.folder / "plugin.so"});
  put("libplugin_b.so", "plugin.so");
  put("attached_static", "bin/attached");
  Attached run(target.id, GetParam(), {}, user.command("pprofkit"));
  const Facts facts = target.work();
  run.stop();
  EXPECT_NEAR(run.sum("cpu", {.under = "plugins"}), facts["early"] + facts["late"], run.tolerance());
  EXPECT_NEAR(run.sum("cpu", {.under = "plugin_b_work"}), facts["late"], run.tolerance());
  EXPECT_THAT(run.warnings(), HasSubstr("plugin.so is not the build that was profiled"));
}

TEST_P(Attach, ReadsFilesInTheMountNamespaceOfTheProcess) {
  const TempFolder folder;
  fs::copy_file(subject("libplugin_b.so"), folder / "early.so");
  const std::string script = R"(mount -t tmpfs none "$0" && cp "$1" "$0/program" && cp "$2" "$0/early.so" &&
                                cp "$3" "$0/late.so" && exec "$0/program" plugins "$0/early.so" "$0/late.so")";
  Target target({"unshare", "-Urm", "sh", "-c", script, folder.path(), subject("attached"),
                 subject("libplugin_a.so"), subject("libplugin_b.so")});
  Attached run(target.id, GetParam());
  const Facts facts = target.work();
  target.signal(SIGUSR1);
  EXPECT_EQ(run.recorder.wait().status, 0);
  EXPECT_NEAR(run.sum("cpu", {.under = "plugin_a_work"}), facts["early"], run.tolerance());
  EXPECT_NEAR(run.sum("cpu", {.under = "plugin_b_work"}), facts["late"], run.tolerance());
  EXPECT_NEAR(run.sum("cpu", {.under = "plugins"}), facts["early"] + facts["late"], run.tolerance());
  EXPECT_FALSE(run.has_fact("names_missing")) << run.warnings();
}

TEST_P(Attach, CountsTimeInTheKernelAndSaysIfItHasNoStacks) {
  const Unprivileged user;
  for (const Words& program : {Words{pprofkit_program()}, user.command("pprofkit")}) {
    Target target(user.command("attached") + Words{"kernel"});
    Attached run(target.id, GetParam(), {}, program);
    const Facts facts = target.work();
    run.stop();
    const char* function = run.has_fact("kernel_time_without_stacks") ? "[kernel]" : "read_zeros";
    EXPECT_NEAR(run.sum("cpu"), facts["read_zeros"], 20 * ms);
    EXPECT_GT(run.sum("cpu", {.under = function, .labels = {{"cpu_mode", "kernel"}}}),
              facts["read_zeros"] / 2);
  }
}

TEST_P(Attach, CountsThreadsThatAreTooBriefToSample) {
  Target target({subject("attached"), "brief_threads"});
  Attached run(target.id, GetParam());
  const Facts facts = target.work();
  run.stop();
  EXPECT_NEAR(run.sum("cpu"), facts["cpu"], facts["cpu"] * 0.2);
  EXPECT_TRUE(run.has_fact("attached_cpu_unseen") ||
              run.sum("cpu", {.in = "[not sampled]"}) < facts["cpu"] / 5);
}

TEST_P(Attach, SaysIfThreadsAreAllSampledAtTheSameAge) {
  Target target({subject("attached"), "brief_threads", "5"});
  Attached run(target.id, GetParam());
  target.work();
  run.stop();
  EXPECT_EQ(run.has_fact("brief_threads_biased"), run.run().engine == "perf_events");
}

TEST_P(Attach, SaysThatAStackWasLargerThanItsCopy) {
  Target target({subject("attached"), "deep"});
  Attached run(target.id, GetParam());
  const Facts facts = target.work();
  run.stop();
  EXPECT_NEAR(run.sum("cpu", {.under = "[truncated]"}), facts["in_first_thread"], run.tolerance());
  EXPECT_GT(run.sum("cpu", {.under = "deep"}), 0);
  EXPECT_TRUE(run.has_fact("stacks_shortened"));
}

TEST_P(Attach, DoesNoHarmWhenTheRecorderIsKilledAtAnyMoment) {
  Target target({subject("attached"), "fragile"});
  std::minstd_rand random(std::random_device{}());
  for (int round = 0; round < 12; ++round) {
    Attached run(target.id, GetParam(), {"--mode", "cpu,wall"});
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 150'000));
    run.recorder.signal(SIGKILL);
    run.recorder.wait();
    ASSERT_TRUE(eventually([&] { return !target.is_held(); }));
  }
  Attached run(target.id, GetParam());
  ASSERT_TRUE(
      eventually([&] { return fs::exists(run / "cpu.pprof") && run.run().totals.cpu_samples > 200; }));
  run.stop();
  EXPECT_EQ(target.work()["harms"], 0) << target.output();
}

TEST(Stops, LoseNoSignalWhenTheHelperIsKilledToo) {
  Target target({subject("attached"), "signalled"});
  for (int round = 0; round < 12; ++round) {
    Attached run(target.id, false);
    pid_t tracer = 0;
    const auto is_traced = [&](pid_t tid) {
      const std::string status = record::read_thread_file(target.id, tid, "status");
      // While a thread is being let go, the kernel may name its real parent, which is this test.
      const pid_t named = std::atoi(record::proc_field(status, "TracerPid").c_str());
      return (tracer = named == getpid() ? 0 : named) != 0;
    };
    ASSERT_TRUE(eventually([&] {
      for (int look = 0; look < 1000 && !is_traced(record::list_threads(target.id).back());) {
        ++look;
      }
      return tracer != 0;
    }));
    kill(tracer, SIGKILL);
    ASSERT_TRUE(eventually([&] { return !target.is_held(); }));
    run.stop();
  }
  EXPECT_EQ(target.work()["harms"], 0) << target.output();
}

TEST(Stops, HoldNothingWhileTheRecorderIsSuspendedAndResumeNothing) {
  Target target({subject("attached"), "busy"});
  Attached run(target.id, false);
  for (int round = 0; round < 20; ++round) {
    run.recorder.signal(SIGSTOP);
    ASSERT_TRUE(eventually([&] { return !target.is_held(); }));
    run.recorder.signal(SIGCONT);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  target.signal(SIGSTOP);
  run.stop();
  EXPECT_TRUE(eventually(
      [&] { return record::proc_field(record::read_process_file(target.id, "status"), "State")[0] == 'T'; }));
}

TEST(Stops, SpareAThreadWhoseWritesTheyWouldCutShort) {
  Target target({subject("attached"), "piping"});
  Attached run(target.id, false);
  ASSERT_TRUE(
      eventually([&] { return fs::exists(run / "cpu.pprof") && run.run().totals.cpu_samples > 100; }));
  run.stop();
  EXPECT_EQ(target.work()["harms"], 0) << target.output();
  EXPECT_TRUE(run.has_fact("threads_not_stopped"));
  EXPECT_GT(run.sum("cpu", {.under = "read_slowly"}), 0);
  EXPECT_GT(run.sum("cpu", {.in = "[not sampled]"}), 0);
}

TEST(Stops, CutACopyBetweenFilesShortAtMostOnceAndSaySo) {
  for (const char* call : {"sendfile", "copy_file_range"}) {
    Target target({subject("attached"), "copying", call});
    Attached run(target.id, false);
    const std::int64_t short_counts = target.work()["short_counts"];
    run.stop();
    EXPECT_LE(short_counts, 1) << call;
    EXPECT_EQ(run.has_fact("calls_cut_short"), short_counts == 1) << call;
  }
}

TEST(Stops, AreUsedWhereAFilterKillsForPerfEvents) {
  const Unprivileged user;
  Target target(user.command("attached") + Words{"phases"});
  Attached run(target.id, true, {}, {subject("processes"), "restricted", user.folder / "bin/pprofkit"});
  const Facts facts = target.work();
  run.stop();
  EXPECT_EQ(run.run().engine, "ptrace");
  EXPECT_NEAR(run.sum("cpu", {.under = "in_first_thread"}), facts["in_first_thread"], run.tolerance());
}

TEST(Attaching, SaysThatChildrenAreNotRecorded) {
  Target target({subject("attached"), "traced"});
  Attached run(target.pid(), true);
  run.stop();
  EXPECT_TRUE(run.has_fact("children_not_recorded"));
}

TEST(Attaching, IsRefusedForWhatIsNoProcess) {
  EXPECT_THAT(refusal(INT32_MAX, true), AllOf(HasSubstr("there is no process"), HasSubstr("pgrep")));
  Target target({subject("attached"), "phases"});
  EXPECT_THAT(refusal(record::list_threads(target.id).back(), true),
              AllOf(HasSubstr("is a thread of"), HasSubstr("Use --pid " + std::to_string(target.id))));
  target.signal(SIGKILL);
  ASSERT_TRUE(eventually([&] {
    return record::list_threads(target.id).size() == 1 &&
           record::read_process_file(target.id, "stat").find(") Z") != std::string::npos;
  }));
  EXPECT_THAT(refusal(target.id, true), HasSubstr("it has ended"));
}

TEST(Attaching, IsRefusedWithTheWayToGetWhatNeedsTheRuntime) {
  const Target target({subject("attached"), "phases"});
  for (const auto& [option, advice] : {std::pair("--mode=cpu,mem", "--mode mem"),
                                       {"--mode=lock", "--mode lock"},
                                       {"--mode=trace", "--mode trace"},
                                       {"--slow-task=1s", "--slow-task TIME"},
                                       {"--repeat=2", "--repeat N"},
                                       {"--during", "--during"}}) {
    EXPECT_THAT(refusal(target.id, true, {option}),
                HasSubstr("pprofkit record " + std::string(advice) + " -- COMMAND"));
  }
  EXPECT_THAT(refusal(target.id, true, {"--", "true"}), HasSubstr("not both"));
}

TEST(Attaching, IsRefusedWithTheKernelsReason) {
  const Unprivileged user;
  const Target hidden(user.command("attached") + Words{"undumpable"});
  EXPECT_THAT(refusal(hidden.id, true, {}, user.command("pprofkit")),
              AllOf(HasSubstr("it is not dumpable"), HasSubstr("sudo")));
  const Target traced({subject("attached"), "traced"});
  EXPECT_THAT(refusal(traced.id, false),
              HasSubstr("process " + std::to_string(traced.pid()) + " (attached) is tracing it"));
  const Target plain({subject("attached"), "phases"});
  EXPECT_THAT(refusal(plain.id, false, {}, {subject("attached"), "without_ptrace", pprofkit_program()}),
              AllOf(HasSubstr("seccomp"), HasSubstr("--cap-add SYS_PTRACE")));
}

TEST(Attaching, IsRefusedForAnotherUser) {
  const Unprivileged user;
  // Only root can change its user, so others become root over their range of /etc/subuid.
  const Words as_root = getuid() == 0 ? Words{} : Words{"unshare", "--map-root-user", "--map-auto"};
  const std::string script =
      R"(setpriv --reuid=1 --regid=1 --clear-groups "$0" record --pid $$ --duration 1 -o "$1"; exit $?)";
  const base::ProcessResult result =
      run(as_root + Words{"sh", "-c", script, user.folder / "bin/pprofkit", user.folder / "run"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("it runs as the user root"), HasSubstr("sudo")));
}

// A test cannot change these settings of the machine.
TEST(Attaching, ExplainsYamaAndContainers) {
  const auto explain = [](record::OwnRights own, const record::TargetRights& target, bool wants_wall) {
    return record::explain_refusal(own, target, wants_wall).value_or("allowed");
  };
  const record::TargetRights guarded{.may_trace = false};
  EXPECT_EQ(explain({.has_perf_events = true, .yama_scope = 1}, guarded, false), "allowed");
  EXPECT_THAT(explain({.has_perf_events = true, .yama_scope = 1}, guarded, true),
              AllOf(HasSubstr("sudo sysctl kernel.yama.ptrace_scope=0"), HasSubstr("--mode cpu works")));
  EXPECT_THAT(explain({.yama_scope = 2}, guarded, false), HasSubstr("kernel.perf_event_paranoid=2"));
  EXPECT_THAT(explain({.has_perf_events = true, .may_trace_anyone = true, .yama_scope = 3}, guarded, true),
              HasSubstr("restart the machine"));
  EXPECT_THAT(explain({.is_root = true}, {.other_user = "the user redis", .may_read = false}, false),
              AllOf(HasSubstr("redis"), HasSubstr("--cap-add SYS_PTRACE")));
  EXPECT_THAT(run_pprofkit({"doctor"}).output, ::testing::ContainsRegex("attaching +--pid"));
}

}  // namespace
}  // namespace pprofkit::test
