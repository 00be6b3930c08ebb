#include "report/run_summary.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/pprof.hpp>
#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <span>

#include "analysis/frame_costs.hpp"
#include "analysis/graph.hpp"
#include "analysis/hot_spot.hpp"
#include "analysis/type_name.hpp"
#include "base/format.hpp"
#include "base/shortened.hpp"
#include "base/table.hpp"
#include "base/terminal.hpp"
#include "report/memory_summary.hpp"
#include "report/summary.hpp"
#include "run/folder.hpp"

namespace pprofkit::report {
namespace {

using namespace analysis;

namespace fs = std::filesystem;

constexpr std::size_t own_rows = 5;
constexpr std::size_t name_bytes = 120;

std::vector<Node> ranked_functions(const View& view) {
  return build_graph(view, Frames(view.profile, view.options), {.edges = Edges::none}).nodes;
}

// Even an exact part has an uncertain share of a sampled total.
double share_error(const View& view, const Estimate& part) {
  if (view.is_total_exact || view.whole.value == 0) {
    return view.error(part);
  }
  return std::sqrt(variance_of_share(part, view.whole));
}

std::string share_with_margin(const View& view, const Estimate& figure) {
  const double error = figure.value == 0 ? 0 : share_error(view, figure);
  const auto [share, margin] = round_share(figure.value, error, static_cast<double>(view.total));
  return margin.empty() ? share : share + " +/- " + margin.substr(0, margin.size() - 1);
}

void print_hot_spot(const View& view, const HotSpot& spot, run::Mode mode, std::ostream& out) {
  const auto name = [](const std::string& text) { return printable(base::shortened(text, name_bytes)); };
  const std::string place =
      spot.line == 0 ? "" : fmt::format(" at {}:{}", name(fs::path(spot.file).filename()), spot.line);
  out << base::styled(out, base::Style::bold, "Costliest in your code: " + name(spot.function) + place)
      << fmt::format(", with {} of {}\n", share_with_margin(view, spot.cost), name(type_name(view.type())));
  if (spot.callee_cost != 0) {
    const std::string inside =
        spot.library.ends_with(" library") ? ", mainly inside the " : ", mainly inside ";
    // A name in brackets is a kind of cost, such as [mapped files].
    const std::string relation = spot.callee.starts_with('[') ? "in " : "its call to ";
    out << fmt::format("  {:.0f}% of that is {}{}\n", 100 * spot.callee_cost / spot.cost.value,
                       spot.callee.empty() ? "its call into a library" : relation + name(spot.callee),
                       spot.library.empty() ? "" : inside + name(spot.library));
  }
  if (mode == run::Mode::lock) {
    out << "  That is how long other threads waited for a lock that was held until there.\n";
  }
  out << '\n';
}

void print_functions(const std::string& title, const View& view, std::span<const Node> nodes,
                     std::size_t rows, const Ownership& ownership, std::ostream& out) {
  const std::vector<FrameCost> costs = frame_costs(view, Frames(view.profile, view.options));
  const bool is_sampled = view.sampling().is_sampled();
  std::vector<base::Column> columns{{"flat"}, {"flat%"}, {"cum"}, {"cum%"}};
  if (is_sampled) {
    columns.push_back({"samples"});
  }
  if (view.whole.kernel != 0) {
    columns.push_back({"kernel"});
  }
  columns.push_back({"function", base::Align::left});
  base::Table table(std::move(columns));
  std::map<std::string, std::string> libraries = ownership.libraries();
  for (const Node& node : nodes.first(std::min(rows, nodes.size()))) {
    const auto& [flat, cum] = costs[node.frame];
    std::vector<std::string> cells;
    for (const Estimate& figure : {flat, cum}) {
      const double error = figure.value == 0 ? 0 : view.error(figure);
      cells.push_back(round_to_error(figure.value, error, view.type().unit).value);
      cells.push_back(share_with_margin(view, figure));
    }
    if (is_sampled) {
      cells.push_back(base::format_count(std::llround(flat.samples)));
    }
    if (view.whole.kernel != 0) {
      cells.push_back(flat.kernel == 0 ? "" : fmt::format("{:.0f}%", 100 * flat.kernel / flat.value));
    }
    const std::string& library = libraries[node.name];
    cells.push_back(base::shortened(node.name, name_bytes) + (library.empty() ? "" : "  (" + library + ")"));
    table.add_row(std::move(cells));
  }
  out << base::styled(out, base::Style::bold, title) << '\n';
  table.print(out, "  ");
  if (nodes.size() > rows) {
    out << fmt::format("  and {} more in pprofkit report\n", nodes.size() - rows);
  }
  out << '\n';
}

std::int64_t flat_missing_from(const std::vector<Node>& nodes, const std::vector<Node>& others) {
  std::int64_t flat = 0;
  for (const Node& node : nodes) {
    flat += std::ranges::find(others, node.name, &Node::name) == others.end() ? node.flat : 0;
  }
  return flat;
}

void print_top_functions(const fs::path& file, run::Mode mode, const OwnCode& own_code, std::ostream& out) {
  const profile::Profile profile = profile::read_pprof(file);
  const View view = make_view(profile, {});
  const std::vector<Node> all = ranked_functions(view);
  if (all.empty()) {
    return;
  }
  const Ownership ownership(view, own_code);
  if (const std::optional<HotSpot> spot = ownership.hot_spot()) {
    print_hot_spot(view, *spot, mode, out);
  }
  const Rounded total = round_to_error(static_cast<double>(view.total), view.total_error(), view.type().unit);
  print_functions(fmt::format("Top functions by {}, of {}{}", printable(type_name(view.type())), total.value,
                              view.sampling().is_sampled() ? " (+/- is a 95% interval)" : ""),
                  view, all, summary_rows, ownership, out);

  // A table full of the standard library does not tell its reader which of their own functions to change.
  const View own_view = make_view(profile, {.hide_stdlib = true});
  const std::vector<Node> own = ranked_functions(own_view);
  if (!own.empty() && flat_missing_from(all, own) > view.total / 2) {
    print_functions("With the standard library charged to its callers", own_view, own, own_rows, ownership,
                    out);
  }
}

template <typename Action>
void unless_unreadable(std::ostream& out, Action action) {
  try {
    action();
  } catch (const Error& error) {
    out << base::styled(out, base::Style::yellow, "warning: ") << error.what() << '\n';
  }
}

}  // namespace

std::vector<ScopeTimes> scopes_for_summary(const run::RunFolder& folder, run::Run& run) {
  if (run.totals.slices == 0 || !folder.holds(run::Mode::trace)) {
    return {};
  }
  // Reading more would keep the user waiting for seconds.
  constexpr std::uintmax_t largest_trace = 128U << 20U;
  const fs::path file = folder.data_file(run::Mode::trace);
  if (fs::file_size(file) > largest_trace) {
    run.warnings.emplace_back(
        "the trace is large, so its scopes are not timed here; use pprofkit report --scopes");
    return {};
  }
  return time_scopes(trace::read_trace(file), run.probes);
}

void print_run_summary(const fs::path& path, std::ostream& out) {
  const run::RunFolder folder(path);
  std::optional<run::Run> run;
  unless_unreadable(out, [&] { run = run::read_run(folder.run_file()); });
  if (run) {
    print_resident_memory(*run, out);
    print_leaks(*run, out, summary_rows);
  }
  std::vector<fs::path> files;
  for (const run::ModeInfo& each : run::all_modes) {
    // The folder may still hold another mode's file from an earlier run.
    if (!folder.holds(each.mode) || (run && std::ranges::count(run->modes, each.mode) == 0)) {
      continue;
    }
    files.push_back(folder.data_file(each.mode));
    if (each.is_profile()) {
      unless_unreadable(
          out, [&] { print_top_functions(files.back(), each.mode, run ? OwnCode(*run) : OwnCode(), out); });
    }
  }
  if (run) {
    std::vector<ScopeTimes> scopes;
    unless_unreadable(out, [&] { scopes = scopes_for_summary(folder, *run); });
    print_summary(*run, out, scopes);
    if (run->memory && fs::exists(folder.moments_file())) {
      files.push_back(folder.moments_file());
    }
    files.push_back(folder.run_file());
  }
  for (const fs::path& file : files) {
    out << (&file == files.data() ? base::styled(out, base::Style::bold, "Files  ") : "       ")
        << printable(file.string()) << '\n';
  }
}

}  // namespace pprofkit::report
