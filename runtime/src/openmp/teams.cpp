#include "openmp/teams.hpp"

#include <algorithm>
#include <utility>

#include "context/labels.hpp"
#include "core/modules.hpp"

namespace pprofkit::runtime {
namespace {

// This folder's part of a thread.
struct TeamMember {
  Seat seat;
  bool is_waiting;
  TextId label_key;
  std::int64_t wait_start_ns;  // Of its CPU clock.
  std::int64_t spun_ns;
  // These two are for settle_spinning as well. Whoever takes the time out counts what has passed since.
  std::atomic<RegionAccount> spin_account;
  std::atomic<std::int64_t> uncounted_since_ns;
};

// Nobody tells a waiting thread that its team has ended, so it looks here before it touches the team.
constexpr std::size_t max_teams = 4096;
std::atomic<std::uint64_t> tickets[max_teams];
std::atomic<std::uint64_t> tickets_given;

constexpr pprofkit_context no_context{};

TeamMember& member_of(Thread& thread) {
  return inside<TeamMember>(&thread.openmp);
}

// 0 if there is no room. The place depends on the thread, so that few pages are ever touched.
std::uint64_t take_ticket(const Thread& thread) {
  const std::uint64_t serial = tickets_given.fetch_add(1, relaxed) + 1;
  for (std::size_t tries = 0; tries < max_teams; ++tries) {
    const std::size_t place = (thread.tid + tries) % max_teams;
    const std::uint64_t ticket = serial * max_teams + place;
    if (std::uint64_t none = 0; tickets[place].compare_exchange_strong(none, ticket)) {
      return ticket;
    }
  }
  return 0;
}

Team* running_team(Thread* thread, bool is_waiting) {
  if (thread == nullptr || member_of(*thread).is_waiting != is_waiting) {
    return nullptr;
  }
  const Seat& seat = member_of(*thread).seat;
  return tickets[seat.ticket % max_teams].load(relaxed) == seat.ticket ? seat.team : nullptr;
}

RegionAccount open_account(const void* body) {
  const Busy busy;
  shared::Arena* arena = current_arena();
  if (arena == nullptr || arena->paused()) {
    return {};
  }
  shared::Frame frame = reinterpret_cast<std::uintptr_t>(body);
  encode_frames(*arena, &frame, 1);
  for (std::size_t tries = 0; tries < shared::max_openmp_regions; ++tries) {
    const std::size_t index = (mix(frame, 0) + tries) % shared::max_openmp_regions;
    std::atomic<shared::Frame>& owner = arena->openmp.cells[index].body;
    shared::Frame present = owner.load(relaxed);
    if (present == 0 && owner.compare_exchange_strong(present, frame)) {
      arena->openmp.is_used = true;
      present = frame;
    }
    if (present == frame) {
      return {static_cast<std::uint32_t>(index + 1), current_serial()};
    }
  }
  arena->count(shared::Drop::openmp_regions);
  return {};
}

shared::OpenMpCell* cell_of(shared::Arena* arena, RegionAccount account) {
  return arena != nullptr && account.cell != 0 && account.session_serial == current_serial()
             ? &arena->openmp.cells[account.cell - 1]
             : nullptr;
}

ThreadClock::Reading read_clocks(Thread& thread) {
  const Busy busy;
  return context_of(thread).clock.read();
}

void count_spinning(shared::Arena* arena, TeamMember& member, std::int64_t now_ns) {
  const std::int64_t since_ns = member.uncounted_since_ns.exchange(0);
  if (shared::OpenMpCell* cell = cell_of(arena, member.spin_account.load(relaxed));
      cell != nullptr && since_ns != 0 && now_ns > since_ns) {
    cell->spin_ns.fetch_add(now_ns - since_ns, relaxed);
  }
}

bool are_labels_recorded() {
  const Busy busy;
  const shared::Arena* arena = current_arena();
  return arena != nullptr && arena->settings.gperftools == shared::Gperftools::none;
}

void start_waiting(Thread& thread, std::int64_t now_ns) {
  TeamMember& member = member_of(thread);
  member.is_waiting = true;
  member.wait_start_ns = now_ns;
  member.spin_account.store(member.seat.account, relaxed);
  member.uncounted_since_ns.store(now_ns, std::memory_order_release);
  // Under gperftools, the run would say that the program had set labels in vain.
  if (are_labels_recorded()) {
    member.label_key = intern(Text{"openmp", 6}, key_names);
    exchange_label(thread.labels, member.label_key, intern(Text{"waiting", 7}, member.label_key));
  }
}

// Returns the thread's CPU time.
std::int64_t stop_waiting(Thread& thread) {
  TeamMember& member = member_of(thread);
  const std::int64_t now_ns = read_clocks(thread).cpu_ns;
  if (std::exchange(member.is_waiting, false)) {
    member.spun_ns += std::max<std::int64_t>(now_ns - member.wait_start_ns, 0);
    if (member.label_key != 0) {
      exchange_label(thread.labels, member.label_key, 0);
    }
    const Busy busy;
    count_spinning(current_arena(), member, now_ns);
  }
  return now_ns;
}

void raise_to(std::atomic<std::int64_t>& highest, std::int64_t value) {
  for (std::int64_t seen = highest.load(relaxed);
       seen < value && !highest.compare_exchange_weak(seen, value);) {
  }
}

}  // namespace

void TeamWait::begin() {
  if (running_team(local.thread, false) != nullptr) {
    thread_ = local.thread;
    pprofkit_adoption_begin(&adoption_, &no_context);
    start_waiting(*thread_, read_clocks(*thread_).cpu_ns);
  }
}

void TeamWait::end() {
  if (thread_ != nullptr) {
    stop_waiting(*thread_);
    pprofkit_adoption_end(&adoption_);
  }
}

Team::Team(const void* body) : body_(body) {
  Thread* thread = local.busy.load(relaxed) ? nullptr : this_thread();
  if (thread == nullptr || (current_arena() == nullptr && context_of(*thread).tasks.current == nullptr)) {
    return;
  }
  ticket_ = take_ticket(*thread);
  if (ticket_ == 0) {
    count_drop(shared::Drop::openmp_not_followed);
    return;
  }
  TeamMember& member = member_of(*thread);
  // It only seems to wait if it works in a region that is not followed.
  if (member.is_waiting) {
    stop_waiting(*thread);
  }
  starter_ = thread;
  account_ = open_account(body);
  start_ns_ = read_clocks(*thread).wall_ns;
  pprofkit_context_capture(&context_);
  starters_outer_seat_ = std::exchange(member.seat, {this, ticket_, account_});
}

Team::~Team() {
  if (starter_ == nullptr) {
    return;
  }
  tickets[ticket_ % max_teams].store(0, relaxed);
  starters_wait_.end();
  member_of(*starter_).seat = starters_outer_seat_;
  pprofkit_context_release(&context_);

  const Busy busy;
  if (shared::OpenMpCell* cell = cell_of(current_arena(), account_); cell != nullptr && members_ != 0) {
    cell->count.fetch_add(1, relaxed);
    raise_to(cell->threads, members_);
    cell->wall_ns.fetch_add(std::max<std::int64_t>(read_clocks(*starter_).wall_ns - start_ns_, 0), relaxed);
    cell->work_ns.fetch_add(work_ns_, relaxed);
    cell->busiest_ns.fetch_add(busiest_ns_, relaxed);
    cell->imbalance_ns.fetch_add(busiest_ns_ - work_ns_ / members_, relaxed);
  }
}

TeamWork::TeamWork(Team& team) : thread_(this_thread()), team_(&team) {
  if (thread_ == nullptr) {
    return;
  }
  team.members_.fetch_add(1, relaxed);
  TeamMember& member = member_of(*thread_);
  const std::int64_t now_ns = stop_waiting(*thread_);
  member.seat = {&team, team.ticket_, team.account_, now_ns - member.spun_ns};
  has_adopted_ = thread_ != team.starter_;
  if (has_adopted_) {
    pprofkit_adoption_begin(&adoption_, &team.context_);
  }
}

TeamWork::TeamWork() : team_(running_team(local.thread, true)) {
  if (team_ != nullptr) {
    thread_ = local.thread;
    stop_waiting(*thread_);
    has_adopted_ = true;
    pprofkit_adoption_begin(&adoption_, &team_->context_);
  }
}

TeamWork::~TeamWork() {
  if (thread_ == nullptr) {
    return;
  }
  TeamMember& member = member_of(*thread_);
  if (has_adopted_) {
    pprofkit_adoption_end(&adoption_);
  }
  const std::int64_t now_ns = read_clocks(*thread_).cpu_ns;
  const std::int64_t work_ns = std::max(now_ns - member.spun_ns - member.seat.joined_ns, member.seat.work_ns);
  team_->work_ns_.fetch_add(work_ns - std::exchange(member.seat.work_ns, work_ns), relaxed);
  raise_to(team_->busiest_ns_, work_ns);
  if (has_adopted_) {
    start_waiting(*thread_, now_ns);
  } else {
    team_->starters_wait_.begin();
  }
}

const void* body_of_own_team() {
  const Team* team = running_team(local.thread, false);
  return team != nullptr ? team->body_ : nullptr;
}

void settle_spinning(shared::Arena& arena, Thread& thread) {
  if (member_of(thread).uncounted_since_ns.load(relaxed) != 0) {
    count_spinning(&arena, member_of(thread), read_thread_cpu(thread.tid));
  }
}

}  // namespace pprofkit::runtime
