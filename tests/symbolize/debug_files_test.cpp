// Debug information as distributions ship it.

#include <atomic>

#include <pprofkit/profile/pprof.hpp>

#include "net/server.hpp"
#include "symbolize/fixture.hpp"

namespace pprofkit::symbolize {
namespace {

class Distribution : public Symbolize {
 protected:
  // What two programs have in common moves to common.debug.
  void share_with_dwz(const std::string& compiler, const std::string& dwz_flags) const {
    build(compiler + " -Wl,--build-id=0xabcdef01");
    fs::copy_file(program_, folder_ / "twin");
    run("dwz -m common.debug " + dwz_flags + " caller twin");
    ASSERT_TRUE(ElfFile(program_).shared_link());
  }
};

class Dwz : public Distribution, public testing::WithParamInterface<std::pair<const char*, const char*>> {};

TEST_P(Dwz, NamesComeFromTheSharedFile) {
  share_with_dwz(GetParam().first, GetParam().second);
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_), IsEmpty());
  expect_full_detail();
}

INSTANTIATE_TEST_SUITE_P(Forms, Dwz,
                         testing::Values(std::pair("g++ -g", "-r"), std::pair("g++ -gdwarf-4", "-r"),
                                         std::pair("g++ -g", "-r -5"),
                                         std::pair("clang++-19 -gdwarf-4", "-r")));

TEST_F(Distribution, AnUnpackedDebugPackageHasItsSharedFile) {
  share_with_dwz("g++ -g", "-M /usr/lib/debug/.dwz/linux/shop.debug");
  move_debug_info_to("debug/.build-id/ab/cdef01.debug");
  make_folder(folder_ / "debug/.dwz/linux");
  run("objcopy --compress-debug-sections common.debug debug/.dwz/linux/shop.debug");
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_), IsEmpty());
  expect_full_detail();
}

TEST_F(Distribution, ASharedFileOfAnotherBuildIsRefusedByName) {
  share_with_dwz("g++ -g", "-r");
  run("g++ -g caller.cpp -o common.debug");
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_),
              ElementsAre(HasSubstr("is in common.debug, which is missing")));
  EXPECT_THAT(names_at("inlined"), ElementsAre("shop::checkout"));
}

TEST_F(Distribution, MiniDebugInfoNamesLocalFunctions) {
  build("g++");
  move_debug_info_to("mini");
  run("xz mini");
  const std::string packed = read_file(folder_ / "mini.xz");
  folder_.write("cut.xz", packed.substr(0, packed.size() / 2));
  run("objcopy --add-section .gnu_debugdata=cut.xz caller damaged");
  run("objcopy --add-section .gnu_debugdata=mini.xz caller");
  record();
  EXPECT_THAT(symbolizer_.symbolize(profile_), IsEmpty());
  EXPECT_THAT(names_at("hidden"), ElementsAre("hidden"));
  EXPECT_TRUE(Binary(folder_ / "damaged", {}).is_stripped());
}

// Serves the files under served/ in the scratch folder.
class DebuginfodServer : public Distribution {
 protected:
  DebuginfodServer() {
    share_with_dwz("g++ -g", "-M /nowhere/shared.debug");
    move_debug_info_to("served/buildid/abcdef01/debuginfo");
    const fs::path shared = folder_ / "served/buildid" / ElfFile(folder_ / "common.debug").build_id();
    make_folder(shared);
    fs::rename(folder_ / "common.debug", shared / "debuginfo");
    record();
    folder_.write("places.pprof", profile::encode_pprof(profile_));
    server_.start();
  }

  net::HttpResponse answer(const net::HttpRequest& request) {
    ++requests_;
    test::eventually([&] { return !is_silent_ || request.has_client_left(); });
    const fs::path file = folder_ / ("served" + request.path);
    return fs::exists(file) ? net::HttpResponse{.body = read_file(file)} : net::HttpResponse{.status = 404};
  }

