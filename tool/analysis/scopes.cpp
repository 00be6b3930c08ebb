#include "analysis/scopes.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace pprofkit::analysis {
namespace {

struct ScopeAccount {
  ScopeTimes times;
  std::vector<std::int64_t> durations;
  double sum_of_durations = 0;
  int open_calls = 0;
};

class ScopeAccounts {
 public:
  explicit ScopeAccounts(const trace::Trace& trace) : names_(trace.names), by_name_(trace.names.size()) {}

  void add(const trace::Thread& thread) {
    std::vector<ScopeAccount*> open;
    const auto close_down_to = [&](std::size_t depth) {
      for (; open.size() > depth; open.pop_back()) {
        --open.back()->open_calls;
      }
    };
    for (const trace::Slice& slice : thread.slices) {
      close_down_to(slice.depth);
      ScopeAccount& account = account_of(slice.name);
      const std::int64_t duration = slice.end - slice.begin;
      account.durations.push_back(duration);
      account.sum_of_durations += static_cast<double>(duration);
      account.times.total_ns += account.open_calls++ == 0 ? duration : 0;
      account.times.self_ns += duration;
      if (!open.empty()) {
        open.back()->times.self_ns -= duration;
      }
      open.push_back(&account);
    }
    close_down_to(0);
  }

  void add(const run::Probe& probe) {
    if (probe.hits > 0 && (probe.kind == "scope" || probe.kind == "region")) {
      ScopeTimes& times = account_at(probe.name, probe.file, probe.line).times;
      times.count += probe.hits;
      times.throttled |= probe.throttled;
    }
  }

  std::vector<ScopeTimes> finish() && {
    std::vector<ScopeTimes> rows;
    for (auto& [place, account] : accounts_) {
      ScopeTimes& times = rows.emplace_back(std::move(account.times));
      std::vector<std::int64_t>& durations = account.durations;
      times.slices = std::ssize(durations);
      // A call in a coroutine or a fiber has a slice for each stretch that it runs.
      times.count = times.count != 0 ? times.count : times.slices;
      if (!durations.empty()) {
        const auto p99 = durations.begin() + ((times.slices * 99 + 99) / 100 - 1);
        std::ranges::nth_element(durations, p99);
        times.mean_ns =
            static_cast<std::int64_t>(account.sum_of_durations / static_cast<double>(times.slices));
        times.p99_ns = *p99;
        times.max_ns = *std::max_element(p99, durations.end());
      }
    }
    std::ranges::stable_sort(rows, std::greater(), &ScopeTimes::total_ns);
    return rows;
  }

 private:
  ScopeAccount& account_at(const std::string& name, const std::string& file, std::int32_t line) {
    return accounts_.try_emplace({name, file, line}, ScopeAccount{{name, file, line}}).first->second;
  }

  ScopeAccount& account_of(std::uint32_t name) {
    if (by_name_[name] == nullptr) {
      by_name_[name] = &account_at(names_[name].text, names_[name].file, names_[name].line);
    }
    return *by_name_[name];
  }

  const std::vector<trace::Name>& names_;
  std::map<std::tuple<std::string, std::string, std::int32_t>, ScopeAccount> accounts_;
  std::vector<ScopeAccount*> by_name_;
};

}  // namespace

std::vector<ScopeTimes> time_scopes(const trace::Trace& trace, const std::vector<run::Probe>& probes) {
  ScopeAccounts accounts(trace);
  for (const trace::Thread& thread : trace.threads) {
    accounts.add(thread);
  }
  for (const run::Probe& probe : probes) {
    accounts.add(probe);
  }
  return std::move(accounts).finish();
}

}  // namespace pprofkit::analysis
