#include "cli/help.hpp"

#include <algorithm>
#include <ostream>
#include <utility>

#include "base/format.hpp"
#include "base/terminal.hpp"

namespace pprofkit::cli {
namespace {

constexpr std::size_t option_column = 30;
constexpr std::size_t command_column = 14;

// Prints `lead`, then the text from column `indent` on, wrapped to the terminal.
void print_wrapped(std::ostream& out, std::string lead, std::size_t indent, const std::string& text) {
  const int columns = base::terminal_width(out);
  const std::size_t width = columns == 0 ? 100 : std::clamp(columns - 1, 60, 110);
  if (!lead.empty() && lead.size() + 2 > indent) {
    out << std::exchange(lead, "") << '\n';
  }
  std::string line = std::move(lead);
  line.resize(indent, ' ');
  for (const std::string& word : base::split(text, ' ')) {
    if (line.size() > indent && line.size() + 1 + word.size() > width) {
      out << std::exchange(line, std::string(indent, ' ')) << '\n';
    }
    line += line.size() > indent ? " " + word : word;
  }
  out << line << '\n';
}

std::string heading(const std::ostream& out, const std::string& title) {
  return base::styled(out, base::Style::bold, title + ":");
}

void print_examples(const std::vector<Example>& examples, std::ostream& out) {
  if (!examples.empty()) {
    out << '\n' << heading(out, "Examples") << '\n';
  }
  for (const Example& example : examples) {
    out << "  " << base::styled(out, base::Style::dim, "# " + example.help) << '\n';
    out << "  " << example.command << '\n';
  }
}

}  // namespace

std::string usage_of(const Command& command) {
  std::string usage = option_groups(command).empty() ? "" : " [OPTION]...";
  if (command.operands.is_command && command.operands.usage.find("--") == std::string::npos) {
    usage += " --";
  }
  return command.operands.usage.empty() ? usage : usage + " " + command.operands.usage;
}

std::string spelling_of(const Option& option) {
  std::string text = option.short_name == 0 ? "" : std::string{'-', option.short_name, ',', ' '};
  text += "--" + option.name;
  return option.value_name.empty() ? text : text + " " + option.value_name;
}

std::vector<std::pair<std::string, std::vector<const Option*>>> option_groups(const Command& command) {
  std::vector<std::pair<std::string, std::vector<const Option*>>> groups;
  for (const Option& option : command.options) {
    if (option.hidden) {
      continue;
    }
    const std::string title = option.group.empty() ? "Options" : option.group;
    auto group = std::ranges::find_if(groups, [&](const auto& known) { return known.first == title; });
    if (group == groups.end()) {
      group = groups.insert(group, {title, {}});
    }
    group->second.push_back(&option);
  }
  return groups;
}

void print_overview(const std::vector<Command>& commands, std::ostream& out) {
  out << "pprofkit: " << tagline << "\n\n";
  out << heading(out, "Usage") << " pprofkit COMMAND [OPTION]... [ARGUMENT]...\n\n";
  out << heading(out, "Commands") << '\n';
  std::vector<Example> examples;
  for (const Command& command : commands) {
    if (command.hidden) {
      continue;
    }
    print_wrapped(out, "  " + command.name, command_column, command.summary);
    if (!command.examples.empty() && examples.size() < 3) {
      examples.push_back(command.examples.front());
    }
  }
  print_examples(examples, out);
  out << "\n'pprofkit COMMAND --help' describes a command, and 'pprofkit --version' prints the version.\n";
}

void print_help(const Command& command, std::ostream& out) {
  out << command.summary << "\n\n";
  out << heading(out, "Usage") << " pprofkit " << command.name << usage_of(command) << '\n';
  for (const std::string& paragraph : base::split(command.description, '\n')) {
    if (!paragraph.empty()) {
      print_wrapped(out << '\n', "", 0, paragraph);
    }
  }
  for (const auto& [title, options] : option_groups(command)) {
    out << '\n' << heading(out, title) << '\n';
    for (const Option* option : options) {
      const std::string indent = option->short_name == 0 ? "      " : "  ";
      const std::string variable = option->environment.empty() ? "" : " [" + option->environment + "]";
      print_wrapped(out, indent + spelling_of(*option), option_column, option->help + variable);
    }
  }
  print_examples(command.examples, out);
}

}  // namespace pprofkit::cli
