#pragma once

#include <pprofkit/profile/detail/hash_index.hpp>

#include <cstdint>
#include <vector>

namespace pprofkit::analysis {

// A tally for each pair of caller and callee. It is looked up for every frame of every sample, so a row lies
// in one piece of memory.
template <typename Tally>
class CallTable {
 public:
  struct Row {
    std::uint32_t caller = 0;
    std::uint32_t callee = 0;
    Tally tally;
  };

  // Valid until the next call.
  Tally& at(std::uint32_t caller, std::uint32_t callee) {
    const std::uint64_t hash = profile::detail::mix(0, std::uint64_t{caller} << 32 | callee);
    std::uint32_t row = index_.find(hash, [&](std::uint32_t known) {
      return rows_[known].caller == caller && rows_[known].callee == callee;
    });
    if (row == profile::detail::HashIndex::absent) {
      rows_.push_back({caller, callee, {}});
      row = index_.append(hash);
    }
    return rows_[row].tally;
  }

  // In order of first use.
  std::vector<Row> take() && { return std::move(rows_); }

 private:
  profile::detail::HashIndex index_;
  std::vector<Row> rows_;
};

}  // namespace pprofkit::analysis
