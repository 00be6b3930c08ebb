#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "check/comparison.hpp"
#include "check/distributions.hpp"

namespace pprofkit::check {
namespace {

TEST(Distributions, AgreeWithTheTables) {
  EXPECT_NEAR(normal_threshold(0.025), 1.95996, 1e-4);
  EXPECT_NEAR(normal_threshold(1e-6), 4.75342, 1e-4);
  EXPECT_NEAR(student_threshold(0.025, 1), 12.7062, 1e-3);
  EXPECT_NEAR(student_threshold(0.01, 2), 6.9646, 1e-3);
  EXPECT_NEAR(student_threshold(0.025, 5), 2.5706, 1e-3);
  EXPECT_NEAR(student_threshold(0.005, 30), 2.7500, 1e-3);
}

struct Machine {
  int functions = 100;
  int runs_before = 1;
  int runs_after = 1;
  double speed_noise = 0;     // Of a whole run.
  double function_noise = 0;  // Of each function in a run.
  int noisy_functions = 1000;
};

// The second function expects 2,500 samples, the first twice that, and the others ever fewer.
Measurement simulate(const Machine& machine, double slowdown, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  const double speed = std::exp(machine.speed_noise * normal(random));
  Measurement run{.type = {"samples", "count"}};
  for (int function = 0; function < machine.functions; ++function) {
    const double noise = function < machine.noisy_functions ? machine.function_noise : 0;
    const double expected =
        5000.0 / (function + 1) * (function == 1 ? slowdown : 1) * speed * std::exp(noise * normal(random));
    const auto samples = static_cast<double>(std::poisson_distribution<int>(expected)(random));
    run.groups[own_group][std::to_string(function)] = {samples, samples};
    run.total.value += samples;
    run.total.variance += samples;
  }
  return run;
}

double failure_rate(const Machine& machine, double slowdown, int trials) {
  std::mt19937_64 random(trials);
  int failures = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<Measurement> before(machine.runs_before);
    std::vector<Measurement> after(machine.runs_after);
    std::ranges::generate(before, [&] { return simulate(machine, 1, random); });
    std::ranges::generate(after, [&] { return simulate(machine, slowdown, random); });
    failures += compare(std::move(before), std::move(after), {}).regressions() > 0 ? 1 : 0;
  }
  const double rate = static_cast<double>(failures) / trials;
  std::cout << "failed " << failures << " of " << trials << '\n';
  return rate;
}

TEST(Gate, ARerunPassesNineteenTimesInTwenty) {
  for (const Machine& machine :
       {Machine{.functions = 2},
        {.functions = 200},
        {.runs_before = 5},
        {.runs_after = 5},
        {.runs_before = 2, .runs_after = 2, .speed_noise = 0.1},
        {.runs_before = 3, .runs_after = 1, .speed_noise = 0.1},
        {.runs_before = 3, .runs_after = 3, .speed_noise = 0.15, .function_noise = 0.05},
        {.runs_before = 3, .runs_after = 3, .function_noise = 0.1},
        {.functions = 3, .runs_before = 3, .runs_after = 3, .function_noise = 0.1},
        {.runs_before = 3, .runs_after = 3, .function_noise = 0.2, .noisy_functions = 2}}) {
    EXPECT_LE(failure_rate(machine, 1, 400), 0.05);
  }
}

TEST(Gate, TwentyPercentMoreInAFunctionWith2500SamplesFails) {
  for (const Machine& machine :
       {Machine{.functions = 2},
        {.functions = 200},
        {.runs_before = 2, .runs_after = 2},
        {.runs_before = 3, .runs_after = 3, .speed_noise = 0.03},
        {.runs_before = 3, .runs_after = 3, .speed_noise = 0.06},
        {.runs_before = 5, .runs_after = 5, .speed_noise = 0.04, .function_noise = 0.02}}) {
    EXPECT_GE(failure_rate(machine, 1.2, 300), 0.95);
  }
}

TEST(Gate, OneRunASideCannotSeeANoisyMachine) {
  EXPECT_GT(failure_rate({.speed_noise = 0.1}, 1, 100), 0.2);
}

// As `compare` decides, on a machine that drifts and now and then holds one run up.
Interval simulate_pairs(double slowdown, std::size_t most_pairs, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  std::bernoulli_distribution is_held_up(0.05);
  double drift = 0;
  const auto cost = [&] {
    drift += 0.01 * normal(random);
    return std::exp(drift + 0.02 * normal(random)) * (is_held_up(random) ? 1.5 : 1);
  };
  Series row;
  while (row.before.size() < most_pairs) {
    row.before.push_back({cost()});
    row.after.push_back({cost() * slowdown});
    if (const std::optional<double> misses = misses_of_early_look(row.before.size())) {
      if (const Interval change = paired_change(row, *misses); is_settled(change, 0.05)) {
        return change;
      }
    }
  }
  return paired_change(row, misses_of_last_look);
}

TEST(Pairs, StoppingEarlyKeepsFalseAlarmsUnderOneInTwentyAndFivePercentIsSeen) {
  constexpr int trials = 1000;
  std::mt19937_64 random(trials);
  for (const std::size_t most_pairs : {3, 10, 25, 300}) {
    int alarms = 0;
    int covered = 0;
    int seen = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const Interval same = simulate_pairs(1, most_pairs, random);
      alarms += same.low > 0 || same.high < 0 ? 1 : 0;
      const Interval slower = simulate_pairs(1.05, most_pairs, random);
      covered += slower.low <= 0.05 && slower.high >= 0.05 ? 1 : 0;
      seen += slower.low > 0 ? 1 : 0;
    }
    EXPECT_LE(alarms, trials / 20) << most_pairs;
    EXPECT_GE(covered, trials * 19 / 20) << most_pairs;
    EXPECT_GE(seen, most_pairs >= 25 ? trials * 19 / 20 : 0) << most_pairs;
  }
}

}  // namespace
}  // namespace pprofkit::check
