#include "net/server.hpp"
#include "report/reports.hpp"

namespace pprofkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

net::HttpResponse site_page(const net::HttpRequest& request) {
  const auto redirect = [](const std::string& to) {
    return net::HttpResponse{.status = 302, .headers = {{"Location", to}}};
  };
  const std::string stack =
      "seconds=" + request.parameters.get("seconds") + ";as " + request.headers.get("Authorization");
  const std::map<std::string, net::HttpResponse> pages{
      {"/debug/pprof/profile", {.body = encode_pprof(cpu_profile({{stack}}))}},
      {"/moved", redirect("/debug/pprof/profile")},
      {"/to", redirect(request.parameters.contains("place") ? request.parameters.get("place") : "/to")},
      {"/trace", {.body = read_file(source_dir() / "tests/fuzz/corpus/trace/one-of-everything")}},
      {"/busy", {.status = 500, .body = "a profile is already running\n"}},
      {"/pprof/heap",
       {.body = "heap profile: 1: 8 [1: 8] @ heapprofile\n1: 8 [1: 8] @ 0x11 0x21\nMAPPED_LIBRARIES:\n"}},
      {"/pprof/symbol", {.body = request.body == "0x10+0x20" ? "0x10\t_ZN2db3getEv\n0x20 main\n" : ""}}};
  return pages.at(request.path);
}

struct Site {
  explicit Site(const net::TlsIdentity& tls = {}) : server({}, site_page, tls) { server.start(); }

  net::HttpServer server;
  std::string address = "127.0.0.1:" + std::to_string(server.port());
};

class Fetch : public ReportTest {
 protected:
  Site site;
  std::string origin = "http://" + site.address;
};

TEST_F(Fetch, AnAddressAloneMeansTheCpuProfile) {
  EXPECT_THAT(report({"--folded", "--seconds=3", origin}), testing::StartsWith("seconds=3;"));
  EXPECT_THAT(report({"--folded", origin + "/debug/pprof/profile?seconds=7"}),
              testing::StartsWith("seconds=7;"));
}

TEST_F(Fetch, FollowsRedirects) {
  EXPECT_EQ(top({"--sample_index=0", origin + "/moved"}).total, "1");
  for (const std::string& start : Arguments{"", "/", "//" + site.address + "/", origin + "/"}) {
    EXPECT_EQ(top({"--sample_index=0", origin + "/to?place=" + start + "moved"}).total, "1") << start;
  }
  EXPECT_THAT(error_of_report({origin + "/to"}), HasSubstr("redirected more than 10 times"));
}

TEST_F(Fetch, APasswordFollowsARedirectOnlyOnItsOwnServer) {
  const Site elsewhere;
  const std::string login = "http://user:secret@" + site.address;
  EXPECT_THAT(report({"--folded", login + "/moved"}), HasSubstr("as Basic"));
  EXPECT_THAT(report({"--folded", login + "/to?place=http://" + elsewhere.address + "/moved"}),
              AllOf(testing::StartsWith("seconds="), Not(HasSubstr("Basic"))));
}

TEST_F(Fetch, APercentSignThatStartsNoEscapeStaysInThePassword) {
  EXPECT_THAT(report({"--folded", "http://u:100%sure@" + site.address}),
              HasSubstr("as Basic dToxMDAlc3VyZQ=="));
}

TEST_F(Fetch, NoMessageHoldsThePassword) {
  const std::string login = "http://user:secret@" + site.address;
  for (const Arguments& arguments :
       std::vector<Arguments>{{"report", "--since=1h", login},
                              {"report", "--tasks", login},
                              {"report", "--chrome", login},
                              {"report", "--base", login + "/pprof/heap", login},
                              {"check", "--hide=absent", "--base", login, login}}) {
    EXPECT_THAT(run_pprofkit(arguments).errors, AllOf(HasSubstr(origin), Not(HasSubstr("secret"))));
  }
}

TEST_F(Fetch, ATraceConvertsToChromeJson) {
  EXPECT_EQ(report({"--chrome", origin + "/trace"}),
            report({"--chrome", source_dir() / "tests/fuzz/corpus/trace/one-of-everything"}));
}

TEST_F(Fetch, SendsAPasswordButNeverPrintsIt) {
  const std::string login = "http://user:se%40cret@" + site.address;
  EXPECT_THAT(report({"--folded", login}), HasSubstr("as Basic dXNlcjpzZUBjcmV0"));
  EXPECT_THAT(error_of_report({login + "/busy"}),
              AllOf(HasSubstr(origin + "/busy: the server answered 500: a profile is already running"),
                    Not(HasSubstr("cret"))));
}

TEST_F(Fetch, AsksTheServerForMissingNames) {
  EXPECT_EQ(report({"--folded", origin + "/pprof/heap"}), "main;db::get 8\n");
  EXPECT_EQ(report({"--folded", "--symbolize=local", origin + "/pprof/heap"}), "<unknown>;<unknown> 8\n");
}

TEST_F(Fetch, GivesUpOnAServerThatNeverAnswers) {
  const net::HttpServer never_started({}, site_page);
  EXPECT_THAT(error_of_report({"--timeout=0.2", never_started.url()}),
              HasSubstr(never_started.url() + "/debug/pprof/profile: "));
}

TEST_F(Fetch, UsesNoProxyAndFollowsNoRedirectToAFile) {
  const auto result = base::run_process(
      {.arguments = {pprofkit_program(), "report", origin},
       .environment = {{"http_proxy", "invalid://proxy"}, {"no_proxy", ""}, {"NO_PROXY", ""}}});
  EXPECT_THAT(result.output, HasSubstr("10ms total")) << result.errors;
  const std::string file = save("cpu.pprof", cpu_profile({{"main"}}));
  EXPECT_THAT(error_of_report({origin + "/to?place=file://" + file}), HasSubstr("answered 302"));
}

TEST_F(Fetch, HttpsNeedsATrustedCertificate) {
  output_of({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
             "-days", "2", "-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
             "key", "-out", "certificate"},
            folder.path());
  const Site secure_site({read_file(folder / "certificate"), read_file(folder / "key")});
  const std::string url = "https://" + secure_site.address;
  EXPECT_THAT(error_of_report({url}), HasSubstr("certificate is not trusted"));
  const auto trusted = base::run_process({.arguments = {pprofkit_program(), "report", url},
                                          .environment = {{"SSL_CERT_FILE", folder / "certificate"}}});
  EXPECT_THAT(trusted.output, HasSubstr("10ms total")) << trusted.errors;
}

}  // namespace
}  // namespace pprofkit::test
