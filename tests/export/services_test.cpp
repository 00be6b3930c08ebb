#include <future>
#include <random>
#include <sstream>

#include <pprofkit/profile/differences.hpp>
#include <pprofkit/profile/gzip.hpp>
#include <pprofkit/profile/parse.hpp>

#include "base/format.hpp"
#include "export/push/spool.hpp"
#include "export/stand_in_rules.hpp"
#include "export/upload_fixture.hpp"
#include "load/load.hpp"
#include "load/restarts.hpp"
#include "net/client.hpp"
#include "net/credentials.hpp"
#include "run/fact_kinds.hpp"
#include "run/folder.hpp"

namespace pprofkit::test {
namespace {

using namespace std::chrono_literals;
using profile::Profile;
using testing::AllOf;
using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

bool is_in(const Profile& profile, profile::LocationId location, const std::string& function) {
  const std::vector<profile::Line>& lines = profile.locations[location].lines;
  return !lines.empty() && profile.function_name(lines.back().function) == function;
}

std::int64_t total_under(const Profile& profile, const std::string& function, const std::string& type) {
  std::int64_t total = 0;
  for (const profile::Sample sample : profile.samples) {
    if (std::ranges::any_of(sample.stack,
                            [&](profile::LocationId id) { return is_in(profile, id, function); })) {
      total += sample.values[profile.find_column(type).value()];
    }
  }
  return total;
}

class Services : public testing::Test {
 protected:
  ~Services() override {
    if (recorder_) {
      stop();
    }
  }

  void start(const std::string& options, const std::string& program = "steady",
             const std::string& argument = "") {
    command_.arguments = base::split("record -o out --heap-interval exact " + options + " --", ' ');
    std::erase(command_.arguments, "");
    command_.arguments.insert(command_.arguments.begin(), pprofkit_program());
    command_.arguments.push_back(build_dir() / "tests" / program);
    if (!argument.empty()) {
      command_.arguments.push_back(argument);
    }
    recorder_.emplace(command_);
  }

  void wait_for_url() {
    ASSERT_TRUE(eventually([&] { return recorder_->errors().find("/debug/pprof/\n") != std::string::npos; }));
    const std::string text = recorder_->errors();
    const std::size_t start = text.find("http://");
    origin_ = text.substr(start, text.find("/debug") - start);
  }

  void listen(const std::string& options) {
    start("--listen :0 " + options);
    wait_for_url();
  }

  base::ProcessResult stop() {
    folder_.write("stop", "");
    return recorder_->wait();
  }

  net::Answer get(const std::string& path, const net::Headers& headers = {}) const {
    return net::HttpClient().send({origin_ + "/debug/pprof/" + path, headers});
  }

  net::Answer post(const std::string& path, const std::string& body) const {
    return net::HttpClient().send({.url = origin_ + "/debug/pprof/" + path, .body = body});
  }

  Profile get_profile(const std::string& path) const { return profile::decode_pprof(get(path).body); }

  // A loaded machine may not let the program run during any one request.
  Profile profile_with(const std::string& path, const std::string& function, const std::string& type) const {
    Profile profile;
    EXPECT_TRUE(eventually([&] { return total_under(profile = get_profile(path), function, type) > 0; }))
        << path;
    return profile;
  }

  std::vector<run::IntervalFile> intervals(run::Mode mode) const {
    return exists(out_) ? run::list_interval_files(out_, mode) : std::vector<run::IntervalFile>();
  }

