// make_fixtures FOLDER: writes the inputs of the browser tests that no real program gives on demand.
#include <array>
#include <chrono>

#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "run/continuous.hpp"
#include "trace/writer.hpp"
#include "viewer/load.hpp"
#include "viewer/page.hpp"
#include "viewer/shrink.hpp"

namespace {

using namespace pprofkit;
namespace fs = std::filesystem;

constexpr std::int64_t ms = 1'000'000;

std::vector<std::string> odd_names() {
  return {"</script><img src=x onerror=\"window.ran=1\">",
          "operator<",
          "say \"hi\" & 'bye'\\",
          "two\nlines",
          "bad\xff\xfe",
          "__proto__",
          "Huge<" + std::string(20'000, 'T') + ">"};
}

class OddDictionary : public trace::Dictionary {
 public:
  trace::ThreadInfo thread(std::uint32_t id) override {
    return {7, static_cast<std::int32_t>(7 + id), names_[id], names_[0]};
  }
  trace::Name name(std::uint32_t id) override { return {names_[id]}; }
  trace::Labels labels(std::uint32_t id) override { return {{names_[id], names_[id]}}; }
  std::vector<trace::Name> stack(std::uint64_t id) override { return {name(id), {"main"}}; }

 private:
  std::vector<std::string> names_ = odd_names();
};

void write_odd_trace(const fs::path& file) {
  using enum trace::EventKind;
  std::string bytes;
  OddDictionary dictionary;
  trace::Writer writer([&](std::string_view piece) { bytes += piece; }, dictionary);
  for (std::uint32_t id = 0; id < odd_names().size(); ++id) {
    writer.add({.kind = slice_begin, .thread = id, .name = id, .time = ms});
    writer.add({.kind = slice_end, .thread = id, .time = 9 * ms});
    writer.add({.kind = cpu_sample, .thread = id, .labels = id, .time = 9 * ms, .value = 4 * ms, .id = id});
    writer.add({.kind = wait, .thread = id, .name = id, .labels = id, .time = ms, .duration = ms, .id = id});
    writer.add({.kind = task, .thread = id, .name = id, .labels = id, .time = ms, .duration = ms, .id = id});
    writer.add({.kind = state, .thread = id, .name = id, .time = ms, .id = id});
    writer.add({.kind = log, .thread = id, .name = id, .time = 2 * ms});
    writer.add({.kind = counter, .thread = id, .name = id, .time = 2 * ms, .number = -1.5});
  }
  writer.finish();
  write_file(file, bytes);
}

void write_odd_run(const fs::path& folder) {
  make_folder(folder / "previous");
  write_file(folder / "odd.cpp", "int a;\r\n// </script><script>window.ran = 1</script> \xff\r\n");
  profile::Profile profile{.sample_types = {{"cpu", "nanoseconds"}}};
  profile::Builder builder(profile);
  run::Run run{.command = odd_names(), .source_roots = {folder}, .warnings = odd_names()};
  std::array<std::int64_t, 1> cost{100 * ms};
  for (const std::string& name : odd_names()) {
    // A name that differs from the linker's is shown as it is.
    const profile::FunctionId function = builder.add_function(name, "linked", (folder / "odd.cpp").string());
    const std::array stack{builder.add_location({.lines = {{function, 2}}}), builder.add_frame("main")};
    builder.add_sample(stack, cost, builder.add_labels(std::array{builder.text_label(name, name)}));
    cost[0] -= 10 * ms;
    run.tasks.push_back(
        {.name = name, .count = 1, .slowest = {{.start_ns = ms, .wall_ns = ms, .labels = {{name, name}}}}});
    run.states.push_back({name, name});
    run.openmp_regions.push_back({name, name});
  }
  profile::write_pprof(profile, folder / "cpu.pprof");
  profile::write_pprof(profile, folder / "previous/cpu.pprof");
  run::write_run(run, folder / "run.json");
  write_odd_trace(folder / "trace.pftrace");
}

class RequestDictionary : public trace::Dictionary {
 public:
  enum NameId : std::uint8_t { get, put, conn, reading, writing };

  trace::ThreadInfo thread(std::uint32_t id) override {
    return {7, static_cast<std::int32_t>(7 + id), id == 0 ? "main" : "worker", "server"};
  }
  trace::Name name(std::uint32_t id) override {
    return {std::array{"Get", "Put", "conn", "reading", "writing"}.at(id)};
  }
  trace::Labels labels(std::uint32_t id) override { return {{"tenant", id == 0 ? "a" : "b"}}; }
  std::vector<trace::Name> stack(std::uint64_t /*id*/) override { return {{"main"}}; }
};

// Task N, from 1 to 20, starts at N * 100 ms, takes 2 * N ms and uses N ms of CPU. Every fourth is a Put, and
// the odd ones are tenant b's. The clock is that of a machine that has been up for over a year.
void write_requests(const fs::path& folder) {
  using enum trace::EventKind;
  using enum RequestDictionary::NameId;
  constexpr std::int64_t origin = (std::int64_t{1} << 55) + 3;
  std::string bytes;
  RequestDictionary dictionary;
  trace::Writer writer([&](std::string_view piece) { bytes += piece; }, dictionary);
  run::Run run{.tasks = {{.name = "Get"}, {.name = "Put"}}};
  for (std::uint32_t number = 1; number <= 20; ++number) {
    const trace::Event event{.kind = task,
                             .name = number % 4 == 0 ? put : get,
                             .labels = number % 2,
                             .time = origin + 100 * ms * number + 2,
                             .duration = 2 * ms * number,
                             .value = ms * number,
                             .bytes = 10,
                             .id = number};
    writer.add(event);
    run::Task& totals = run.tasks[event.name];
    ++totals.count;
    totals.cpu_ns.total += event.value;
    totals.slowest.insert(totals.slowest.begin(), {.start_ns = event.time,
                                                   .wall_ns = event.duration,
                                                   .labels = {dictionary.labels(event.labels).front()}});
  }
  writer.add({.kind = state, .name = conn, .time = origin, .id = reading});
  writer.add({.kind = state, .name = conn, .time = origin + 500 * ms, .id = writing});
  writer.add({.kind = state, .name = conn, .time = origin + 1500 * ms, .id = reading});
  writer.add({.kind = state, .thread = 1, .name = conn, .time = origin + 1000 * ms, .id = writing});
  writer.add({.kind = cpu_sample, .time = origin + 3000 * ms, .value = 4 * ms});
  writer.finish();
  run.states = {{"conn", "reading", 2, 7 * ms, 2000 * ms}, {"conn", "writing", 2, 5 * ms, 3000 * ms}};
  run.openmp_regions = {
      {"solve._omp_fn.0", "/src/solve.c", 12, 3, 4, 90 * ms, 240 * ms, 80 * ms, 20 * ms, 70 * ms}};

  profile::Profile heap{.sample_types = {{"alloc_space", "bytes"}}};
  profile::Builder builder(heap);
  builder.add_sample(std::array{builder.add_frame("main")}, std::array<std::int64_t, 1>{200});
  make_folder(folder);
  profile::write_pprof(heap, folder / "mem.pprof");
  run::write_run(run, folder / "run.json");
  write_file(folder / "trace.pftrace", bytes);

  viewer::Document document = viewer::load_document({.sources = {folder}});
  viewer::shrink_timeline(document.timeline.value(), 1);
  write_file(folder / "merged.html", viewer::make_report(std::move(document)));
}

// A program whose function `escaped` takes `slow_ms` in libm, if it has not been fixed.
struct Version {
  std::string build_id;
  std::int64_t start_s = 0;
  std::int64_t slow_ms = 0;
  std::int64_t draw_ms = 2000;
  std::string argument = "100";
  std::size_t runs = 1;
};

void write_version(const fs::path& folder, const fs::path& source, const Version& version) {
  const std::int64_t start = (1'700'000'000 + version.start_s) * 1000 * ms;
  profile::Profile profile{.sample_types = {{"samples", "count"}, {"cpu", "nanoseconds"}},
                           .time_nanos = start};
  profile::Builder builder(profile);
  const auto module = [&](const char* file, const std::string& build_id) {
    return builder.add_mapping(
        {.file = builder.add_string(file), .build_id = builder.add_string(build_id), .has_functions = true});
  };
  const profile::MappingId app = module("/build/app", version.build_id);
  const profile::MappingId libm = module("/usr/lib/x86_64-linux-gnu/libm.so.6", "11");
  const auto frame = [&](profile::MappingId mapping, const char* name, const std::string& file, int line) {
    return builder.add_location(
        {.mapping = mapping, .lines = {{builder.add_function(name, name, file), line}}});
  };
  const auto own = [&](const char* name, int line) { return frame(app, name, source, line); };
  const auto add = [&](std::vector<profile::LocationId> stack, std::int64_t cost_ms) {
    stack.push_back(own("main", 290));
    const std::int64_t all_ms = cost_ms * static_cast<std::int64_t>(version.runs);
    builder.add_sample(stack, std::array{all_ms / 4, all_ms * ms});
  };
  add({own("kernel", 10), own("draw", 200)}, 2000);
  add({own("draw", 230)}, version.draw_ms);
  add({frame(app, "boost::hash", "/usr/include/boost/hash.hpp", 5), own("draw", 200)}, 2000);
  add({own("escaped", 100), own("draw", 260)}, 2000);
  const std::vector in_hypot{frame(libm, "hypot", "./e_hypot.c", 9),
                             frame(app, "std::abs", "/usr/include/c++/12/complex", 7), own("escaped", 150),
                             own("draw", 260)};
  std::vector in_kernel = in_hypot;
  in_kernel.insert(in_kernel.begin(), frame(libm, "kernel", "./e_hypot.c", 3));
  if (version.slow_ms > 0) {
    add(in_hypot, version.slow_ms / 6);
    add(in_kernel, version.slow_ms * 5 / 6);
  }
  make_folder(folder);
  profile::write_pprof(profile, folder / "cpu.pprof");
  run::write_run({.command = {"/build/app", version.argument},
                  .source_roots = {source.parent_path()},
                  .project_roots = {source.parent_path()},
                  .modes = {run::Mode::cpu},
                  .start_unix_ns = start,
                  .runs = std::vector<run::Repetition>(version.runs > 1 ? version.runs : 0)},
                 folder / "run.json");
}

// A slow run, and then two of the fixed program. One more was kept under a name.
void write_fixed(const fs::path& folder) {
  const fs::path source = folder / "long.cpp";
  write_version(folder, source, {.build_id = "bb", .start_s = 120});
  write_version(folder / "previous", source, {.build_id = "bb", .start_s = 60, .draw_ms = 2080});
  write_version(folder / "history/20231114T221320.000Z", source, {.build_id = "aa", .slow_ms = 6000});
  write_version(folder / "history/kept", source, {.build_id = "bb", .argument = "200", .runs = 4});
  write_file(source, std::string(300, '\n'));
  fs::last_write_time(source, fs::last_write_time(source) - std::chrono::years(50));
}

void write_nameless(const fs::path& folder) {
  profile::Profile profile{
      .sample_types = {{"", ""}, {"", "count"}, {"", "kilobytes"}, {"", "milliseconds"}}};
  profile::Builder builder(profile);
  builder.add_sample(std::array{builder.add_frame("main")}, std::array<std::int64_t, 4>{1, 2, 3, 4});
  make_folder(folder);
  profile::write_pprof(profile, folder / "cpu.pprof");
  run::write_run({.modes = {run::Mode::cpu}}, folder / "run.json");
}

// A minute in six intervals. Tenant b starts in the fourth, and memory is highest in the third.
void write_continuous(const fs::path& folder) {
  make_folder(folder);
  constexpr std::int64_t length = 10'000 * ms;
  constexpr std::array<std::int64_t, 6> in_use{100, 200, 900, 400, 300, 250};
  for (std::size_t i = 0; i < in_use.size(); ++i) {
    const std::int64_t start = 1'700'000'000'000 * ms + static_cast<std::int64_t>(i) * length;
    profile::Profile cpu{
        .sample_types = {{"cpu", "nanoseconds"}}, .time_nanos = start, .duration_nanos = length};
    profile::Builder builder(cpu);
    const auto add = [&](const char* function, const char* tenant, std::int64_t cost) {
      builder.add_sample(std::array{builder.add_frame(function), builder.add_frame("main")}, std::array{cost},
                         builder.add_labels(std::array{builder.text_label("tenant", tenant)}));
    };
    add("steady", "a", 1000 * ms);
    add("burst", "b", i < 3 ? 0 : 3000 * ms);
    profile::write_pprof(cpu, folder / run::interval_file_name(run::Mode::cpu, start));

    profile::Profile heap{
        .sample_types = {{"alloc_space", "bytes"}, {"inuse_space", "bytes"}, {"peak_space", "bytes"}},
        .time_nanos = start,
        .duration_nanos = length};
    profile::Builder heap_builder(heap);
    heap_builder.add_sample(std::array{heap_builder.add_frame("grow")},
                            std::array<std::int64_t, 3>{1000, in_use[i], in_use[i] + 1});
    profile::write_pprof(heap, folder / run::interval_file_name(run::Mode::mem, start));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    return 2;
  }
  write_odd_run(fs::absolute(argv[1]) / "odd");
  write_requests(fs::absolute(argv[1]) / "requests");
  write_continuous(fs::absolute(argv[1]) / "continuous");
  write_fixed(fs::absolute(argv[1]) / "fixed");
  write_nameless(fs::absolute(argv[1]) / "nameless");
}
