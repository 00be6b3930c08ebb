#include "cli/commands.hpp"

namespace pprofkit::cli {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  commands.push_back(record_command());
  commands.push_back(report_command());
  commands.push_back(view_command());
  commands.push_back(push_command());
  commands.push_back(doctor_command());
  commands.push_back(workload_command());
  commands.push_back(check_command());
  commands.push_back(compare_command());
  commands.push_back(completion_command());
  commands.push_back(help_command());
  return commands;
}

}  // namespace pprofkit::cli
