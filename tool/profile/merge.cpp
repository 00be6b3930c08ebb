#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/units.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "checks.hpp"

namespace pprofkit::profile {
namespace {

// Size in pages, file offset, and build id or else path.
using MappingKey = std::tuple<std::uint64_t, std::uint64_t, StringId>;
using MappingsByKey = std::map<MappingKey, MappingId>;

std::int64_t scaled(std::int64_t value, double factor) {
  if (factor == std::trunc(factor)) {
    return checked_multiply(value, checked_truncate(factor));
  }
  return checked_truncate(std::round(static_cast<double>(value) * factor));
}

bool is_zero(std::span<const std::int64_t> values) {
  return std::ranges::all_of(values, [](std::int64_t value) { return value == 0; });
}

std::string type_list(const Profile& profile) {
  std::string list;
  for (const ValueType& type : profile.sample_types) {
    list += (list.empty() ? "" : ", ") + type.type + "/" + type.unit;
  }
  return list;
}

// Copies rows from one profile to another, each when it is first used.
class Importer {
 public:
  Importer(const Profile& source, Builder& target, MappingsByKey& known_mappings)
      : source_(source),
        target_(target),
        known_mappings_(known_mappings),
        strings_(source.strings.size(), unseen),
        functions_(source.functions.size(), unseen),
        locations_(source.locations.size(), unseen),
        label_sets_(source.label_sets.size(), unseen) {
    // The main executable stays first, even if no sample is in it.
    if (!source.mappings.empty() && target.profile().mappings.empty()) {
      mapping(0);
    }
  }

  void add_sample(const Sample& sample, std::span<const std::int64_t> values) {
    stack_.clear();
    for (const LocationId id : sample.stack) {
      stack_.push_back(locations_[id] == unseen ? location(id) : locations_[id]);
    }
    target_.add_sample(stack_, values, labels(sample.labels));
  }

 private:
  static constexpr std::uint32_t unseen = UINT32_MAX;

  StringId string(StringId id) {
    if (strings_[id] == unseen) {
      strings_[id] = target_.add_string(source_.strings[id]);
    }
    return strings_[id];
  }

  MappingId mapping(MappingId id) {
    Mapping copy = source_.mappings[id];
    copy.file = string(copy.file);
    copy.build_id = string(copy.build_id);
    constexpr std::uint64_t page = 4096;
    const MappingKey key{(copy.limit - copy.start + page - 1) / page, copy.offset,
                         copy.build_id != empty_string ? copy.build_id : copy.file};
    std::vector<Mapping>& mappings = target_.profile().mappings;
    const auto [known, is_new] = known_mappings_.try_emplace(key, mappings.size());
    if (is_new) {
      mappings.push_back(copy);
    }
    return known->second;
  }

  FunctionId function(FunctionId id) {
    if (functions_[id] == unseen) {
      const Function& original = source_.functions[id];
      functions_[id] = target_.add_function(Function{string(original.name), string(original.system_name),
                                                     string(original.file), original.start_line});
    }
    return functions_[id];
  }

  LocationId location(LocationId id) {
    Location copy = source_.locations[id];
    if (copy.mapping != no_mapping) {
      const std::uint64_t old_start = source_.mappings[copy.mapping].start;
      copy.mapping = mapping(copy.mapping);
      copy.address += target_.profile().mappings[copy.mapping].start - old_start;
    }
    for (Line& line : copy.lines) {
      line.function = function(line.function);
    }
    locations_[id] = target_.add_location(copy);
    return locations_[id];
  }

  LabelSetId labels(LabelSetId id) {
    if (label_sets_[id] == unseen) {
      std::vector<Label> copy;
      for (const Label& label : source_.label_sets[id]) {
        copy.push_back({string(label.key), string(label.text), label.number, string(label.unit)});
      }
      label_sets_[id] = target_.add_labels(copy);
    }
    return label_sets_[id];
  }

  const Profile& source_;
  Builder& target_;
  MappingsByKey& known_mappings_;
  std::vector<StringId> strings_;
  std::vector<FunctionId> functions_;
  std::vector<LocationId> locations_;
  std::vector<LabelSetId> label_sets_;
  std::vector<LocationId> stack_;
};

}  // namespace

class Merger::State {
 public:
  void add(const Profile& profile, int sign) {
    if (!started_) {
      sum_ = copy_header(profile);
      sum_.comments.clear();
      sum_.time_nanos = 0;
      sum_.duration_nanos = 0;
      started_ = true;
    }
    const std::vector<Column> columns = align_columns(profile);
    merge_header(profile, sign);
    Importer importer(profile, builder_, mappings_);
    std::vector<std::int64_t> values(columns.size());
    for (const Sample sample : profile.samples) {
      std::ranges::transform(columns, values.begin(), [&](const Column& column) {
        return scaled(sample.values[column.position], column.factor * sign);
      });
      if (!is_zero(values)) {
        importer.add_sample(sample, values);
      }
    }
  }

  Profile take() {
    validate(sum_);
    const bool some_cancelled =
        std::ranges::any_of(sum_.samples, [](const Sample& sample) { return is_zero(sample.values); });
    return some_cancelled ? compact(sum_) : std::move(sum_);
  }

 private:
  struct Column {
    std::size_t position;
    double factor;
  };

  [[noreturn]] void throw_incompatible(const Profile& profile) const {
    throw Error("a profile of " + type_list(profile) + " cannot be combined with one of " + type_list(sum_) +
                "; give profiles of one kind");
  }

