#include "check/printing.hpp"

#include <pprofkit/profile/text.hpp>
#include <pprofkit/profile/units.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>

#include "analysis/quantity.hpp"
#include "base/format.hpp"
#include "base/json_text.hpp"
#include "base/shortened.hpp"
#include "base/table.hpp"
#include "base/terminal.hpp"

namespace pprofkit::check {
namespace {

using Cells = std::vector<std::string>;

std::string verdict_name(Verdict verdict) {
  constexpr std::array names{"regression", "within limit", "improvement", "within noise", "not judged"};
  return names[static_cast<std::size_t>(verdict)];
}

std::int64_t rounded(double value) {
  return std::llround(std::clamp(value, -9e18, 9e18));
}

// Tasks are metered in nanoseconds or bytes, whatever the profile's unit.
std::string unit_of(const Change& change, const Comparison& comparison) {
  if (!is_metered(change.group)) {
    return comparison.type.unit;
  }
  return analysis::is_heap_type(comparison.type) ? "bytes" : "nanoseconds";
}

// An iteration may take less than a nanosecond.
std::string format_cost(double cost, const std::string& unit) {
  const auto known = profile::find_unit(unit);
  return std::abs(cost) < 100 && cost != std::round(cost)
             ? fmt::format("{:.3g}{}", cost, known ? known->symbol : "")
             : analysis::QuantityFormat(unit)(rounded(cost));
}

Cells cells_of(const Change& change, const Comparison& comparison) {
  constexpr std::size_t name_bytes = 200;
  const auto format = [&](double cost) { return format_cost(cost, unit_of(change, comparison)); };
  const double before = std::abs(change.before);
  const std::string growth = change.after == 0 ? "0" : "new";
  const bool only_explains = !comparison.limits.judge_parts && change.group != total_group;
  return {change.verdict == Verdict::not_judged && only_explains ? "grew" : verdict_name(change.verdict),
          format(change.before),
          format(change.after),
          before == 0 ? growth : fmt::format("{:+.1f}%", 100 * change.increase() / before),
          before == 0 ? format(change.margin) : fmt::format("{:.1f}%", 100 * change.margin / before),
          change.group,
          base::shortened(change.name, name_bytes) +
              (change.library.empty() ? "" : "  (" + change.library + ")")};
}

// Outside a gate, a clear fall answers the reader's question, unless the new run has no samples at all.
bool tells_of_shortage(const Comparison& comparison) {
  return comparison.shortage &&
         (comparison.limits.is_gate || !comparison.total_fell() || comparison.total.after == 0);
}

constexpr std::size_t other_rows = 10;

bool is_news(const Change& change) {
  return change.after != change.before && !change.only_calls;
}

std::vector<Cells> shown_rows(const Comparison& comparison) {
  std::vector<Cells> rows{cells_of(comparison.total, comparison)};
  std::vector<Cells> later;
  std::size_t others = 0;
  for (const Change& change : comparison.changes) {
    const bool may_matter = comparison.limits.judge_parts || change.paired || change.is_past_noise();
    if (change.verdict == Verdict::regression || (is_news(change) && may_matter && ++others <= other_rows)) {
      const bool leads = comparison.total_fell() && change.verdict == Verdict::improvement;
      (leads ? rows : later).push_back(cells_of(change, comparison));
    }
  }
  std::ranges::move(later, std::back_inserter(rows));
  return rows;
}

std::string rows_left_out(const Comparison& comparison, std::string_view before) {
  const std::size_t rows = 1 + std::ranges::count_if(comparison.changes, [](const Change& change) {
                             return change.verdict == Verdict::regression || is_news(change);
                           });
  const std::size_t left_out = rows - shown_rows(comparison).size();
  return left_out == 0 ? "" : fmt::format("{}and {} more in --json\n", before, left_out);
}

// As "fell by 62.5%".
std::string movement_of(const Change& total) {
  const char* const verb = total.after < total.before ? "fell" : "rose";
  if (total.before == 0) {
    return verb;
  }
  return fmt::format("{} by {:.1f}%", verb, 100 * std::abs((total.after - total.before) / total.before));
}

// With as many decimals as the interval's width gives meaning to.
std::string describe_interval(const Interval& change, const profile::ValueType& type) {
  const bool is_heap = analysis::is_heap_type(type);
  const double width = change.high - change.low;
  const int decimals = width >= 0.03 || (width == 0 && std::abs(change.estimate) >= 0.1) ? 0
                       : width >= 0.003                                                  ? 1
                                                                                         : 2;
  const auto percent = [&](double fraction) {
    return fmt::format("{:.{}f}", 100 * std::abs(fraction), decimals);
  };
  const std::string more = is_heap ? "more" : "slower";
  const std::string less = is_heap ? "less" : "faster";
  const std::string what = is_heap ? " " + type.type : "";
  if (change.low == 0 && change.high == 0) {
    return "No change";
  }
  if (change.low <= 0 && change.high >= 0) {
    return fmt::format("No clear change (from {}% {} to {}% {})", percent(change.low), less,
                       percent(change.high), more);
  }
  const bool grew = change.low > 0;
  return fmt::format("{}% {}{} ({} to {})", percent(change.estimate), grew ? more : less, what,
                     percent(grew ? change.low : change.high), percent(grew ? change.high : change.low));
}

// Makes a user's text fit for the output's format.
using Markup = std::string (*)(std::string_view);

std::string ending(const Comparison& comparison, Markup as_code) {
  return comparison.explanation.empty() ? "." : "; " + as_code(comparison.explanation) + " explains it.";
}

// Where the total is not judged, the row that moved most leads.
std::string describe_pairs(const Comparison& comparison, Markup as_code) {
  const Change* lead = &comparison.total;
  for (const Change& change : comparison.changes) {
    const auto rank = [](const Change& each) {
      return std::tuple(each.verdict == Verdict::regression, each.is_past_noise(),
                        std::abs(each.paired->estimate));
    };
    if (change.paired && (lead->verdict == Verdict::not_judged ||
                          (!comparison.limits.judge_total && rank(change) > rank(*lead)))) {
      lead = &change;
    }
  }
  std::string text = describe_interval(*lead->paired, comparison.type);
  if (lead != &comparison.total) {
    return text + (lead->group == iteration_group ? " for an iteration of " : " for a call of ") +
           as_code(lead->name) + ".";
  }
  return text + ending(comparison, as_code);
}

std::string describe_total(const Comparison& comparison, Markup as_text, Markup as_code) {
  const Change& total = comparison.total;
  if (comparison.limits.normalize) {
    return "The runs are scaled to equal totals, so only shares are compared.";
  }
  const auto format = [&](double cost) { return format_cost(cost, comparison.type.unit); };
  const std::string subject =
      comparison.per.empty() ? "The total" : "The total for " + as_text(comparison.per);
  if (total.after == total.before) {
    return fmt::format("{} stayed at {}.", subject, format(total.before));
  }
  return fmt::format("{} {}, from {} to {}{}{}", subject, movement_of(total), format(total.before),
                     format(total.after), total.is_past_noise() ? "" : ", which is within noise",
                     ending(comparison, as_code));
}

std::string heading(const Comparison& comparison) {
  return fmt::format(
      "{}: {} before, {} after; {} compared", comparison.type.type.empty() ? "samples" : comparison.type.type,
      base::counted(static_cast<std::int64_t>(comparison.runs_before), "run"), comparison.runs_after,
      base::counted(static_cast<std::int64_t>(comparison.changes.size()) + 1, "row"));
}

std::string conclusion(const Comparison& comparison) {
  const std::string limit =
      fmt::format("past the limit of {:g}% and past noise", 100 * comparison.limits.max_increase);
  if (const auto count = static_cast<std::int64_t>(comparison.regressions()); count > 0) {
    if (!comparison.total_fell()) {
      return fmt::format("FAIL: {} {}.", base::counted(count, "regression"), limit);
    }
    return fmt::format("{} total {}, but {} grew {}.", comparison.limits.is_gate ? "FAIL: the" : "The",
                       movement_of(comparison.total), base::counted(count, "row"), limit);
  }
  if (tells_of_shortage(comparison) && comparison.shortage->is_too_noisy) {
    return fmt::format("PASS: nothing grew {}, but the runs are too noisy to judge.", limit);
  }
  return fmt::format("PASS: nothing grew {}{}.", limit,
                     tells_of_shortage(comparison) ? ", but there are too few samples to be sure" : "");
}

base::Style style_of(const Comparison& comparison) {
  if (comparison.regressions() == 0) {
    return tells_of_shortage(comparison) ? base::Style::yellow : base::Style::green;
  }
  return comparison.limits.is_gate || !comparison.total_fell() ? base::Style::red : base::Style::yellow;
}

std::string describe(const Shortage& shortage, const Comparison& comparison) {
  if (shortage.is_too_noisy && comparison.limits.misses) {
    return fmt::format(
        "The time ran out before an increase of {:g}% was ruled out. Raise --time-limit, or use a quieter "
        "machine.",
        100 * comparison.limits.max_increase);
  }
  if (shortage.is_too_noisy) {
    return fmt::format(
        "Too noisy to judge the total: its noise is far past the limit of {:g}%. Give more runs, or use a "
        "quieter machine.",
        100 * comparison.limits.max_increase);
  }
  std::string text = fmt::format(
      "Too few samples: one side has {} after weighting, and telling {:g}% from noise takes about {}. ",
      base::format_count(rounded(shortage.samples)), 100 * std::max(comparison.limits.max_increase, 0.01),
      base::format_count(rounded(shortage.needed)));
  if (shortage.samples <= 0) {
    return text + "Run longer, and check that the workload does its work.";
  }
  text += fmt::format("Run {:.1f} times as long", std::ceil(10 * shortage.needed / shortage.samples) / 10);
  if (shortage.run_ns > 0) {
    text += " (about " + base::format_duration(rounded(shortage.run_ns)) + " a run)";
  }
  return text + (analysis::is_heap_type(comparison.type)
                     ? ", give more runs, or record with --heap-interval exact."
                     : ", or give more runs, as --repeat does.");
}

bool depends_on_timing(const profile::ValueType& type) {
  return !analysis::is_heap_type(type) || run::describe_sample_type(type.type).kind == run::Kind::peak;
}

std::vector<std::string> remarks(const Comparison& comparison) {
  std::vector<std::string> lines = comparison.notes;
  if (tells_of_shortage(comparison)) {
    lines.push_back(describe(*comparison.shortage, comparison));
  }
  if (comparison.regressions() > 0 && comparison.total_fell()) {
    lines.push_back(fmt::format("What grew may have taken over work from what fell.{}",
                                comparison.limits.is_gate ? " --by total judges the total alone." : ""));
  } else if (comparison.regressions() > 0 && comparison.runs_before + comparison.runs_after == 2 &&
             depends_on_timing(comparison.type) && !comparison.limits.noise) {
    lines.emplace_back(
        "One old and one new run cannot show how noisy the machine is. If it is shared, give three or more "
        "of each.");
  }
  return lines;
}

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (std::string_view("\\`*_[]<>|&~$#@!").find(letter) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += letter;
  }
  return escaped;
}

// In a code span nothing is markup, nor a link or a mention. The table still splits at an unescaped bar.
std::string markdown_code(std::string_view text) {
  std::string fence = "`";
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '|') {
      escaped += escaped.ends_with('\\') ? " \\" : "\\";
    }
    escaped += letter;
    if (escaped.ends_with(fence)) {
      fence += '`';
    }
  }
  const char* const gap = fence.size() > 1 || escaped.ends_with('\\') ? " " : "";
  return escaped.empty() ? "" : fmt::format("{0}{1}{2}{1}{0}", fence, gap, escaped);
}

