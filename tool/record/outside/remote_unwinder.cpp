#include "record/outside/remote_unwinder.hpp"

#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <unordered_map>

#include "record/outside/register_search.hpp"
#include "record/proc_files.hpp"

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
constexpr std::size_t named_frames = 3;

// libdw's own would ask a debuginfod server.
int find_no_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                       char**) {
  return -1;
}

// It tells libdw the kind of processor. Otherwise libdw would go by a module, which may be unloaded.
Elf* own_elf() {
  static const Descriptor file(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  static Elf* const elf = elf_begin(file.get(), ELF_C_READ, nullptr);
  return elf;
}

}  // namespace

class RemoteUnwinder::Session : public RemoteMemory {
 public:
  explicit Session(CodeMap code_map)
      : code(std::move(code_map)),
        dwfl_(dwfl_begin(&file_callbacks), dwfl_end),
        attached_(dwfl_attach_state(dwfl_.get(), own_elf(), any_thread, &thread_callbacks, this)) {}

  RemoteStack unwind(pid_t tid, std::uint64_t stack_pointer, std::uint64_t program_counter) {
    copy_ = nullptr;
    tid_ = tid;
    pages_.clear();
    start_ = {stack_pointer, program_counter, unknown_frame_pointer};
    const auto search = [&] {
      walk();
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
    };
    search();
    if (!used_current_code(tid)) {
      code.list();
      start_ = {stack_pointer, program_counter, unknown_frame_pointer};
      search();
    }
    RemoteStack stack{frames()};
    for (const std::uint64_t address : addresses_) {
      const auto file = code.file_at(address);
      if (stack.innermost_functions.size() < named_frames && !(file && file->is_profiler)) {
        stack.innermost_functions.emplace_back(innermost_[stack.innermost_functions.size()] =
                                                   function_at(address).name);
      }
    }
    return stack;
  }

  std::vector<shared::Frame> unwind(const StackCopy& copy, std::optional<pid_t> tid) {
    copy_ = &copy;
    start_.program_counter = copy.registers.back();
    walk();
    if (tid && !used_current_code(*tid)) {
      code.list();
      walk();
    }
    return code.is_code(addresses_.front()) ? frames() : std::vector<shared::Frame>();
  }

  CodeMap code;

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
  using Page = std::array<std::byte, 4096>;
  using File = std::shared_ptr<const LoadedFile>;

  static constexpr pid_t any_thread = 1;

  // libdw is told of a file when a walk first comes to it, and that walk then starts again.
  void walk() {
    constexpr int most_new_files = 64;
    for (int attempt = 0; attempt < most_new_files; ++attempt) {
      addresses_.clear();
      needed_frame_pointer_ = left_code_ = read_failed_ = false;
      unreported_.reset();
      is_whole_ = attached_ && dwfl_getthread_frames(dwfl_.get(), any_thread, note_frame, this) == 0 &&
                  !needed_frame_pointer_ && !(copy_ != nullptr && read_failed_);
      if (!unreported_) {
        break;
      }
      report(*unreported_);
    }
    if (addresses_.empty()) {
      addresses_.push_back(start_.program_counter);
    }
  }

  bool used_current_code(pid_t tid) {
    std::vector<File> checked;
    return !left_code_ && std::ranges::all_of(addresses_, [&](std::uint64_t address) {
      const File file = code.file_at(address);
      if (std::ranges::count(checked, file) != 0) {
        return true;
      }
      checked.push_back(file);
      return code.is_current(tid, address);
    });
  }

  static bool is_same(const File& one, const File& other) {
    return one && other ? one->number == other->number && one->load_bias == other->load_bias : one == other;
  }

  File readable_file_at(std::uint64_t address) {
    const File file = code.file_at(address);
    return file && file->elf && file->low <= address && address < file->high ? file : nullptr;
  }

  bool is_reported(std::uint64_t address) {
    const auto found = reported_.upper_bound(address);
    const bool is_covered = found != reported_.end() && found->second->low <= address;
    return is_same(is_covered ? found->second : nullptr, readable_file_at(address));
  }

