#include <algorithm>
#include <iostream>
#include <memory>

#include <fmt/core.h>

#include "base/format.hpp"
#include "cli/commands.hpp"

namespace pprofkit::cli {
namespace {

using base::join;
using base::shell_quote;

std::vector<Command> visible_commands() {
  std::vector<Command> commands = all_commands();
  std::erase_if(commands, [](const Command& command) { return command.hidden; });
  for (Command& command : commands) {
    std::erase_if(command.options, [](const Option& option) { return option.hidden; });
    command.options.push_back({.name = "help", .help = "Describe this command."});
    std::ranges::find(commands, "help", &Command::name)->operands.choices.push_back(command.name);
  }
  return commands;
}

bool takes_path(const Option& option) {
  return std::ranges::any_of(
      std::initializer_list<const char*>{"FILE", "DIR", "FOLDER", "PATH", "PROFILE", "OLD"},
      [&](const char* word) { return option.value_name.find(word) != std::string::npos; });
}

std::string first_sentence(const std::string& text) {
  std::string sentence = text.substr(0, text.find(". "));
  return sentence.ends_with('.') ? sentence.substr(0, sentence.size() - 1) : sentence;
}

std::string bash_case(const Command& command) {
  std::string text = fmt::format("    {})\n      case $previous in\n", command.name);
  std::vector<std::string> flags;
  for (const Option& option : command.options) {
    flags.push_back("--" + option.name);
    if (!option.value_name.empty()) {
      const std::string short_form = option.short_name == 0 ? "" : fmt::format(" | -{}", option.short_name);
      text += fmt::format("        --{0} | -{0}{1}) words={2} ;;\n", option.name, short_form,
                          shell_quote(join(option.choices, " ")));
    }
  }
  return text +
         fmt::format("        *) [[ $current == -* ]] && words={} || words={} ;;\n      esac\n      ;;\n",
                     shell_quote(join(flags, " ")), shell_quote(join(command.operands.choices, " ")));
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += command.name + " ";
    cases += bash_case(command);
  }
  return fmt::format(R"(_pprofkit() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  if [[ $previous == -- ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "$current")
    return
  elif [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]]; then
    return
  elif [[ $current == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  fi
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _pprofkit pprofkit
)",
                     cases, names);
}

std::string zsh_escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += std::string_view("\\[]:").find(c) == std::string_view::npos ? "" : "\\";
    escaped += c;
  }
  return escaped;
}

std::string zsh_action(const std::vector<std::string>& choices, bool paths) {
  if (!choices.empty()) {
    return "(" + join(choices, " ") + ")";
  }
  return paths ? "_files" : " ";
}

std::string zsh_case(const Command& command) {
  std::vector<std::string> specs;
  for (const Option& option : command.options) {
    std::string rest = "[" + zsh_escape(first_sentence(option.help)) + "]";
    if (!option.value_name.empty()) {
      rest += ":" + zsh_escape(option.value_name) + ":" + zsh_action(option.choices, takes_path(option));
    }
    specs.push_back(
        shell_quote(fmt::format("*--{}{}{}", option.name, option.value_name.empty() ? "" : "=", rest)));
    if (option.short_name != 0) {
      specs.push_back(shell_quote(fmt::format("-{}{}", option.short_name, rest)));
    }
  }
  if (command.operands.is_command) {
    specs.emplace_back("'*::command:_normal'");
  } else if (command.operands.target != nullptr) {
    specs.push_back(shell_quote("*:argument:" + zsh_action(command.operands.choices, true)));
  }
  return fmt::format("  {})\n    _arguments -S \\\n      {}\n    ;;\n", command.name,
                     join(specs, " \\\n      "));
}

std::string zsh_script(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += "    " + shell_quote(command.name + ":" + command.summary) + "\n";
    cases += zsh_case(command);
  }
  return fmt::format(R"(#compdef pprofkit
if ((CURRENT == 2)); then
  local -a pprofkit_commands=(
{}  )
  _describe command pprofkit_commands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string fish_script(const std::vector<Command>& commands) {
  std::string text;
  for (const Command& command : commands) {
    text += fmt::format("complete -c pprofkit -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                        shell_quote(command.summary));
    const std::string start =
        fmt::format("complete -c pprofkit -n '__fish_seen_subcommand_from {}'", command.name);
    if (!command.operands.choices.empty()) {
      text += fmt::format("{} -f -a {}\n", start, shell_quote(join(command.operands.choices, " ")));
    }
    for (const Option& option : command.options) {
      text += fmt::format("{} -l {}", start, option.name);
      text += option.short_name == 0 ? "" : fmt::format(" -s {}", option.short_name);
      if (!option.value_name.empty()) {
        text += takes_path(option) ? " -r" : " -x -a " + shell_quote(join(option.choices, " "));
      }
      text += " -d " + shell_quote(first_sentence(option.help)) + "\n";
    }
  }
  return text;
}

int print_script(const std::string& shell) {
  if (shell == "bash") {
    std::cout << bash_script(visible_commands());
  } else if (shell == "zsh") {
    std::cout << zsh_script(visible_commands());
  } else if (shell == "fish") {
    std::cout << fish_script(visible_commands());
  } else {
    throw UsageError("no completion for '" + shell + "': choose bash, zsh or fish");
  }
  return 0;
}

}  // namespace

Command completion_command() {
  auto shells = std::make_shared<std::vector<std::string>>();
  return {
      .name = "completion",
      .summary = "Print a shell's completion script",
      .operands = {.usage = "bash|zsh|fish",
                   .target = shells.get(),
                   .at_least = 1,
                   .at_most = 1,
                   .choices = {"bash", "zsh", "fish"}},
      .examples = {{"Complete in this bash", "source <(pprofkit completion bash)"},
                   {"Install for zsh", "pprofkit completion zsh > \"${fpath[1]}/_pprofkit\""},
                   {"Install for fish",
                    "pprofkit completion fish > ~/.config/fish/completions/pprofkit.fish"}},
      .run = [shells] { return print_script(shells->front()); },
  };
}

}  // namespace pprofkit::cli
