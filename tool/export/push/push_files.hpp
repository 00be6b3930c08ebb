#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "export/push/options.hpp"

namespace pprofkit::exports {

struct PushFilesOptions {
  // Files in any format that `report` reads, "-", or the folders of recordings.
  std::vector<std::string> inputs;
  bool are_differences = false;
  bool keep_time = false;
};

// Uploads the inputs in order, after checking that all can be read, and prints a line for each. Successive
// profiles of one cumulative kind go as differences. Throws an Error at the first that fails.
void push_files(const PushOptions& push, const PushFilesOptions& files, std::ostream& out, const Warn& warn);

// Sends what a recorder left in PushOptions::spool. Throws an Error unless all of it was accepted.
void push_spool(const PushOptions& push, std::ostream& out, const Warn& warn);

}  // namespace pprofkit::exports
