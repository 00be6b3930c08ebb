#include "report/listing.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>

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