  base::ProcessResult pprofkit(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), test::pprofkit_program());
    return base::run_process(
        {.arguments = arguments, .environment = environment_, .directory = folder_.path()});
  }

  base::ProcessResult report() const { return pprofkit({"report", "--folded", "places.pprof"}); }

  std::atomic<int> requests_ = 0;
  std::atomic<bool> is_silent_ = false;
  net::HttpServer server_{{}, [this](const net::HttpRequest& request) { return answer(request); }};
  std::map<std::string, std::optional<std::string>> environment_{{"DEBUGINFOD_URLS", server_.url()},
                                                                 {"DEBUGINFOD_CACHE_PATH", folder_ / "cache"},
                                                                 {"DEBUGINFOD_TIMEOUT", "0"},
                                                                 {"DEBUGINFOD_MAXTIME", "0"},
                                                                 {"no_proxy", "*"}};
};

TEST_F(DebuginfodServer, GivesTheDebugFileAndItsSharedFileOnce) {
  const base::ProcessResult first = report();
  EXPECT_THAT(first.output, HasSubstr("shop::checkout;shop::Cart::add 1"));
  EXPECT_THAT(first.errors,
              AllOf(HasSubstr("downloading the debug information of caller"), Not(HasSubstr("warning"))));
  EXPECT_EQ(requests_, 2);

  const base::ProcessResult second = report();
  EXPECT_EQ(second.output, first.output);
  EXPECT_EQ(second.errors, "");
  EXPECT_EQ(requests_, 2);
}

TEST_F(DebuginfodServer, IsNotAskedWithoutTheVariable) {
  environment_["DEBUGINFOD_URLS"] = std::nullopt;
  EXPECT_THAT(report().output, HasSubstr("caller+0x"));
  EXPECT_EQ(requests_, 0);
}

TEST_F(DebuginfodServer, GivesTheBinaryWhenTheOneHereIsAnotherBuild) {
  fs::rename(program_, folder_ / "served/buildid/abcdef01/executable");
  build("g++ -Dhidden=other");
  EXPECT_THAT(pprofkit({"report", "--disasm", "hidden", "places.pprof"}).output, HasSubstr("<report>"));
}

TEST_F(DebuginfodServer, AFileOfAnotherBuildIsNotUsed) {
  run("g++ -g caller.cpp -o served/buildid/abcdef01/debuginfo");
  const base::ProcessResult result = report();
  EXPECT_THAT(result.output, AllOf(HasSubstr("caller+0x"), Not(HasSubstr("shop"))));
  EXPECT_THAT(result.errors, HasSubstr("caller is stripped"));
}

TEST_F(DebuginfodServer, AnAnswerThatIsNoElfFileIsReportedAndNotKept) {
  const fs::path served = "served/buildid/abcdef01/debuginfo";
  const std::string debug_file = read_file(folder_ / served);
  folder_.write(served, "<html>Please sign in</html>");
  EXPECT_THAT(report().errors, HasSubstr("the server's answer is not an ELF file"));
  folder_.write(served, debug_file);
  EXPECT_THAT(report().output, HasSubstr("shop::Cart::add"));
}

TEST_F(DebuginfodServer, ASilentOneIsGivenUpAtEitherLimitAndAskedAgainNextTime) {
  is_silent_ = true;
  for (const std::string limit : {"DEBUGINFOD_TIMEOUT", "DEBUGINFOD_MAXTIME"}) {
    environment_[limit] = "1";
    const base::ProcessResult result = report();
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.output, HasSubstr("caller+0x"));
    EXPECT_THAT(result.errors, AllOf(HasSubstr("gave up downloading"), HasSubstr("Set " + limit)));
    environment_[limit] = "0";
  }
  is_silent_ = false;
  EXPECT_THAT(report().output, HasSubstr("shop::Cart::add"));
}

TEST_F(DebuginfodServer, NamesARecordingForGood) {
  EXPECT_EQ(
      pprofkit({"record", "--mode", "mem", "--heap-interval", "exact", "-o", "run", "--", "./caller"}).status,
      0);
  environment_["DEBUGINFOD_URLS"] = std::nullopt;
  const base::ProcessResult result = pprofkit({"report", "--folded", "--alloc_space", "run"});
  EXPECT_THAT(result.output, HasSubstr("shop::checkout;shop::Cart::add;"));
  EXPECT_THAT(result.errors, Not(HasSubstr("caller is stripped")));
}

}  // namespace
}  // namespace pprofkit::symbolize
