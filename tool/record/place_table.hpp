#pragma once

#include <array>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include <pprofkit/profile/tables.hpp>

#include "record/admission.hpp"
#include "shared/records.hpp"

namespace pprofkit::record {

using profile::LabelSetId;
using profile::StringId;
using StackId = std::uint32_t;
using Frames = std::span<const shared::Frame>;
using Labels = std::span<const profile::Label>;

// What a profile adds up by.
struct Place {
  StackId stack = 0;
  LabelSetId labels = 0;

  bool operator==(const Place&) const = default;

  struct Hash {
    std::size_t operator()(Place place) const { return std::uint64_t{place.stack} << 32 | place.labels; }
  };
};

// Numbers the places of a recording in bounded memory, which in turn bounds every table that is kept by
// place.
//
// A rare place for which there is no room gives way to a coarser one. First the values of labels that have
// very many become `other`; then `gap` stands for the middle of the stack, for all but its leaf, and for all
// of it.
class PlaceTable {
 public:
  PlaceTable(std::int64_t budget, shared::Frame gap, profile::Label other);

  Place add(Frames frames, Labels labels);
  Frames frames(StackId id) const;
  // Valid until the next add().
  Labels labels(LabelSetId id) const { return label_sets_[id]; }
  std::size_t stack_count() const { return stacks_.size(); }

  // Calls of add() that gave a coarser place.
  std::int64_t stacks_merged = 0;
  std::int64_t labels_merged = 0;

 private:
  std::optional<Place> find_or_admit(Admission& admission, Frames frames, Labels labels);
  Place intern(Frames frames, Labels labels);

  shared::Frame gap_;
  profile::Label other_;
  std::array<Admission, 5> admissions_;  // From the exact places to the coarsest.
  std::unordered_map<std::uint64_t, Place> by_hash_;
  std::unordered_map<StringId, std::unordered_set<StringId>> first_values_;  // By key.
  profile::StringTable stacks_;                                              // The bytes of their frames.
  profile::LabelSets label_sets_;
};

}  // namespace pprofkit::record
