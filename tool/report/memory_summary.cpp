#include "report/memory_summary.hpp"

#include <algorithm>
#include <ostream>
#include <span>

#include <fmt/core.h>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"
#include "base/shortened.hpp"
#include "base/table.hpp"
#include "base/terminal.hpp"

namespace pprofkit::report {
namespace {

std::string describe_site(const run::CallSite& site, std::size_t callers) {
  constexpr std::size_t name_bytes = 80;
  std::string text = base::shortened(site.function, name_bytes);
  if (const std::string file = std::filesystem::path(site.file).filename(); !file.empty()) {
    text += fmt::format(" ({}:{})", file, site.line);
  }
  for (const std::string& caller : std::span(site.callers).first(std::min(callers, site.callers.size()))) {
    text += " < " + base::shortened(caller, name_bytes);
  }
  return text;
}

std::string percent_of(std::int64_t part, std::int64_t total) {
  return fmt::format("{:.0f}%", 100 * static_cast<double>(part) / static_cast<double>(std::max(total, 1L)));
}

// The range that holds all but the lowest and the highest twentieth.
std::string describe_spread(const std::vector<run::Spread>& buckets, std::string (*format)(std::int64_t)) {
  std::int64_t total = 0;
  for (const run::Spread& bucket : buckets) {
    total += bucket.count;
  }
  const auto upper_at = [&](std::int64_t rank) {
    return std::ranges::find_if(buckets,
                                [&](const run::Spread& bucket) { return (rank -= bucket.count) < 0; })
        ->upper;
  };
  return total <= 0 ? ""
                    : format(upper_at(total / 20) / 2) + " to " + format(upper_at(total - 1 - total / 20));
}

void print_heading(std::ostream& out, const std::string& title, const std::string& text) {
  out << base::styled(out, base::Style::bold, title) << text << '\n';
}

}  // namespace

void print_resident_memory(const run::Run& run, std::ostream& out) {
  if (!run.memory || !run.memory->resident) {
    return;
  }
  const run::Moment& peak = *run.memory->resident;
  std::multimap<std::int64_t, const run::MemoryPartInfo*, std::greater<>> parts;
  for (const run::MemoryPartInfo& part : run::memory_parts) {
    if (const auto bytes = peak.parts.find(std::string(part.key)); bytes != peak.parts.end()) {
      parts.emplace(bytes->second, &part);
    }
  }
  base::Table table({{"size"}, {"share"}, {"what", base::Align::left}});
  for (const auto& [bytes, part] : parts) {
    const bool is_rough =
        (part->key == "heap" || part->key == "allocator") && peak.heap_error > peak.bytes / 400;
    table.add_row({base::format_bytes(bytes), percent_of(bytes, peak.bytes),
                   std::string(part->title) +
                       (is_rough ? " (+/- " + base::format_bytes(2 * peak.heap_error) + ")" : "")});
  }
  print_heading(out, "Resident memory",
                fmt::format(": {} near its peak, {} into the run", base::format_bytes(peak.bytes),
                            base::format_duration(std::max(peak.time_ms, 1L) * 1'000'000)));
  table.print(out, "  ");
  out << '\n';
}

void print_leaks(const run::Run& run, std::ostream& out, std::size_t max_rows) {
  if (!run.memory || !run.memory->leaks) {
    return;
  }
  const run::Leaks& leaks = *run.memory->leaks;
  const auto amount = [](std::int64_t bytes, std::int64_t objects) {
    return base::counted(bytes, "byte") + " in " + base::counted(objects, "block");
  };
  print_heading(
      out, "Leaks",
      fmt::format(": {}. Still reachable at exit: {}.{}",
                  leaks.objects == 0 ? "none found" : amount(leaks.bytes, leaks.objects),
                  amount(leaks.reachable_bytes, leaks.reachable_objects),
                  leaks.suppressed_objects == 0
                      ? ""
                      : " Suppressed: " + amount(leaks.suppressed_bytes, leaks.suppressed_objects) + "."));
  base::Table table({{"bytes"}, {"blocks"}, {"allocated in", base::Align::left}});
  std::int64_t rest = leaks.objects;
  for (const run::Leak& leak : std::span(leaks.largest).first(std::min(max_rows, leaks.largest.size()))) {
    std::string text = describe_site(leak.site, 2);
    for (const auto& [key, value] : leak.labels) {
      text += fmt::format(" {}={}", key, base::shortened(value, 40));
    }
    text += leak.indirect_bytes == leak.bytes && leak.bytes > 0 ? "; only other leaked blocks point to these"
                                                                : "";
    table.add_row({base::format_count(leak.bytes), base::format_count(leak.objects), text});
    rest -= leak.objects;
  }
  if (!leaks.largest.empty()) {
    table.print(out, "  ");
  }
  if (rest > 0) {
    out << fmt::format("  and {} more in pprofkit report --leaked_space\n", base::format_count(rest));
  }
  out << '\n';
}

void print_memory_findings(const run::Run& run, std::ostream& out) {
  if (!run.memory || run.memory->findings.empty()) {
    return;
  }
  print_heading(out, "Memory findings", "");
  for (const run::MemoryFinding& finding : run.memory->findings) {
    out << "  " << printable(describe_site(finding.site, 0) + ": " + finding.text) << '\n';
  }
}

void print_allocations(const run::Run& run, std::ostream& out, std::size_t max_rows) {
  if (!run.memory) {
    return;
  }
  const std::vector<run::Allocations>& stacks = run.memory->stacks;
  base::Table table({{"blocks"},
                     {"bytes"},
                     {"temporary"},
                     {"sizes", base::Align::left},
                     {"lifetimes", base::Align::left},
                     {"allocated in", base::Align::left}});
  for (const run::Allocations& stack : std::span(stacks).first(std::min(max_rows, stacks.size()))) {
    table.add_row({base::format_count(stack.objects), base::format_bytes(stack.bytes),
                   percent_of(stack.temporary_objects, stack.objects),
                   describe_spread(stack.sizes, base::format_bytes),
                   stack.lifetimes_ns.empty() ? "never freed"
                                              : describe_spread(stack.lifetimes_ns, base::format_duration),
                   describe_site(stack.site, 2)});
  }
  print_heading(out, "Allocations by stack",
                fmt::format(" ({}each range holds 90% of the blocks)",
                            run.totals.allocated_objects_error != 0 ? "estimated from samples; " : ""));
  table.print(out, "  ");
  print_memory_findings(run, out);
}

}  // namespace pprofkit::report
