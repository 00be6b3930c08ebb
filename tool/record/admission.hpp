#pragma once

#include <cstdint>
#include <vector>

namespace pprofkit::record {

// Says what may enter a table whose memory is limited, and from which nothing can be removed.
//
// Three quarters of the budget go to whatever comes first. After that a thing must have come several times,
// and the more often the less is left, so something frequent still gets in however late it appears.
class Admission {
 public:
  explicit Admission(std::int64_t budget) : budget_(budget), left_(budget) {}

  // For a thing that is not in the table.
  bool admits(std::uint64_t hash, std::int64_t cost) {
    const bool admitted = cost < left_ && (left_ > budget_ / 4 || count(hash) > budget_ / 4 / left_);
    left_ -= admitted ? cost : 0;
    return admitted;
  }

 private:
  struct Candidate {
    std::uint64_t hash = 0;
    std::int64_t count = 0;
  };

  // Candidates that share a place wear each other down, and the more frequent one keeps it.
  std::int64_t count(std::uint64_t hash) {
    constexpr std::size_t places = 1 << 16;
    candidates_.resize(places);
    Candidate& candidate = candidates_[hash % places];
    if (candidate.hash != hash && --candidate.count <= 0) {
      candidate = {hash, 0};
    }
    return candidate.hash == hash ? ++candidate.count : 0;
  }

  std::int64_t budget_;
  std::int64_t left_;
  std::vector<Candidate> candidates_;
};

}  // namespace pprofkit::record
