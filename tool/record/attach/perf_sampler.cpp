// Samples by perf events, for which the kernel copies a thread's registers and the top of its stack.
//
// Each thread has an event for each processor, because only such events are inherited by new threads. All the
// events of a processor write to one ring.

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <numeric>
#include <set>
#include <thread>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "record/attach/sampler.hpp"
#include "record/outside/remote_unwinder.hpp"
#include "record/tick_clock.hpp"

namespace pprofkit::record {
namespace {

// perf's number for each of a StackCopy's registers.
constexpr auto perf_registers = [] {
#if defined(__x86_64__)
  return std::to_array<int>(
      {PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX, PERF_REG_X86_BX, PERF_REG_X86_SI, PERF_REG_X86_DI,
       PERF_REG_X86_BP, PERF_REG_X86_SP, PERF_REG_X86_R8, PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11,
       PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15, PERF_REG_X86_IP});
#else
  std::array<int, PERF_REG_ARM64_PC + 1> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
#endif
}();

constexpr std::uint64_t register_mask =
    std::accumulate(perf_registers.begin(), perf_registers.end(), std::uint64_t{0},
                    [](std::uint64_t mask, int number) { return mask | std::uint64_t{1} << number; });

// The starts of the records, for the sample_type below.
struct PerfSample {
  perf_event_header header;
  std::int32_t pid;
  std::int32_t tid;
  std::int64_t time;
  std::uint64_t event;
  std::uint64_t abi;
  StackCopy::Registers registers;  // In the order of perf's numbers.
  std::uint64_t room;              // For the stack. After it comes how much of it was filled.
};

struct PerfMapping {
  perf_event_header header;
  std::int32_t pid;
  std::int32_t tid;
  std::uint64_t start;
  std::uint64_t size;
  std::uint64_t offset;
  std::uint64_t device;
  std::uint64_t inode;
  std::uint64_t generation;
  std::uint64_t flags;  // The path follows.
};

struct PerfExit {
  perf_event_header header;
  std::int32_t pid;
  std::int32_t parent_pid;
  std::int32_t tid;
};

perf_event_attr software_event(std::uint64_t config) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = config;
  attributes.exclude_kernel = attributes.exclude_hv = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

Descriptor open_event(perf_event_attr attributes, pid_t tid, int processor) {
  return Descriptor(syscall(SYS_perf_event_open, &attributes, tid, processor, -1, PERF_FLAG_FD_CLOEXEC));
}

// It belongs to an event of our own, so that it depends on none of the process's threads.
class PerfRing {
 public:
  PerfRing(Descriptor owner, int processor, std::size_t size)
      : owner_(std::move(owner)),
        processor_(processor),
        size_(size),
        memory_(mmap(nullptr, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, owner_.get(), 0)) {}
  PerfRing(const PerfRing&) = delete;
  PerfRing& operator=(const PerfRing&) = delete;
  ~PerfRing() {
    if (is_mapped()) {
      munmap(memory_, getpagesize() + size_);
    }
  }

  bool is_mapped() const { return memory_ != MAP_FAILED; }
  int processor() const { return processor_; }
  bool connect(const Descriptor& event) const {
    return ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, owner_.get()) == 0;
  }

  std::size_t used() const { return __atomic_load_n(&page().data_head, __ATOMIC_ACQUIRE) - page().data_tail; }

  // These are of the oldest record.
  void copy(std::size_t offset, void* to, std::size_t count) const {
    const auto* data = static_cast<const std::byte*>(memory_) + page().data_offset;
    const std::size_t start = (page().data_tail + offset) % size_;
    const std::size_t first = std::min(count, size_ - start);
    std::copy_n(data + start, first, static_cast<std::byte*>(to));
    std::copy_n(data, count - first, static_cast<std::byte*>(to) + first);
  }
  template <class T>
  T read(std::size_t offset = 0) const {
    T value;
    copy(offset, &value, sizeof value);
    return value;
  }
  // Other records than samples end with their time and their event.
  std::int64_t time() const {
    const auto header = read<perf_event_header>();
    return read<std::int64_t>(header.type == PERF_RECORD_SAMPLE ? offsetof(PerfSample, time)
                                                                : header.size - 16);
  }
  void pop() const {
    __atomic_store_n(&page().data_tail, page().data_tail + read<perf_event_header>().size, __ATOMIC_RELEASE);
  }

