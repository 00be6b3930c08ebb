#include "record/arena/arena_reader.hpp"

#include <algorithm>
#include <ranges>

#include "record/arena/losses.hpp"

namespace pprofkit::record {
namespace {

bool is_in_use(const std::atomic<shared::SlotState>& state) {
  const shared::SlotState present = state.load(std::memory_order_acquire);
  return present == shared::SlotState::live || present == shared::SlotState::ended;
}

template <class Reader>
std::vector<std::uint32_t> slots_of_ended(const std::map<std::uint32_t, std::unique_ptr<Reader>>& readers) {
  std::vector<std::uint32_t> slots;
  for (const auto& [slot, reader] : readers) {
    if (reader->has_ended()) {
      slots.push_back(slot);
    }
  }
  return slots;
}

}  // namespace

// The order matters: only what had ended before its streams were read can be finished, and a process must be
// seen to end before the search for the program that may have replaced it.
void ArenaReader::poll() {
  reading_.clock.refresh();
  for (const auto& [slot, process] : processes_) {
    if (!process->end_ns) {
      process->check();
    }
  }
  const std::uint64_t ticks = shared::read_ticks_in_order(reading_.clock.uses_cycle_counter());
  find_processes();
  std::vector<std::uint32_t> ended_processes = slots_of_ended(processes_);
  const std::size_t thread_slots =
      std::min<std::size_t>(reading_.arena.threads_ever_used, shared::max_threads);
  for (std::uint32_t slot = 0; slot < thread_slots; ++slot) {
    thread_at(slot);
  }
  const std::vector<std::uint32_t> ended_threads = slots_of_ended(threads_);

  for (const auto& [slot, process] : processes_) {
    process->drain();
  }
  for (const auto& [slot, thread] : threads_) {
    thread->drain();
  }
  tell_heap_changes(ticks);
  if (reading_.books.catalog.has_merged_places()) {
    reading_.arena.wants_every_stack = true;
  }

  for (const std::uint32_t slot : ended_threads) {
    threads_[slot]->finish();
    threads_.erase(slot);
  }
  // A program's rest is known only after those that the process ran before it.
  std::ranges::sort(ended_processes, {}, [&](std::uint32_t slot) { return processes_[slot]->start_ns; });
  for (const std::uint32_t slot : ended_processes) {
    processes_[slot]->finish();
    processes_.erase(slot);
  }
  reading_.collectors.tell(&Collector::polled);
  reading_.books.trace.forget_old_events(monotonic_now());
}

// A process's end comes in its turn, so that the heaps of those that ran one after another make no peak
// together.
void ArenaReader::tell_heap_changes(std::uint64_t read_after_ticks) {
  std::multimap<std::int64_t, const ProcessReader*> by_end;
  for (const auto& [slot, process] : processes_) {
    const std::optional<std::int64_t> end = process->end_ns ? process->end_ns : process->exit_time();
    if (end && *end < reading_.clock.to_ns(read_after_ticks)) {
      by_end.emplace(*end, process.get());
    }
  }
  reading_.heap.find_runs();
  for (const auto& [end, process] : by_end) {
    reading_.heap.tell_before(read_after_ticks, end);
    reading_.collectors.tell(&Collector::memory_freed, *process);
  }
  reading_.heap.tell_before(read_after_ticks);
}

void ArenaReader::look_at_memory() {
  struct Request {
    std::uint32_t number;
    std::uint64_t life;
    std::unique_ptr<StoppedThreads> stopped;
  };
  std::map<std::uint32_t, Request> requests;
  for (const auto& [slot, process] : processes_) {
    const shared::LookRequests& looks = process->looks();
    if (const std::uint32_t asked = looks.asked; asked != looks.answered && !process->has_ended()) {
      const pid_t exiting = looks.exiting_thread;
      requests[slot] = {asked, process->life,
                        exiting != 0 ? std::make_unique<StoppedThreads>(process->pid, exiting) : nullptr};
    }
  }
  // All that they did before they asked, or were stopped, has been written by now.
  if (!requests.empty()) {
    poll();
  }
  std::multimap<std::int64_t, const Process*> by_start;
  for (const auto& [slot, process] : processes_) {
    if (!process->has_ended() && !process->exit_time()) {
      by_start.emplace(process->start_ns, process.get());
    }
  }
  const auto running = std::views::values(by_start);
  reading_.collectors.tell(&Collector::look_at_memory, std::vector(running.begin(), running.end()),
                           !requests.empty(), reading_.arena.look_advice);
  for (auto& [slot, request] : requests) {
    const auto process = processes_.find(slot);
    if (process == processes_.end() || process->second->life != request.life) {
      continue;
    }
    shared::LookRequests& looks = process->second->looks();
    if (const std::unique_ptr<StoppedThreads> stopped = std::move(request.stopped)) {
      std::vector<ThreadRegisters> threads{{looks.stack_pointer, {looks.thread_pointer}}};
      std::ranges::copy(stopped->registers(), std::back_inserter(threads));
      reading_.collectors.tell(&Collector::check_leaks, *process->second, threads, stopped->failure());
      looks.exiting_thread = 0;
    }
    looks.answered = request.number;
    shared::wake_waiters(looks.answered);
  }
}

void ArenaReader::find_processes() {
  // Read first: a child stops being pending only once it can be found.
  is_fork_pending_ = reading_.arena.is_fork_pending(monotonic_now());
  std::vector<std::uint32_t> found;
  const std::size_t slots = std::min<std::size_t>(reading_.arena.processes_ever_used, shared::max_processes);
  for (std::uint32_t slot = 0; slot < slots; ++slot) {
    if (is_in_use(reading_.arena.processes[slot].state) && !processes_.contains(slot)) {
      found.push_back(slot);
    }
  }
  std::ranges::sort(found, {},
                    [&](std::uint32_t slot) { return reading_.arena.processes[slot].start_ticks; });
  for (const std::uint32_t slot : found) {
    auto process = std::make_unique<ProcessReader>(reading_, reading_.arena.processes[slot]);
    ProcessReader* predecessor = nullptr;
    for (const auto& [other_slot, other] : processes_) {
      if (other->pid == process->pid && (predecessor == nullptr || other->start_ns > predecessor->start_ns)) {
        predecessor = other.get();
      }
    }
    if (predecessor != nullptr) {
      predecessor->hand_over_to(*process);
    }
    processes_[slot] = std::move(process);
  }
}

ThreadReader* ArenaReader::thread_at(std::uint32_t slot) {
  if (const auto known = threads_.find(slot); known != threads_.end()) {
    return known->second.get();
  }
  if (slot >= shared::max_threads || !is_in_use(reading_.arena.threads[slot].state)) {
    return nullptr;
  }
  // A thread of a process that is newer than this poll waits for the next.
  const auto process = processes_.find(reading_.arena.threads[slot].process);
  if (process == processes_.end()) {
    return nullptr;
  }
  return (threads_[slot] =
              std::make_unique<ThreadReader>(reading_, reading_.arena.threads[slot], *process->second))
      .get();
}

bool ArenaReader::has_processes() const {
  return !processes_.empty() || is_fork_pending_;
}

void ArenaReader::for_each_process(const std::function<void(const ProcessReader&)>& visit) const {
  for (const auto& [slot, process] : processes_) {
    visit(*process);
  }
}

void ArenaReader::describe(run::Run& run) const {
  SiteTable sites = reading_.books.sites;
  for (const auto& [slot, process] : processes_) {
    process->add_cells(sites);
    run.totals.process_cpu_ns += process->cpu_ns();
  }
  for (const auto& [slot, thread] : threads_) {
    thread->add_cells(sites);
  }
  sites.describe(run, reading_.books.catalog, reading_.books.settings.trace, reading_.books.settings.during);
  for (std::size_t drop = 0; drop < std::size(reading_.arena.drops); ++drop) {
    add_loss(run, drop, reading_.arena.drops[drop]);
  }
}

std::vector<WallTarget> ArenaReader::wall_targets() const {
  std::vector<WallTarget> targets;
  for (const auto& [slot, thread] : threads_) {
    if (!thread->has_ended()) {
      targets.push_back(thread->wall_target());
    }
  }
  return targets;
}

void ArenaReader::add_observations(const std::vector<WallObservation>& observations) {
  for (const WallObservation& observation : observations) {
    if (const auto thread = threads_.find(observation.target.slot); thread != threads_.end()) {
      thread->second->add_observation(observation);
    }
  }
}

}  // namespace pprofkit::record
