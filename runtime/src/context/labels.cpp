#include "context/labels.hpp"

#include <pprofkit/pprofkit.h>

#include "context/states.hpp"
#include "context/tasks.hpp"

namespace pprofkit::runtime {
namespace {

struct Context {
  Task* task;
  shared::LabelSet labels;  // With a count of 0 in a context of all zeros.
};

struct Adoption {
  FlowId flow;
  std::uint64_t task_serial;
  shared::LabelSet earlier;
};

inline __attribute__((always_inline)) void push_label(OpenLabel& open, Thread& thread, TextId key,
                                                      Text value) {
  // An empty value cannot be stored in a profile, so it hides the key.
  const TextId value_id = value.size != 0 ? intern(value, key) : 0;
  open = {{key, value_id}, exchange_label(thread.labels, key, value_id), context_of(thread).flow};
  if (context_of(thread).tasks.own != nullptr) {
    describe_own_task(thread, {key, value_id});
  }
}

__attribute__((noinline)) void begin_any_label(OpenLabel& open, Text key, Text value) {
  if (Thread* thread = this_thread()) [[likely]] {
    push_label(open, *thread, intern(key, key_names), value);
  } else {
    open.flow = 0;
  }
}

// The usual case, with no call: short texts seen before, and a key that is not set yet.
inline __attribute__((always_inline)) bool begin_usual_label(OpenLabel& open, Text key, Text value) {
  Thread* thread = local.thread;
  if (!is_short(value) || thread == nullptr || context_of(*thread).tasks.own != nullptr) [[unlikely]] {
    return false;
  }
  const shared::Label label{find_text_quickly(key), find_text_quickly(value)};
  shared::LabelSet& labels = thread->labels;
  if (label.key <= task_text || label.value == 0 || labels.count == shared::max_labels) [[unlikely]] {
    return false;
  }
  for (std::size_t index = fixed_label_count; index < labels.count; ++index) {
    if (labels.items[index].key == label.key) [[unlikely]] {
      return false;
    }
  }
  append_label(labels, label);
  open = {label, 0, context_of(*thread).flow};
  return true;
}

inline __attribute__((always_inline)) void begin_public_label(pprofkit_label* label, Text key, Text value) {
  auto& open = inside<OpenLabel>(label);
  if (!begin_usual_label(open, key, value)) [[unlikely]] {
    begin_any_label(open, key, value);
  }
}

}  // namespace

void add_label_to_full_set(shared::LabelSet& labels, shared::Label label) {
  for (std::size_t index = fixed_label_count; index < labels.count; ++index) {
    if (labels.items[index].value == 0) {
      labels.items[index].key = label.key;
      std::atomic_signal_fence(std::memory_order_seq_cst);
      labels.items[index].value = label.value;
      return;
    }
  }
  count_drop(shared::Drop::labels);
}

void add_label_if_absent(shared::LabelSet& labels, shared::Label label) {
  const shared::Label* present = find_label(labels, label.key);
  if (present == nullptr || present->value == 0) {
    exchange_label(labels, label.key, label.value);
  }
}

__attribute__((noinline)) void restore_label(shared::LabelSet& labels, const OpenLabel& open) {
  const TextId found = exchange_label(labels, open.label.key, open.earlier);
  // A later label of this key is still open. Scopes and tasks set the fixed keys too.
  if (found != open.label.value && found != 0 && open.label.key > task_text) {
    report_misuse();
  }
}

void begin_label(OpenLabel& open, Thread& thread, TextId key, Text value) {
  push_label(open, thread, key, value);
}

PPROFKIT_EXPORT void pprofkit_label_begin_n(pprofkit_label* label, const char* key, size_t key_size,
                                            const char* value, size_t value_size) {
  begin_public_label(label, {key, key_size}, {value, value_size});
}

PPROFKIT_EXPORT void pprofkit_label_begin(pprofkit_label* label, const char* key, const char* value) {
  begin_public_label(label, Text::of(key), Text::of(value));
}

PPROFKIT_EXPORT void pprofkit_label_begin_int(pprofkit_label* label, const char* key, int64_t value) {
  begin_any_label(inside<OpenLabel>(label), Text::of(key), Text::of(Digits(value)));
}

PPROFKIT_EXPORT void pprofkit_label_end(pprofkit_label* label) {
  auto& open = inside<OpenLabel>(label);
  end_label(open);
  open.flow = 0;
}

PPROFKIT_EXPORT void pprofkit_context_capture(pprofkit_context* handle) {
  auto& context = inside<Context>(handle);
  context.task = nullptr;
  context.labels.count = 0;
  if (Thread* thread = this_thread()) {
    context.task = hold_current_task(*thread);
    copy_labels(context.labels, thread->labels);
  }
}

PPROFKIT_EXPORT void pprofkit_context_copy(pprofkit_context* to, const pprofkit_context* from) {
  const auto& original = inside<Context>(from);
  auto& copy = inside<Context>(to);
  copy.task = hold_task(original.task);
  copy_labels(copy.labels, original.labels);
}

PPROFKIT_EXPORT void pprofkit_context_release(pprofkit_context* handle) {
  auto& context = inside<Context>(handle);
  release_task(context.task);
  context.task = nullptr;
  context.labels.count = 0;
}

PPROFKIT_EXPORT void pprofkit_adoption_begin(pprofkit_adoption* handle, const pprofkit_context* adopted) {
  auto& adoption = inside<Adoption>(handle);
  const auto& context = inside<Context>(adopted);
  Thread* thread = this_thread();
  adoption.flow = thread != nullptr ? context_of(*thread).flow : 0;
  if (thread == nullptr) {
    return;
  }
  copy_labels(adoption.earlier, thread->labels);
  adoption.task_serial = adopt_task(*thread, context.task);
  if (context.labels.count != 0) {
    copy_labels(thread->labels, context.labels);
  } else {
    clear_labels(thread->labels);
  }
  for (const StateMeter& meter : context_of(*thread).states_in_use()) {
    add_label_if_absent(thread->labels, meter.label);
  }
}

PPROFKIT_EXPORT void pprofkit_adoption_end(pprofkit_adoption* handle) {
  auto& adoption = inside<Adoption>(handle);
  Thread* thread = thread_running(adoption.flow);
  adoption.flow = 0;
  if (thread != nullptr) {
    end_task_frame(*thread, adoption.task_serial);
    restore_labels(*thread, adoption.earlier);
  }
}

}  // namespace pprofkit::runtime
