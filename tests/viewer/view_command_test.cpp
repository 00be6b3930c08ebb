#include <sys/stat.h>

#include <csignal>
#include <numeric>

#include <gmock/gmock.h>
#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "base/format.hpp"
#include "run/continuous.hpp"
#include "support/testing.hpp"
#include "viewer/load.hpp"

namespace pprofkit {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

void write_profile_naming(const std::vector<fs::path>& sources, const fs::path& file) {
  profile::Profile profile{.sample_types = {{"cpu", "nanoseconds"}}};
  profile::Builder builder(profile);
  for (const fs::path& source : sources) {
    builder.add_sample(std::array{builder.add_frame("work", source.string(), 1)},
                       std::array<std::int64_t, 1>{10});
  }
  profile::write_pprof(profile, file);
}

std::string between(const std::string& text, const std::string& before, std::string_view enders) {
  const std::size_t start = text.find(before) + before.size();
  return text.substr(start, text.find_first_of(enders, start) - start);
}

class ViewCommand : public testing::Test {
 protected:
  void SetUp() override { write_profile_naming({"work.cpp"}, folder / "cpu.pprof"); }

  // Returns the page's address.
  std::string start(base::Command command) {
    command.directory = folder.path();
    server.emplace(command);
    EXPECT_TRUE(test::eventually([&] { return server->output().find("Ctrl-C") != std::string::npos; }));
    return between(server->output(), "Serving ", " ");
  }

  std::string serve(const std::vector<std::string>& options = {}, base::Command command = {}) {
    command.arguments = {test::pprofkit_program(), "view", "--listen", "127.0.0.1:0", "cpu.pprof"};
    command.arguments.insert(command.arguments.end(), options.begin(), options.end());
    return start(command);
  }

  // script gives the command a terminal.
  std::string view_on_terminal(base::Command command) {
    command.arguments = {"script", "-qefc",
                         "exec " + base::shell_join({test::pprofkit_program(), "view", "."}), "/dev/null"};
    command.environment["SSH_CONNECTION"] = std::nullopt;
    return start(command);
  }

  static std::string get(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"curl", "--silent", "--noproxy", "*", "--path-as-is", "--write-out",
                                         " status %{http_code}"});
    return test::output_of(arguments);
  }

  test::TempFolder folder;
  std::optional<base::Process> server;
};

// The continuous recording has two intervals with one sample each. Its cpu.pprof has three.
class ViewAndReport : public testing::Test {
 protected:
  static constexpr std::int64_t hour = 3'600'000'000'000;

  void SetUp() override {
    for (const std::int64_t start : {hour, 2 * hour}) {
      write_profile_naming({"a.cpp"}, folder / run::interval_file_name(run::Mode::cpu, start));
    }
    write_profile_naming({"a.cpp", "b.cpp", "c.cpp"}, folder / "cpu.pprof");
  }

  void expect_total(std::int64_t total, const load::LoadOptions& loading = {}) const {
    const auto sum = [](const viewer::SampleSet& set) {
      return std::reduce(set.values.begin(), set.values.end());
    };
    EXPECT_EQ(load::load_profiles({folder.path()}, loading).profile.total(0), total);
    EXPECT_EQ(sum(viewer::load_document({{folder.path()}, loading}).profiles.at(0)), total);
    EXPECT_EQ(sum(viewer::load_document({{folder.path(), folder.path()}, loading}).profiles.at(0)),
              2 * total);
  }

  test::TempFolder folder;
};

TEST_F(ViewAndReport, PickTheSameDataOfAFolder) {
  run::write_run({.start_unix_ns = hour}, folder / "run.json");
  expect_total(20);
  EXPECT_EQ(
      viewer::load_document({{folder / "cpu.pprof"}, {.bases = {folder.path()}}}).base.at(0).values.at(0),
      20);
  run::write_run({.start_unix_ns = 3 * hour}, folder / "run.json");
  expect_total(30);
  expect_total(50, {.range = {.until = 4 * hour}});
}

TEST_F(ViewAndReport, NameADamagedRunFile) {
  const std::string file = folder.write("run.json", "{\"format_version\": 1, ");
  expect_total(20);
  EXPECT_THAT(viewer::load_document({{folder.path()}}).warnings, testing::Contains(HasSubstr(file)));
  for (const fs::path& source : {folder.path(), folder / "cpu.pprof"}) {
    EXPECT_THAT(base::run_process({{test::pprofkit_program(), "report", source}}).errors, HasSubstr(file));
  }
}

TEST_F(ViewCommand, WithNoTerminalSavesTheReportAndPrintsItsPath) {
  EXPECT_EQ(test::output_of({test::pprofkit_program(), "view", folder.path()}),
            (folder / "report.html").string() + "\n");
  EXPECT_EQ(test::output_of({test::pprofkit_program(), "report", "--html", folder.path()}),
            read_file(folder / "report.html"));
}

TEST_F(ViewCommand, ViewingOneFileLeavesTheFoldersReport) {
  folder.write("report.html", "kept");
  EXPECT_THAT(test::run_pprofkit({"view", "cpu.pprof"}, folder.path()).output,
              testing::EndsWith("/cpu.pprof.html\n"));
  EXPECT_EQ(read_file(folder / "report.html"), "kept");
}

