#include "record/outside/remote_unwinder.hpp"

#include <elfutils/libdwfl.h>
#include <sys/uio.h>

#include <array>
#include <cstring>
#include <optional>
#include <unordered_map>

#include "record/outside/register_search.hpp"
#include "record/tick_clock.hpp"

namespace pprofkit::record {
namespace {

#if defined(__x86_64__)
constexpr int stack_pointer_register = 7;
constexpr int frame_pointer_register = 6;
constexpr std::optional<int> link_register;
#else
constexpr int stack_pointer_register = 31;
constexpr int frame_pointer_register = 29;
constexpr std::optional<int> link_register = 30;
#endif

// With this in the place of the frame pointer, a read near it shows
// that the walk has come to a function that needs the real one.
constexpr Dwarf_Word unknown_frame_pointer = 0x7ead'0000'0000'0000;
constexpr std::int64_t module_list_lifetime_ns = 1'000'000'000;
constexpr std::size_t named_frames = 3;

// libdw's own would ask a debuginfod server.
int find_no_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                       char**) {
  return -1;
}

ModuleInfo describe(Dwfl_Module* module) {
  ModuleInfo info;
  Elf* elf = dwfl_module_getelf(module, &info.load_bias);
  info.path = dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  const unsigned char* build_id = nullptr;
  GElf_Addr build_id_address = 0;
  const int size = dwfl_module_build_id(module, &build_id, &build_id_address);
  info.build_id = hex_build_id({build_id, static_cast<std::size_t>(std::max(size, 0))});
  GElf_Phdr segment;
  bool has_interpreter = false;
  for (int index = 0; elf != nullptr && gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    has_interpreter |= segment.p_type == PT_INTERP;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      info.code.add(segment.p_vaddr, segment.p_memsz, segment.p_offset);
    }
  }
  info.is_executable = has_interpreter && info.path.find(".so") == std::string::npos;
  return info;
}

}  // namespace

bool read_remote_memory(pid_t tid, std::uint64_t address, void* buffer, std::size_t size) {
  const iovec here{buffer, size};
  const iovec there{reinterpret_cast<void*>(address), size};
  return process_vm_readv(tid, &here, 1, &there, 1, 0) == static_cast<ssize_t>(size);
}

class RemoteUnwinder::Session : public RemoteMemory {
 public:
  explicit Session(Catalog& catalog) : catalog_(catalog), dwfl_(dwfl_begin(&file_callbacks), dwfl_end) {}

  RemoteStack unwind(pid_t tid, std::uint64_t stack_pointer, std::uint64_t program_counter) {
    tid_ = tid;
    pages_.clear();
    start_ = {stack_pointer, program_counter, unknown_frame_pointer};
    if (monotonic_now() - modules_listed_at_ > module_list_lifetime_ns) {
      list_modules();
    }
    walk();
    if (!addresses_.empty() && !is_in_module(addresses_.back())) {
      list_modules();
      walk();
    }
    if (link_register && addresses_.size() == 1 && !needed_frame_pointer_) {
      start_.link = find_link_register(*this, addresses_.front(), stack_pointer);
      walk();
      is_whole_ = is_whole_ && start_.link;
    }
    if (needed_frame_pointer_) {
      if (const auto frame_pointer = find_frame_pointer(*this, addresses_.back(), last_stack_pointer_)) {
        start_.frame_pointer = *frame_pointer;
        walk();
      }
    }
    return name_frames();
  }

 private:
  struct Registers {
    Dwarf_Word stack_pointer;
    Dwarf_Word program_counter;
    Dwarf_Word frame_pointer;
    std::optional<Dwarf_Word> link;
  };
  struct Function {
    std::string name;
    std::uint64_t start = 0;
  };
  struct KnownModule {
    std::size_t number = 0;
    std::uint64_t load_bias = 0;
    bool is_profiler = false;
  };
  using Page = std::array<std::byte, 4096>;

  void list_modules() {
    modules_listed_at_ = monotonic_now();
    dwfl_report_begin(dwfl_.get());
    dwfl_linux_proc_report(dwfl_.get(), tid_);
    dwfl_report_end(dwfl_.get(), forget_modules, this);
    dwfl_getmodules(dwfl_.get(), note_session, this, 0);
    attached_ = attached_ || dwfl_attach_state(dwfl_.get(), nullptr, tid_, &thread_callbacks, this);
  }

  void walk() {
    addresses_.clear();
    needed_frame_pointer_ = false;
    is_whole_ = attached_ && dwfl_getthread_frames(dwfl_.get(), tid_, note_frame, this) == 0 &&
                !needed_frame_pointer_;
    if (addresses_.empty()) {
      addresses_.push_back(start_.program_counter);
    }
  }

  bool read(std::uint64_t address, void* value, std::size_t size) override {
    const std::uint64_t offset = address % sizeof(Page);
    if (offset + size > sizeof(Page)) {
      return read_remote_memory(tid_, address, value, size);
    }
    const auto [page, is_new] = pages_.try_emplace(address - offset);
    if (is_new && !read_remote_memory(tid_, page->first, page->second.data(), sizeof(Page))) {
      pages_.erase(page);
      return false;
    }
    std::memcpy(value, page->second.data() + offset, size);
    return true;
  }

  bool is_in_module(std::uint64_t address) override {
    return dwfl_addrmodule(dwfl_.get(), address) != nullptr;
  }

  std::uint64_t function_start(std::uint64_t address) override { return function_at(address).start; }

