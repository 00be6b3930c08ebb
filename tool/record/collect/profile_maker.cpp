#include "record/collect/profile_maker.hpp"

#include <algorithm>
#include <array>

#include <pprofkit/profile/builder.hpp>

#include "record/collect/allocator_frames.hpp"

namespace pprofkit::record {
namespace {

class ProfileMaker {
 public:
  ProfileMaker(Catalog& catalog, std::vector<profile::ValueType> types, Span span) : catalog_(catalog) {
    made_.profile.sample_types = std::move(types);
    made_.profile.time_nanos = span.start_unix_ns;
    made_.profile.duration_nanos = span.duration_ns;
  }

  profile::Profile& profile() { return made_.profile; }

  void add(Place place, std::span<const std::int64_t> values) {
    rows_.push_back({place, {values.begin(), values.end()}});
  }

  MadeProfile finish() {
    std::ranges::sort(rows_, {}, [](const Row& row) { return Place::Hash()(row.place); });
    // By pprof's convention, the first mapping is the program's.
    mapping_of(busiest_executable());
    std::vector<profile::LocationId> stack;
    for (const Row& row : rows_) {
      stack.clear();
      for (const shared::Frame frame : catalog_.frames(row.place.stack)) {
        stack.push_back(location_of(frame));
      }
      builder_.add_sample(stack, row.values, labels_of(row.place.labels));
    }
    made_.warnings = catalog_.symbolizer().symbolize(made_.profile);
    return std::move(made_);
  }

 private:
  struct Row {
    Place place;
    std::vector<std::int64_t> values;
  };

  std::size_t busiest_executable() const {
    std::vector<std::int64_t> use(catalog_.module_count() + 1);
    for (const Row& row : rows_) {
      for (const shared::Frame frame : catalog_.frames(row.place.stack)) {
        if (module_number_of(frame) < use.size()) {
          use[module_number_of(frame)] += row.values[0] + 1;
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

  profile::LabelSetId labels_of(LabelSetId id) {
    const auto [entry, is_new] = label_sets_.try_emplace(id);
    if (is_new) {
      std::vector<profile::Label> labels;
      for (const auto& [key, value] : catalog_.labels(id)) {
        labels.push_back(builder_.text_label(key, value));
      }
      entry->second = builder_.add_labels(labels);
    }
    return entry->second;
  }

  Catalog& catalog_;
  MadeProfile made_;
  profile::Builder builder_{made_.profile};
  std::vector<Row> rows_;
  std::unordered_map<shared::Frame, profile::LocationId> locations_;
  std::unordered_map<LabelSetId, profile::LabelSetId> label_sets_;
};

}  // namespace

MadeProfile make_time_profile(Catalog& catalog, const TimeByPlace& totals, const std::string& type,
                              std::int64_t period_ns, Span span) {
  ProfileMaker maker(catalog, {{"samples", "count"}, {type, "nanoseconds"}}, span);
  maker.profile().period_type = {type, "nanoseconds"};
  maker.profile().period = period_ns;
  for (const auto& [place, spent] : totals) {
    maker.add(place, std::array{spent.samples, spent.ns});
  }
  return maker.finish();
}

MadeProfile make_heap_profile(Catalog& catalog, const std::vector<HeapTotals::Row>& rows,
                              std::int64_t interval, Span span) {
  ProfileMaker maker(catalog,
                     {{"alloc_objects", "count"},
                      {"alloc_space", "bytes"},
                      {"inuse_objects", "count"},
                      {"inuse_space", "bytes"},
                      {"peak_space", "bytes"}},
                     span);
  maker.profile().default_sample_type = "alloc_space";
  maker.profile().period_type = {"space", "bytes"};
  maker.profile().period = std::max<std::int64_t>(interval, 1);
  for (const HeapTotals::Row& row : rows) {
    maker.add(row.place, row.values);
  }
  MadeProfile made = maker.finish();
  remove_allocator_frames(made.profile);
  return made;
}

}  // namespace pprofkit::record
