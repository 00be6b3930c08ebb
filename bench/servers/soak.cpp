// usage: soak EXAMPLE_BUILD_FOLDER SECONDS
//
// A profiled and an unprofiled server take turns under load, so that a machine that drifts slows both alike.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <fstream>
#include <iostream>
#include <numeric>
#include <span>
#include <thread>

#include <fmt/core.h>

#include "base/format.hpp"
#include "base/table.hpp"
#include "export/stand_in.hpp"
#include "net/client.hpp"
#include "support/testing.hpp"

namespace pprofkit {
namespace {

namespace fs = std::filesystem;
using base::format_bytes;
using base::format_duration;

constexpr int rounds = 120;
constexpr int profiled_turns = 4;  // In each round, to the unprofiled server's one.
constexpr int outage_start = rounds * 4 / 10;
constexpr int outage_end = rounds * 5 / 10;

// Waits for the line in which `prefix` appears, and returns the number after it.
int number_after(const std::string& prefix, const std::function<std::string()>& read) {
  if (!test::eventually([&] { return read().find('\n', read().find(prefix)) != std::string::npos; })) {
    throw Error("expected '" + prefix + "' in: " + read());
  }
  const std::string text = read();
  return std::stoi(text.substr(text.find(prefix) + prefix.size()));
}

std::int64_t cpu_of(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0) {
    throw Error(fmt::format("process {} has ended early", pid));
  }
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::int64_t memory_of(pid_t pid) {
  std::int64_t pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> pages >> pages;
  return pages * ::sysconf(_SC_PAGESIZE);
}

struct Server {
  Server(const fs::path& example, std::vector<std::string> launcher) : load_program(example / "rpc-load") {
    launcher.insert(launcher.end(), {"sh", "-c", "echo pid $$; exec \"$0\"", example / "rpc-server"});
    process.emplace(base::Command{.arguments = launcher, .own_process_group = true});
    pid = number_after("pid ", [&] { return process->output(); });
    port = number_after("port ", [&] { return process->output(); });
  }

  // Returns the requests a second.
  double load(double time, int turns = 1) {
    double answered = 0;
    for (int turn = 0; turn < turns; ++turn) {
      answered += std::stod(test::output_of({load_program, std::to_string(port), std::to_string(time)}));
    }
    requests += answered;
    seconds += time * turns;
    return answered / (time * turns);
  }

  void warm_up(double time) {
    load(time);
    requests = 0;
    seconds = 0;
  }

