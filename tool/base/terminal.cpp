#include "base/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include <fmt/core.h>
#include <pprofkit/profile/text.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"

namespace pprofkit::base {
namespace {

int descriptor_of(const std::ostream& stream) {
  if (&stream == &std::cout) {
    return STDOUT_FILENO;
  }
  return &stream == &std::cerr ? STDERR_FILENO : -1;
}

void print_message(std::string_view prefix, std::string_view message) {
  std::string text = fmt::format("pprofkit: {}", prefix);
  for (const std::string& line : split(trim(message), '\n')) {
    text += printable(line) + "\n";
  }
  std::cerr << text;
}

}  // namespace

bool is_terminal(const std::ostream& stream) {
  const int descriptor = descriptor_of(stream);
  return descriptor >= 0 && ::isatty(descriptor) == 1;
}

bool uses_colour(const std::ostream& stream) {
  if (descriptor_of(stream) < 0 || environment_variable("NO_COLOR")) {
    return false;
  }
  const bool forced = environment_variable("CLICOLOR_FORCE").value_or("0") != "0";
  return forced || (is_terminal(stream) && environment_variable("TERM") != "dumb");
}

int terminal_width(const std::ostream& stream) {
  winsize size{};
  return is_terminal(stream) && ::ioctl(descriptor_of(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

std::string styled(const std::ostream& stream, Style style, std::string_view text) {
  constexpr std::array codes{1, 2, 31, 32, 33};
  if (!uses_colour(stream)) {
    return std::string(text);
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(style)), text);
}

void print_note(std::string_view message) {
  print_message("", message);
}

void print_warning(std::string_view message) {
  print_message(styled(std::cerr, Style::yellow, "warning: "), message);
}

void show_progress(std::string_view message) {
  if (is_terminal(std::cerr)) {
    // The cursor goes back, so that the program's own output replaces it too.
    std::cerr << "\r\x1b[K" + (message.empty() ? "" : "pprofkit: " + std::string(message) + "\r");
  }
}

}  // namespace pprofkit::base
