#include "report/listing.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "analysis/source.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "report/json_format.hpp"

namespace pprofkit::report {

using namespace analysis;

SourceFile read_source_file(const std::string& file, const SourcePaths& paths,
                            const SourceVersions& versions) {
  constexpr std::size_t source_bytes_limit = std::size_t{64} << 20;
  SourceFile source{find_source(file, paths)};
  if (!source.path) {
    return source;
  }
  std::string text;
  try {
    text = read_file(*source.path, source_bytes_limit);
  } catch (const Error&) {
    return {};
  }
  source.warning = versions.warning_for(file, {*source.path, text});
  source.lines = base::split(std::string_view(text).substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0), '\n');
  if (text.ends_with('\n')) {
    source.lines.pop_back();
  }
  for (std::string& line : source.lines) {
    if (line.ends_with('\r')) {
      line.pop_back();
    }
  }
  return source;
}

std::string printable_source(std::string_view line) {
  std::vector<std::string> parts = base::split(line, '\t');
  std::ranges::transform(parts, parts.begin(), printable);
  return base::join(parts, "\t");
}

void print_listed_row(std::ostream& out, const std::string& row, std::int64_t cum) {
  out << (cum == 0 ? base::styled(out, base::Style::dim, row) : row) << '\n';
}

void print_trimmed(std::ostream& out, std::size_t trimmed_functions) {
  if (trimmed_functions > 0) {
    out << fmt::format("and {} more; --nodecount=0 shows all\n", trimmed_functions);
  }
}

std::string functions_opening(const View& view, std::size_t trimmed_functions) {
  return json_opening(view) + fmt::format("\"trimmed_functions\":{},\n\"functions\":[\n", trimmed_functions);
}

std::string cost_members(const View& view, const ListedCost& cost) {
  return fmt::format(R"("flat":{},"cum":{},{})", cost.flat, cost.cum, json_members(view, cost.estimates));
}

std::string routine_heading(const View& view, const std::ostream& out, const std::string& title,
                            const ListedCost& cost) {
  const QuantityFormat format = view.quantity_format();
  return base::styled(out, base::Style::bold, "ROUTINE ======================== " + printable(title)) +
         fmt::format("\n{:>10} {:>10} (flat, cum) {} of Total\n", format(cost.flat), format(cost.cum),
                     format_percentage(cost.cum, view.total));
}

}  // namespace pprofkit::report