std::string change_as_json(const Change& change, const Comparison& comparison) {
  const std::string paired =
      !change.paired
          ? ""
          : fmt::format(R"(,"change":{},"low":{},"high":{})", base::json_number(change.paired->estimate),
                        base::json_number(change.paired->low), base::json_number(change.paired->high));
  return fmt::format(R"({{"by":{},"name":{},"unit":{},"before":{},"after":{},"noise":{},"verdict":{}{}}})",
                     base::json_string(change.group), base::json_string(change.name),
                     base::json_string(unit_of(change, comparison)), base::json_number(change.before),
                     base::json_number(change.after), base::json_number(change.margin),
                     base::json_string(verdict_name(change.verdict)), paired);
}

}  // namespace

std::string headline(const Comparison& comparison) {
  const auto quoted = [](std::string_view name) { return "`" + printable(name) + "`"; };
  return comparison.limits.misses ? describe_pairs(comparison, quoted)
                                  : describe_total(comparison, printable, quoted);
}

void print_comparison(const Comparison& comparison, std::ostream& out) {
  using base::Align;
  out << base::styled(out, base::Style::bold, headline(comparison)) << '\n'
      << printable(heading(comparison)) << '\n';
  base::Table table({{"verdict", Align::left},
                     {"before"},
                     {"after"},
                     {"change"},
                     {"noise"},
                     {"by", Align::left},
                     {"name", Align::left}});
  for (Cells& cells : shown_rows(comparison)) {
    table.add_row(std::move(cells));
  }
  table.print(out, "  ");
  out << rows_left_out(comparison, "  ");
  for (const std::string& line : remarks(comparison)) {
    out << printable(line) << '\n';
  }
  out << base::styled(out, style_of(comparison), conclusion(comparison)) << '\n';
}

