#include <fmt/core.h>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "cli/help.hpp"

namespace pprofkit::cli {
namespace {

// One line of text that roff shows as typed, so that it can be pasted into a shell.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char c : text) {
    switch (c) {
      case '\\':
        line += "\\e";
        break;
      case '-':
        line += "\\-";
        break;
      case '\'':
        line += "\\(aq";
        break;
      case '^':
        line += "\\(ha";
        break;
      case '~':
        line += "\\(ti";
        break;
      default:
        line += c;
    }
  }
  return line;
}

std::string section_for(const Command& command) {
  std::string text = fmt::format(".SS {}\n{}.\n", roff("pprofkit " + command.name + usage_of(command)),
                                 roff(command.summary));
  for (const std::string& paragraph : base::split(command.description, '\n')) {
    text += paragraph.empty() ? "" : ".PP\n" + roff(paragraph) + "\n";
  }
  for (const auto& [title, options] : option_groups(command)) {
    text += fmt::format(".PP\n{}:\n", roff(title));
    for (const Option* option : options) {
      text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(spelling_of(*option)), roff(option->help));
      text += option->environment.empty() ? "" : fmt::format("[\\fB{}\\fR]\n", option->environment);
    }
  }
  for (const Example& example : command.examples) {
    text += fmt::format(".PP\n{}:\n.IP\n.EX\n{}\n.EE\n", roff(example.help), roff(example.command));
  }
  return text;
}

}  // namespace

std::string manual_page(const std::vector<Command>& commands) {
  std::string page = fmt::format(R"(.TH PPROFKIT 1 "" "pprofkit {}" "User Commands"
.ad l
.nh
.SH NAME
pprofkit \- {}
.SH SYNOPSIS
\fBpprofkit\fR \fICOMMAND\fR [\fIOPTION\fR]... [\fIARGUMENT\fR]...
.br
\fBpprofkit\fR \fB\-\-help\fR | \fB\-\-version\fR
.SH DESCRIPTION
An option takes one dash or two, and its value follows a space or =.
.SH COMMANDS
)",
                                 base::version(), tagline);
  for (const Command& command : commands) {
    page += command.hidden ? "" : section_for(command);
  }
  return page + R"(.SH ENVIRONMENT
A variable named in brackets after an option sets that option, unless it is given on the command line.
.B NO_COLOR
turns colour off.
.SH EXIT STATUS
0 on success and 2 on an error, unless the command says otherwise.
)";
}

}  // namespace pprofkit::cli
