#include "record/memory/resident_watch.hpp"

#include <cmath>
#include <utility>

#include "run/fact_kinds.hpp"
#include "shared/ticks.hpp"

namespace pprofkit::record {
namespace {

// This is cheap, but has shared pages more than once.
double summed_resident_sizes(std::span<const WatchedProcess> processes) {
  double size = 0;
  for (const WatchedProcess& process : processes) {
    size += static_cast<double>(read_resident_size(process.pid));
  }
  return size;
}

Census with_largest_rows(Census census) {
  constexpr std::size_t rows_kept = 1000;
  if (census.rows.size() > rows_kept) {
    std::ranges::sort(census.rows, std::greater(), &ResidentRow::bytes);
    std::map<run::MemoryPart, double> rest;
    for (const ResidentRow& row : std::span(census.rows).subspan(rows_kept)) {
      rest[row.part] += row.bytes;
    }
    census.rows.resize(rows_kept);
    for (const auto& [part, bytes] : rest) {
      census.rows.push_back({.part = part, .bytes = bytes});
    }
    census.rows.shrink_to_fit();
  }
  return census;
}

}  // namespace

run::Moment Census::moment() const {
  run::Moment moment{.time_ms = time_ns / 1'000'000, .heap_error = whole(std::sqrt(heap_variance))};
  for (const ResidentRow& row : rows) {
    moment.parts[std::string(run::info(row.part).key)] += whole(row.bytes);
    moment.bytes += whole(row.bytes);
  }
  return moment;
}

// Of two counts that are about equal, the one with more of the heap in use explains more.
bool ResidentWatch::beats_peak(double bytes, double live_bytes) const {
  if (!peak_) {
    return bytes > 0;
  }
  const double gain = live_bytes - live_bytes_at_peak_;
  const bool is_much_emptier = gain < -0.1 * peak_->bytes;
  return bytes > peak_->bytes * (is_much_emptier ? 1.04 : 1.01) ||
         (bytes > 0.98 * highest_bytes_ && gain > 0.02 * bytes);
}

Census ResidentWatch::count(std::span<const WatchedProcess> processes, std::int64_t time_ns) {
  ResidentCount resident;
  std::uint64_t largest_process = 0;
  for (const WatchedProcess& process : processes) {
    const Layout layout = layouts_.read(process.pid, *process.space);
    if (layout.has_runtime) {
      resident.add(process.pid, process.pid_label, layout, *process.space, process.is_heap_whole);
      std::uint64_t size = 0;
      for (const MemoryMapping& mapping : layout.mappings) {
        size += mapping.resident;
      }
      largest_process = std::max(largest_process, size);
    } else if (layout.mappings.empty() && read_resident_size(process.pid) > 0) {
      unreadable_.insert(process.name);
    }
  }
  Census census{time_ns, resident.rows(), 0, resident.heap_variance(), largest_process};
  for (const ResidentRow& row : census.rows) {
    census.bytes += row.bytes;
  }
  return census;
}

void ResidentWatch::look(std::span<const WatchedProcess> processes, std::int64_t time_ns, double live_bytes,
                         bool was_asked) {
  constexpr std::int64_t most_credit_ns = 200'000'000;
  constexpr std::int64_t cost_of_waking_ns = 200'000;
  const std::int64_t passed_ns = time_ns - std::exchange(last_look_ns_, time_ns);
  for (std::int64_t* credit : {&credit_ns_, &waiting_credit_ns_}) {
    *credit = std::min(*credit + passed_ns / 100, most_credit_ns);
  }
  if (credit_ns_ <= 0 && !was_asked) {
    return;
  }
  const std::int64_t cpu_before = shared::read_clock(CLOCK_THREAD_CPUTIME_ID);
  const double size = summed_resident_sizes(processes);
  const bool is_steady = std::abs(size - std::exchange(last_size_, size)) <= size / 100;
  least_size_since_count_ = std::min(least_size_since_count_, size);
  const bool has_grown =
      size > 1.01 * least_size_since_count_ || live_bytes > live_bytes_at_count_ + size / 50;
  const bool is_moment = moments_.is_due(time_ns) && credit_ns_ > 0;
  const bool is_counted =
      is_moment || (beats_peak(size, live_bytes) && (was_asked || (is_steady && has_grown)));
  if (is_counted) {
    Census census = count(processes, time_ns);
    census.was_asked = was_asked;
    least_size_since_count_ = size;
    live_bytes_at_count_ = live_bytes;
    // Otherwise its pages would not be those of the blocks that it knew.
    const bool is_consistent = was_asked || std::abs(summed_resident_sizes(processes) - size) <= size / 30;
    if (is_moment && is_consistent && census.bytes > 0) {
      moments_.add(with_largest_rows(census));
    }
    if (is_consistent && beats_peak(census.bytes, live_bytes)) {
      highest_bytes_ = std::max(highest_bytes_, census.bytes);
      live_bytes_at_peak_ = live_bytes;
      peak_ = std::move(census);
    }
  }
  for (const WatchedProcess& process : is_counted || was_asked ? processes : processes.first(0)) {
    note_kernels_peak(read_peak_resident_size(process.pid));
  }
  const std::int64_t cost_ns = shared::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
  was_asked ? waiting_credit_ns_ -= cost_ns + cost_of_waking_ns : credit_ns_ -= cost_ns;
}

void ResidentWatch::advise(shared::LookAdvice& advice) const {
  // With 0 every process would keep asking for a count that cannot be made.
  advice.largest_resident =
      std::max<std::uint64_t>(whole(highest_bytes_), unreadable_.empty() ? 0 : kernels_peak_ + 1);
  advice.is_over_budget = waiting_credit_ns_ <= 0;
}

std::vector<Census> ResidentWatch::moments() const {
  std::map<std::int64_t, Census> by_millisecond;
  for (const Census& census : moments_.points()) {
    by_millisecond[census.time_ns / 1'000'000] = census;
  }
  if (peak_) {
    by_millisecond[peak_->time_ns / 1'000'000] = with_largest_rows(*peak_);
  }
  std::vector<Census> moments;
  moments.reserve(by_millisecond.size());
  for (auto& [millisecond, census] : by_millisecond) {
    moments.push_back(std::move(census));
  }
  return moments;
}

void ResidentWatch::add_facts(run::Run& run) const {
  for (const std::string& name : unreadable_) {
    run::add_fact(run, "resident_not_readable", 1, name);
  }
  // The kernel's count is itself off by some pages for each processor.
  constexpr double slack_bytes = 1 << 20;
  if (!peak_ && unreadable_.empty()) {
    run::add_fact(run, "resident_not_measured");
  } else if (peak_ && std::max(peak_->bytes, static_cast<double>(peak_->largest_process)) + slack_bytes <
                          0.95 * static_cast<double>(kernels_peak_)) {
    run::add_fact(run, "resident_peak_missed", static_cast<std::int64_t>(kernels_peak_));
  }
}

}  // namespace pprofkit::record
