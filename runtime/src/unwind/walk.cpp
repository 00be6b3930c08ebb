#include "unwind/walk.hpp"

#include "unwind/rule_cache.hpp"
#include "unwind/steps.hpp"

// Null unless the program starts with Boost.Context.
extern "C" __attribute__((weak, visibility("default"))) void make_fcontext();

namespace pprofkit::runtime {
namespace {

enum class Step : std::uint8_t { to_caller, over_signal, outermost, lost };

constinit RuleCache rule_cache{};

// What a function that makecontext has started returns to. No call comes before it, and so no CFI.
Address fiber_return;

// A fiber of Boost's returns into the function that made it, which has no CFI either.
bool is_boost_fiber_return(const Registers& registers) {
  constexpr std::size_t function_size = 128;
  return make_fcontext != nullptr && registers.interrupted == nullptr &&
         AddressRange{reinterpret_cast<Address>(make_fcontext), function_size}.contains(registers.pc);
}

std::uint64_t cache_key(const LoadedFile& file, Address address) {
  return file.key + (address - file.bias);
}

// The loader runs libraries' constructors from code that has no CFI.
bool is_first_frame_of_process(const Registers& registers) {
  constexpr std::size_t alignment_slack = 32;
  return AddressRange{reinterpret_cast<Address>(__libc_stack_end) - alignment_slack, 2 * alignment_slack}
      .contains(registers.sp);
}

__attribute__((noinline)) Step step_slowly(Registers& registers, Address address, CheckedMemory& memory,
                                           FileFinder& files) {
  if (registers.pc == fiber_return) {
    return Step::outermost;
  }
  const LoadedFile* file = files.find(address);
  const std::optional<FrameRule> rule =
      find_frame_rule(file != nullptr ? file->unwind_table : nullptr, address);
  if ((!rule || rule->is_signal_frame) && step_over_signal(registers, memory)) {
    return Step::over_signal;
  }
  if (!rule) {
    if (is_first_frame_of_process(registers) || is_boost_fiber_return(registers)) {
      return Step::outermost;
    }
    return step_by_frame_pointer(registers, memory, files) ? Step::to_caller : Step::lost;
  }
  const ShortRule short_rule = ShortRule::of(*rule);
  // Every instruction gets interrupted some time, and they would crowd the calls out.
  if (short_rule.kind != ShortRule::Kind::none && file->key_tells_build && registers.interrupted == nullptr) {
    rule_cache.add(cache_key(*file, address), short_rule);
  }
  if (short_rule.kind == ShortRule::Kind::outermost) {
    return Step::outermost;
  }
  return step_by_rule(registers, *rule, memory) ? Step::to_caller : Step::lost;
}

inline __attribute__((always_inline)) Step step_quickly(Registers& registers, ShortRule rule,
                                                        CheckedMemory& memory) {
  if (rule.kind == ShortRule::Kind::outermost) {
    return Step::outermost;
  }
  constexpr std::size_t word = sizeof(Address);
  const Address cfa =
      (rule.kind == ShortRule::Kind::from_sp ? registers.sp : registers.fp) + rule.cfa_offset * word;
  const bool found =
      memory.read_word(cfa - rule.pc_below_cfa * word, registers.pc) &&
      (rule.fp_below_cfa == 0 || memory.read_word(cfa - rule.fp_below_cfa * word, registers.fp)) &&
      (rule.base_below_cfa == 0 || memory.read_word(cfa - rule.base_below_cfa * word, registers.base));
  registers = {without_signature(registers.pc), cfa, registers.fp, registers.base, nullptr};
  return found ? Step::to_caller : Step::lost;
}

struct NoNotes {
  void entered(const LoadedFile*) const {}
  void stepped(ShortRule, Address, const Registers&) const {}
  void lost_track() const {}
};

// Most code uses the frame pointer's register for data, so it is noted only where a step is based on it.
struct TrailNotes {
  Trail& trail;
  AddressRange thread_stack;
  Address fp_saved_at = 0;

  void entered(const LoadedFile* file) const {
    if (file != nullptr && !file->is_lasting) {
      trail.add_file(*file);
    }
  }

  void stepped(ShortRule rule, Address earlier_fp, const Registers& caller) {
    if (rule.kind == ShortRule::Kind::outermost) {
      return;
    }
    if (rule.kind == ShortRule::Kind::from_fp) {
      note(fp_saved_at, earlier_fp);
    }
    note(caller.sp - rule.pc_below_cfa * sizeof(Address), caller.pc);
    fp_saved_at = rule.fp_below_cfa != 0 ? caller.sp - rule.fp_below_cfa * sizeof(Address) : fp_saved_at;
  }

  void note(Address address, Address value) const {
    address == 0 || thread_stack.contains(address) ? trail.add_word(address, value) : trail.spoil();
  }

  void lost_track() const { trail.spoil(); }
};

std::span<shared::Frame> walk(const Registers& start, AddressRange thread_stack,
                              std::span<shared::Frame> room, auto notes) {
  CheckedMemory memory(thread_stack);
  memory.trust_above(start.sp);
  FileFinder files;
  const LoadedFile* file = nullptr;
  Registers registers = start;
  std::size_t count = 0;
  Step step = Step::to_caller;
  while (step != Step::lost && count < room.size()) {
    // A return address may lie in the next line, or even the next function.
    const Address address = registers.interrupted != nullptr ? registers.pc : registers.pc - 1;
    if (file == nullptr || !file->contains(address)) {
      file = files.find(address);
      notes.entered(file);
    }
    const bool has_sp = !has_link_register || registers.sp != 0;
    const ShortRule rule =
        file != nullptr && has_sp ? rule_cache.find(cache_key(*file, address)) : ShortRule{};
    room[count++] = address;
    if (rule.kind != ShortRule::Kind::none) [[likely]] {
      const Address earlier_fp = registers.fp;
      step = step_quickly(registers, rule, memory);
      notes.stepped(rule, earlier_fp, registers);
    } else {
      notes.lost_track();
      // A copy, so that the usual path can keep its own in the processor's registers.
      Registers caller = registers;
      step = step_slowly(caller, address, memory, files);
      if (step == Step::over_signal || registers.pc == fiber_return) {
        room[count - 1] = registers.pc;
      } else if (step == Step::lost && file == nullptr && registers.interrupted == nullptr) {
        --count;  // It may be no return address at all.
      }
      registers = caller;
      file = nullptr;
    }
    if (step == Step::outermost) {
      return room.first(count);
    }
  }
  notes.lost_track();
  count -= count == room.size() ? 1 : 0;
  room[count] = shared::cut_frame;
  return room.first(count + 1);
}

}  // namespace

void prepare_walks() {
  prepare_loaded_files();
  Address stack[32];
  ucontext_t fiber{};
  fiber.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&fiber, prepare_walks, 0);
  fiber_return = first_return_address(fiber);
}

std::span<shared::Frame> walk_stack(const Registers& start, AddressRange thread_stack,
                                    std::span<shared::Frame> room) {
  return walk(start, thread_stack, room, NoNotes());
}

std::span<shared::Frame> walk_stack(const Registers& start, AddressRange thread_stack,
                                    std::span<shared::Frame> room, Trail& trail) {
  trail.begin(start);
  return walk(start, thread_stack, room, TrailNotes{trail, thread_stack});
}

}  // namespace pprofkit::runtime
