#include "record/collect/task_times.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace pprofkit::record {
namespace {

using run::TimeSplit;

constexpr std::size_t max_open_tasks = 1 << 17;
constexpr std::size_t max_pieces = 4096;
constexpr std::size_t max_lock_waits = 16;

// From the nearest to progress to the farthest. A thread that waits for a condition is mostly waiting for one
// of the others.
constexpr std::array by_progress{&TimeSplit::running_ns, &TimeSplit::runnable_ns, &TimeSplit::lock_ns,
                                 &TimeSplit::io_ns,      &TimeSplit::sleep_ns,    &TimeSplit::other_ns,
                                 &TimeSplit::queued_ns,  &TimeSplit::condition_ns};

struct Edge {
  std::int64_t time;
  std::size_t rank;  // In by_progress.
  int change;
  bool is_estimate;
};

}  // namespace

// The tasks of a process that was killed are never finished, so there is a limit.
TaskTimes::Account* TaskTimes::account_of(std::uint64_t task) {
  return accounts_.size() < max_open_tasks || accounts_.contains(task) ? &accounts_[task] : nullptr;
}

void TaskTimes::add_work(std::uint64_t task, trace::Span span) {
  add(task, {span, &TimeSplit::running_ns, false});
}

void TaskTimes::add_pause(std::uint64_t task, trace::Span span, TimePart part, bool is_estimate) {
  add(task, {span, part, is_estimate});
}

void TaskTimes::add(std::uint64_t task, const Piece& piece) {
  Account* account = piece.span.begin < piece.span.end ? account_of(task) : nullptr;
  if (account == nullptr) {
    return;
  }
  account->pieces.push_back(piece);
  if (account->pieces.size() == max_pieces) {
    const auto middle = account->pieces.begin() + max_pieces / 2;
    std::ranges::nth_element(account->pieces, middle, {}, [](const Piece& each) { return each.span.end; });
    split_up_to(*account, middle->span.end);
  }
}

void TaskTimes::add_lock_wait(std::uint64_t task, const run::LockWait& wait) {
  Account* account = account_of(task);
  if (account == nullptr) {
    return;
  }
  std::vector<run::LockWait>& waits = account->lock_waits;
  const auto same = std::ranges::find_if(waits, [&](const run::LockWait& each) {
    return each.lock == wait.lock && each.holder == wait.holder && each.holder_task == wait.holder_task;
  });
  if (same != waits.end()) {
    same->wait_ns += wait.wait_ns;
    return;
  }
  waits.push_back(wait);
  if (waits.size() > max_lock_waits) {
    waits.erase(std::ranges::min_element(waits, {}, &run::LockWait::wait_ns));
  }
}

// A thread that hands work over and waits for it waits, until that work starts, for a queue.
void TaskTimes::mark_handovers(std::vector<Piece>& pieces) {
  std::vector<std::int64_t> starts;
  for (const Piece& piece : pieces) {
    if (piece.part == &TimeSplit::running_ns) {
      starts.push_back(piece.span.begin);
    }
  }
  std::ranges::sort(starts);
  for (std::size_t index = pieces.size(); index-- > 0;) {
    const Piece wait = pieces[index];
    const auto after = std::ranges::lower_bound(starts, wait.span.end);
    if (wait.part == &TimeSplit::condition_ns && after != starts.begin() && after[-1] > wait.span.begin) {
      pieces[index].span.begin = after[-1];
      pieces.push_back({{wait.span.begin, after[-1]}, &TimeSplit::queued_ns, wait.is_estimate});
    }
  }
}

// The time that no piece covers is left out of the split.
void TaskTimes::split_up_to(Account& account, std::int64_t end) {
  mark_handovers(account.pieces);
  std::vector<Edge> edges;
  for (const auto& [span, part, is_estimate] : account.pieces) {
    const std::size_t rank = std::ranges::find(by_progress, part) - by_progress.begin();
    edges.push_back({span.begin, rank, 1, is_estimate});
    edges.push_back({span.end, rank, -1, is_estimate});
  }
  std::ranges::sort(edges, {}, &Edge::time);
  std::array<int, by_progress.size()> threads{};
  std::array<int, by_progress.size()> estimates{};
  for (const Edge& edge : edges) {
    const std::int64_t until = std::max(account.split_until, std::min(edge.time, end));
    const std::int64_t length = until - std::exchange(account.split_until, until);
    const std::size_t best =
        std::ranges::find_if(threads, [](int count) { return count > 0; }) - threads.begin();
    if (best < threads.size()) {
      account.split.*by_progress[best] += length;
      account.split.estimated_ns += estimates[best] > 0 ? length : 0;
    }
    threads[edge.rank] += edge.change;
    threads[0] -= edge.rank != 0 ? edge.change : 0;
    estimates[edge.rank] += edge.is_estimate ? edge.change : 0;
  }
  std::erase_if(account.pieces, [&](const Piece& piece) { return piece.span.end <= end; });
}

void TaskTimes::finish(run::TaskInstance& instance, std::uint64_t parent) {
  auto node = accounts_.extract(instance.id);
  Account account = node ? std::move(node.mapped()) : Account{};
  if (parent != 0) {
    for (const Piece& piece : account.pieces) {
      add(parent, piece);
    }
    for (const run::LockWait& wait : account.lock_waits) {
      add_lock_wait(parent, wait);
    }
    if (Account* outer = account.split_until != 0 ? account_of(parent) : nullptr) {
      outer->split += account.split;
    }
  }
  TimeSplit& split = account.split;
  if (account.pieces.size() == 1 && account.pieces[0].part == &TimeSplit::running_ns &&
      account.split_until == 0) {
    split.running_ns = account.pieces[0].span.end - account.pieces[0].span.begin;
  } else {
    split_up_to(account, instance.start_ns + instance.wall_ns);
  }
  // A stretch of work is reported only as it ends, which may be after its pauses had to be added up.
  const std::int64_t uncovered_ns = std::max<std::int64_t>(instance.wall_ns - split.total_ns(), 0);
  const std::int64_t unseen_work_ns =
      std::clamp<std::int64_t>(instance.cpu_ns - split.running_ns, 0, uncovered_ns);
  split.running_ns += unseen_work_ns;
  split.queued_ns += uncovered_ns - unseen_work_ns;
  if (node || accounts_.size() < max_open_tasks) {
    instance.time = split;
  }
  if (!account.lock_waits.empty()) {
    instance.lock_wait = *std::ranges::max_element(account.lock_waits, {}, &run::LockWait::wait_ns);
  }
}

}  // namespace pprofkit::record
