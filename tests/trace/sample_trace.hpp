#pragma once

#include <string>
#include <vector>

#include "trace/writer.hpp"

namespace pprofkit::test {

class SampleDictionary : public trace::Dictionary {
 public:
  enum NameId : std::uint8_t { handle, parse, conn, reading, queue, message, lock, odd };

  trace::ThreadInfo thread(std::uint32_t id) override {
    return {100, static_cast<std::int32_t>(100 + id), id == 0 ? "main" : worker_name, "server"};
  }

  trace::Name name(std::uint32_t id) override {
    static const std::vector<trace::Name> names{{"handle", "server.cpp", 10},
                                                {"parse", "parser.cpp", 20},
                                                {"conn"},
                                                {"reading"},
                                                {"queue"},
                                                {"cache miss"},
                                                {"lock"},
                                                {"a\xff</script>\n\""}};
    return names.at(id);
  }

  trace::Labels labels(std::uint32_t id) override {
    return id == 0 ? trace::Labels{} : trace::Labels{{"tenant", "acme"}};
  }

  std::vector<trace::Name> stack(std::uint64_t id) override {
    trace::Name leaf = name(parse);
    leaf.line += id == on_the_next_line ? 1 : 0;
    return id == 0 ? std::vector<trace::Name>{} : std::vector{leaf, name(handle)};
  }

  static constexpr std::uint64_t on_the_next_line = 1000;

  std::string worker_name = "worker";
};

inline std::string write_trace(const std::vector<trace::Event>& events) {
  std::string bytes;
  SampleDictionary dictionary;
  trace::Writer writer([&](std::string_view piece) { bytes += piece; }, dictionary);
  for (const trace::Event& event : events) {
    writer.add(event);
  }
  dictionary.worker_name = "renamed";
  writer.finish();
  return bytes;
}

inline std::vector<trace::Event> one_of_everything() {
  using enum trace::EventKind;
  using enum SampleDictionary::NameId;
  return {
      {.kind = thread_begin, .time = 1000},
      {.kind = thread_begin, .thread = 3, .time = 1500},
      {.kind = slice_begin, .name = handle, .time = 2000},
      {.kind = slice_begin, .name = parse, .time = 2100},
      {.kind = slice_end, .time = 2400},
      {.kind = slice_end, .time = 3000},
      {.kind = slice_begin, .thread = 3, .name = odd, .time = 4000},
      {.kind = task_segment, .name = handle, .time = 2000, .duration = 1000, .id = 7},
      {.kind = task_segment, .thread = 3, .name = handle, .time = 4000, .duration = 500, .id = 7},
      {.kind = task,
       .thread = 3,
       .name = handle,
       .labels = 5,
       .time = 2000,
       .duration = 2500,
       .value = 1400,
       .bytes = 64,
       .id = 7},
      {.kind = task, .name = handle, .time = 3000, .duration = 3000, .id = 8},
      {.kind = state, .name = conn, .time = 2000, .id = reading},
      {.kind = state, .name = conn, .time = 2600, .id = trace::no_name},
      {.kind = counter, .name = queue, .time = 2200, .number = 2.5},
      {.kind = log, .name = message, .time = 2300},
      {.kind = cpu_sample, .labels = 5, .time = 3000, .value = 1000, .id = 9},
      {.kind = cpu_sample, .thread = 3, .time = 4500, .value = 500},
      {.kind = wait, .thread = 3, .name = lock, .time = 2000, .duration = 1000, .id = 9},
      {.kind = wait, .thread = 3, .name = lock, .time = 3000, .duration = 1000, .id = 9},
      {.kind = live_heap, .time = 2500, .bytes = 4096},
      {.kind = thread_end, .thread = 3, .time = 5000},
  };
}

}  // namespace pprofkit::test