  fs::path load_program;
  std::optional<base::Process> process;
  pid_t pid = 0;
  int port = 0;
  double requests = 0;
  double seconds = 0;
};

double standard_error(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) {
    squares += (value - mean) * (value - mean);
  }
  return std::sqrt(squares / (count - 1) / count);
}

// A median, since the server's own heap swings by tens of megabytes with the requests in hand.
std::int64_t typical_of_third(const std::vector<std::int64_t>& values, std::size_t third) {
  const std::span part = std::span(values).subspan(third * (values.size() / 3), values.size() / 3);
  std::vector sorted(part.begin(), part.end());
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

// Asks back to back, as Parca does.
class Scraper {
 public:
  Scraper(int port, int seconds)
      : thread_([this, port, seconds](const std::stop_token& stop) {
          net::HttpClient client;
          while (!stop.stop_requested()) {
            for (const std::string& path :
                 {std::string("allocs"), fmt::format("profile?seconds={}", seconds)}) {
              const net::Answer answer =
                  client.send({.url = fmt::format("http://127.0.0.1:{}/debug/pprof/{}", port, path),
                               .timeout = std::chrono::seconds(seconds + 3)});
              ++(!answer.failure && answer.status == 200 ? answered : failed);
            }
          }
        }) {}

  std::atomic<int> answered = 0;
  std::atomic<int> failed = 0;

 private:
  std::jthread thread_;
};

class Verdicts {
 public:
  void add(const std::string& what, const std::string& ours, const std::string& reference, double ratio,
           const std::string& target, bool met) {
    table_.add_row({what, ours, reference, fmt::format("{:.3f}", ratio), target, met ? "" : "MISSED"});
    all_met_ &= met;
  }

  void add_memory(const std::string& whose, const std::vector<std::int64_t>& by_round) {
    const std::int64_t warm = typical_of_third(by_round, 1);
    const std::int64_t last = typical_of_third(by_round, 2);
    const double ratio = static_cast<double>(last) / static_cast<double>(warm);
    add(whose + " memory, last third / middle third", format_bytes(last), format_bytes(warm), ratio,
        "<= 1.05 or + 1 MB", ratio <= 1.05 || last - warm <= 1 << 20);
  }

  int print() const {
    table_.print(std::cout);
    return all_met_ ? 0 : 1;
  }

 private:
  base::Table table_{{{"", base::Align::left}, {"ours"}, {"reference"}, {"ratio"}, {"target"}, {""}}};
  bool all_met_ = true;
};

int soak(const fs::path& example, double seconds) {
  const test::TempFolder output;
  test::StandIn pyroscope({.keeps_profiles = false});
  const int interval = std::clamp(static_cast<int>(seconds / 60), 1, 10);
  Server plain(example, {});
  Server profiled(example, {test::pprofkit_program(), "record", "--quiet", "--mode", "cpu,mem", "-o",
                            output.path(), "--listen", ":0", "--every", std::to_string(interval), "--push",
                            pyroscope.url(), "--service", "rpc-server", "--"});
  const pid_t recorder = profiled.process->pid();
  std::optional<Scraper> scraper(
      std::in_place, number_after("127.0.0.1:", [&] { return profiled.process->errors(); }), interval);

  // Turns are of one length, because each replays the same requests from the start.
  const double turn = seconds / rounds / profiled_turns;
  plain.warm_up(turn);
  profiled.warm_up(turn);
  const std::int64_t plain_cpu_before = cpu_of(plain.pid);
  const std::int64_t profiled_cpu_before = cpu_of(profiled.pid) + cpu_of(recorder);
  std::vector<std::int64_t> program_memory;
  std::vector<std::int64_t> recorder_memory;
  std::vector<double> rate_ratios;
  for (int round = 0; round < rounds; ++round) {
    if (round == outage_start) {
      pyroscope.go_away();
    } else if (round == outage_end) {
      pyroscope.come_back();
    }
    const double plain_rate = plain.load(turn);
    rate_ratios.push_back(profiled.load(turn, profiled_turns) / plain_rate);
    program_memory.push_back(memory_of(profiled.pid));
    recorder_memory.push_back(memory_of(recorder));
  }

  Verdicts verdicts;
  verdicts.add_memory("program", program_memory);
  verdicts.add_memory("recorder", recorder_memory);
  const int scrapes = scraper->answered + scraper->failed;
  verdicts.add("scrapes answered / made", std::to_string(scraper->answered), std::to_string(scrapes),
               static_cast<double>(scraper->answered) / scrapes, "1", scraper->failed == 0);
  scraper.reset();

  const std::int64_t program_cpu = cpu_of(profiled.pid);
  const double cost =
      static_cast<double>(program_cpu + cpu_of(recorder) - profiled_cpu_before) / profiled.requests;
  const double plain_cost = static_cast<double>(cpu_of(plain.pid) - plain_cpu_before) / plain.requests;
  ::kill(profiled.pid, SIGTERM);
  std::cerr << profiled.process->wait().errors;

  const double uploaded = static_cast<double>(pyroscope.total("cpu")) / static_cast<double>(program_cpu);
  verdicts.add("CPU uploaded / the process's", format_duration(pyroscope.total("cpu")),
               format_duration(program_cpu), uploaded, "0.98 to 1.02",
               std::abs(uploaded - 1) <= 0.02 && pyroscope.refusals().empty());
  const double rate = profiled.requests / profiled.seconds;
  const double plain_rate = plain.requests / plain.seconds;
  verdicts.add("requests a second / unprofiled", fmt::format("{:.0f}", rate),
               fmt::format("{:.0f}", plain_rate), rate / plain_rate, ">= 0.98", rate / plain_rate >= 0.98);
  verdicts.add("its standard error, by rounds", "", "", standard_error(rate_ratios), "", true);
  verdicts.add("CPU a request, with recorder / unprofiled", format_duration(std::llround(cost)),
               format_duration(std::llround(plain_cost)), cost / plain_cost, "", true);
  return verdicts.print();
}

}  // namespace
}  // namespace pprofkit

int main(int argc, char** argv) {
  try {
    const auto time = argc == 3 ? pprofkit::base::parse_duration(argv[2]) : std::nullopt;
    if (!time || time->count() == 0) {
      throw pprofkit::Error("usage: soak EXAMPLE_BUILD_FOLDER SECONDS");
    }
    return pprofkit::soak(argv[1], std::chrono::duration<double>(*time).count());
  } catch (const std::exception& error) {
    std::cerr << "soak: " << error.what() << '\n';
    return 2;
  }
}
