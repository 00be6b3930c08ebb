#include "viewer/browser.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/process.hpp"

namespace pprofkit::viewer {
namespace {

using base::environment_variable;

// An opener that fails does so at once, and a browser that works may never return.
constexpr std::chrono::seconds time_to_fail{2};

// By convention BROWSER is a list of commands, in which %s may stand for the address.
std::vector<std::string> opening_commands() {
  if (const auto chosen = environment_variable("BROWSER")) {
    return base::split(*chosen, ':');
  }
  if (environment_variable("WSL_DISTRO_NAME")) {
    return {"wslview", "xdg-open"};
  }
  // Without a display, xdg-open starts a text browser, which cannot show the page.
  if (environment_variable("DISPLAY") || environment_variable("WAYLAND_DISPLAY")) {
    return {"xdg-open", "firefox", "chromium", "google-chrome"};
  }
  return {};
}

bool try_to_open(const std::string& command, const std::string& url) {
  std::vector<std::string> words =
      base::find_program(command) ? std::vector{command} : base::split(command, ' ');
  std::erase(words, "");
  if (words.empty()) {
    return false;
  }
  if (std::ranges::find(words, "%s") == words.end()) {
    words.emplace_back("%s");
  }
  std::ranges::replace(words, std::string("%s"), url);
  try {
    base::Process browser({.arguments = words,
                           .output = base::Stream::discard,
                           .errors = base::Stream::discard,
                           .own_process_group = true});
    const auto result = browser.wait_for(time_to_fail);
    browser.detach();
    return !result || result->status == 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<std::string> open_in_browser(const std::string& url) {
  const std::vector<std::string> commands = opening_commands();
  if (commands.empty()) {
    return "there is no display, and BROWSER is not set";
  }
  if (std::ranges::any_of(commands, [&](const std::string& command) { return try_to_open(command, url); })) {
    return std::nullopt;
  }
  return fmt::format("{} is missing or failed; set BROWSER to the one you use", base::join(commands, " or "));
}

std::optional<std::string> ssh_forwarding_command(const net::ListenAddress& address) {
  // The client's address and port, then ours.
  const auto connection = base::split(environment_variable("SSH_CONNECTION").value_or(""), ' ');
  if (connection.size() != 4) {
    return std::nullopt;
  }
  const std::optional<std::string> user = environment_variable("USER");
  return fmt::format("ssh -N -L {}:{}{} {}{}", address.port, address.text(),
                     connection[3] == "22" ? "" : " -p " + connection[3], user ? *user + "@" : "",
                     connection[2]);
}

}  // namespace pprofkit::viewer
