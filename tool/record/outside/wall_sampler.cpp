#include "record/outside/wall_sampler.hpp"

#include <cerrno>
#include <set>
#include <sstream>

#include "record/outside/wait_reason.hpp"
#include "record/proc_files.hpp"
#include "record/tick_clock.hpp"

namespace pprofkit::record {
namespace {

std::string read_thread_file(const WallTarget& target, const char* file) {
  return record::read_thread_file(target.pid, target.tid, file);
}

bool is_runnable(const WallTarget& target) {
  const std::string status = read_thread_file(target, "stat");
  return status.find(") R ") != std::string::npos;
}

}  // namespace

void WallSampler::hold_files_of(std::int32_t pid) {
  (unwinders_[{pid, 0}] = std::make_unique<RemoteUnwinder>(CodeMap(catalog_, pid, true)))->code().list();
}

std::vector<WallObservation> WallSampler::observe(const std::vector<WallTarget>& targets) {
  std::vector<WallObservation> observations;
  decltype(threads_) present;
  std::set<ProcessKey> processes;
  for (const WallTarget& target : targets) {
    const std::pair key{target.tid, target.start_ticks};
    auto& [memory, queued_ns] = present[key] = std::move(threads_[key]);
    processes.emplace(target.pid, target.process_start_ns);
    const std::string progress = read_thread_file(target, "schedstat");
    if (observe_thread(target, progress, memory)) {
      std::int64_t running_ns = 0;
      std::int64_t total_ns = 0;
      std::istringstream(progress) >> running_ns >> total_ns;
      const std::int64_t earlier_ns = queued_ns.value_or(target.predates_recording ? total_ns : 0);
      queued_ns = std::max(total_ns, earlier_ns);
      observations.emplace_back(memory.observation).queued_ns = *queued_ns - earlier_ns;
    }
  }
  threads_ = std::move(present);
  std::erase_if(unwinders_, [&](const auto& entry) { return !processes.contains(entry.first); });
  return observations;
}

bool WallSampler::observe_thread(const WallTarget& target, std::string progress, Memory& memory) {
  // A thread that wakes while its stack is being read is looked at again.
  constexpr int max_attempts = 3;
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    const std::int64_t time = monotonic_now();
    const std::string system_call = read_thread_file(target, "syscall");
    const int error = errno;
    WallObservation observation{.target = target, .time = time};
    if (system_call.empty() && error != EPERM && error != EACCES) {
      return false;
    }
    if (system_call.empty() || system_call == "running") {
      if (system_call.empty()) {
        note_refusal(target, observation);
      }
      memory = {.observation = observation};
      return true;
    }
    progress = attempt == 0 ? progress : read_thread_file(target, "schedstat");
    if (!progress.empty() && progress == memory.progress && system_call == memory.system_call) {
      memory.observation.time = time;
      return true;
    }
    if (!describe_blocked(system_call, observation)) {
      return false;
    }
    if (read_thread_file(target, "syscall") == system_call) {
      memory = {progress, system_call, observation};
      return true;
    }
  }
  return false;
}

bool WallSampler::describe_blocked(const std::string& system_call, WallObservation& observation) {
  const WallTarget& target = observation.target;
  const BlockedCall call = parse_blocked_call(system_call);
  shared::LabelSet labels{};
  // Without labels, a byte of the stack shows whether it may be read.
  std::byte byte{};
  if (call.stack_pointer == 0 ||
      !(target.labels_address != 0
            ? read_remote_memory(target.tid, target.labels_address, &labels, sizeof labels)
            : read_remote_memory(target.tid, call.stack_pointer, &byte, 1))) {
    if (call.stack_pointer == 0 || errno != EPERM) {
      return false;
    }
    note_refusal(target, observation);
    return true;
  }
  // A wait for one of the runtime's own locks is a cost of what the thread was doing, and no wait of the
  // program's.
  if (bool is_busy = false; target.busy_address != 0 &&
                            read_remote_memory(target.tid, target.busy_address, &is_busy, sizeof is_busy) &&
                            is_busy) {
    return true;
  }
  std::unique_ptr<RemoteUnwinder>& unwinder = unwinders_[{target.pid, target.process_start_ns}];
  if (!unwinder) {
    unwinder = std::make_unique<RemoteUnwinder>(CodeMap(catalog_, target.pid, false));
  }
  const RemoteStack stack = unwinder->unwind(target.tid, call.stack_pointer, call.program_counter);
  observation.reason = wait_reason(call, stack.innermost_functions);
  observation.frames = stack.frames;
  observation.labels.assign(labels.items,
                            labels.items + std::min<std::size_t>(labels.count, shared::max_labels));
  observation.name = read_thread_file(target, "comm");
  return true;
}

void WallSampler::note_refusal(const WallTarget& target, WallObservation& observation) {
  // A process that is exiting refuses too.
  if (read_process_file(target.pid, "cmdline").empty() || is_runnable(target)) {
    return;
  }
  observation.reason = "other";
  observation.frames = {catalog_.placeholder("[waiting, stack not readable]")};
  unreadable_ = read_process_file(target.pid, "comm");
}

}  // namespace pprofkit::record
