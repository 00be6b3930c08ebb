#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/pprof.hpp>
#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <ranges>

#include "analysis/frames.hpp"
#include "base/format.hpp"
#include "base/json_text.hpp"
#include "report/formats.hpp"
#include "report/json_format.hpp"

// The formats that show the samples themselves, rather than a call graph.
namespace pprofkit::report {
namespace {

using namespace analysis;
using namespace profile;

using ValuesByKey = std::map<std::string, std::vector<std::string>>;

void write_raw_labels(const Profile& profile, LabelSetId labels, bool numeric, std::ostream& out) {
  ValuesByKey values;
  for (const Label& label : profile.label_sets[labels]) {
    if (label.is_numeric() == numeric) {
      const std::string unit = label.unit == empty_string ? "" : " " + profile.strings[label.unit];
      values[profile.strings[label.key]].push_back(numeric ? std::to_string(label.number) + unit
                                                           : profile.strings[label.text]);
    }
  }
  if (!values.empty()) {
    out << "               ";
    for (const auto& [key, list] : values) {
      out << printable(fmt::format(" {}:[{}]", key, base::join(list, " ")));
    }
    out << '\n';
  }
}

void write_raw_samples(const Profile& profile, std::ostream& out) {
  std::vector<std::string> types;
  for (const ValueType& type : profile.sample_types) {
    const bool is_default = !type.type.empty() && type.type == profile.default_sample_type;
    types.push_back(type.type + "/" + type.unit + (is_default ? "[dflt]" : ""));
  }
  out << "Samples:\n" << printable(base::join(types, " ")) << '\n';
  for (const Sample sample : profile.samples) {
    std::string line;
    for (const std::int64_t value : sample.values) {
      line += fmt::format(" {:10}", value);
    }
    line += ": ";
    for (const LocationId location : sample.stack) {
      line.append(std::to_string(location + 1)).push_back(' ');
    }
    out << line << '\n';
    write_raw_labels(profile, sample.labels, false, out);
    write_raw_labels(profile, sample.labels, true, out);
  }
}

void write_raw_location(const Profile& profile, LocationId id, std::ostream& out) {
  const Location& location = profile.locations[id];
  std::string start = fmt::format("{:6}: {:#x} ", id + 1, location.address);
  start += location.mapping == no_mapping ? "" : fmt::format("M={} ", location.mapping + 1);
  start += location.is_folded ? "[F] " : "";
  if (location.lines.empty()) {
    out << start << '\n';
  }
  for (const Line& line : location.lines) {
    const Function& function = profile.functions[line.function];
    const std::string system_name =
        function.name == function.system_name ? "" : "(" + profile.strings[function.system_name] + ")";
    out << printable(fmt::format("{}{} {}:{}:{} s={}{}", start, profile.strings[function.name],
                                 profile.strings[function.file], line.line, line.column, function.start_line,
                                 system_name))
        << '\n';
    start.assign(13, ' ');
  }
}

void write_raw_mapping(const Profile& profile, MappingId id, std::ostream& out) {
  const Mapping& mapping = profile.mappings[id];
  out << printable(fmt::format("{}: {:#x}/{:#x}/{:#x} {} {} ", id + 1, mapping.start, mapping.limit,
                               mapping.offset, profile.strings[mapping.file],
                               profile.strings[mapping.build_id]))
      << (mapping.has_functions ? "[FN]" : "") << (mapping.has_filenames ? "[FL]" : "")
      << (mapping.has_line_numbers ? "[LN]" : "") << (mapping.has_inline_frames ? "[IN]" : "") << '\n';
}

std::vector<std::string> printable_names(const Frames& frames) {
  std::vector<std::string> names;
  names.reserve(frames.size());
  for (FrameId frame = 0; frame < frames.size(); ++frame) {
    names.push_back(printable(frames[frame].name()));
  }
  return names;
}

}  // namespace

void write_raw(const View& view, std::ostream& out) {
  const Profile& profile = view.profile;
  for (const std::string& comment : profile.comments) {
    out << "Comment: " << printable(comment) << '\n';
  }
  if (!profile.doc_url.empty()) {
    out << "Doc: " << printable(profile.doc_url) << '\n';
  }
  out << "PeriodType: " << printable(profile.period_type.type + " " + profile.period_type.unit) << '\n';
  out << "Period: " << profile.period << '\n';
  if (profile.time_nanos != 0) {
    out << "Time: " << format_time(profile.time_nanos) << '\n';
  }
  if (profile.duration_nanos != 0) {
    out << "Duration: " << QuantityFormat("ns")(profile.duration_nanos) << '\n';
  }
  write_raw_samples(profile, out);
  out << "Locations\n";
  for (LocationId id = 0; id < profile.locations.size(); ++id) {
    write_raw_location(profile, id, out);
  }
  out << "Mappings\n";
  for (MappingId id = 0; id < profile.mappings.size(); ++id) {
    write_raw_mapping(profile, id, out);
  }
}

void write_traces(const View& view, std::ostream& out) {
  constexpr std::string_view rule = "-----------+-------------------------------------------------------\n";
  const Frames frames(view.profile, view.options);
  const std::vector<std::string> names = printable_names(frames);
  const QuantityFormat format = view.quantity_format();
  for (const std::string& line : view.heading(format)) {
    out << line << '\n';
  }
  for (const Sample sample : view.profile.samples) {
    if (sample.stack.empty()) {
      continue;
    }
    std::string text(rule);
    for (const auto& [key, values] : shown_labels(view.profile, sample.labels)) {
      text += fmt::format("{:>10}:  {}\n", printable(key), printable(base::join(values, " ")));
    }
    std::string margin = fmt::format("{:>10}   ", format(sample.values[view.column]));
    for (const LocationId location : sample.stack) {
      const std::span<const FrameId> inlined = frames.of(location);
      for (const FrameId& frame : inlined) {
        text.append(margin).append(names[frame]).append(&frame == &inlined.back() ? "\n" : " (inline)\n");
        margin.assign(13, ' ');
      }
    }
    out << text;
  }
  out << rule;
}

void write_traces_json(const View& view, std::ostream& out) {
  const Frames frames(view.profile, view.options);
  const Sampling sampling = view.sampling();
  std::vector<Sample> samples;
  for (const Sample sample : view.profile.samples) {
    samples.push_back(sample);
  }
  std::ranges::stable_sort(samples, std::greater(),
                           [&](const Sample& sample) { return std::abs(sample.values[view.column]); });
  out << json_opening(view)
      << fmt::format("\"trimmed_traces\":{},\n\"traces\":[\n", view.options.trim_rows(samples));
  base::Separator between_traces;
  std::vector<FrameId> stack;
  for (const Sample& sample : samples) {
    frames.expand(sample.stack, stack);
    std::vector<std::string> names;
    for (const FrameId frame : stack | std::views::reverse) {
      names.push_back(base::json_string(frames[frame].name()));
    }
    std::vector<std::string> labels;
    for (const auto& [key, values] : shown_labels(view.profile, sample.labels)) {
      labels.push_back(base::json_string(key) + ":" + base::json_string(base::join(values, ",")));
    }
    out << between_traces()
        << fmt::format(R"({{"value":{},{},"labels":{{{}}},"stack":[{}]}})", sample.values[view.column],
                       json_members(view, sampling.of(sample), ""), base::join(labels, ","),
                       base::join(names, ","));
  }
  out << "]}\n";
}

void write_proto(const View& view, std::ostream& out) {
  Profile profile = compact(view.profile);
  if (!view.options.detail.inlines) {
    for (Location& location : profile.locations) {
      location.lines.erase(location.lines.begin(), location.lines.end() - (location.lines.empty() ? 0 : 1));
    }
    profile = compact(profile);
  }
  if (!view.options.sample_index.empty()) {
    profile.default_sample_type = view.type().type;
  }
  out << encode_pprof(profile);
}

}  // namespace pprofkit::report
