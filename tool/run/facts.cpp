#include "run/facts.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/format.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::run {
namespace {

constexpr int max_details_of_a_key = 20;

Fact make_fact(const FactKind& kind, std::int64_t count, const std::string& detail) {
  return {std::string(kind.key),
          count,
          detail,
          std::string(kind.harm),
          base::split(kind.affects, ' '),
          fmt::format(fmt::runtime(kind.text), fmt::arg("count", base::format_count(count)),
                      fmt::arg("duration", base::format_duration(count)),
                      fmt::arg("bytes", base::format_bytes(count)), fmt::arg("detail", detail))};
}

}  // namespace

void add_fact(Run& run, const FactKey& key, std::int64_t count, std::string detail) {
  if (count == 0 && detail.empty()) {
    return;
  }
  const auto find_same = [&] {
    return std::ranges::find_if(
        run.facts, [&](const Fact& fact) { return fact.key == key.kind->key && fact.detail == detail; });
  };
  if (find_same() == run.facts.end() &&
      std::ranges::count(run.facts, key.kind->key, &Fact::key) >= max_details_of_a_key) {
    detail = "others";
  }
  if (const auto same = find_same(); same != run.facts.end()) {
    *same = make_fact(*key.kind, same->count + count, detail);
  } else {
    run.facts.push_back(make_fact(*key.kind, count, detail));
  }
}

bool has_fact(const Run& run, const FactKey& key) {
  return std::ranges::count(run.facts, key.kind->key, &Fact::key) != 0;
}

bool affects(const Fact& fact, std::string_view figure) {
  return std::ranges::any_of(fact.affects,
                             [&](const std::string& each) { return each == figure || each == "all"; });
}

std::vector<std::string> caveats(const Run& run, std::string_view figure) {
  std::vector<std::string> texts;
  for (const Fact& fact : run.facts) {
    if (fact.harm != "detail" && affects(fact, figure)) {
      texts.push_back(fact.text);
    }
  }
  return texts;
}

Run with_facts_for_old_readers(Run run) {
  for (const Fact& fact : run.facts) {
    const FactKind* kind = std::ranges::find(fact_kinds, fact.key, &FactKind::key);
    if (kind != std::end(fact_kinds) && !kind->drop.empty()) {
      run.drops[std::string(kind->drop)] = fact.count;
    } else if (std::ranges::count(run.warnings, fact.text) == 0) {
      run.warnings.push_back(fact.text);
    }
  }
  return run;
}

void add_facts_from_old_members(Run& run) {
  for (const FactKind& kind : fact_kinds) {
    if (const auto drop = run.drops.find(std::string(kind.drop));
        !kind.drop.empty() && drop != run.drops.end()) {
      run.facts.push_back(make_fact(kind, drop->second, ""));
    }
    for (const std::string& warning : run.warnings) {
      if (!kind.warning.empty() && warning.find(kind.warning) != std::string::npos) {
        run.facts.emplace_back(make_fact(kind, 0, "")).text = warning;
      }
    }
  }
}

}  // namespace pprofkit::run
