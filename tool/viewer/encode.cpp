#include "viewer/encode.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "analysis/estimate.hpp"
#include "analysis/type_name.hpp"
#include "viewer/shrink.hpp"
#include "viewer/stack_coding.hpp"

namespace pprofkit::viewer {
namespace {

using Json = nlohmann::json;

// These three are in page/data/selection.js too.
constexpr double steps_of_a_doubling = 32;
constexpr double lowest_doubling = 16;
constexpr double parts_of_a_sample = 16;

constexpr std::array type_kinds{"flow", "level", "peak"};
constexpr std::array track_kinds{"slices",  "segments", "state", "log",
                                 "running", "waits",    "tasks", "releases"};

class Encoder {
 public:
  explicit Encoder(const Tables& tables)
      : tables_(tables),
        used_strings_(tables.strings().size()),
        used_frames_(tables.frame_count()),
        used_stacks_(tables.stack_count()),
        used_labels_(tables.label_sets().size()) {}

  Json sets(const std::vector<SampleSet>& sets) {
    Json list = Json::array();
    for (const SampleSet& each : sets) {
      list.push_back(set(each, false));
    }
    return list;
  }

  Json set(const SampleSet& set, bool is_timed) {
    const auto column_of = [&](auto member, Width width) {
      return column(set.rows.size(), width, [&](std::size_t row) { return set.rows[row].*member; });
    };
    for (const Row& row : set.rows) {
      used_stacks_[row.stack] = true;
      used_labels_[row.labels] = true;
    }
    Json rows{{"stack", column_of(&Row::stack, narrow)}, {"labels", column_of(&Row::labels, narrow)}};
    if (is_timed) {
      rows["thread"] = column_of(&Row::place, narrow);
      rows["begin"] = column_of(&Row::begin, wide);
      rows["duration"] = column_of(&Row::duration, wide);
    } else if (!set.intervals.empty()) {
      rows["interval"] = column_of(&Row::place, narrow);
    }
    Json types = Json::array();
    for (const SampleType& type : set.types) {
      const std::size_t index = types.size();
      const std::string name = analysis::type_name(type.type);
      const run::SampleType described = run::describe_sample_type(name);
      rows["values"].push_back(
          column(set.rows.size(), wide, [&](std::size_t row) { return set.values_of(row)[index]; }));
      add_doubts(rows, set, index);
      types.push_back({{"type", type.type.type},
                       {"unit", type.type.unit},
                       {"title", described.title},
                       {"figure", described.figure},
                       {"kind", type_kinds.at(static_cast<std::size_t>(described.kind))},
                       {"hasExactTotal", analysis::has_exact_total(type.type)},
                       {"graph", type.graph},
                       {"ownGraph", type.own_graph}});
    }
    Json intervals = Json::array();
    for (const trace::Span& interval : set.intervals) {
      intervals.push_back(Json::array({interval.begin, interval.end}));
    }
    return {{"name", set.name},
            {"origin",
             {{"title", set.origin.title},
              {"command", set.origin.command},
              {"start", set.origin.start_unix_ns / 1'000'000},
              {"runs", set.origin.runs},
              {"buildIds", set.origin.build_ids}}},
            {"isOfAnotherRun", set.is_of_another_run},
            {"types", types},
            {"defaultColumn", set.default_column},
            {"rows", rows},
            {"intervals", intervals}};
  }

  Json memory(const Memory& memory) {
    Json json = Json::parse(run::to_json(run::Run{.memory = memory.figures})).at("memory");
    json["samples"] = memory.moments ? set(*memory.moments, false) : Json();
    json["isSampled"] = memory.is_sampled;
    for (const run::MemoryPartInfo& part : run::memory_parts) {
      json["parts"].push_back({{"key", part.key}, {"title", part.title}});
    }
    return json;
  }

  Json timeline(const Timeline& timeline) {
    Json processes = Json::array();
    for (const TimelineProcess& process : timeline.processes) {
      Json threads = Json::array();
      for (const TimelineThread& thread : process.threads) {
        threads.push_back({{"index", thread.index},
                           {"tid", thread.tid},
                           {"name", thread.name},
                           {"begin", thread.life.begin},
                           {"end", thread.life.end},
                           {"tracks", tracks(thread.tracks)}});
      }
      processes.push_back({{"pid", process.pid},
                           {"name", process.name},
                           {"counters", counters(process.counters)},
                           {"tracks", tracks(process.tracks)},
                           {"threads", std::move(threads)}});
    }
    return {{"origin", timeline.origin},
            {"duration", timeline.duration},
            {"slices", timeline.slices},
            {"processes", std::move(processes)}};
  }

