#include "record/place_table.hpp"

#include <algorithm>

namespace pprofkit::record {
namespace {

constexpr std::size_t values_kept_of_a_key = 256;
// Of each place, in this table and in those that are kept by place.
constexpr std::size_t fixed_bytes = 200;

std::string_view bytes_of(Frames frames) {
  return {reinterpret_cast<const char*>(frames.data()), frames.size_bytes()};
}

std::vector<shared::Frame> with_gap(Frames frames, std::size_t inner, shared::Frame gap, std::size_t outer) {
  std::vector<shared::Frame> kept(frames.begin(), frames.end());
  if (kept.size() > inner + outer) {
    kept.erase(kept.begin() + static_cast<long>(inner) + 1, kept.end() - static_cast<long>(outer));
    kept[inner] = gap;
  }
  return kept;
}

}  // namespace

PlaceTable::PlaceTable(std::int64_t budget, shared::Frame gap, profile::Label other)
    : gap_(gap),
      other_(other),
      admissions_{Admission(budget / 16 * 10), Admission(budget / 16 * 3), Admission(budget / 16),
                  Admission(budget / 16), Admission(budget / 16)} {}

Place PlaceTable::add(Frames frames, Labels labels) {
  if (const std::optional<Place> exact = find_or_admit(admissions_[0], frames, labels)) {
    return *exact;
  }
  std::vector<profile::Label> common(labels.begin(), labels.end());
  for (profile::Label& label : common) {
    const auto values = first_values_.find(label.key);
    if (values != first_values_.end() && values->second.size() == values_kept_of_a_key &&
        !values->second.contains(label.text)) {
      label.text = other_.text;
    }
  }
  std::optional<Place> place;
  constexpr std::array<std::pair<std::size_t, std::size_t>, 4> ends{
      {{shared::max_frames, 1}, {3, 6}, {1, 0}, {0, 0}}};
  for (std::size_t step = 0; step < ends.size() && !place; ++step) {
    place = find_or_admit(admissions_[step + 1], with_gap(frames, ends[step].first, gap_, ends[step].second),
                          common);
  }
  labels_merged += !place || !std::ranges::equal(common, labels) ? 1 : 0;
  place = place ? *place : intern(with_gap(frames, 0, gap_, 0), {&other_, 1});
  stacks_merged += std::ranges::equal(this->frames(place->stack), frames) ? 0 : 1;
  return *place;
}

// Among a million places, two have the same hash once in thirty million recordings.
std::optional<Place> PlaceTable::find_or_admit(Admission& admission, Frames frames, Labels labels) {
  std::uint64_t hash = std::hash<std::string_view>()(bytes_of(frames));
  for (const profile::Label& label : labels) {
    const std::array ids{label.key, label.text};
    hash += std::hash<std::string_view>()({reinterpret_cast<const char*>(ids.data()), sizeof ids});
  }
  if (const auto known = by_hash_.find(hash); known != by_hash_.end()) {
    return known->second;
  }
  if (!admission.admits(hash,
                        static_cast<std::int64_t>(fixed_bytes + frames.size_bytes() + labels.size_bytes()))) {
    return std::nullopt;
  }
  for (const profile::Label& label : labels) {
    if (auto& values = first_values_[label.key]; values.size() < values_kept_of_a_key) {
      values.insert(label.text);
    }
  }
  return by_hash_[hash] = intern(frames, labels);
}

Place PlaceTable::intern(Frames frames, Labels labels) {
  return {stacks_.intern(bytes_of(frames)), label_sets_.intern(labels)};
}

Frames PlaceTable::frames(StackId id) const {
  const std::string& bytes = stacks_[id];
  return {reinterpret_cast<const shared::Frame*>(bytes.data()), bytes.size() / sizeof(shared::Frame)};
}

}  // namespace pprofkit::record