  const Function& function_at(std::uint64_t address) {
    const auto [entry, is_new] = functions_.try_emplace(address);
    Dwfl_Module* module = is_new ? dwfl_addrmodule(dwfl_.get(), address) : nullptr;
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char* name =
        module != nullptr ? dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr)
                          : nullptr;
    if (name != nullptr && offset < symbol.st_size) {
      entry->second = {name, address - offset};
    }
    return entry->second;
  }

  RemoteStack name_frames() {
    RemoteStack stack;
    for (const std::uint64_t address : addresses_) {
      Dwfl_Module* module = dwfl_addrmodule(dwfl_.get(), address);
      const auto [known, is_new] = modules_.try_emplace(module);
      if (is_new && module != nullptr) {
        const ModuleInfo info = describe(module);
        const std::size_t held = deleted_module(module);
        known->second = {held != 0 ? held : catalog_.add_module(info), info.load_bias,
                         info.path.find("/libpprofkit.so") != std::string::npos};
      }
      const auto& [number, load_bias, is_profiler] = known->second;
      if (is_profiler) {
        continue;
      }
      stack.frames.push_back(make_frame(number, address - load_bias));
      if (stack.innermost_functions.size() < named_frames) {
        stack.innermost_functions.emplace_back(function_at(address).name);
      }
    }
    if (!is_whole_) {
      stack.frames.push_back(shared::cut_frame);
    }
    return stack;
  }

  static Session& of(void* argument) { return *static_cast<Session*>(argument); }

  std::size_t deleted_module(Dwfl_Module* module) const {
    constexpr std::string_view mark = " (deleted)";
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    const std::string_view name =
        dwfl_module_info(module, nullptr, &start, &end, nullptr, nullptr, nullptr, nullptr);
    return name.ends_with(mark)
               ? catalog_.find_deleted_module(name.substr(0, name.size() - mark.size()), start, end)
               : 0;
  }

  static int note_session(Dwfl_Module*, void** session, const char*, Dwarf_Addr, void* argument) {
    *session = argument;
    return DWARF_CB_OK;
  }

  static int find_elf(Dwfl_Module* module, void** session, const char* name, Dwarf_Addr base,
                      char** file_name, Elf** elf) {
    const int held =
        *session != nullptr ? of(*session).catalog_.reopen_module(of(*session).deleted_module(module)) : -1;
    return held >= 0 ? held : dwfl_linux_proc_find_elf(module, session, name, base, file_name, elf);
  }

  static int forget_modules(Dwfl_Module*, void*, const char*, Dwarf_Addr, void* argument) {
    of(argument).modules_.clear();
    of(argument).functions_.clear();
    return 0;
  }

  static int note_frame(Dwfl_Frame* frame, void* argument) {
    Session& session = of(argument);
    Dwarf_Addr address = 0;
    if (session.needed_frame_pointer_ || !dwfl_frame_pc(frame, &address, nullptr) || address == 0) {
      return DWARF_CB_ABORT;
    }
    // Even the first has left its instruction, a system call, behind.
    session.addresses_.push_back(address - 1);
    dwfl_frame_reg(frame, stack_pointer_register, &session.last_stack_pointer_);
    return session.addresses_.size() + 1 < shared::max_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
  }

  static constexpr Dwfl_Callbacks file_callbacks{.find_elf = find_elf, .find_debuginfo = find_no_debug_file};
  static const Dwfl_Thread_Callbacks thread_callbacks;

  Catalog& catalog_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> dwfl_;
  bool attached_ = false;
  std::int64_t modules_listed_at_ = -module_list_lifetime_ns;
  std::unordered_map<Dwfl_Module*, KnownModule> modules_;
  std::unordered_map<std::uint64_t, Function> functions_;

  pid_t tid_ = 0;
  Registers start_{};
  std::unordered_map<std::uint64_t, Page> pages_;
  std::vector<std::uint64_t> addresses_;
  Dwarf_Word last_stack_pointer_ = 0;
  bool needed_frame_pointer_ = false;
  bool is_whole_ = false;
};

const Dwfl_Thread_Callbacks RemoteUnwinder::Session::thread_callbacks{
    .next_thread = [](Dwfl*, void*, void**) -> pid_t { return 0; },
    .get_thread =
        [](Dwfl*, pid_t, void* argument, void** thread_argument) {
          *thread_argument = argument;
          return true;
        },
    .memory_read =
        [](Dwfl*, Dwarf_Addr address, Dwarf_Word* value, void* argument) {
          of(argument).needed_frame_pointer_ |=
              address - unknown_frame_pointer + largest_frame < 2 * largest_frame;
          return of(argument).read(address, value, sizeof *value);
        },
    .set_initial_registers =
        [](Dwfl_Thread* thread, void* argument) {
          const Registers& start = of(argument).start_;
          dwfl_thread_state_register_pc(thread, start.program_counter);
          if (link_register && start.link) {
            dwfl_thread_state_registers(thread, *link_register, 1, &*start.link);
          }
          return dwfl_thread_state_registers(thread, stack_pointer_register, 1, &start.stack_pointer) &&
                 dwfl_thread_state_registers(thread, frame_pointer_register, 1, &start.frame_pointer);
        }};

RemoteUnwinder::RemoteUnwinder(Catalog& catalog) : session_(std::make_unique<Session>(catalog)) {}

RemoteUnwinder::~RemoteUnwinder() = default;

RemoteStack RemoteUnwinder::unwind(pid_t tid, std::uint64_t stack_pointer, std::uint64_t program_counter) {
  return session_->unwind(tid, stack_pointer, program_counter);
}

}  // namespace pprofkit::record
