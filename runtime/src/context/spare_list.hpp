#pragma once

#include <atomic>

// A list of unused records, linked through their member `Next`.
namespace pprofkit::runtime {

template <auto Next, class Record>
void push_spare(Record*& list, Record& record) {
  record.*Next = list;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  list = &record;
}

template <auto Next, class Record>
Record* pop_spare(Record*& list) {
  Record* record = list;
  if (record != nullptr) {
    list = record->*Next;
  }
  return record;
}

}  // namespace pprofkit::runtime