  // Comes last. Rows of the tables that nothing uses are left blank, so that the others keep their numbers.
  void add_tables(Json& data) {
    const CodedStacks coded = code_stacks(tables_, used_stacks_);
    for (const FrameId frame : coded.callees) {
      used_frames_[frame] = true;
    }
    const auto length = [&](std::size_t id) { return used_stacks_[id] ? tables_.stack(id).size() : 0; };
    data["stacks"]["lengths"] = column(used_stacks_.size(), narrow, length);
    data["stacks"]["calleeCounts"] = column(coded.callee_counts);
    data["stacks"]["callees"] = column(coded.callees);
    data["stacks"]["choices"] = column(coded.choices);

    const auto frame = [&](std::size_t id) { return used_frames_[id] ? tables_.frame(id) : Frame{}; };
    data["frames"]["name"] =
        column(used_frames_.size(), narrow, [&](std::size_t id) { return use(frame(id).name); });
    data["frames"]["file"] =
        column(used_frames_.size(), narrow, [&](std::size_t id) { return use(frame(id).file); });
    data["frames"]["line"] =
        column(used_frames_.size(), narrow, [&](std::size_t id) { return frame(id).line; });

    Json& label_sets = data["labelSets"];
    for (LabelSetId id = 0; id < used_labels_.size(); ++id) {
      Json& set = label_sets.emplace_back(Json::array());
      for (const profile::Label& label : tables_.label_sets()[used_labels_[id] ? id : profile::no_labels]) {
        set.push_back(use(label.key));
        set.push_back(use(label.text));
      }
    }
    data["libraries"] = column(used_strings_.size(), narrow, [&](std::size_t id) {
      return use(used_strings_[id] ? tables_.library_of(id) : profile::empty_string);
    });
    Json& strings = data["strings"];
    std::vector<StringId> own;
    for (StringId id = 0; id < used_strings_.size(); ++id) {
      strings.push_back(tables_.strings()[used_strings_[id] ? id : profile::empty_string]);
      if (tables_.is_own(id)) {
        own.push_back(id);
      }
    }
    data["ownFunctions"] = column(own);
  }

  const std::string& columns() const { return columns_; }

 private:
  enum Width : std::uint8_t { narrow, wide };

  template <typename ValueAt>
  Json column(std::size_t length, Width width, const ValueAt& value_at) {
    const std::size_t start = columns_.size();
    for (std::size_t i = 0; i < length; ++i) {
      const auto value = static_cast<std::int64_t>(value_at(i));
      auto bits = (static_cast<std::uint64_t>(value) << 1U) ^ static_cast<std::uint64_t>(value < 0 ? -1 : 0);
      for (; bits > 127; bits >>= 7U) {
        columns_.push_back(static_cast<char>(bits | 128U));
      }
      columns_.push_back(static_cast<char>(bits));
    }
    return reference(start, length, width);
  }

  Json column(const std::vector<std::uint32_t>& values) {
    return column(values.size(), narrow, [&](std::size_t at) { return values[at]; });
  }

  // As numbers that are nearly alike in every row, and so compress well.
  void add_doubts(Json& rows, const SampleSet& set, std::size_t index) {
    const auto doubt = [&](std::size_t row) { return set.doubts[row * set.types.size() + index]; };
    const auto weight = [&](std::size_t row) {
      const double size = std::abs(static_cast<double>(set.values_of(row)[index]));
      return size == 0 || doubt(row).variance == 0
                 ? 0
                 : std::max(1.0, std::round(steps_of_a_doubling *
                                            (std::log2(doubt(row).variance / size) + lowest_doubling)));
    };
    rows["weights"].push_back(column(set.rows.size(), narrow, weight));
    rows["samples"].push_back(column(set.rows.size(), wide, [&](std::size_t row) {
      return std::round(doubt(row).samples * parts_of_a_sample);
    }));
  }

  static Json reference(std::size_t start, std::size_t length, Width width) {
    return {{"column", start}, {"length", length}, {"wide", width == wide}};
  }

  StringId use(StringId id) {
    used_strings_[id] = true;
    return id;
  }

