#include "record/collect/profile_maker.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include <pprofkit/profile/builder.hpp>

namespace pprofkit::record {
namespace {

class ProfileMaker {
 public:
  ProfileMaker(Catalog& catalog, Draft& draft) : catalog_(catalog), draft_(draft) {}

  void add_samples() {
    std::vector<std::size_t> rows(draft_.places.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, {}, [&](std::size_t row) { return Place::Hash()(draft_.places[row]); });
    // By pprof's convention, the first mapping is the program's.
    mapping_of(busiest_executable());
    std::vector<profile::LocationId> stack;
    for (const std::size_t row : rows) {
      stack.clear();
      for (const shared::Frame frame : catalog_.frames(draft_.places[row].stack)) {
        const bool is_in_no_file = module_number_of(frame) == 0 && frame != shared::cut_frame;
        stack.push_back(is_in_no_file ? generated_location(frame, row) : location_of(frame));
      }
      builder_.add_sample(stack, values_of(row), labels_of(row));
    }
  }

 private:
  std::span<const std::int64_t> values_of(std::size_t row) const {
    const std::size_t width = draft_.profile.sample_types.size();
    return {&draft_.values[row * width], width};
  }

  std::size_t busiest_executable() const {
    std::vector<std::int64_t> use(catalog_.module_count() + 1);
    for (std::size_t row = 0; row < draft_.places.size(); ++row) {
      for (const shared::Frame frame : catalog_.frames(draft_.places[row].stack)) {
        if (module_number_of(frame) < use.size()) {
          use[module_number_of(frame)] += values_of(row)[0] + 1;
        }
      }
    }
    std::size_t busiest = 0;
    for (std::size_t number = 1; number < use.size(); ++number) {
      if (catalog_.module(number).is_executable && (busiest == 0 || use[number] > use[busiest])) {
        busiest = number;
      }
    }
    return busiest;
  }

  profile::MappingId mapping_of(std::size_t number) {
    const ModuleInfo& module = catalog_.module(number);
    if (module.path.empty()) {
      return profile::no_mapping;
    }
    const std::uint64_t start = module.load_bias + module.code.start;
    const std::uint64_t within_page = module.code.start % 4096;
    return builder_.add_mapping(start - within_page, start + module.code.size,
                                module.code.file_offset - within_page, module.path, module.build_id);
  }

  profile::LocationId location_of(shared::Frame frame) {
    const auto [entry, is_new] = locations_.try_emplace(frame);
    if (is_new) {
      const std::size_t number = module_number_of(frame);
      const std::string_view placeholder = catalog_.placeholder_name(frame);
      entry->second = placeholder.empty()
                          ? builder_.add_address(mapping_of(number),
                                                 catalog_.module(number).load_bias + address_of(frame))
                          : builder_.add_frame(placeholder);
    }
    return entry->second;
  }

  // Two processes may have different code at one address.
  profile::LocationId generated_location(shared::Frame frame, std::size_t row) {
    const profile::LabelSetId shown = labels_of(row);
    const pid_t pid = std::atoi(std::string(draft_.profile.label_text(shown, "pid")).c_str());
    const std::string name = pid > 0 ? catalog_.perf_maps().name_at(pid, frame) : "";
    if (name.empty()) {
      return location_of(frame);
    }
    if (!std::exchange(has_generated_names_, true)) {
      draft_.profile.comments.push_back(symbolize::extra_names_comment(""));
    }
    return builder_.add_location({.address = frame, .lines = {{builder_.add_function(name)}}});
  }

  profile::LabelSetId labels_of(std::size_t row) {
    const LabelSetId id = draft_.places[row].labels;
    const profile::Label added = draft_.added_labels.empty() ? profile::Label{} : draft_.added_labels[row];
    const auto [entry, is_new] = label_sets_.try_emplace(std::uint64_t{added.text} << 32 | id);
    if (is_new) {
      std::vector<profile::Label> labels;
      if (added.key != profile::empty_string) {
        labels.push_back(builder_.text_label(catalog_.text(added.key), catalog_.text(added.text)));
      }
      for (const auto& [key, value] : catalog_.labels(id)) {
        labels.push_back(key == profile::interval_label
                             ? builder_.number_label(key, std::atoll(value.c_str()))
                             : builder_.text_label(key, value));
      }
      entry->second = builder_.add_labels(labels);
    }
    return entry->second;
  }

  Catalog& catalog_;
  Draft& draft_;
  profile::Builder builder_{draft_.profile};
  std::unordered_map<shared::Frame, profile::LocationId> locations_;
  std::unordered_map<std::uint64_t, profile::LabelSetId> label_sets_;
  bool has_generated_names_ = false;
};

}  // namespace

profile::Profile make_profile(Catalog& catalog, Draft draft, std::vector<std::string>& problems,
                              bool downloads) {
  catalog.perf_maps().expire();
  ProfileMaker(catalog, draft).add_samples();
  std::ranges::move(
      catalog.symbolizer().symbolize(draft.profile, {.downloads = downloads, .notes_extra_names = true}),
      std::back_inserter(problems));
  if (draft.polish != nullptr) {
    draft.polish(draft.profile);
  }
  return std::move(draft.profile);
}

}  // namespace pprofkit::record
