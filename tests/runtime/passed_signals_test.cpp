// Signals that are sent to the recorder.

#include <csignal>

#include <gtest/gtest.h>

#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

// Records a program that reports each signal, and ends at the last real-time signal that is passed on.
class Listener {
 public:
  explicit Listener(const std::string& grace, std::vector<std::string> launcher = {},
                    const char* script = "exec \"$0\" listen")
      : recorder_({.arguments =
                       joined(std::move(launcher), record_command(folder_.path(), {"--grace", grace},
                                                                  {"sh", "-c", script, subject("burdens")})),
                   .own_process_group = true}) {
    wait_until_ready(recorder_);
  }

  base::Process& recorder() { return recorder_; }

  // Returns once both have taken it, since the kernel merges a signal into one that is still pending.
  void send(int number, bool to_group) {
    const std::string name = "signal_" + std::to_string(number);
    kill(to_group ? -recorder_.pid() : recorder_.pid(), number);
    ++sent_[name];
    ASSERT_TRUE(eventually([&] {
      const Facts facts = read_facts(recorder_.output());
      return facts.contains(name) && facts.at(name) >= sent_[name] &&
             read_file("/proc/" + std::to_string(recorder_.pid()) + "/status")
                     .find("ShdPnd:\t0000000000000000") != std::string::npos;
    })) << name;
  }

  void expect_each_came_once() {
    recorder_.signal(SIGRTMAX - 1);
    const base::ProcessResult result = recorder_.wait();
    EXPECT_EQ(result.status, 0) << result.errors;
    for (const auto& [name, count] : sent_) {
      EXPECT_EQ(read_facts(result.output).at(name), count) << name;
    }
  }

 private:
  static std::vector<std::string> joined(std::vector<std::string> first,
                                         const std::vector<std::string>& rest) {
    first.insert(first.end(), rest.begin(), rest.end());
    return first;
  }

  TempFolder folder_;
  base::Process recorder_;
  std::map<std::string, int> sent_;
};

TEST(PassedSignals, ComeOnceWhetherSentToTheGroupOrTheRecorder) {
  Listener listener("1000", {"env", "--default-signal"});
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR2, SIGWINCH, SIGABRT, SIGTTIN, SIGCONT, SIGRTMIN + 3}) {
    for (const bool to_group : {true, false, true, false, false}) {
      listener.send(number, to_group);
    }
  }
  listener.expect_each_came_once();
}

TEST(PassedSignals, DoNotGetTheProgramKilledEvenIfTheRecorderWasToIgnoreThem) {
  Listener listener("0.001", {"env", "--ignore-signal=INT,USR2"});
  for (const int number : {SIGHUP, SIGQUIT, SIGINT, SIGUSR2, SIGWINCH}) {
    listener.send(number, false);
  }
  listener.expect_each_came_once();
}

TEST(PassedSignals, ReachADaemon) {
  Listener listener("0.001", {}, "setsid \"$0\" listen &");
  ASSERT_TRUE(
      eventually([&] { return listener.recorder().errors().find("its descendant") != std::string::npos; }));
  listener.send(SIGHUP, false);
  listener.send(SIGHUP, true);
  listener.expect_each_came_once();
}

}  // namespace
}  // namespace pprofkit::test
