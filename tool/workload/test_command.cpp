#include "workload/test_command.hpp"

#include <algorithm>
#include <cstdlib>

#include <pprofkit/profile/error.hpp>

#include "base/format.hpp"
#include "workload/json_inputs.hpp"

namespace pprofkit::workload {
namespace {

using Environment = decltype(base::Command::environment);

base::Command ctest_command(const Plan& plan, const std::vector<std::string>& arguments) {
  base::Command command{.arguments = {plan.ctest, "--test-dir", plan.twin_dir},
                        .environment = {{"PPROFKIT_MODE", "off"}}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
}

std::vector<ListedTest> list_tests(const Plan& plan, const std::string& pattern) {
  const auto result = base::run_process(ctest_command(plan, {"--show-only=json-v1", "-R", pattern}));
  const std::size_t start = result.output.find('{');
  if (result.status != 0 || start == std::string::npos) {
    throw Error("CTest cannot list the tests of " + plan.twin_dir.string() + ":\n" + result.errors);
  }
  return parse_test_list(std::string_view(result.output).substr(start));
}

std::string pattern_for(const std::vector<std::string>& names) {
  std::string pattern;
  for (const std::string& name : names) {
    pattern += pattern.empty() ? "^" : "|^";
    for (const char letter : name) {
      if (std::string_view("[]()+*?.^$|\\").find(letter) != std::string_view::npos) {
        pattern += '\\';
      }
      pattern += letter;
    }
    pattern += '$';
  }
  return pattern;
}

[[noreturn]] void refuse_unknown_test(const Plan& plan) {
  constexpr std::size_t most_shown = 30;
  const std::vector<ListedTest> tests = list_tests(plan, ".");
  std::string message = "there is no test called '" + plan.test + "'. ";
  message += tests.empty() ? "The project has no tests: is enable_testing() called?" : "The tests are:";
  for (std::size_t i = 0; i < std::min(tests.size(), most_shown); ++i) {
    message += "\n  " + tests[i].name;
  }
  if (tests.size() > most_shown) {
    message += "\n  and " + std::to_string(tests.size() - most_shown) + " more";
  }
  throw Error(message);
}

std::vector<std::string> property(const ListedTest& test, const std::string& name) {
  const auto found = test.properties.find(name);
  return found == test.properties.end() ? std::vector<std::string>{} : found->second;
}

std::string value_in(const Environment& environment, const std::string& name) {
  if (environment.contains(name)) {
    return environment.at(name).value_or("");
  }
  const char* inherited = std::getenv(name.c_str());
  return inherited == nullptr ? "" : inherited;
}

// One entry of CTest's ENVIRONMENT_MODIFICATION: NAME=operation:value.
void modify(const std::string& entry, const Environment& original, Environment& environment) {
  const std::size_t equals = entry.find('=');
  const std::size_t colon = entry.find(':', equals);
  if (colon == std::string::npos) {
    throw Error("the test's ENVIRONMENT_MODIFICATION '" + entry +
                "' is not of the form NAME=operation:value");
  }
  const std::string name = entry.substr(0, equals);
  const std::string operation = entry.substr(equals + 1, colon - equals - 1);
  const std::string value = entry.substr(colon + 1);
  const std::string before = value_in(environment, name);
  std::string separator;
  if (!before.empty() && !operation.starts_with("string_")) {
    separator = operation.starts_with("path_list_") ? ":" : ";";
  }

  if (operation == "set") {
    environment[name] = value;
  } else if (operation == "unset") {
    environment[name] = std::nullopt;
  } else if (operation == "reset" && original.contains(name)) {
    environment[name] = original.at(name);
  } else if (operation == "reset") {
    environment.erase(name);
  } else if (operation.ends_with("_append")) {
    environment[name] = before + separator + value;
  } else if (operation.ends_with("_prepend")) {
    environment[name] = value + separator + before;
  } else {
    throw Error("the test's ENVIRONMENT_MODIFICATION '" + entry + "' has an unknown operation");
  }
}

Environment environment_of(const ListedTest& test) {
  Environment original;
  for (const std::string& entry : property(test, "ENVIRONMENT")) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string::npos) {
      original[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
  }
  Environment environment = original;
  for (const std::string& entry : property(test, "ENVIRONMENT_MODIFICATION")) {
    modify(entry, original, environment);
  }
  return environment;
}

std::optional<base::Command> fixture_command(const Plan& plan, const std::vector<ListedTest>& tests,
                                             const std::string& role) {
  std::vector<std::string> names;
  for (const ListedTest& test : tests) {
    if (test.name != plan.test && test.properties.contains(role)) {
      names.push_back(test.name);
    }
  }
  if (names.empty()) {
    return std::nullopt;
  }
  return ctest_command(plan,
                       {"--output-on-failure", "--fixture-exclude-any", ".*", "-R", pattern_for(names)});
}

}  // namespace

Invocation invocation_of_test(const Plan& plan) {
  // CTest adds the fixtures that the test needs.
  const std::vector<ListedTest> tests = list_tests(plan, pattern_for({plan.test}));
  const auto test = std::ranges::find(tests, plan.test, &ListedTest::name);
  if (test == tests.end()) {
    refuse_unknown_test(plan);
  }
  if (test->command.empty()) {
    throw Error(
        "the program of the test '" + plan.test +
        "' is not built or cannot be found. If it is a target, name it in profiling_add or in DEPENDS.");
  }

  Invocation invocation;
  invocation.program.arguments = test->command;
  invocation.program.environment = environment_of(*test);
  invocation.program.directory = plan.twin_dir / base::join(property(*test, "WORKING_DIRECTORY"), ";");
  invocation.setup = fixture_command(plan, tests, "FIXTURES_SETUP");
  invocation.cleanup = fixture_command(plan, tests, "FIXTURES_CLEANUP");
  return invocation;
}

}  // namespace pprofkit::workload
