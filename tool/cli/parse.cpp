#include "cli/parse.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/environment.hpp"

namespace pprofkit::cli {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

template <typename Named>
std::string suggestion(const std::string& typed, const std::vector<Named>& known, const std::string& prefix) {
  std::string text;
  std::size_t best = std::min<std::size_t>(3, typed.size() / 2 + 1);
  for (const Named& candidate : known) {
    const std::size_t distance = edit_distance(typed, candidate.name);
    if (!candidate.hidden && distance < best) {
      best = distance;
      text = "; did you mean '" + prefix + candidate.name + "'?";
    }
  }
  return text;
}

const Option* find_option(const Command& command, const std::string& name) {
  const auto found = std::ranges::find_if(command.options, [&](const Option& option) {
    return option.name == name || (name.size() == 1 && option.short_name == name[0]);
  });
  return found == command.options.end() ? nullptr : &*found;
}

struct Words {
  std::vector<std::string> options;
  std::vector<std::string> operands;
  bool help = false;
};

// CLI11 knows neither pprof's -name nor an empty --name=, and reads an operand such as [a] as a list. So
// operands are set aside here, and options are respelt as --name and a value.
Words respell(const Command& command, const std::vector<std::string>& arguments) {
  Words words;
  for (auto next = arguments.begin(); next != arguments.end(); ++next) {
    const std::string& word = *next;
    const bool is_operand = word.size() < 2 || word[0] != '-';
    if (word == "--" || (is_operand && command.operands.is_command)) {
      words.operands.insert(words.operands.end(), is_operand ? next : next + 1, arguments.end());
      break;
    }
    if (is_operand) {
      words.operands.push_back(word);
      continue;
    }
    const std::size_t dashes = word[1] == '-' ? 2 : 1;
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(dashes, equals - dashes);
    const Option* option = find_option(command, name);
    if (option == nullptr && (name == "h" || name == "help")) {
      words.help = true;
    } else if (option == nullptr) {
      throw UsageError("unknown option '" + word.substr(0, equals) + "'" +
                       suggestion(name, command.options, "--"));
    } else if (option->value_name.empty()) {
      words.options.push_back("--" + option->name + word.substr(dashes + name.size()));
    } else if (equals == std::string::npos && (next + 1 == arguments.end() || next[1] == "--")) {
      throw UsageError(word + " needs a value: " + option->value_name);
    } else {
      words.options.push_back("--" + option->name);
      words.options.push_back(equals == std::string::npos ? *++next : word.substr(equals + 1));
    }
  }
  return words;
}

void set_target(const Option& option, const std::string& source, const std::string& value) {
  try {
    option.target.set(value);
  } catch (const Error& error) {
    throw UsageError(source + ": " + error.what());
  }
}

void set_options(const Command& command, const std::vector<std::string>& words) {
  CLI::App app;
  app.set_help_flag();
  std::map<const CLI::Option*, const Option*> described;
  for (const Option& option : command.options) {
    const std::string name = "--" + option.name;
    CLI::Option* added = option.value_name.empty() ? app.add_flag(name) : app.add_option(name);
    described[added->take_all()] = &option;
  }
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const Option& option : command.options) {
    const auto value = base::environment_variable(option.environment);
    if (value && app.count("--" + option.name) == 0) {
      set_target(option, option.environment, *value);
    }
  }
  std::map<const CLI::Option*, std::size_t> used;
  for (const CLI::Option* given : app.parse_order()) {
    const Option& option = *described.at(given);
    set_target(option, "--" + option.name, given->results().at(used[given]++));
  }
}

void set_operands(const Operands& operands, const std::vector<std::string>& words) {
  const std::size_t at_most = operands.target == nullptr ? 0 : operands.at_most;
  if (words.size() > at_most) {
    throw UsageError("unexpected argument '" + words[at_most] + "'");
  }
  if (words.size() < operands.at_least) {
    throw UsageError("missing " + operands.usage);
  }
  if (operands.target != nullptr) {
    *operands.target = words;
  }
}

}  // namespace

Request parse_arguments(const Command& command, const std::vector<std::string>& arguments) {
  const Words words = respell(command, arguments);
  if (words.help) {
    return Request::help;
  }
  set_options(command, words.options);
  set_operands(command.operands, words.operands);
  return Request::run;
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  const auto found = std::ranges::find(commands, name, &Command::name);
  if (found == commands.end()) {
    throw UsageError("unknown command '" + name + "'" + suggestion(name, commands, ""));
  }
  return *found;
}

}  // namespace pprofkit::cli