  void report(std::uint64_t address) {
    const File file = readable_file_at(address);
    const std::uint64_t low = file ? file->low : address;
    const std::uint64_t high = file ? file->high : address + 1;
    if (std::erase_if(reported_,
                      [&](const auto& old) { return old.second->low < high && low < old.first; })) {
      functions_.clear();
    }
    if (file) {
      reported_[high] = file;
    }
    dwfl_report_begin(dwfl_.get());
    for (auto& [end, each] : reported_) {
      void** held = nullptr;
      dwfl_module_info(dwfl_report_module(dwfl_.get(), std::to_string(each->number).c_str(), each->low, end),
                       &held, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
      if (held != nullptr) {
        *held = each->elf.get();
      }
    }
    dwfl_report_end(dwfl_.get(), nullptr, nullptr);
  }

  bool read_copy(std::uint64_t address, Dwarf_Word* value) const {
    constexpr std::uint64_t largest_epilogue = 64;
    const std::uint64_t offset = address - copy_->registers[stack_pointer_register];
    // In an epilogue, the tables may still say that a register is saved after it has been popped. Of those,
    // only the frame pointer matters to a walk.
    if (offset + largest_epilogue < largest_epilogue) {
      *value = copy_->registers[frame_pointer_register];
      return true;
    }
    if (offset >= copy_->stack.size() || copy_->stack.size() - offset < sizeof *value) {
      return false;
    }
    std::memcpy(value, &copy_->stack[offset], sizeof *value);
    return true;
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

  bool is_in_module(std::uint64_t address) override { return code.is_code(address); }

  std::uint64_t function_start(std::uint64_t address) override { return function_at(address).start; }

  const Function& function_at(std::uint64_t address) {
    if (!is_reported(address)) {
      report(address);
    }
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

  std::vector<shared::Frame> frames() {
    std::vector<shared::Frame> frames;
    for (const std::uint64_t address : addresses_) {
      if (const File file = code.file_at(address); !file) {
        frames.push_back(make_frame(0, address));
      } else if (!file->is_profiler || copy_ != nullptr) {  // Its wrappers are no part of a wait.
        frames.push_back(make_frame(file->number, address - file->load_bias));
      }
    }
    if (!is_whole_) {
      frames.push_back(shared::cut_frame);
    }
    return frames;
  }

  static Session& of(void* argument) { return *static_cast<Session*>(argument); }

  static int find_elf(Dwfl_Module*, void** held, const char*, Dwarf_Addr, char**, Elf**) {
    return *held != nullptr ? fcntl(static_cast<Descriptor*>(*held)->get(), F_DUPFD_CLOEXEC, 0) : -1;
  }

  static int note_frame(Dwfl_Frame* frame, void* argument) {
    Session& session = of(argument);
    Dwarf_Addr address = 0;
    if (session.needed_frame_pointer_ || !dwfl_frame_pc(frame, &address, nullptr) || address == 0) {
      return DWARF_CB_ABORT;
    }
    // Even a blocked thread's first frame has left its instruction, a system call, behind.
    const std::uint64_t within =
        session.copy_ != nullptr && session.addresses_.empty() ? address : address - 1;
    session.left_code_ = !session.code.is_code(within);
    if (session.left_code_) {
      return DWARF_CB_ABORT;
    }
    if (!session.is_reported(within)) {
      session.unreported_ = within;
      return DWARF_CB_ABORT;
    }
    bool was_interrupted = false;
    if (session.copy_ != nullptr) {
      session.read_failed_ = false;
      dwfl_frame_pc(frame, &address, &was_interrupted);  // This finds the next frame.
    }
    session.addresses_.push_back(was_interrupted ? address : within);
    dwfl_frame_reg(frame, stack_pointer_register, &session.last_stack_pointer_);
    return session.addresses_.size() + 1 < shared::max_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
  }

  static constexpr Dwfl_Callbacks file_callbacks{.find_elf = find_elf, .find_debuginfo = find_no_debug_file};
  static const Dwfl_Thread_Callbacks thread_callbacks;

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> dwfl_;
  bool attached_;
  std::map<std::uint64_t, File> reported_;  // By their ends.
  std::unordered_map<std::uint64_t, Function> functions_;
  std::array<std::string, named_frames> innermost_;

  const StackCopy* copy_ = nullptr;  // Or else the thread's memory is read.
  pid_t tid_ = 0;
  Registers start_{};
  std::unordered_map<std::uint64_t, Page> pages_;
  std::vector<std::uint64_t> addresses_;
  std::optional<std::uint64_t> unreported_;
  Dwarf_Word last_stack_pointer_ = 0;
  bool needed_frame_pointer_ = false;
  bool left_code_ = false;
  bool read_failed_ = false;  // libdw takes that for the end of the stack.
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
          Session& session = of(argument);
          if (session.copy_ != nullptr) {
            const bool is_read = session.read_copy(address, value);
            session.read_failed_ |= !is_read;
            return is_read;
          }
          session.needed_frame_pointer_ |=
              address - unknown_frame_pointer + largest_frame < 2 * largest_frame;
          return session.read(address, value, sizeof *value);
        },
    .set_initial_registers =
        [](Dwfl_Thread* thread, void* argument) {
          const Registers& start = of(argument).start_;
          dwfl_thread_state_register_pc(thread, start.program_counter);
          if (const StackCopy* copy = of(argument).copy_) {
            // On x86-64 the program counter has a number too, and the tables of the PLT use it.
            const unsigned count = copy->registers.size() - (link_register ? 1 : 0);
            return dwfl_thread_state_registers(thread, 0, count, copy->registers.data());
          }
          if (link_register && start.link) {
            dwfl_thread_state_registers(thread, *link_register, 1, &*start.link);
          }
          return dwfl_thread_state_registers(thread, stack_pointer_register, 1, &start.stack_pointer) &&
                 dwfl_thread_state_registers(thread, frame_pointer_register, 1, &start.frame_pointer);
        }};

RemoteUnwinder::RemoteUnwinder(CodeMap code) : session_(std::make_unique<Session>(std::move(code))) {}

RemoteUnwinder::~RemoteUnwinder() = default;

CodeMap& RemoteUnwinder::code() {
  return session_->code;
}

RemoteStack RemoteUnwinder::unwind(pid_t tid, std::uint64_t stack_pointer, std::uint64_t program_counter) {
  return session_->unwind(tid, stack_pointer, program_counter);
}

std::vector<shared::Frame> RemoteUnwinder::unwind(const StackCopy& copy) {
  return session_->unwind(copy, std::nullopt);
}

std::vector<shared::Frame> RemoteUnwinder::unwind(pid_t tid, const StackCopy& copy) {
  return session_->unwind(copy, tid);
}

}  // namespace pprofkit::record
