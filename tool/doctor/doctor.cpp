#include "doctor/doctor.hpp"

#include <ostream>

#include <fmt/core.h>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "doctor/checks.hpp"

namespace pprofkit::doctor {
namespace {

std::string verdict(const Finding& finding, const std::ostream& out) {
  if (finding.fix.empty()) {
    return base::styled(out, base::Style::green, "ok      ");
  }
  return finding.required ? base::styled(out, base::Style::red, "missing ")
                          : base::styled(out, base::Style::yellow, "optional");
}

}  // namespace

bool print_diagnosis(std::ostream& out) {
  out << "pprofkit " << base::version() << " in " << base::own_prefix().string() << "\n\n";
  int missing = 0;
  for (const Finding& finding : examine()) {
    out << fmt::format("{}  {:<13} {}\n", verdict(finding, out), finding.subject, finding.detail);
    if (!finding.fix.empty()) {
      out << fmt::format("{:24}fix: {}\n", "", finding.fix);
      missing += finding.required ? 1 : 0;
    }
  }
  if (missing == 0) {
    out << "\nReady to profile.\n";
  } else {
    out << "\nNot ready: " << base::counted(missing, "problem") << " to fix.\n";
  }
  return missing == 0;
}

}  // namespace pprofkit::doctor
