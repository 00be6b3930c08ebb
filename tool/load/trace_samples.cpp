#include "load/trace_samples.hpp"

#include <pprofkit/profile/builder.hpp>

#include <array>
#include <map>

#include "run/modes.hpp"

namespace pprofkit::load {
namespace {

profile::Profile profile_of_events(const trace::Trace& trace, trace::EventKind kind) {
  const bool is_wait = kind == trace::EventKind::wait;
  profile::Profile profile;
  profile.sample_types = run::sample_types_of(is_wait ? run::Mode::wall : run::Mode::cpu);
  profile.period_type = profile.sample_types[1];
  profile.duration_nanos = trace.span.end - trace.span.begin;
  profile::Builder builder(profile);
  std::vector<std::vector<profile::LocationId>> stacks(trace.stacks.size());
  for (std::size_t stack = 0; stack < stacks.size(); ++stack) {
    for (const std::uint32_t id : trace.stacks[stack]) {
      const trace::Name& name = trace.names[id];
      profile::Location location{.lines = {{builder.add_function(name.text, {}, name.file), name.line}}};
      if (!name.module.empty()) {
        location.mapping =
            builder.add_mapping({.file = builder.add_string(name.module), .has_functions = true});
      }
      stacks[stack].push_back(builder.add_location(location));
    }
  }
  for (const trace::Event& event : trace.events) {
    if (event.kind != kind) {
      continue;
    }
    const trace::ThreadInfo& thread = trace.threads[event.thread].info;
    std::map<std::string, std::string> texts{{"thread", thread.name}, {"pid", std::to_string(thread.pid)}};
    for (const auto& [key, value] : trace.label_sets[event.labels]) {
      texts[key] = value;
    }
    if (is_wait) {
      texts["wait"] = trace.names[event.name].text;
    }
    std::vector<profile::Label> labels;
    labels.reserve(texts.size());
    for (const auto& [key, value] : texts) {
      labels.push_back(builder.text_label(key, value));
    }
    builder.add_sample(stacks[event.id],
                       std::array<std::int64_t, 2>{1, is_wait ? event.duration : event.value},
                       builder.add_labels(labels));
  }
  validate(profile);
  return profile;
}

}  // namespace

profile::Profile samples_of(const trace::Trace& trace) {
  return profile_of_events(trace, trace::EventKind::cpu_sample);
}

profile::Profile waits_of(const trace::Trace& trace) {
  return profile_of_events(trace, trace::EventKind::wait);
}

}  // namespace pprofkit::load
