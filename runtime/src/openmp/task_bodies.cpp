#include "openmp/task_bodies.hpp"

#include "core/session.hpp"
#include "openmp/teams.hpp"
#include "openmp/words.hpp"

namespace pprofkit::runtime {
namespace {

constexpr std::size_t max_bodies = 256;
std::atomic<const void*> bodies[max_bodies];

// gcc's bodies take one argument and return nothing. LLVM's take two.
__attribute__((noinline)) Word run_task(Word first, Word second, std::size_t index) {
  const TeamWork work;
  return call_function(bodies[index].load(relaxed), first, second);
}

template <std::size_t Index>
Word stand_in(Word first, Word second) {
  return run_task(first, second, Index);
}

// A table of them would have to be relocated at the start of every process.
template <std::size_t First, std::size_t Count>
const void* stand_in_at(std::size_t index) {
  if constexpr (Count == 1) {
    return reinterpret_cast<const void*>(&stand_in<First>);
  } else {
    return index < First + Count / 2 ? stand_in_at<First, Count / 2>(index)
                                     : stand_in_at<First + Count / 2, Count / 2>(index);
  }
}

}  // namespace

const void* stand_in_for(const void* body) {
  if (body == nullptr || body_of_own_team() == nullptr) {
    return body;
  }
  for (std::size_t tries = 0; tries < max_bodies; ++tries) {
    const std::size_t index = (mix(reinterpret_cast<Word>(body), 0) + tries) % max_bodies;
    const void* present = bodies[index].load(relaxed);
    if ((present == nullptr && bodies[index].compare_exchange_strong(present, body)) || present == body) {
      return stand_in_at<0, max_bodies>(index);
    }
  }
  count_drop(shared::Drop::openmp_not_followed);
  return body;
}

}  // namespace pprofkit::runtime