  // Narrows the sum to the types it shares with the profile, and says where the profile has each.
  std::vector<Column> align_columns(const Profile& profile) {
    std::vector<Column> columns;
    std::vector<std::size_t> kept;
    const bool same_types = sum_.sample_types == profile.sample_types;
    for (std::size_t own = 0; own < sum_.sample_types.size(); ++own) {
      const ValueType& type = sum_.sample_types[own];
      if (const auto position = same_types ? own : profile.find_column(type.type)) {
        const auto factor = conversion_factor(profile.sample_types[*position].unit, type.unit);
        if (!factor) {
          throw_incompatible(profile);
        }
        columns.push_back({*position, *factor});
        kept.push_back(own);
      }
    }
    // CPU and wall profiles share samples/count, but their samples do not mean the same.
    const bool periods_differ = !sum_.period_type.type.empty() && !profile.period_type.type.empty() &&
                                sum_.period_type.type != profile.period_type.type;
    if (!same_types && (kept.empty() || periods_differ)) {
      throw_incompatible(profile);
    }
    if (kept.size() < sum_.sample_types.size()) {
      select_columns(sum_, kept);
    }
    adopt_finer_units(profile, columns);
    return columns;
  }

  void adopt_finer_units(const Profile& profile, std::vector<Column>& columns) {
    std::vector<double> factors(columns.size(), 1);
    for (std::size_t own = 0; own < columns.size(); ++own) {
      if (columns[own].factor < 1) {
        const std::string& finer = profile.sample_types[columns[own].position].unit;
        factors[own] = *conversion_factor(sum_.sample_types[own].unit, finer);
        sum_.sample_types[own].unit = finer;
        columns[own].factor = 1;
      }
    }
    scale(sum_, factors);
  }

  void merge_header(const Profile& profile, int sign) {
    if (sign > 0) {
      if (sum_.time_nanos == 0 || (profile.time_nanos != 0 && profile.time_nanos < sum_.time_nanos)) {
        sum_.time_nanos = profile.time_nanos;
      }
      sum_.duration_nanos = checked_add(sum_.duration_nanos, profile.duration_nanos);
    }
    if (const auto factor = conversion_factor(profile.period_type.unit, sum_.period_type.unit)) {
      sum_.period = std::max(sum_.period, scaled(profile.period, *factor));
    }
    for (const std::string& comment : profile.comments) {
      if (comments_.insert(comment).second) {
        sum_.comments.push_back(comment);
      }
    }
    // The earlier default may be a type that this profile lacks.
    if (sum_.default_sample_type.empty() || !sum_.find_column(sum_.default_sample_type)) {
      sum_.default_sample_type = profile.default_sample_type;
    }
    if (sum_.doc_url.empty()) {
      sum_.doc_url = profile.doc_url;
    }
  }

  Profile sum_;
  Builder builder_{sum_};
  MappingsByKey mappings_;
  std::set<std::string> comments_;
  bool started_ = false;
};

Merger::Merger() : state_(std::make_unique<State>()) {}
Merger::Merger(Merger&&) noexcept = default;
Merger& Merger::operator=(Merger&&) noexcept = default;
Merger::~Merger() = default;

void Merger::add(const Profile& profile) {
  state_->add(profile, 1);
}

void Merger::subtract(const Profile& profile) {
  state_->add(profile, -1);
}

Profile Merger::finish() {
  return std::exchange(state_, std::make_unique<State>())->take();
}

Profile merge(std::span<const Profile> profiles) {
  Merger merger;
  for (const Profile& profile : profiles) {
    merger.add(profile);
  }
  return merger.finish();
}

Profile subtract(const Profile& profile, const Profile& base) {
  Merger merger;
  merger.add(profile);
  merger.subtract(base);
  return merger.finish();
}

Profile compact(const Profile& profile) {
  return merge({&profile, 1});
}

void scale(Profile& profile, std::span<const double> factors) {
  if (std::ranges::all_of(factors, [](double factor) { return factor == 1; })) {
    return;
  }
  check_value_count(factors.size(), profile.sample_types.size());
  for (std::size_t index = 0; index < profile.samples.size(); ++index) {
    const std::span<std::int64_t> values = profile.samples.values(index);
    std::ranges::transform(values, factors, values.begin(), scaled);
  }
}

void select_columns(Profile& profile, std::span<const std::size_t> columns) {
  std::vector<ValueType> types;
  for (const std::size_t column : columns) {
    types.push_back(profile.sample_types.at(column));
  }
  Samples samples;
  samples.reserve(profile.samples.size(), columns.size(), profile.samples.stack_entries());
  std::vector<std::int64_t> values(columns.size());
  for (const Sample sample : profile.samples) {
    std::ranges::transform(columns, values.begin(),
                           [&](std::size_t column) { return sample.values[column]; });
    samples.push_back({sample.stack, values, sample.labels});
  }
  profile.sample_types = std::move(types);
  profile.samples = std::move(samples);
}

Profile copy_header(const Profile& profile) {
  Profile header;
  header.sample_types = profile.sample_types;
  header.default_sample_type = profile.default_sample_type;
  header.period_type = profile.period_type;
  header.period = profile.period;
  header.time_nanos = profile.time_nanos;
  header.duration_nanos = profile.duration_nanos;
  header.comments = profile.comments;
  header.doc_url = profile.doc_url;
  header.drop_frames = profile.drop_frames;
  header.keep_frames = profile.keep_frames;
  return header;
}

}  // namespace pprofkit::profile