  Json lane(const Lane& lane, TrackKind kind) {
    const std::vector<Item>& items = lane.items;
    const std::size_t size = items.size();
    Json json;
    json["begin"] =
        column(size, wide, [&](std::size_t i) { return items[i].begin - (i == 0 ? 0 : items[i - 1].end); });
    json["end"] = column(size, wide, [&](std::size_t i) { return items[i].end - items[i].begin; });
    json["name"] = column(size, narrow, [&](std::size_t i) { return use(items[i].name); });
    if (std::ranges::any_of(items, [](const Item& item) { return item.count > 1; })) {
      json["count"] = column(size, narrow, [&](std::size_t i) { return items[i].count; });
    }
    const auto details = [&](auto member, Width width) {
      return column(size, width, [&](std::size_t i) { return lane.details[i].*member; });
    };
    for (const Detail& detail : lane.details) {
      used_labels_[detail.labels] = true;
      if (kind == TrackKind::waits) {
        used_stacks_[detail.stack] = true;
      }
    }
    if (kind == TrackKind::waits) {
      json["stack"] = details(&Detail::stack, narrow);
    } else if (!lane.details.empty()) {
      json["task"] = details(&Detail::task, narrow);
    }
    if (kind == TrackKind::segments) {
      json["parent"] = details(&Detail::parent, narrow);
    }
    if (kind == TrackKind::tasks) {
      json["labels"] = details(&Detail::labels, narrow);
      json["cpu"] = details(&Detail::cpu, wide);
      json["bytes"] = details(&Detail::bytes, wide);
    }
    return json;
  }

  Json tracks(const std::vector<Track>& tracks) {
    Json list = Json::array();
    for (const Track& track : tracks) {
      Json lanes = Json::array();
      for (const Lane& each : track.lanes) {
        lanes.push_back(lane(each, track.kind));
      }
      list.push_back({{"kind", track_kinds.at(static_cast<std::size_t>(track.kind))},
                      {"name", track.name},
                      {"lanes", std::move(lanes)}});
    }
    return list;
  }

  Json counters(const std::vector<Counter>& counters) {
    Json list = Json::array();
    for (const auto& [name, unit, points] : counters) {
      Json values = Json::array();
      for (const trace::Point& point : points) {
        values.push_back(point.value);
      }
      const auto time = [&all = points](std::size_t i) { return all[i].time; };
      list.push_back({{"name", name},
                      {"unit", unit},
                      {"time", column(points.size(), wide, time)},
                      {"value", std::move(values)}});
    }
    return list;
  }

  const Tables& tables_;
  std::string columns_;
  std::vector<bool> used_strings_;
  std::vector<bool> used_frames_;
  std::vector<bool> used_stacks_;
  std::vector<bool> used_labels_;
};

}  // namespace

std::string encode(const Document& document, std::optional<std::uint64_t> generation) {
  Encoder encoder(*document.tables);
  const std::optional<Timeline>& timeline = document.timeline;
  std::vector<std::string> warnings = shrinking_notes(document);
  warnings.insert(warnings.begin(), document.warnings.begin(), document.warnings.end());

  Json data;
  data["title"] = document.title;
  data["generation"] = generation ? Json(*generation) : Json();
  data["warnings"] = warnings;
  data["profiles"] = encoder.sets(document.profiles);
  data["base"] = encoder.sets(document.base);
  data["unloadedBases"] = document.unloaded_bases;
  data["isComparison"] = document.is_comparison;
  data["timeline"] = timeline ? encoder.timeline(*timeline) : Json();
  data["traceSamples"] = timeline && timeline->samples ? encoder.set(*timeline->samples, true) : Json();
  data["run"] = document.run ? Json::parse(run::to_json(*document.run)) : Json();
  data["memory"] = document.memory ? encoder.memory(*document.memory) : Json();
  data["graphError"] = document.graph_error;
  data["sources"] = Json::object();
  for (const auto& [file, source] : document.sources) {
    data["sources"][std::to_string(file)] = {{"text", source.text}, {"warning", source.warning}};
  }
  // Merging stacks renumbers the rows that they refer to.
  data["instructions"] = document.kept_stacks == 0 ? Json(document.saved_instructions) : Json::object();
  encoder.add_tables(data);
  return data.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n' + encoder.columns();
}

std::optional<GraphRequest> decode_graph_request(const std::string& body) {
  try {
    const Json json = Json::parse(body);
    GraphRequest request;
    json.at("type").get_to(request.type.type);
    json.at("unit").get_to(request.type.unit);
    json.at("stacks").get_to(request.stacks);
    json.at("weights").get_to(request.weights);
    json.at("own").get_to(request.only_own_code);
    request.merged = json.value("merged", request.merged);
    request.collapsed = json.value("collapsed", request.collapsed);
    return request;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace pprofkit::viewer
