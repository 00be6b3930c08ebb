#pragma once

#include <pprofkit/pprofkit.h>

#include "core/thread.hpp"

// A thread of an OpenMP team is either working, under the context of whoever started the region, or waiting,
// for no task and with only the label openmp=waiting. The CPU time that it uses while it waits is spinning.
namespace pprofkit::runtime {

class Team;

// A region's cell in the arena.
struct alignas(8) RegionAccount {
  std::uint32_t cell;  // Its index plus one; 0 for none.
  std::uint32_t session_serial;
};

// A thread's place in the team that it joined last, which may have ended since.
struct Seat {
  Team* team;
  std::uint64_t ticket;  // Tells whether it has.
  RegionAccount account;
  std::int64_t joined_ns;  // On a clock that counts only the thread's work.
  std::int64_t work_ns;    // As far as the team has been told.
};

// For a barrier. It does nothing on a thread that is not working in a team.
class TeamWait {
 public:
  void begin();
  void end();

 private:
  Thread* thread_ = nullptr;
  pprofkit_adoption adoption_;
};

// One run of a parallel region. It lives on the stack of the thread that starts it, for as long as it runs.
class Team {
 public:
  explicit Team(const void* body);
  Team(const Team&) = delete;
  ~Team();

  // If not, there is neither a recording nor a task, or no room; the region is then to run untouched.
  bool is_followed() const { return starter_ != nullptr; }

 private:
  friend class TeamWork;
  friend const void* body_of_own_team();

  Thread* starter_ = nullptr;
  const void* body_;
  std::uint64_t ticket_ = 0;
  RegionAccount account_{};
  std::int64_t start_ns_ = 0;
  Seat starters_outer_seat_{};
  TeamWait starters_wait_;
  pprofkit_context context_;

  std::atomic<std::int64_t> members_ = 0;
  std::atomic<std::int64_t> work_ns_ = 0;
  std::atomic<std::int64_t> busiest_ns_ = 0;
};

// A stretch of a member's work, after which it waits.
class TeamWork {
 public:
  // Its part of the region's body.
  explicit TeamWork(Team& team);
  // An OpenMP task. It does nothing unless the thread took that up while it was waiting.
  TeamWork();
  TeamWork(const TeamWork&) = delete;
  ~TeamWork();

 private:
  Thread* thread_ = nullptr;
  Team* team_ = nullptr;
  bool has_adopted_ = false;
  pprofkit_adoption adoption_;
};

// Null unless the calling thread is working in a team.
const void* body_of_own_team();

// Counts a thread's spinning so far, as it leaves a recording. Any thread may call it, under registry_mutex.
void settle_spinning(shared::Arena& arena, Thread& thread);

}  // namespace pprofkit::runtime
