#include <pprofkit/profile/differences.hpp>

#include "export/push/uploader.hpp"
#include "export/upload_fixture.hpp"
#include "run/folder.hpp"

namespace pprofkit::test {
namespace {

using profile::Profile;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

Profile heap_snapshot(std::int64_t allocated, std::int64_t in_use, std::int64_t seconds_ago) {
  Profile heap{.sample_types = {{"alloc_space", "bytes"}, {"inuse_space", "bytes"}, {"peak_space", "bytes"}},
               .time_nanos = base::unix_now_ns() - seconds_ago * 1'000'000'000};
  profile::Builder builder(heap);
  builder.add_sample(std::array{builder.add_frame("grow")},
                     std::array<std::int64_t, 3>{allocated, in_use, 999});
  return heap;
}

class Push : public testing::Test {
 protected:
  std::string save(const Profile& profile) {
    return folder_.write("profile" + std::to_string(++saved_), profile::encode_pprof(profile));
  }

  base::ProcessResult push(const std::vector<std::string>& arguments) {
    command_.arguments = {pprofkit_program(), "push", "--url",     server_->url(),
                          "--service",        "shop", "--timeout", "120"};
    command_.arguments.insert(command_.arguments.end(), arguments.begin(), arguments.end());
    return base::run_process(command_);
  }

  // The profile, as the server holds it, must have the totals that it had.
  void expect_accepted_whole(const Profile& profile, const std::string& api) {
    const base::ProcessResult result = push({"--api", api, save(profile)});
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(server_->refusals(), IsEmpty());
    EXPECT_EQ(server_->total("samples"), profile.total(0));
    EXPECT_EQ(server_->total("cpu"), profile.total(1));
  }

  void serve_https(const std::string& subject) {
    output_of({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
               "-nodes", "-subj", "/CN=stand-in", "-addext", "subjectAltName=" + subject, "-keyout",
               folder_ / "key", "-out", folder_ / "certificate"});
    server_.emplace(StandIn::Options{.certificate = folder_ / "certificate", .key = folder_ / "key"});
  }

  TempFolder folder_;
  int saved_ = 0;
  std::optional<StandIn> server_{std::in_place};
  base::Command command_;
};

class PushByRoute : public Push, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Routes, PushByRoute, testing::Values("push", "ingest"));

TEST_P(PushByRoute, FilesAProfileUnderItsServiceAndLabels) {
  const Profile profile = cpu_profile(70, {{"tenant", "a"}});
  const auto result =
      push({"--api", GetParam(), "--label", "region=eu west&1,k8s.pod=p", "--tenant", "team", save(profile)});
  EXPECT_THAT(result.output, HasSubstr("uploaded in 1 request"));
  ASSERT_EQ(server_->received().size(), 1U) << result.errors;
  const StandIn::Received received = server_->received()[0];
  EXPECT_EQ(received.route, GetParam());
  EXPECT_EQ(received.tenant, "team");
  EXPECT_EQ(received.profile.time_nanos, profile.time_nanos);
  EXPECT_THAT(received.labels, ElementsAre(Pair("__name__", "process_cpu"), Pair("k8s_pod", "p"),
                                           Pair("pyroscope_spy", "pprofkit"), Pair("region", "eu west&1"),
                                           Pair("service_name", "shop")));
  EXPECT_THAT(totals_by(*server_, "tenant"), ElementsAre(Pair("a", 70)));
}

TEST_P(PushByRoute, HeapSnapshotsGoAsDifferencesAndARestartIsNeverNegative) {
  const auto result =
      push({"--api", GetParam(), save(heap_snapshot(100, 80, 30)), save(heap_snapshot(250, 60, 20)),
            save(heap_snapshot(40, 30, 10)), save(heap_snapshot(45, 5, 0))});
  EXPECT_THAT(result.errors, HasSubstr("profile3 counts less"));
  std::vector<std::pair<std::int64_t, std::int64_t>> uploaded;
  for (const StandIn::Received& received : server_->received()) {
    EXPECT_THAT(received.labels, Contains(Pair("__name__", "memory")));
    uploaded.emplace_back(received.profile.total(0), received.profile.total(1));
  }
  EXPECT_THAT(uploaded, ElementsAre(Pair(100, 80), Pair(150, 60), Pair(0, 30), Pair(5, 5)));
  EXPECT_EQ(server_->total("peak_space"), 0);
}

TEST_P(PushByRoute, AProfileOverTheSampleAndSizeLimitsIsSplit) {
  Profile profile = empty_cpu_profile();
  profile::Builder builder(profile);
  for (int i = 0; i < 17'000; ++i) {
    add_cpu(builder, {std::to_string(i) + std::string(i < 150 ? 30'000 : 1, 'x'), "main"}, i + 1);
  }
  expect_accepted_whole(profile, GetParam());
}

TEST_P(PushByRoute, UnrulyNamesAndLabelsAreMadeLegal) {
  Profile profile = empty_cpu_profile();
  profile::Builder builder(profile);
  add_cpu(builder, {std::string(70'000, '\xff')}, 100,
          {{"http.method", "GET"},
           {"http-method", "PUT"},
           {"9lives", std::string(3000, '\xfe')},
           {"__name__", "x"},
           {"service_name", "y"}});
  std::map<std::string, std::string> many;
  for (int i = 0; i < 120; ++i) {
    many[std::string(1100, 'k') + std::to_string(i)] = "v";
  }
  add_cpu(builder, {"work"}, 1, many);
  expect_accepted_whole(profile, GetParam());
  EXPECT_THAT(totals_by(*server_, "http_method"), Contains(Pair("PUT", 100)));
  EXPECT_THAT(totals_by(*server_, "http_method_2"), Contains(Pair("GET", 100)));
}

TEST_F(Push, DeepStacksKeepBothEndsEvenWhenOneAloneIsTooLarge) {
  Profile profile = empty_cpu_profile();
  profile::Builder builder(profile);
  std::vector<std::string> stack(3000);
  for (std::size_t i = 0; i < stack.size(); ++i) {
    stack[i] = std::to_string(i) + std::string(3000, 'x');
  }
  add_cpu(builder, stack, 5);
  expect_accepted_whole(profile, "push");
  const Profile held = server_->received().at(0).profile;
  EXPECT_EQ(held.function_name(held.locations[held.samples[0].stack.front()].lines[0].function),
            stack.front());
  EXPECT_EQ(held.function_name(held.locations[held.samples[0].stack.back()].lines[0].function), stack.back());
}

TEST_F(Push, ALabelForEachRequestDoesNotMultiplySeries) {
  Profile profile = empty_cpu_profile();
  profile::Builder builder(profile);
  for (int i = 0; i < 9000; ++i) {
    add_cpu(builder, {"work"}, 1, {{"request", std::to_string(i)}, {"tenant", i % 3 == 0 ? "a" : "b"}});
  }
  add_cpu(builder, {"work"}, 500, {{"request", "slow"}, {"tenant", "a"}, {"span_id", "0123456789abcdef"}});
  expect_accepted_whole(profile, "push");
  EXPECT_EQ(server_->series_count(), 2U * 102);
  EXPECT_THAT(totals_by(*server_, "tenant"), ElementsAre(Pair("a", 3500), Pair("b", 6000)));
  EXPECT_THAT(totals_by(*server_, "request"),
              AllOf(Contains(Pair("slow", 500)), Contains(Pair("(other)", 8901))));
  EXPECT_THAT(totals_by(*server_, "span_id"), Contains(Pair("0123456789abcdef", 500)));
}

TEST_F(Push, TraceIdsMakeFewSeriesUnlessAllAreAskedFor) {
  Profile profile = empty_cpu_profile();
  profile::Builder builder(profile);
  for (int i = 1000; i < 2000; ++i) {
    add_cpu(builder, {"work"}, i,
            {{"trace_id", std::string(28, 'a') + std::to_string(i)},
             {"span_id", std::string(12, 'b') + std::to_string(i)},
             {"tenant", std::to_string(i % 50)}});
  }
  expect_accepted_whole(profile, "push");
  EXPECT_EQ(server_->series_count(), 2U * (50 + 100));
  EXPECT_THAT(totals_by(*server_, "trace_id"), Contains(Pair(std::string(28, 'a') + "1999", 1999)));
  EXPECT_EQ(totals_by(*server_, "span_id").size(), 1000U);
  EXPECT_EQ(totals_by(*server_, "tenant").size(), 50U);

  server_.emplace();
  EXPECT_EQ(push({"--all-trace-ids", save(profile)}).errors, "");
  EXPECT_EQ(totals_by(*server_, "trace_id").size(), 1000U);
}

TEST_F(Push, TakesPerfsTextButNoComparison) {
  EXPECT_THAT(push({folder_.write("both", "run;scan 1 2\n")}).errors, HasSubstr("differential profile"));
  EXPECT_EQ(push({folder_.write("perf.txt", "db 1 1.0: 500 cpu-clock: 10 scan (/db)\n")}).status, 0);
  EXPECT_EQ(server_->total("cpu"), 500);
  EXPECT_EQ(server_->total("samples"), 1);
}

TEST_F(Push, CombinationsOfLabelsAreBoundedToo) {
  Profile profile = empty_cpu_profile();
  profile::Builder builder(profile);
  for (int i = 0; i < 90 * 50; ++i) {
    add_cpu(builder, {"work"}, 1, {{"user", std::to_string(i / 50)}, {"method", std::to_string(i % 50)}});
  }
  expect_accepted_whole(profile, "push");
  EXPECT_EQ(server_->series_count(), 2U * (400 + 50));
  EXPECT_EQ(totals_by(*server_, "method")["7"], 90);
}

TEST_F(Push, ProfilesThatHoldDifferencesAreSentAsTheyAre) {
  Profile marked = heap_snapshot(250, 1, 20);
  profile::mark_as_differences(marked);
  push({save(heap_snapshot(100, 1, 30)), save(marked)});
  EXPECT_EQ(server_->total("alloc_space"), 350);
  push({"--differences", save(heap_snapshot(1, 1, 10)), save(heap_snapshot(2, 1, 0))});
  EXPECT_EQ(server_->total("alloc_space"), 353);
}

TEST_F(Push, AnOldProfileIsFiledUnderThePresentUnlessToldOtherwise) {
  const std::string old = save(heap_snapshot(100, 80, 7200));
  const auto refused = push({"--keep-time", old});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.errors, HasSubstr("answered 400 (the profile's time is outside"));
  EXPECT_EQ(server_->request_times().size(), 1U);
  EXPECT_THAT(push({old}).errors, HasSubstr("filed under the present"));
  EXPECT_EQ(server_->total("alloc_space"), 100);
}

// A folder can hold tens of thousands, and the server takes times only ten minutes ahead.
TEST_F(Push, OldProfilesAreFiledNoFurtherAheadThanTheyNeed) {
  const std::string old = save(heap_snapshot(1, 1, 7200));
  std::vector<std::string> arguments(200, old);
  arguments.emplace_back("--differences");
  push(arguments);
  ASSERT_EQ(server_->total("alloc_space"), 200);
  EXPECT_LE(server_->received().back().profile.time_nanos, base::unix_now_ns() + 200'000'000);
}

TEST_F(Push, NothingIsSentIfAnyInputIsBad) {
  const std::string good = save(cpu_profile(1));
  const auto result = push({good, folder_.write("cut", read_file(good).substr(0, 30))});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("/cut: "));
  EXPECT_THAT(push({"--service", "a{b}", good}).errors, HasSubstr("cannot be a service name"));
  EXPECT_THAT(push({"--api", "ingest", "--label", "a=b,c", good}).errors, HasSubstr("/ingest cannot carry"));
  EXPECT_THAT(push({"--url", "localhost:1", good}).errors, HasSubstr("is not a server's URL"));
  EXPECT_THAT(push({"--tenant", "a\r\nb: c", good}).errors, HasSubstr("must be one line"));
  EXPECT_THAT(server_->request_times(), IsEmpty());
}

TEST_F(Push, RetriesAServerErrorAndReportsAnAbsentServer) {
  server_->fail_next({{503}});
  EXPECT_EQ(push({"--retry-for", "120", save(cpu_profile(7))}).status, 0);
  EXPECT_EQ(server_->total("cpu"), 7);
  server_->go_away();
  const auto result = push({"--retry-for", "0", save(cpu_profile(1))});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("profile2 to " + server_->url() + ": no connection"));
}

TEST_F(Push, CredentialsComeFromVariablesOrFilesAndAreNeverShown) {
  const std::string file = save(cpu_profile(1));
  server_.emplace(StandIn::Options{.authorization = "Basic dXNlcjpzM2NyZXQ="});
  command_.environment = {{"PPROFKIT_PUSH_USER", "user"}, {"PPROFKIT_PUSH_PASSWORD", "s3cret"}};
  EXPECT_EQ(push({file}).status, 0);

  server_.emplace(StandIn::Options{.authorization = "Bearer t0ken"});
  EXPECT_THAT(push({file}).errors, HasSubstr("401 (wrong credentials: Basic ***)"));
  command_.environment = {{"PPROFKIT_PUSH_TOKEN", "mistaken"}};
  EXPECT_THAT(push({file}).errors, HasSubstr("Bearer ***"));
  EXPECT_EQ(push({"--token-file", folder_.write("token", "\xef\xbb\xbft0ken\r\n"), file}).status, 0);
  EXPECT_THAT(push({"--url", "http://user:s3cret@" + server_->url().substr(7), file}).errors,
              AllOf(HasSubstr("holds credentials"), Not(HasSubstr("s3cret"))));
}

TEST_F(Push, HttpsNeedsATrustedCertificateForThatHost) {
  const std::string file = save(cpu_profile(1));
  serve_https("DNS:elsewhere.invalid");
  EXPECT_THAT(push({"--ca-file", folder_ / "certificate", file}).errors, HasSubstr("matches target"));
  EXPECT_THAT(server_->request_times(), IsEmpty());

  serve_https("IP:127.0.0.1");
  EXPECT_THAT(push({file}).errors, HasSubstr("certificate is not trusted (SSL certificate problem: self"));
  EXPECT_THAT(server_->request_times(), IsEmpty());
  EXPECT_EQ(push({"--ca-file", folder_ / "certificate", file, save(heap_snapshot(2, 1, 0))}).status, 0);
  EXPECT_EQ(server_->total("cpu") + server_->total("alloc_space"), 3);
}

TEST_F(Push, CertificatesAreReadAgainAfterAFailure) {
  serve_https("IP:127.0.0.1");
  const std::filesystem::path trusted = folder_.write("trusted", read_file(folder_ / "certificate"));
  serve_https("IP:127.0.0.1");
  exports::PushClient client({.url = server_->url(), .ca_file = trusted, .timeout = std::chrono::minutes(2)},
                             {});
  EXPECT_EQ(client.send({.target = "/"}).verdict, exports::Verdict::misconfigured);
  write_file(trusted, read_file(folder_ / "certificate"));
  EXPECT_EQ(client.send({.target = "/"}).status, 404);
}

TEST_F(Push, ProfilesOfOtherProgramsAreAcceptedWithTheirTotals) {
  SKIP_WITHOUT_SHARED("profiles");
  for (const char* name :
       {"pyroscope/cpu-big.pprof", "pyroscope/cpu-exemplars.pb.gz", "pyroscope/nodejs-wall.pb.gz",
        "alloy/big-heap.pprof", "alloy/block.after.pprof", "parca/profile-with-labels.pb.gz"}) {
    server_.emplace();
    const Profile profile = profile::read_pprof(shared_dir() / "profiles" / name);
    EXPECT_EQ(push({shared_dir() / "profiles" / name}).status, 0) << name;
    EXPECT_THAT(server_->refusals(), IsEmpty()) << name;
    EXPECT_EQ(server_->total(profile.sample_types[0].type), profile.total(0)) << name;
  }
}

TEST_F(Push, APlainRunReplacesTheIntervalsBeforeIt) {
  const std::int64_t start = base::unix_now_ns() - 600'000'000'000;
  folder_.write("run/" + run::interval_file_name(run::Mode::cpu, start), encode_pprof(cpu_profile(100)));
  folder_.write("run/cpu.pprof", encode_pprof(cpu_profile(7)));
  run::write_run({.start_unix_ns = base::unix_now_ns()}, folder_ / "run/run.json");
  push({folder_ / "run"});
  EXPECT_EQ(server_->total("cpu"), 7);
}

TEST_F(Push, HeapsAreSubtractedOnlyWithinOneRecording) {
  // The server keeps one profile a millisecond for each series.
  std::int64_t seconds_ago = 30;
  const auto save_run = [&](const std::string& name, std::int64_t start, std::int64_t allocated) {
    folder_.write(name + "/mem.pprof", encode_pprof(heap_snapshot(allocated, 1, --seconds_ago)));
    run::write_run({.start_unix_ns = start}, folder_ / name / "run.json");
    return (folder_ / name).string();
  };
  push({save_run("one", 1, 100), save_run("snapshot", 2, 250), save_run("two", 2, 260)});
  EXPECT_EQ(server_->total("alloc_space"), 360);
}

TEST_F(Push, TakesABinaryAndAWorkloadsFolder) {
  folder_.write("server/cpu/cpu.pprof", encode_pprof(cpu_profile(7)));
  folder_.write("server/mem/mem.pprof", encode_pprof(heap_snapshot(100, 1, 0)));
  const auto result = push({"/bin/sh", folder_ / "server"});
  EXPECT_EQ(server_->total("cpu"), 7) << result.errors;
  EXPECT_EQ(server_->total("alloc_space"), 100);
}

TEST_F(Push, ASpoolsTenantIsNamedAndMissedAloud) {
  std::string advice;
  exports::Uploader uploader({.url = server_->url(), .tenant = "team", .spool = folder_ / "spool"},
                             [&](const std::string& message) { advice = message; });
  uploader.add({});
  uploader.finish();
  EXPECT_THAT(advice, testing::EndsWith("spool --tenant team"));
  EXPECT_THAT(push({"--spool", folder_ / "spool"}).errors, HasSubstr("1 upload for another URL or tenant"));
}

}  // namespace
}  // namespace pprofkit::test