void print_comparison_as_markdown(const Comparison& comparison, std::ostream& out) {
  out << "**" << conclusion(comparison) << "**\n\n"
      << (comparison.limits.misses ? describe_pairs(comparison, markdown_code)
                                   : describe_total(comparison, markdown_text, markdown_code))
      << "\n\n"
      << markdown_text(heading(comparison)) << "\n\n"
      << "| Verdict | Before | After | Change | Noise | By | Name |\n"
      << "| --- | ---: | ---: | ---: | ---: | --- | --- |\n";
  for (Cells& cells : shown_rows(comparison)) {
    std::transform(cells.begin(), cells.end() - 1, cells.begin(), markdown_text);
    cells.back() = markdown_code(cells.back());
    out << "| " << base::join(cells, " | ") << " |\n";
  }
  out << rows_left_out(comparison, "\n");
  for (const std::string& line : remarks(comparison)) {
    out << '\n' << markdown_text(line) << '\n';
  }
}

void print_comparison_as_json(const Comparison& comparison, std::ostream& out) {
  constexpr int format_version = 1;
  out << fmt::format(
      R"({{"version":{},"passed":{},"too_few_samples":{},"type":{},"max_increase":{},)"
      "\"runs_before\":{},\"runs_after\":{},\n\"summary\":{},\"explained_by\":{},\n\"notes\":[",
      format_version, comparison.regressions() == 0, comparison.shortage.has_value(),
      base::json_string(comparison.type.type), base::json_number(comparison.limits.max_increase),
      comparison.runs_before, comparison.runs_after, base::json_string(headline(comparison)),
      comparison.explanation.empty() ? "null" : base::json_string(comparison.explanation));
  base::Separator between_notes;
  for (const std::string& line : remarks(comparison)) {
    out << between_notes() << base::json_string(line);
  }
  out << "],\n\"rows\":[\n" << change_as_json(comparison.total, comparison);
  for (const Change& change : comparison.changes) {
    out << ",\n" << change_as_json(change, comparison);
  }
  out << "]}\n";
}

}  // namespace pprofkit::check
