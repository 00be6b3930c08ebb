#pragma once

#include "record/arena/arena_reader.hpp"
#include "record/collect/profile_maker.hpp"

namespace pprofkit::record {

// The contents of run.json so far, with a warning for whatever would otherwise be an unexplained gap.
run::Run describe_run(const Options& options, const Tally& tally, const ArenaReader& reader, Span span,
                      std::int64_t start_ns);

}  // namespace pprofkit::record
