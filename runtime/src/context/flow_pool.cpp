#include "context/flow_pool.hpp"

#include "context/spare_list.hpp"
#include "context/task_pool.hpp"

namespace pprofkit::runtime {
namespace {

constexpr std::size_t max_spare_flows_of_a_thread = 32;
constexpr std::size_t flows_in_a_slab = 60;

FlowRecord* spare_flows;  // Under task_pool_mutex.

constexpr auto push_flow = push_spare<&FlowRecord::next_spare, FlowRecord>;
constexpr auto pop_flow = pop_spare<&FlowRecord::next_spare, FlowRecord>;

}  // namespace

FlowRecord* allocate_flow(Thread& thread) {
  ThreadFlows& flows = context_of(thread).flows;
  if (FlowRecord* record = pop_flow(flows.spare)) {
    --flows.spare_count;
    return record;
  }
  const Lock lock(task_pool_mutex);
  if (spare_flows == nullptr) {
    if (auto* slab = static_cast<FlowRecord*>(map_memory(flows_in_a_slab * sizeof(FlowRecord)))) {
      for (FlowRecord& record : std::span(slab, flows_in_a_slab)) {
        push_flow(spare_flows, record);
      }
    }
  }
  return pop_flow(spare_flows);
}

void free_flow(FlowRecord& record) {
  add_unshared<std::uint64_t>(record.turn, 1);
  Thread* thread = local.thread;
  if (thread != nullptr && context_of(*thread).flows.spare_count < max_spare_flows_of_a_thread) {
    push_flow(context_of(*thread).flows.spare, record);
    ++context_of(*thread).flows.spare_count;
    return;
  }
  const Lock lock(task_pool_mutex);
  push_flow(spare_flows, record);
}

void close_flows(Thread& thread) {
  ThreadFlows& flows = context_of(thread).flows;
  if (flows.fiber != nullptr) {
    abandon(flows.home->parked);
  }
  if (flows.home != nullptr) {
    push_flow(flows.spare, *flows.home);
  }
  if (flows.spare == nullptr) {
    return;
  }
  const Lock lock(task_pool_mutex);
  while (FlowRecord* record = pop_flow(flows.spare)) {
    push_flow(spare_flows, *record);
  }
}

}  // namespace pprofkit::runtime
