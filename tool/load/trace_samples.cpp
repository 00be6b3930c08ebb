#include "load/trace_samples.hpp"

#include <pprofkit/profile/builder.hpp>

#include <array>
#include <map>

namespace pprofkit::load {

profile::Profile samples_of(const trace::Trace& trace) {
  profile::Profile profile;
  profile.sample_types = {{"samples", "count"}, {"cpu", "nanoseconds"}};
  profile.period_type = profile.sample_types[1];
  profile.duration_nanos = trace.span.end - trace.span.begin;
  profile::Builder builder(profile);
  std::vector<std::vector<profile::LocationId>> stacks(trace.stacks.size());
  for (std::size_t stack = 0; stack < stacks.size(); ++stack) {
    for (const std::uint32_t id : trace.stacks[stack]) {
      const trace::Name& name = trace.names[id];
      stacks[stack].push_back(builder.add_frame(name.text, name.file, name.line));
    }
  }
  for (const trace::Event& event : trace.events) {
    if (event.kind != trace::EventKind::cpu_sample) {
      continue;
    }
    const trace::ThreadInfo& thread = trace.threads[event.thread].info;
    std::map<std::string, std::string> texts{{"thread", thread.name}, {"pid", std::to_string(thread.pid)}};
    for (const auto& [key, value] : trace.label_sets[event.labels]) {
      texts[key] = value;
    }
    std::vector<profile::Label> labels;
    labels.reserve(texts.size());
    for (const auto& [key, value] : texts) {
      labels.push_back(builder.text_label(key, value));
    }
    builder.add_sample(stacks[event.id], std::array<std::int64_t, 2>{1, event.value},
                       builder.add_labels(labels));
  }
  validate(profile);
  return profile;
}

}  // namespace pprofkit::load
