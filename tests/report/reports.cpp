#include "report/reports.hpp"

#include <sstream>

namespace pprofkit::test {

Arguments operator+(Arguments left, const Arguments& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

std::ostream& operator<<(std::ostream& out, const Cost& cost) {
  return out << "flat " << cost.flat << ", cum " << cost.cum;
}

Top parse_top(const std::string& text) {
  Top top;
  bool in_table = false;
  for (const std::string& line : base::split(text, '\n')) {
    if (line.starts_with("Showing nodes accounting")) {
      top.total = std::to_string(std::stoll(line.substr(line.rfind(" of ") + 4)));
    } else if (in_table && !line.empty()) {
      std::istringstream columns(line);
      std::string flat;
      std::string cum;
      std::string share;
      std::string name;
      std::getline(columns >> flat >> share >> share >> cum >> share >> std::ws, name);
      // pprof prints a tab as it is.
      Cost& cost = top.rows[base::join(base::split(name, '\t'), "\\t")];
      cost.flat += std::stoll(flat);
      cost.cum += std::stoll(cum);
    }
    in_table = in_table || line.find("flat%") != std::string::npos;
  }
  return top;
}

std::pair<std::int64_t, std::int64_t> callgrind_totals(const std::filesystem::path& file) {
  const std::string text = output_of({"callgrind_annotate", "--threshold=100", "--auto=no", file});
  std::int64_t total = -1;
  std::int64_t sum = 0;
  for (const std::string& line : base::split(text, '\n')) {
    std::string number(base::trim(line));
    std::erase(number, ',');
    if (number.empty() || std::isdigit(static_cast<unsigned char>(number[0])) == 0) {
      continue;
    }
    if (line.find("PROGRAM TOTALS") != std::string::npos) {
      total = std::stoll(number);
    } else {
      sum += std::stoll(number);
    }
  }
  return {total, sum};
}

std::string ReportTest::save(const std::string& name, const profile::Profile& profile) const {
  return folder.write(name, encode_pprof(profile));
}

base::ProcessResult ReportTest::try_report(const Arguments& arguments) const {
  return run_pprofkit(Arguments{"report"} + arguments, folder.path());
}

std::string ReportTest::report(const Arguments& arguments) const {
  return output_of(Arguments{pprofkit_program(), "report"} + arguments, folder.path());
}

std::string ReportTest::error_of_report(const Arguments& arguments) const {
  const base::ProcessResult result = try_report(arguments);
  return result.status == 2 && result.output.empty() ? result.errors
                                                     : "(status " + std::to_string(result.status) + ")";
}

Top ReportTest::top(const Arguments& arguments) const {
  return parse_top(report(Arguments{"--text", "--nodefraction=0"} + arguments));
}

}  // namespace pprofkit::test