TEST_F(ViewCommand, NamesAFolderWithNoDataAndWritesNothing) {
  make_folder(folder / "empty");
  const auto result = test::run_pprofkit({"view", folder / "empty"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("empty holds no cpu.pprof"));
  EXPECT_TRUE(fs::is_empty(folder / "empty"));
}

TEST_F(ViewCommand, ShowsIntervalsUnlessALaterRunReplacedThem) {
  constexpr std::int64_t start = 1'700'000'000'000'000'000;
  fs::copy_file(folder / "cpu.pprof", folder / run::interval_file_name(run::Mode::cpu, start));
  const auto intervals_if_run_started = [&](std::int64_t time) {
    run::write_run({.start_unix_ns = time}, folder / "run.json");
    return viewer::load_document({.sources = {folder.path()}}).profiles.at(0).intervals.size();
  };
  EXPECT_EQ(intervals_if_run_started(start), 1);
  EXPECT_EQ(intervals_if_run_started(start + 60'000'000'000), 0);
}

TEST_F(ViewCommand, OnATerminalOpensTheBrowserAtALoopbackAddress) {
  const fs::path browser = folder.write("browser", "#!/bin/sh\necho \"$1\" > part && mv part opened\n");
  fs::permissions(browser, fs::perms::owner_all);
  const std::string url = view_on_terminal({.environment = {{"BROWSER", browser}}});
  EXPECT_THAT(url, testing::StartsWith("http://127.0.0.1:"));
  ASSERT_TRUE(test::eventually([&] { return fs::exists(folder / "opened"); }));
  EXPECT_EQ(read_file(folder / "opened"), url + "\n");
}

TEST_F(ViewCommand, WithNoBrowserSaysSoAndGoesOnServing) {
  const std::string url = view_on_terminal({.environment = {{"BROWSER", "no-such-browser"}}});
  EXPECT_TRUE(test::eventually(
      [&] { return server->output().find("no-such-browser is missing") != std::string::npos; }));
  EXPECT_THAT(get({url}), testing::EndsWith("status 200"));
}

TEST_F(ViewCommand, ATakenPortIsAnErrorOnlyIfItWasAskedFor) {
  const std::string url = start({.arguments = {test::pprofkit_program(), "view", "--serve", "."}});
  const std::string address = between(url, "http://", "/");
  const auto refused = test::run_pprofkit({"view", "--listen", address, folder.path()});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.errors, HasSubstr("cannot listen on " + address + ": Address already in use"));

  base::Process second({.arguments = {test::pprofkit_program(), "view", "--serve", folder.path()}});
  ASSERT_TRUE(test::eventually([&] { return !second.output().empty(); }));
  EXPECT_THAT(second.output(), Not(HasSubstr(url)));
}

TEST_F(ViewCommand, OverSshPrintsTheForwardingCommandAndEndsOnInterrupt) {
  const std::string url =
      serve({}, {.environment = {{"SSH_CONNECTION", "192.0.2.1 50000 192.0.2.2 2222"}, {"USER", "me"}}});
  server->signal(SIGINT);
  const base::ProcessResult result = server->wait();
  const std::string port = between(url, "127.0.0.1:", "/");
  EXPECT_THAT(result.output,
              HasSubstr("ssh -N -L " + port + ":127.0.0.1:" + port + " -p 2222 me@192.0.2.2\n"));
  EXPECT_EQ(result.status, 0);
}

TEST_F(ViewCommand, RefusesAnotherSitesHostHeader) {
  const std::string url = serve();
  EXPECT_THAT(get({"-H", "Host: localhost:9", url + "api/data"}), testing::EndsWith("status 200"));
  EXPECT_THAT(get({"-H", "Host: localhost.example", url + "api/data"}), testing::EndsWith("status 403"));
}

TEST_F(ViewCommand, ServesOnlySourcesThatTheProfileNamesUnderTheRoots) {
  const fs::path outside = folder.write("src-other/outside.cpp", "outside");
  folder.write("src/unnamed.cpp", "unnamed");
  fs::create_symlink(outside, folder / "src/link.cpp");
  ::mkfifo((folder / "src/pipe.cpp").c_str(), 0600);
  write_profile_naming(
      {folder.write("src/named.cpp", "named"), outside, folder / "src/link.cpp", folder / "src/pipe.cpp",
       folder / "src/../src-other/outside.cpp", "../src-other/outside.cpp"},
      folder / "cpu.pprof");
  const std::string url = serve({"--source-root", "src"});
  const std::string route =
      url + "api/source?generation=" + between(get({url + "api/data"}), "\"generation\":", ",");

  std::string answers = get({route + "&file=[0-40]"});
  std::erase_if(answers, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  std::vector<std::string> words = base::split(answers, ' ');
  std::erase_if(words, [](const std::string& word) { return word.empty() || word == "status"; });
  EXPECT_THAT(words, testing::ElementsAre("named"));
  EXPECT_EQ(get({route + "&file=src/unnamed.cpp"}), " status 204");
  EXPECT_THAT(get({url + "src/named.cpp"}), testing::EndsWith("status 404"));
}

TEST_F(ViewCommand, AnswersABadGraphRequestAndGoesOn) {
  const std::string url = serve();
  const std::string route =
      url + "api/graph?generation=" + between(get({url + "api/data"}), "\"generation\":", ",");
  EXPECT_THAT(get({"--data", "{", route}), testing::EndsWith("status 400"));
  EXPECT_THAT(get({"--data", R"({"type":"","unit":"","own":false,"stacks":[99],"weights":[1]})", route}),
              HasSubstr("does not have"));
  EXPECT_THAT(get({"--data", "{", url + "api/graph?generation=1"}), testing::EndsWith("status 409"));
}

}  // namespace
}  // namespace pprofkit