  TempFolder folder_;
  std::filesystem::path out_ = folder_ / "out";
  base::Command command_{.directory = folder_.path()};
  std::optional<base::Process> recorder_;
  std::string origin_;
};

TEST_F(Services, ScrapersGetWhatTheyExpect) {
  listen("");
  const net::Answer response = get("profile?seconds=1", {{"Accept-Encoding", "gzip"}});
  EXPECT_EQ(response.status, 200);
  EXPECT_EQ(response.headers.get("Content-Type"), "application/octet-stream");
  EXPECT_EQ(response.headers.get("Content-Disposition"), "attachment; filename=\"profile\"");
  EXPECT_EQ(response.headers.get("X-Content-Type-Options"), "nosniff");
  EXPECT_FALSE(response.headers.contains("Content-Encoding"));
  EXPECT_TRUE(profile::is_gzip(response.body));
  EXPECT_GE(profile::decode_pprof(response.body).duration_nanos, 1'000'000'000);

  // Alloy takes differences by address, so allocations must accumulate at the same one.
  const auto address_in_grow = [](const Profile& heap) {
    profile::LocationId id = 0;
    while (!is_in(heap, id, "grow")) {
      ++id;
    }
    return heap.locations[id].address;
  };
  const Profile first = profile_with("allocs", "grow", "alloc_space");
  Profile second;
  ASSERT_TRUE(eventually([&] { return (second = get_profile("allocs")).total(1) > first.total(1); }));
  EXPECT_EQ(address_in_grow(first), address_in_grow(second));
  EXPECT_EQ(first.sample_types.size(), 4U);
  EXPECT_EQ(first.default_sample_type, "alloc_space");
  EXPECT_EQ(get_profile("heap?gc=1").default_sample_type, "inuse_space");

  const std::string address =
      (std::ostringstream() << std::showbase << std::hex << address_in_grow(first)).str();
  const std::string names = "num_symbols: 1\n" + address + " grow\n";
  EXPECT_EQ(get("symbol?0x1+" + address).body, names);
  std::string many = address;
  while (many.size() < 20'000) {
    many += "+0x1";
  }
  EXPECT_EQ(post("symbol", many).body, names);
  EXPECT_EQ(get("cmdline").body, build_dir() / "tests/steady");
  EXPECT_THAT(stop().output, EndsWith("sockets=0 sigpipe=default\n"));
}

TEST_F(Services, WhatCountsFromTheStartIsDatedAtTheScrape) {
  listen("--mode mem,lock");
  for (const char* path : {"heap", "allocs", "mutex", "heap?limits=off"}) {
    const std::int64_t before = base::unix_now_ns();
    const Profile answer = get_profile(path);
    EXPECT_GE(answer.time_nanos, before) << path;
    EXPECT_LE(answer.time_nanos, base::unix_now_ns()) << path;
    EXPECT_EQ(answer.duration_nanos, 0) << path;
  }
}

TEST_F(Services, ALargeScrapeFitsTheStoreAndKeepsItsTotals) {
  start("--listen :0 --mode mem", "varied", "20000");
  wait_for_url();
  ASSERT_TRUE(eventually([&] { return !recorder_->output().empty(); }));
  const Profile whole = get_profile("allocs?limits=off");
  ASSERT_GT(whole.samples.size(), 16'000U);
  const std::string bytes = profile::gunzip(get("allocs").body);
  const Profile scraped = profile::decode_pprof(bytes);
  EXPECT_LT(bytes.size(), 2'000'000U);
  EXPECT_LE(check_submission({{}, scraped, bytes.size()}, 400).size(), 5000U);
  for (std::size_t column = 0; column < 4; ++column) {
    EXPECT_EQ(scraped.total(column), whole.total(column));
  }
  EXPECT_EQ(total_under(scraped, "descend", "alloc_space"), total_under(whole, "descend", "alloc_space"));
  EXPECT_EQ(load::load_profiles({origin_ + "/debug/pprof/allocs"}).profile.samples.size(),
            whole.samples.size());
}

TEST_F(Services, TasksAndStatesAddUpOverRestartsLikeTheIntervals) {
  folder_.write("stop", "");
  const auto record = [&](const std::string& options, const std::string& requests) {
    start("--mode mem --every 1h " + options, "varied", requests);
    EXPECT_EQ(recorder_->wait().status, 0);
    return run::read_run(out_ / "run.json");
  };
  const auto sum = [&](const run::TimeRange& range = {}) {
    return load::read_run_of(out_, {}, range).value();
  };
  const run::Run first = record("", "30");
  const run::Run second = record("", "12");
  const run::Task task = sum().tasks.at(0);
  EXPECT_EQ(task.count, 42);
  EXPECT_EQ(task.cpu_ns.total, first.tasks.at(0).cpu_ns.total + second.tasks.at(0).cpu_ns.total);
  EXPECT_EQ(task.slowest.at(0).wall_ns, std::max(first.tasks[0].wall_ns.max, second.tasks[0].wall_ns.max));
  EXPECT_EQ(task.allocated_bytes.p50, 100);
  EXPECT_EQ(task.allocated_bytes.total,
            total_under(load::load_profiles({out_}).profile, "descend", "alloc_space"));
  EXPECT_EQ(sum().states.at(0).entries, 21);
  EXPECT_FALSE(run::has_fact(sum(), "earlier_tasks_missing") || run::has_fact(sum(), "tasks_of_longer_time"));
  EXPECT_THAT(run_pprofkit({"report", "--json", "--tasks", out_}).output,
              AllOf(HasSubstr("\"count\":42"), HasSubstr("percentiles are estimated")));
  EXPECT_EQ(sum({.since = second.start_unix_ns}).tasks.at(0).count, 12);
  EXPECT_TRUE(run::has_fact(sum({.since = second.start_unix_ns + 1}), "tasks_of_longer_time"));

  // As in a folder of a release that kept none.
  const std::filesystem::path kept = run::list_earlier_runs(out_).at(0).path;
  rename(kept, folder_ / "aside");
  EXPECT_EQ(sum().tasks.at(0).count, 12);
  EXPECT_THAT(run_pprofkit({"report", "--tasks", out_}).errors, HasSubstr("not counted: 1"));
  EXPECT_THAT(run_pprofkit({"check", "--per", "Request", "--base", out_, out_}).errors,
              HasSubstr("another time"));
  rename(folder_ / "aside", kept);

  record("--keep-size 1", "5");
  EXPECT_THAT(run::list_earlier_runs(out_), IsEmpty());
  EXPECT_EQ(sum().tasks.at(0).count, 5);
}

TEST_F(Services, HeapWithSecondsIsADifferenceAndWithDebugIsText) {
  listen("");
  const std::int64_t before = total_under(profile_with("heap", "grow", "alloc_space"), "grow", "alloc_space");
  const Profile difference = profile_with("heap?seconds=1", "grow", "alloc_space");
  const std::int64_t after = total_under(get_profile("heap"), "grow", "alloc_space");
  EXPECT_LE(total_under(difference, "grow", "alloc_space"), after - before);
  EXPECT_EQ(total_under(difference, "grow", "inuse_space"), total_under(difference, "grow", "alloc_space"));
  EXPECT_FALSE(profile::is_cumulative(difference));

  const std::string text = get("heap?debug=1").body;
  EXPECT_THAT(text, AllOf(StartsWith("heap profile: "), HasSubstr("\tgrow\t")));
  const Profile parsed = profile::parse_profile(text).profile;
  EXPECT_GE(parsed.total(parsed.default_column()), after);
}

TEST_F(Services, MistakesGetGosErrors) {
  listen("");
  for (const auto& [path, status] : std::map<std::string, int>{{"goroutine", 404},
                                                               {"wall", 404},
                                                               {"heap?seconds=0", 400},
                                                               {"heap?seconds=x", 400},
                                                               {"allocs?seconds=1&debug=1", 400},
                                                               {"profile?seconds=9999999", 400}}) {
    const net::Answer response = get(path);
    EXPECT_EQ(response.status, status) << path;
    EXPECT_EQ(response.headers.get("X-Go-Pprof"), "1") << path;
    EXPECT_EQ(response.headers.get("Content-Type"), "text/plain; charset=utf-8") << path;
  }
  EXPECT_EQ(get("goroutine").body, "Unknown profile\n");
  EXPECT_THAT(get("trace").body, HasSubstr("add trace to --mode"));
  EXPECT_THAT(get("").body, AllOf(HasSubstr("href=\"heap"), Not(HasSubstr("href=\"wall"))));
  EXPECT_EQ(get("", {{"Host", "rebound.invalid"}}).status, 403);
}

TEST_F(Services, RequestsOverlapAndAWaitingOneGetsItsPartWhenTheProgramEnds) {
  listen("--mode cpu,wall");
  std::vector<std::future<net::Answer>> waiting(25);
  for (auto& request : waiting) {
    request = std::async(std::launch::async, [&] { return get("profile?seconds=3600"); });
  }
  // One too many is refused at once, which shows that all the others are waiting.
  ASSERT_TRUE(eventually([&] {
    return std::ranges::any_of(
        waiting, [](const auto& request) { return request.wait_for(0s) == std::future_status::ready; });
  }));
  EXPECT_EQ(get("cmdline").status, 200);
  stop();
  std::map<int, int> statuses;
  for (auto& request : waiting) {
    ++statuses[request.get().status];
  }
  EXPECT_EQ(statuses, (std::map<int, int>{{200, 24}, {503, 1}}));
}

TEST_F(Services, AClientThatLeavesFreesItsPlace) {
  listen("");
  for (int i = 0; i < 24; ++i) {
    net::HttpClient().send({.url = origin_ + "/debug/pprof/profile?seconds=3600", .timeout = 20ms});
  }
  EXPECT_TRUE(eventually([&] { return get("profile?seconds=1").status == 200; }));
}

TEST_F(Services, AClientThatNeverFinishesItsRequestDoesNotKeepTheRecorderAlive) {
  listen("");
  const std::string trickle =
      "exec 3<>/dev/tcp/127.0.0.1/$0; printf 'GET /' >&3; echo sent; "
      "while printf x >&3; do sleep 1; done";
  const base::Process client({.arguments = {"bash", "-c", trickle, origin_.substr(origin_.rfind(':') + 1)}});
  ASSERT_TRUE(eventually([&] { return !client.output().empty() && get("cmdline").status == 200; }));
  EXPECT_EQ(stop().status, 0);
}

TEST_F(Services, TheProgramInheritsNoSocketFromTheUploadsThatWaitedForIt) {
  const StandIn server;
  exports::Spool(out_ / "spool", server.url(), "", 1000).add({"/nowhere", "text/plain"});
  start("--service shop --push " + server.url());
  ASSERT_TRUE(eventually([&] { return recorder_->errors().find("answered 404") != std::string::npos; }));
  EXPECT_THAT(stop().output, EndsWith("sockets=0 sigpipe=default\n"));
}

TEST_F(Services, OutsideReadersOpenEveryEndpoint) {
  ::setenv("PPROF_TMPDIR", folder_.path().c_str(), 1);
  command_.environment = {{"PPROFKIT_LISTEN_TOKEN", "t0ken"}};
  listen("--mode cpu,mem,wall,trace");
  const std::string url = "http://pprofkit:t0ken@" + origin_.substr(7);
  for (const auto& [path, function] :
       std::map<std::string, std::string>{{"?seconds=1", "burn"},
                                          {"/debug/pprof/wall?seconds=1", "usleep"},
                                          {"/debug/pprof/heap", "grow"},
                                          {"/debug/pprof/allocs?seconds=1", "grow"}}) {
    EXPECT_TRUE(eventually([&] {
      return go_pprof({"-top", "-timeout=200", url + path}).find(function) != std::string::npos;
    })) << path;
  }
  EXPECT_TRUE(eventually([&] {
    const auto trace =
        folder_.write("trace", get("trace?seconds=0.3", {{"Authorization", "Bearer t0ken"}}).body);
    return trace_query(trace, "select name from process").find("steady") != std::string::npos;
  }));
  ::unsetenv("PPROF_TMPDIR");
}

TEST_F(Services, WaitsForLocksAreServedAndUploaded) {
  const StandIn server;
  start("--mode lock --listen :0 --every 200ms --push-timeout 120 --service shop --push " + server.url(),
        "contended");
  wait_for_url();
  const Profile recent = profile_with("mutex?seconds=1", "restock", "delay");
  EXPECT_GE(total_under(get_profile("mutex"), "restock", "delay"), total_under(recent, "restock", "delay"));
  EXPECT_EQ(stop().status, 0);
  EXPECT_THAT(server.refusals(), IsEmpty());
  EXPECT_EQ(server.total("delay"), profile::read_pprof(out_ / "lock.pprof").total(1));
}

TEST_F(Services, ATokenGuardsEveryPathAndIsNeverWritten) {
  listen("--listen-token-file " + folder_.write("token", "t0ken\n").string());
  for (const char* path : {"", "heap", "cmdline", "nothing"}) {
    EXPECT_EQ(get(path).status, 401);
    EXPECT_EQ(get(path, {{"Authorization", "Bearer t0kem"}}).status, 401);
  }
  EXPECT_EQ(get("heap", {{"Authorization", "Bearer t0ken"}}).status, 200);
  EXPECT_THAT(stop().errors, Not(HasSubstr("t0ken")));
  EXPECT_THAT(read_file(out_ / "run.json"), Not(HasSubstr("t0ken")));
}

TEST_F(Services, BeyondLoopbackATokenAdmitsItsBearerUnderAnyHostName) {
  const std::string token = std::to_string(std::random_device()()) + std::to_string(std::random_device()());
  command_.environment = {{"PPROFKIT_LISTEN_TOKEN", token}};
  start("--listen 0.0.0.0:0");
  wait_for_url();
  ASSERT_THAT(origin_, StartsWith("http://0.0.0.0:"));
  origin_ = "http://127.0.0.1" + origin_.substr(origin_.rfind(':'));

  const auto ask = [&](const std::string& authorization) {
    return get("allocs", {{"Host", "shop.example:6060"}, {"Authorization", authorization}});
  };
  for (const std::string& right :
       {"Bearer " + token, "bearer " + token, net::basic_authorization("pprofkit", token)}) {
    EXPECT_EQ(profile::decode_pprof(ask(right).body).default_sample_type, "alloc_space") << right;
  }
  for (const std::string& wrong :
       {std::string("Bearer"), token, "Bearer " + token + "0", "Bearer " + token.substr(1),
        "Bearer " + std::string(token.size(), 'x'), net::basic_authorization("other", token)}) {
    const net::Answer response = ask(wrong);
    EXPECT_EQ(response.status, 401) << wrong;
    EXPECT_THAT(response.headers.get("WWW-Authenticate"), HasSubstr("Bearer"));
    EXPECT_THAT(response.body, Not(HasSubstr(token)));
  }
  EXPECT_EQ(post("symbol", "0x1").status, 401);
}

TEST_F(Services, WaivingTheTokenAlsoAdmitsAnyHostName) {
  listen("--listen-without-token");
  EXPECT_EQ(get("cmdline", {{"Host", "shop.example:6060"}}).status, 200);
}

TEST_F(Services, OptionsThatCannotWorkStopTheProgramFromStarting) {
  listen("");
  const auto errors_for = [&](const std::string& options) {
    const auto result =
        run_pprofkit(base::split("record -o other " + options + " -- echo ran", ' '), folder_.path());
    EXPECT_EQ(result.status, 2) << options;
    EXPECT_EQ(result.output, "") << options;
    return result.errors;
  };
  EXPECT_THAT(errors_for("--listen " + origin_.substr(7)), HasSubstr("Address already in use"));
  EXPECT_THAT(errors_for("--listen 0.0.0.0:0"), HasSubstr("needs a token"));
  EXPECT_THAT(errors_for("--listen localhost"), HasSubstr("expected HOST:PORT"));
  EXPECT_THAT(errors_for("--every 1ms"), HasSubstr("at least 100ms"));
  EXPECT_THAT(errors_for("--every 1s --mode trace"), HasSubstr("add cpu, mem, wall or lock"));
  EXPECT_THAT(errors_for("--push " + origin_), HasSubstr("--service NAME"));
}

TEST_F(Services, IntervalsLeaveNoGapAndAddUpToTheWholeRunThroughAnOutage) {
  StandIn server;
  start("--every 100ms --push-retry-for 120 --push-timeout 120 --service shop --push " + server.url());
  ASSERT_TRUE(eventually([&] { return server.total("alloc_space") > 0; }));
  server.go_away();
  ASSERT_TRUE(eventually([&] { return recorder_->errors().find("will try again") != std::string::npos; }));
  server.come_back();
  const base::ProcessResult result = stop();
  EXPECT_THAT(server.refusals(), IsEmpty());
  EXPECT_THAT(run::read_run(out_ / "run.json").warnings, Contains(HasSubstr("cannot upload")));

  for (const auto& [mode, type] :
       {std::pair(run::Mode::cpu, "cpu"), std::pair(run::Mode::mem, "alloc_space")}) {
    std::int64_t sum = 0;
    std::int64_t end = 0;
    for (const run::IntervalFile& file : intervals(mode)) {
      const Profile interval = profile::read_pprof(file.path);
      EXPECT_TRUE(end == 0 || interval.time_nanos == end);
      end = interval.time_nanos + interval.duration_nanos;
      sum += interval.total(1);
    }
    EXPECT_EQ(sum, profile::read_pprof(out_ / run::info(mode).file).total(1)) << type;
    EXPECT_EQ(server.total(type), sum) << type;
  }
  const std::int64_t rounds = std::stoll(result.output);
  EXPECT_EQ(total_under(profile::read_pprof(intervals(run::Mode::mem).back().path), "grow", "inuse_space"),
            rounds * 1000);

  const StandIn later;
  EXPECT_EQ(
      run_pprofkit({"push", "--timeout", "120", "--url", later.url(), "--service", "shop", out_}).status, 0);
  EXPECT_EQ(later.total("alloc_space"), server.total("alloc_space"));
  EXPECT_EQ(later.total("cpu"), server.total("cpu"));
}

TEST_F(Services, OldIntervalsArePrunedWhileRecording) {
  const auto old = folder_.write("out/" + run::interval_file_name(run::Mode::cpu, 1'000'000'000), "old");
  const auto foreign = folder_.write("out/cpu-notes.pprof", "mine");
  start("--mode cpu --every 100ms --keep-size 1");
  ASSERT_TRUE(eventually([&] { return !exists(old); }));
  stop();
  EXPECT_EQ(intervals(run::Mode::cpu).size(), 1U);
  EXPECT_EQ(read_file(foreign), "mine");
}

TEST_F(Services, AProgramLinkedWithTheRuntimeGetsEverythingFromVariables) {
  const StandIn server({.authorization = "Bearer t0ken", .needs_tenant = true});
  command_.arguments = {build_dir() / "tests/steady_linked"};
  command_.environment = {{"PPROFKIT_OUTPUT", out_},        {"PPROFKIT_LISTEN", ":0"},
                          {"PPROFKIT_EVERY", "100ms"},      {"PPROFKIT_PUSH", server.url()},
                          {"PPROFKIT_SERVICE", "shop"},     {"PPROFKIT_PUSH_TOKEN", "t0ken"},
                          {"PPROFKIT_PUSH_TENANT", "team"}, {"PPROFKIT_PUSH_API", "ingest"}};
  recorder_.emplace(command_);
  wait_for_url();
  profile_with("profile?seconds=1", "burn", "cpu");
  EXPECT_TRUE(eventually([&] { return server.total("cpu") > 0; }));
  EXPECT_THAT(stop().output, EndsWith("sockets=0 sigpipe=default\n"));
  EXPECT_THAT(intervals(run::Mode::cpu), Not(IsEmpty()));
  EXPECT_EQ(server.received().at(0).route, "ingest");
}

}  // namespace
}  // namespace pprofkit::test
