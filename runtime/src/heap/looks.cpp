#include "heap/looks.hpp"

#include <gnu/libc-version.h>

#include "core/modules.hpp"
#include "heap/heap_records.hpp"
#include "unwind/unwinder.hpp"
#include "unwind/walk.hpp"

namespace pprofkit::runtime {
namespace {

constexpr std::int64_t ms = 1'000'000;
constexpr std::uint64_t least_growth = 256 << 10;
// Otherwise each of a thousand small processes would wait as it exits.
constexpr std::uint64_t least_size_to_insist = 8 << 20;

// Threads may overwrite each other's changes, which only moves a look a little.
std::atomic<std::uint64_t> dip;  // How far the heap is below its recent high.
std::atomic<std::uint64_t> size_at_last_look;
std::atomic<std::uint64_t> next_check_ticks;
std::atomic<std::uint32_t> last_request;  // Nobody waits again until it has been answered.
std::uint64_t inherited_peak;

rusage own_usage() {
  rusage usage{};
  syscall(SYS_getrusage, RUSAGE_SELF, &usage);
  return usage;
}

// The kernel's figure starts at the peak of whatever called exec. Below that, page faults are a fair guess.
std::uint64_t peak_resident_size() {
  const rusage usage = own_usage();
  const std::uint64_t peak = usage.ru_maxrss * std::uint64_t{1024};
  const auto faults = static_cast<std::uint64_t>(usage.ru_minflt + usage.ru_majflt);
  return peak > inherited_peak ? peak : std::min(peak, faults * getpagesize());
}

bool exceeds(std::uint64_t size, std::uint64_t earlier, std::uint64_t percent) {
  return size > earlier + earlier * percent / 100 + least_growth;
}

// A recorder that is stopped must not hold the program up for long.
void wait_for_look(shared::Arena& arena, std::int64_t patience_ns) {
  shared::LookRequests& looks = session.slot->looks;
  const std::uint32_t request = looks.asked.fetch_add(1) + 1;
  shared::ring_doorbell(arena);
  const std::int64_t start_ns = shared::read_clock(CLOCK_MONOTONIC);
  for (std::uint32_t answered = looks.answered; answered < request && recorder_is_listening(arena) &&
                                                shared::read_clock(CLOCK_MONOTONIC) - start_ns < patience_ns;
       answered = looks.answered) {
    shared::wait_for_change(looks.answered, answered, 50 * ms);
  }
  last_request.store(request, relaxed);
}

// `bytes` are about to go. With no time to spare, a look is still made before a large part goes at once, or
// after much growth.
void look_if_grown(shared::Arena& arena, std::uint64_t bytes) {
  const std::uint64_t size = peak_resident_size();
  const std::uint64_t largest = arena.look_advice.largest_resident;
  const bool is_large_part = std::min(bytes, size) > largest / 10 && bytes > size / 10;
  const bool is_worth_it = arena.look_advice.is_over_budget
                               ? exceeds(size, largest, 10) || (is_large_part && size > least_size_to_insist)
                               : size > largest / 16;
  if (largest == 0 || (is_worth_it && exceeds(size, size_at_last_look.load(relaxed), 2))) {
    size_at_last_look.store(size, relaxed);
    if (session.slot->looks.answered >= last_request.load(relaxed)) {
      wait_for_look(arena, 1000 * ms);
    }
  }
}

// Then the only frame outside the C library and the runtime is the executable's entry point.
bool has_main_returned(shared::Arena& arena) {
  if (local.thread == nullptr || gettid() != getpid()) {
    return false;
  }
  shared::Frame libraries[] = {address_of(gnu_get_libc_version()), reinterpret_cast<Address>(&own_usage)};
  encode_frames(arena, libraries, std::size(libraries));
  const auto module = [](shared::Frame frame) { return frame >> shared::frame_module_shift; };
  const Stack stack = capture_call_stack(arena, *local.thread);
  return !stack.empty() && stack.back() != shared::cut_frame &&
         module(libraries[1]) != module(stack.back()) &&
         std::ranges::all_of(stack.first(stack.size() - 1), [&](shared::Frame frame) {
           return module(frame) == module(libraries[0]) || module(frame) == module(libraries[1]);
         });
}

// What main's callees left on the stack may still lie in the frames of exit, and would hide leaks.
__attribute__((noinline)) void wait_for_leak_check(shared::Arena& arena) {
  shared::LookRequests& looks = session.slot->looks;
  looks.stack_pointer = address_of(has_main_returned(arena) ? __libc_stack_end : __builtin_frame_address(0));
  looks.thread_pointer = pthread_self();
  looks.exiting_thread = gettid();
  constexpr std::int64_t longest_check_ns = 600'000 * ms;
  wait_for_look(arena, longest_check_ns);
}

}  // namespace

void restart_looks() {
  dip = 0;
  size_at_last_look = 0;
  next_check_ticks = 0;
  last_request = 0;
  inherited_peak = own_usage().ru_maxrss * std::uint64_t{1024};
}

void note_growing(std::uint64_t bytes) {
  const std::uint64_t present = dip.load(relaxed);
  dip.store(present - std::min(present, bytes), relaxed);
}

void note_shrinking(shared::Arena& arena, std::uint64_t bytes) {
  if (bytes == 0 || !arena.settings.waits_for_looks) {
    return;
  }
  add_unshared(dip, bytes);
  if (dip.load(relaxed) < std::max(size_at_last_look.load(relaxed) / 64, least_growth / 2)) {
    return;
  }
  dip.store(0, relaxed);
  // The kernel's answer takes time for each thread.
  const std::uint64_t rest_us = 100 + 5 * static_cast<std::uint64_t>(arena.live_threads.load(relaxed));
  const std::uint64_t now = shared::read_ticks(arena.settings.use_cycle_counter);
  if (now >= next_check_ticks.load(relaxed)) {
    next_check_ticks.store(now + rest_us * arena.settings.ticks_in_a_microsecond, relaxed);
    look_if_grown(arena, bytes);
  }
}

bool leaks_are_checked() {
  const Busy busy;
  const shared::Arena* arena = current_arena();
  return arena != nullptr && arena->settings.leaks && session.slot->pid == getpid();
}

void wait_for_look_at_exit() {
  // The callers' registers go to the stack, where the leak check finds them.
  __builtin_unwind_init();
  const KeepErrno keep_errno;
  const Busy busy;
  shared::Arena* arena = current_arena();
  // The child of a vfork sees its parent's session.
  if (busy.nested() || arena == nullptr || !arena->settings.resident || session.slot->pid != getpid()) {
    return;
  }
  arena->settings.leaks ? wait_for_leak_check(*arena) : look_if_grown(*arena, UINT64_MAX);
}

}  // namespace pprofkit::runtime