 private:
  perf_event_mmap_page& page() const { return *static_cast<perf_event_mmap_page*>(memory_); }

  Descriptor owner_;
  int processor_;
  std::size_t size_;
  void* memory_;
};

class PerfSampler : public Sampler {
 public:
  PerfSampler(Catalog& catalog, pid_t pid, std::int64_t period_ns)
      : pid_(pid), period_ns_(period_ns), unwinder_(CodeMap(catalog, pid, true)) {
    perf_event_attr in_kernel = software_event(PERF_COUNT_SW_DUMMY);
    in_kernel.exclude_kernel = 0;
    sees_kernel_ = static_cast<bool>(open_event(in_kernel, 0, -1));
    map_rings();
    // A thread that is started meanwhile may come from one that has no events yet.
    std::set<pid_t> followed;
    for (int pass = 0; pass < 4; ++pass) {
      for (const pid_t tid : list_threads(pid)) {
        if (followed.insert(tid).second) {
          follow(tid);
        }
      }
    }
    for (const auto& ring : rings_) {
      while (ring->used() > 0) {
        ring->pop();
      }
    }
    unwinder_.code().list();
  }

  Coverage coverage() const override {
    return sees_kernel_ ? Coverage::each_period : Coverage::each_user_period;
  }

  void work_until(std::int64_t time) override {
    const std::int64_t quarter_full_ns = period_ns_ * static_cast<std::int64_t>(ring_size_ / stack_size_ / 4);
    for (std::int64_t left = 0; (left = time - monotonic_now()) > 0; drain()) {
      std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, quarter_full_ns)));
    }
  }

  Batch take() override {
    drain();
    return std::exchange(batch_, {});
  }

 private:
  // Each sample takes the room of a full copy, so a user who may lock little memory gets shorter copies.
  void map_rings() {
    constexpr std::size_t smallest_ring = 128 << 10;
    constexpr std::size_t largest_ring = 8 << 20;
    constexpr std::size_t all_rings = 128 << 20;
    constexpr std::size_t largest_copy = 63 << 10;
    const int processors = static_cast<int>(sysconf(_SC_NPROCESSORS_CONF));
    for (ring_size_ = std::clamp(std::bit_floor(all_rings / processors), 4 * smallest_ring, largest_ring);
         ring_size_ >= smallest_ring; ring_size_ /= 2) {
      rings_.clear();
      for (int processor = 0; processor < processors; ++processor) {
        // One that is offline has no events.
        if (Descriptor owner = open_event(software_event(PERF_COUNT_SW_DUMMY), 0, processor)) {
          rings_.push_back(std::make_unique<PerfRing>(std::move(owner), processor, ring_size_));
        }
      }
      if (!rings_.empty() && std::ranges::all_of(rings_, &PerfRing::is_mapped)) {
        stack_size_ = std::min(ring_size_ / 16, largest_copy);
        return;
      }
    }
    throw Error(
        "cannot lock memory for the samples of perf events. Raise the limit with ulimit -l, or end other "
        "profilers, or do without perf events by setting PPROFKIT_PERF=0.");
  }

  void follow(pid_t tid) {
    perf_event_attr attributes = software_event(PERF_COUNT_SW_TASK_CLOCK);
    attributes.sample_period = period_ns_;
    attributes.sample_type =
        PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = register_mask;
    attributes.sample_stack_user = stack_size_;
    attributes.exclude_kernel = !sees_kernel_;
    attributes.inherit = attributes.inherit_thread = attributes.sample_id_all = 1;
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
    for (const auto& ring : rings_) {
      Descriptor event = open_event(attributes, tid, ring->processor());
      if (event && ring->connect(event)) {
        events_.push_back(std::move(event));
      } else if (errno != ESRCH) {
        throw Error(fmt::format(
            "cannot open perf events for process {}: {}. {} without perf events by setting PPROFKIT_PERF=0.",
            pid_, std::strerror(errno),
            errno == EMFILE ? "Each thread takes a descriptor for each processor. Raise ulimit -Hn, or do"
                            : "Do"));
      }
    }
  }

  // In the order of time, so that each sample meets the files that were mapped when it was taken.
  void drain() {
    const std::int64_t now = monotonic_now();
    std::multimap<std::int64_t, const PerfRing*> next;
    const auto queue = [&](const PerfRing& ring) {
      batch_.has_gap |= ring.used() + stack_size_ + 2 * sizeof(PerfSample) > ring_size_;
      if (ring.used() > 0 && ring.time() <= now) {
        next.emplace(ring.time(), &ring);
      }
    };
    for (const auto& ring : rings_) {
      queue(*ring);
    }
    while (!next.empty()) {
      const PerfRing& ring = *next.extract(next.begin()).mapped();
      read_record(ring);
      ring.pop();
      queue(ring);
    }
  }

  void read_record(const PerfRing& ring) {
    const auto header = ring.read<perf_event_header>();
    if (header.type == PERF_RECORD_SAMPLE) {
      read_sample(ring);
    } else if (header.type == PERF_RECORD_MMAP2) {
      const auto mapping = ring.read<PerfMapping>();
      std::string path(header.size - sizeof mapping, '\0');
      ring.copy(sizeof mapping, path.data(), path.size());
      path.resize(std::strlen(path.c_str()));
      unwinder_.code().add(
          {mapping.start, mapping.start + mapping.size, mapping.offset, mapping.inode, path});
    } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
      unwinder_.code().clear();
      chosen_events_.clear();
    } else if (header.type == PERF_RECORD_EXIT) {
      chosen_events_.erase(ring.read<PerfExit>().tid);
    } else if (header.type == PERF_RECORD_LOST) {
      unwinder_.code().list();  // A mapping may be among them.
    } else if (header.type == PERF_RECORD_THROTTLE) {
      batch_.has_gap = true;
    }
  }

  void read_sample(const PerfRing& ring) {
    const auto sample = ring.read<PerfSample>();
    // A thread that was started while we attached may have both inherited events and been given its own.
    if (chosen_events_[sample.tid].try_emplace(ring.processor(), sample.event).first->second !=
        sample.event) {
      return;
    }
    const int mode = sample.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    OutsideSample& taken = batch_.samples.emplace_back(
        OutsideSample{.tid = sample.tid, .time = sample.time, .in_kernel = mode != PERF_RECORD_MISC_USER});
    if (sample.abi != PERF_SAMPLE_REGS_ABI_64) {
      return;
    }
    stack_.resize(sample.room == 0 ? 0 : ring.read<std::uint64_t>(sizeof sample + sample.room));
    ring.copy(sizeof sample, stack_.data(), stack_.size());
    StackCopy copy{.stack = stack_};
    std::ranges::transform(perf_registers, copy.registers.begin(), [&](int number) {
      return sample.registers[std::popcount(register_mask & ((std::uint64_t{1} << number) - 1))];
    });
    taken.frames = unwinder_.unwind(copy);
  }

  pid_t pid_;
  std::int64_t period_ns_;
  RemoteUnwinder unwinder_;
  bool sees_kernel_ = false;
  std::size_t ring_size_ = 0;
  std::size_t stack_size_ = 0;
  std::vector<std::unique_ptr<PerfRing>> rings_;
  std::vector<Descriptor> events_;
  std::map<pid_t, std::map<int, std::uint64_t>> chosen_events_;  // By thread and processor.
  std::vector<std::byte> stack_;
  Batch batch_;
};

}  // namespace

std::unique_ptr<Sampler> make_perf_sampler(Catalog& catalog, pid_t pid, std::int64_t period_ns) {
  return std::make_unique<PerfSampler>(catalog, pid, period_ns);
}

}  // namespace pprofkit::record
