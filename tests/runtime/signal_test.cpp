#include <csignal>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pprofkit/profile/error.hpp>

#include "record/signal_choice.hpp"
#include "runtime/recorded.hpp"

namespace pprofkit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class SamplingSignal : public ::testing::TestWithParam<const char*> {};

TEST_P(SamplingSignal, StaysTheProgramsOwnAndTheProgramIsSampled) {
  const std::string number = std::to_string(record::parse_sampling_signal(GetParam()));
  const Facts alone = read_facts(output_of({subject("signals"), "uses", number, "0"}));
  Recorded run({"--signal", GetParam()}, {subject("signals"), "uses", number, "80"});
  ASSERT_EQ(run.result.status, 0) << run.result.errors;
  ASSERT_EQ(alone.at("saw_handles_its_own"), 20);
  ASSERT_EQ(run.facts.size(), alone.size()) << run.result.output;
  for (const auto& [name, value] : alone) {
    if (name.starts_with("pid_")) {
      const Where its_work{.under = "work", .labels = {{"pid", std::to_string(run.facts[name])}}};
      EXPECT_GT(run.sum("cpu", its_work), 40 * ms) << name;
    } else {
      EXPECT_EQ(run.facts[name], value) << name;
    }
  }
}

TEST_P(SamplingSignal, IsTheOneThatWasChosen) {
  Recorded run({"--signal", GetParam()}, {subject("signals"), "shows_timer"});
  EXPECT_EQ(run.facts["signal"], record::parse_sampling_signal(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Signal, SamplingSignal, ::testing::Values("SIGURG", "SIGVTALRM", "SIGRTMAX"));

TEST(Signal, IsNamedAsTheShellNamesIt) {
  for (const char* name : {"SIGPROF", "PROF", "sigprof", "27"}) {
    EXPECT_EQ(record::parse_sampling_signal(name), SIGPROF) << name;
  }
  EXPECT_EQ(record::parse_sampling_signal("SIGRTMIN"), SIGRTMIN);
  EXPECT_EQ(record::parse_sampling_signal("SIGRTMIN+3"), SIGRTMIN + 3);
  EXPECT_EQ(record::parse_sampling_signal("RTMAX-1"), SIGRTMAX - 1);
  EXPECT_EQ(record::parse_sampling_signal("SIGIO"), SIGIO);
}

TEST(Signal, ThatCannotServeIsRefusedWithTheReason) {
  for (const auto& [name, reason] : {std::pair{"SIGKILL", "cannot be handled"},
                                     {"SEGV", "crash"},
                                     {"SIGTSTP", "stops"},
                                     {"SIGCHLD", "child"},
                                     {"32", "C library"},
                                     {"0", "not a signal"},
                                     {"65", "not a signal"},
                                     {"SIG", "not a signal"},
                                     {"SIGRTMIN+40", "not a signal"}}) {
    EXPECT_THAT([text = name] { record::parse_sampling_signal(text); },
                ThrowsMessage<Error>(HasSubstr(reason)));
  }
  const Recorded run({"--signal", "SIGSTOP"}, {subject("processes"), "hello"});
  EXPECT_EQ(run.result.status, 2);
  EXPECT_EQ(run.result.output, "");
  EXPECT_THAT(run.result.errors, HasSubstr("cannot sample with SIGSTOP"));
}

}  // namespace
}  // namespace pprofkit::test
