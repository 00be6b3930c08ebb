#include <httplib.h>

#include <thread>

#include "report/reports.hpp"

namespace pprofkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// On a loopback port of its own, until it is destroyed.
class Site {
 public:
  explicit Site(httplib::Server& server) : server_(server) {
    server.Get("/debug/pprof/profile", [](const httplib::Request& request, httplib::Response& response) {
      const std::string stack = "seconds=" + request.get_param_value("seconds") + ";as " +
                                request.get_header_value("Authorization");
      response.set_content(encode_pprof(cpu_profile({{stack}})), "application/octet-stream");
    });
    server.Get("/moved", [](const auto&, httplib::Response& response) {
      response.set_redirect("/debug/pprof/profile");
    });
    server.Get("/to", [](const httplib::Request& request, httplib::Response& response) {
      response.set_redirect(request.has_param("place") ? request.get_param_value("place") : "/to");
    });
    server.Get("/trace", [](const auto&, httplib::Response& response) {
      response.set_content(read_file(source_dir() / "tests/fuzz/corpus/trace/one-of-everything"),
                           "application/octet-stream");
    });
    server.Get("/busy", [](const auto&, httplib::Response& response) {
      response.status = 500;
      response.set_content("a profile is already running\n", "text/plain");
    });
    server.Get("/pprof/heap", [](const auto&, httplib::Response& response) {
      response.set_content(
          "heap profile: 1: 8 [1: 8] @ heapprofile\n1: 8 [1: 8] @ 0x11 0x21\nMAPPED_LIBRARIES:\n",
          "text/plain");
    });
    server.Post("/pprof/symbol", [](const httplib::Request& request, httplib::Response& response) {
      response.set_content(request.body == "0x10+0x20" ? "0x10\t_ZN2db3getEv\n0x20 main\n" : "",
                           "text/plain");
    });
    address = "127.0.0.1:" + std::to_string(server.bind_to_any_port("127.0.0.1"));
    thread_ = std::thread([&server] { server.listen_after_bind(); });
    EXPECT_TRUE(eventually([&] { return server.is_running(); }));
  }
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site() {
    server_.stop();
    thread_.join();
  }

  std::string address;

 private:
  httplib::Server& server_;
  std::thread thread_;
};

class Fetch : public ReportTest {
 protected:
  httplib::Server server;
  Site site{server};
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
  httplib::Server other;
  const Site elsewhere(other);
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
  httplib::Server silent;
  const std::string port = std::to_string(silent.bind_to_any_port("127.0.0.1"));
  EXPECT_THAT(error_of_report({"--timeout=0.2", "http://127.0.0.1:" + port}),
              HasSubstr(":" + port + "/debug/pprof/profile: "));
}

TEST_F(Fetch, HttpsNeedsATrustedCertificate) {
  SKIP_WITHOUT_PROGRAM("openssl");
  output_of({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
             "-days", "2", "-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
             "key", "-out", "certificate"},
            folder.path());
  httplib::SSLServer secure((folder / "certificate").c_str(), (folder / "key").c_str());
  const Site secure_site(secure);
  const std::string url = "https://" + secure_site.address;
  EXPECT_THAT(error_of_report({url}), HasSubstr("certificate is not trusted"));
  const auto trusted = base::run_process({.arguments = {pprofkit_program(), "report", url},
                                          .environment = {{"SSL_CERT_FILE", folder / "certificate"}}});
  EXPECT_THAT(trusted.output, HasSubstr("10ms total")) << trusted.errors;
}

}  // namespace
}  // namespace pprofkit::test
