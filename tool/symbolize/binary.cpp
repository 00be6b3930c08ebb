#include "symbolize/binary.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/cpp_name.hpp"
#include "symbolize/debug_files.hpp"
#include "symbolize/debuginfod.hpp"
#include "symbolize/names.hpp"

namespace pprofkit::symbolize {
namespace {

namespace fs = std::filesystem;

// Of several names for one address, the one that programmers write: malloc, not __GI___libc_malloc.
void keep_best_aliases(std::vector<Symbol>& symbols) {
  std::erase_if(symbols, [](const Symbol& symbol) { return symbol.size == 0 || symbol.name.empty(); });
  std::ranges::sort(symbols, {}, [](const Symbol& symbol) {
    return std::tuple(symbol.address, !symbol.global, symbol.name.find_first_not_of('_'), symbol.name.size(),
                      symbol.name);
  });
  const auto aliases = std::ranges::unique(symbols, {}, &Symbol::address);
  symbols.erase(aliases.begin(), aliases.end());
}

// The pieces are in order.
template <typename Piece>
const Piece* piece_at(const std::vector<Piece>& pieces, std::uint64_t address) {
  const auto after = std::ranges::upper_bound(pieces, address, {}, &Piece::address);
  return after == pieces.begin() || address - after[-1].address >= after[-1].size ? nullptr : &after[-1];
}

// Clang splits a coroutine into these. For a mangled name it is readable_name that leaves them out.
std::string_view without_coroutine_part(std::string_view symbol) {
  const std::size_t dot = std::min(symbol.find('.'), symbol.size());
  const std::string_view part = symbol.substr(dot);
  return part == ".resume" || part == ".destroy" || part == ".cleanup" ? symbol.substr(0, dot) : symbol;
}

std::string with_offset(const std::string& name, std::uint64_t offset) {
  return offset == 0 ? name : fmt::format("{}+{:#x}", name, offset);
}

}  // namespace

Binary::Binary(const fs::path& path, std::vector<fs::path> debug_folders)
    : file_(path),
      debug_folders_(std::move(debug_folders)),
      debug_file_(file_.has_debug_info() ? nullptr : find_debug_file(file_, debug_folders_)) {
  names_file().set_shared_file(find_shared_file(names_file(), debug_folders_));
}

const ElfFile* Binary::mini_file() const {
  if (!mini_file_) {
    mini_file_ = was_overwritten() || names_file().has_symbol_table() ? nullptr : open_mini_debug_info(file_);
  }
  return mini_file_->get();
}

bool Binary::has_debug_info() const {
  const std::lock_guard lock(mutex_);
  return !was_overwritten() && names_file().has_debug_info();
}

bool Binary::is_stripped() const {
  const std::lock_guard lock(mutex_);
  return !was_overwritten() && !has_debug_info() && !names_file().has_symbol_table() &&
         mini_file() == nullptr;
}

bool Binary::was_overwritten() const {
  const std::lock_guard lock(mutex_);
  return file_.was_overwritten() || (debug_file_ && debug_file_->was_overwritten());
}

std::optional<std::string> Binary::missing_shared_file() const {
  const std::lock_guard lock(mutex_);
  const auto link =
      has_debug_info() && names_file().shared_file() == nullptr ? names_file().shared_link() : std::nullopt;
  return link ? std::optional(link->name) : std::nullopt;
}

bool Binary::has_extra_names() const {
  const std::lock_guard lock(mutex_);
  return has_download_ || mini_file() != nullptr || names_file().shared_file() != nullptr;
}

void Binary::forget_names() {
  has_download_ = true;
  symbols_.reset();
  variables_.reset();
  earlier_frames_.push_back(std::exchange(frames_, {}));
}

// The lock is not held during a download, since the recorder looks names up as it reads.
void Binary::download_debug_files(Debuginfod& server, const std::string& name) {
  if (was_overwritten()) {
    return;
  }
  const auto path =
      has_debug_info() ? std::nullopt : server.find(Debuginfod::Kind::debug_file, build_id(), name);
  std::unique_lock lock(mutex_);
  if (auto debug = path && !has_download_ && !was_overwritten() ? open_debug_file(file_, *path) : nullptr) {
    forget_names();
    debug_file_ = std::move(debug);
    debug_file_->set_shared_file(find_shared_file(*debug_file_, debug_folders_));
  }
  const auto link = missing_shared_file() ? names_file().shared_link() : std::nullopt;
  lock.unlock();
  const auto shared_path = link ? server.find(Debuginfod::Kind::debug_file, link->id, name) : std::nullopt;
  lock.lock();
  if (auto shared =
          shared_path && missing_shared_file() ? open_shared_file(names_file(), *shared_path) : nullptr) {
    forget_names();
    names_file().set_shared_file(std::move(shared));
  }
}

std::optional<std::uint64_t> Binary::address_at_offset(std::uint64_t offset) const {
  for (const Segment& segment : segments()) {
    if (segment.executable && offset - segment.offset < segment.size) {
      return segment.address + (offset - segment.offset);
    }
  }
  return std::nullopt;
}

std::span<const Frame> Binary::frames(std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  auto found = frames_.find(address);
  if (found == frames_.end()) {
    found = frames_.emplace(address, was_overwritten() ? std::vector<Frame>() : look_up(address)).first;
  }
  return found->second;
}

const Symbol* Binary::symbol_at(std::uint64_t address) {
  if (!symbols_) {
    symbols_ = file_.function_symbols();
    for (const ElfFile* more : {static_cast<const ElfFile*>(debug_file_.get()), mini_file()}) {
      if (more != nullptr) {
        std::ranges::copy(more->function_symbols(), std::back_inserter(*symbols_));
      }
    }
    keep_best_aliases(*symbols_);
  }
  return piece_at(*symbols_, address);
}

std::optional<CodeRange> Binary::function_at(std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (was_overwritten()) {
    return std::nullopt;
  }
  if (const Symbol* symbol = symbol_at(address)) {
    return CodeRange{symbol->address, symbol->size};
  }
  if (!unwind_ranges_) {
    unwind_ranges_ = file_.unwind_ranges();
  }
  const CodeRange* range = piece_at(*unwind_ranges_, address);
  return range == nullptr ? std::nullopt : std::optional(*range);
}

std::string Binary::range_name(std::uint64_t address, const fs::path& file) {
  const auto function = function_at(address);
  return function ? fmt::format("{}+{:#x}", file.filename().string(), function->address) : "";
}

std::string Binary::variable_at(std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (was_overwritten()) {
    return {};
  }
  if (!variables_) {
    variables_ = names_file().variable_symbols();
  }
  const auto found = std::ranges::find_if(
      *variables_, [&](const Symbol& variable) { return address - variable.address < variable.size; });
  return found == variables_->end() ? "" : with_offset(readable_name(found->name), address - found->address);
}

std::vector<Frame> Binary::look_up(std::uint64_t address) {
  std::vector<SourceFrame> sources;
  if (names_file().has_debug_info()) {
    sources = names_file().source_frames(address);
  }
  sources.resize(std::max<std::size_t>(sources.size(), 1));
  if (const Symbol* symbol = symbol_at(address); symbol != nullptr && !is_mangled(sources.back().name)) {
    sources.back().name = without_coroutine_part(base::without_clone_suffix(symbol->name));
  }

  std::vector<Frame> frames;
  for (const SourceFrame& source : sources) {
    if (source.name.empty()) {
      continue;
    }
    const auto [names, is_new] = readable_names_.try_emplace(source.name);
    if (is_new) {
      names->second = readable_name(source.lambda_name.empty() ? source.name : source.lambda_name);
    }
    frames.push_back({.name = names->second,
                      .system_name = names->first,
                      .file = *files_.insert(source.file).first,
                      .line = source.line,
                      .column = source.column,
                      .start_line = source.start_line});
  }
  return frames;
}

std::string Binary::import_at(std::optional<std::uint64_t> slot) {
  if (!imports_) {
    imports_ = file_.imports();
  }
  const auto found = slot ? imports_->find(*slot) : imports_->end();
  return found == imports_->end() ? "" : readable_name(found->second);
}

std::string Binary::name_of_target(std::uint64_t address) {
  constexpr std::uint64_t longest_stub = 24;
  const Symbol* symbol = symbol_at(address);
  if (symbol == nullptr) {
    return "";
  }
  if (symbol->name == "[plt]") {
    const std::string name =
        import_at(slot_of_stub(file_.machine(), file_.code({address, longest_stub}), address));
    return name.empty() ? "plt" : name + "@plt";
  }
  const std::string name = readable_name(base::without_clone_suffix(symbol->name));
  return with_offset(name + (symbol->name.ends_with(".cold") ? ".cold" : ""), address - symbol->address);
}

std::vector<Instruction> Binary::instructions(CodeRange function) {
  const std::lock_guard lock(mutex_);
  if (was_overwritten()) {
    throw Error("it was overwritten while in use");
  }
  const std::string_view code = file_.code(function);
  if (code.empty()) {
    throw Error("it holds no code there, and may be only a debug file");
  }
  std::vector<Instruction> instructions = disassemble(file_.machine(), code, function.address);
  for (Instruction& each : instructions) {
    std::string name;
    if (each.target && *each.target - function.address >= function.size) {
      name = name_of_target(*each.target);
    } else if (each.memory) {
      each.text += fmt::format(" # {:#x}", *each.memory);
      name = variable_at(*each.memory);
      name = name.empty() ? import_at(each.memory) : name;
    }
    each.text += name.empty() ? "" : " <" + name + ">";
  }
  return instructions;
}

}  // namespace pprofkit::symbolize
