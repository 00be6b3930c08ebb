#include <csignal>
#include <future>

#include <gmock/gmock.h>

#include "net/client.hpp"
#include "net/server.hpp"
#include "support/testing.hpp"

namespace pprofkit::net {
namespace {

using testing::HasSubstr;
using testing::Not;

class Http : public testing::Test {
 protected:
  void serve(const HttpServer::Handler& handler = [](const HttpRequest& request) {
    return HttpResponse{.body = request.body};
  }) {
    server.emplace(ListenAddress(), handler).start();
  }

  // In the script, $0 opens a connection to the server.
  base::Command bash(const std::string& script) const {
    return {.arguments = {"bash", "-c", script, "/dev/tcp/127.0.0.1/" + std::to_string(server->port())}};
  }

  std::optional<HttpServer> server;
  HttpClient client;
};

TEST_F(Http, IdleConnectionsStallNothingAndOnlyTheOldestAreClosed) {
  serve();
  // Half of them say nothing, and half never finish their request.
  const base::Process idlers(bash(R"(
    exec {oldest}<>$0
    for i in {1..150}; do exec {silent}<>$0 {newest}<>$0; printf 'GET / HTTP/1.0\r\n' >&$newest; done
    cat <&$oldest; printf '\r\n' >&$newest; cat <&$newest; exec sleep 600)"));
  ASSERT_TRUE(test::eventually([&] { return idlers.output().find("200 OK") != std::string::npos; }));
  // This is less than an idle connection is given.
  EXPECT_EQ(client.send({.url = server->url(), .body = "hello", .timeout = std::chrono::seconds(50)}).body,
            "hello");
}

TEST_F(Http, AnAnswerUnderWayArrivesWholeWhenTheServerEnds) {
  constexpr std::size_t size = 20'000'000;
  std::promise<void> asked;
  serve([&](const HttpRequest&) {
    asked.set_value();
    return HttpResponse{.body = std::string(size, 'x')};
  });
  auto answer = std::async(std::launch::async, [&, url = server->url()] { return client.send({url}); });
  asked.get_future().wait();
  server.reset();
  EXPECT_EQ(answer.get().body.size(), size);
}

TEST_F(Http, AnswersThatAreNotReadMakeWayForNewOnes) {
  constexpr std::size_t size = 50'000'000;
  serve([](const HttpRequest&) { return HttpResponse{.body = std::string(size, 'x')}; });
  const std::string script = R"sh(
    for client in 3 4 5; do eval "exec $client<>$0"; printf 'GET / HTTP/1.0\r\n\r\n' >&$client; read -r <&$client; done
    for client in 3 4 5; do echo "$(($(wc -c <&$client) > 50000000))"; done)sh";
  EXPECT_EQ(base::run_process(bash(script)).output, "0\n1\n1\n");
}

TEST_F(Http, BodiesPastTheLimitsAndOtherMethodsAreRefused) {
  serve();
  const std::string largest(8 << 20, 'x');
  EXPECT_EQ(client.send({.url = server->url(), .body = largest}).body.size(), largest.size());
  EXPECT_EQ(client.send({.url = server->url(), .body = largest, .longest_answer = 100}).failure,
            Failure::too_long);
  EXPECT_EQ(client.send({server->url(), {{"Transfer-Encoding", "chunked"}}, largest + "x"}).failure,
            Failure::cut_short);
  const auto answer_to = [&](const std::string& head) {
    return base::run_process(bash("exec 3<>$0; printf '" + head + R"(\r\n\r\n' >&3; cat <&3)")).output;
  };
  EXPECT_THAT(answer_to(R"(POST / HTTP/1.0\r\nContent-Length: 8388609)"), HasSubstr(" 413 "));
  EXPECT_THAT(answer_to("DELETE / HTTP/1.0"), HasSubstr(" 405 "));
}

TEST_F(Http, AHandlerTakesNoSignalAndAProgramThatItStartsInheritsNoSocket) {
  serve([](const HttpRequest&) {
    sigset_t blocked;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    EXPECT_EQ(sigismember(&blocked, SIGINT), 1);
    return HttpResponse{
        .body = test::output_of({"find", "/proc/self/fd/", "!", "-name", "[012]", "-printf", "%l\n"})};
  });
  EXPECT_THAT(test::output_of({"curl", "--silent", "--noproxy", "*", server->url()}),
              testing::AllOf(HasSubstr("/fd\n"), Not(HasSubstr("socket"))));
}

}  // namespace
}  // namespace pprofkit::net
