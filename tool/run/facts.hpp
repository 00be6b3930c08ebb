#pragma once

#include "run/run.hpp"

namespace pprofkit::run {

struct FactKey;  // Made from a key in run/fact_kinds.hpp.

// Adds to the count of a fact with the same key and detail. A count of 0 without a detail is no fact.
void add_fact(Run& run, const FactKey& key, std::int64_t count = 1, std::string detail = {});
bool has_fact(const Run& run, const FactKey& key);

// `figure` is a mode's name, "tasks", "states" or "probes".
bool affects(const Fact& fact, std::string_view figure);

// The words for each fact that makes this figure's totals or shares untrue.
std::vector<std::string> caveats(const Run& run, std::string_view figure);

// Older releases and other readers know only `drops` and `warnings`, which therefore repeat the facts.
Run with_facts_for_old_readers(Run run);
void add_facts_from_old_members(Run& run);

}  // namespace pprofkit::run
