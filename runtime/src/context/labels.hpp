#pragma once

#include "context/thread_context.hpp"
#include "core/session.hpp"
#include "core/texts.hpp"

// A thread holds only its present labels. Whatever changes one keeps the earlier value to put it back, so
// nesting has no limit and a sample needs no merging. Every store leaves a set that a signal may read.
namespace pprofkit::runtime {

inline constexpr std::size_t scope_position = 0;
inline constexpr std::size_t task_position = 1;
inline constexpr std::size_t fixed_label_count = 2;

inline constexpr shared::LabelSet no_labels{fixed_label_count, {{scope_text, 0}, {task_text, 0}}};

inline void clear_labels(shared::LabelSet& labels) {
  labels.count = fixed_label_count;
  labels.items[scope_position] = {scope_text, 0};
  labels.items[task_position] = {task_text, 0};
}

inline void copy_labels(shared::LabelSet& to, const shared::LabelSet& from) {
  to.count = fixed_label_count;
  for (std::size_t index = 0; index < from.count; ++index) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    to.items[index] = from.items[index];
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  to.count = from.count;
}

inline shared::Label* find_label(shared::LabelSet& labels, TextId key) {
  for (std::size_t index = labels.count; index-- > 0;) {
    if (labels.items[index].key == key) {
      return &labels.items[index];
    }
  }
  return nullptr;
}

inline void append_label(shared::LabelSet& labels, shared::Label label) {
  const std::uint64_t count = labels.count;
  labels.items[count] = label;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  labels.count = count + 1;
}

void add_label_to_full_set(shared::LabelSet& labels, shared::Label label);

// Sets a key, or with value 0 removes it. Returns the value that it had.
inline TextId exchange_label(shared::LabelSet& labels, TextId key, TextId value) {
  if (shared::Label* label = find_label(labels, key)) {
    const TextId earlier = label->value;
    label->value = value;
    std::uint64_t count = labels.count;
    while (count > fixed_label_count && labels.items[count - 1].value == 0) {
      --count;
    }
    labels.count = count;
    return earlier;
  }
  if (value == 0) {
    return 0;
  }
  if (labels.count == shared::max_labels) [[unlikely]] {
    add_label_to_full_set(labels, {key, value});
    return 0;
  }
  append_label(labels, {key, value});
  return 0;
}

void add_label_if_absent(shared::LabelSet& labels, shared::Label label);

// What a pprofkit_label holds.
struct OpenLabel {
  shared::Label label;
  TextId earlier;
  FlowId flow;
};

void begin_label(OpenLabel& open, Thread& thread, TextId key, Text value);

void restore_label(shared::LabelSet& labels, const OpenLabel& open);

inline void end_label(const OpenLabel& open) {
  Thread* thread = thread_running(open.flow);
  if (thread == nullptr) [[unlikely]] {
    return;
  }
  shared::LabelSet& labels = thread->labels;
  const std::uint64_t last = labels.count - 1;
  if (open.earlier == 0 && last >= fixed_label_count && labels.items[last].key == open.label.key &&
      labels.items[last].value == open.label.value) [[likely]] {
    labels.count = last;
  } else {
    restore_label(labels, open);
  }
}

}  // namespace pprofkit::runtime
