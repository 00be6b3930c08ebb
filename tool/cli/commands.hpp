#pragma once

#include <vector>

#include "cli/command.hpp"

namespace pprofkit::cli {

// In the order of the help.
std::vector<Command> all_commands();

// Each is defined in the file of its name.
Command check_command();
Command compare_command();
Command completion_command();
Command doctor_command();
Command help_command();
Command push_command();
Command record_command();
Command report_command();
Command view_command();
Command workload_command();

}  // namespace pprofkit::cli
