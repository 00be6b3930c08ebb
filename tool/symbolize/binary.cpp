#include "symbolize/binary.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/cpp_name.hpp"
#include "symbolize/names.hpp"

namespace pprofkit::symbolize {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> debug_file_candidates(const ElfFile& file, const std::vector<fs::path>& debug_folders) {
  std::vector<fs::path> candidates;
  const std::string& id = file.build_id();
  for (const fs::path& folder : debug_folders) {
    if (id.size() > 2) {
      candidates.push_back(folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
    }
  }
  if (const auto link = file.debug_link()) {
    std::error_code error;
    const fs::path home = fs::canonical(file.path(), error).parent_path();
    candidates.push_back(home / link->name);
    candidates.push_back(home / ".debug" / link->name);
    for (const fs::path& folder : debug_folders) {
      candidates.push_back(folder / home.relative_path() / link->name);
      candidates.push_back(folder / link->name);
    }
  }
  return candidates;
}

std::unique_ptr<ElfFile> open_debug_file(const ElfFile& file, const fs::path& candidate) {
  try {
    auto debug = std::make_unique<ElfFile>(candidate);
    const bool same_build = file.build_id().empty() ? debug->checksum() == file.debug_link()->checksum
                                                    : debug->build_id() == file.build_id();
    return same_build && (debug->has_debug_info() || debug->has_symbol_table()) ? std::move(debug) : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::vector<fs::path>& debug_folders) {
  if (file.has_debug_info()) {
    return nullptr;
  }
  for (const fs::path& candidate : debug_file_candidates(file, debug_folders)) {
    if (auto debug = open_debug_file(file, candidate)) {
      return debug;
    }
  }
  return nullptr;
}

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

}  // namespace

Binary::Binary(const fs::path& path, const std::vector<fs::path>& debug_folders)
    : file_(path),
      debug_file_(find_debug_file(file_, debug_folders)),
      has_debug_info_((debug_file_ ? *debug_file_ : file_).has_debug_info()),
      is_stripped_(!debug_file_ && !has_debug_info_ && !file_.has_symbol_table()) {}

bool Binary::was_overwritten() const {
  return file_.was_overwritten() || (debug_file_ && debug_file_->was_overwritten());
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

std::string_view Binary::symbol_at(std::uint64_t address) {
  if (!symbols_) {
    symbols_ = file_.function_symbols();
    if (debug_file_) {
      std::ranges::copy(debug_file_->function_symbols(), std::back_inserter(*symbols_));
    }
    keep_best_aliases(*symbols_);
  }
  const auto after = std::ranges::upper_bound(*symbols_, address, {}, &Symbol::address);
  if (after == symbols_->begin() || address - after[-1].address >= after[-1].size) {
    return {};
  }
  return base::without_clone_suffix(after[-1].name);
}

std::string Binary::variable_at(std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (was_overwritten()) {
    return {};
  }
  if (!variables_) {
    variables_ = (debug_file_ ? *debug_file_ : file_).variable_symbols();
  }
  const auto found = std::ranges::find_if(
      *variables_, [&](const Symbol& variable) { return address - variable.address < variable.size; });
  if (found == variables_->end()) {
    return {};
  }
  const std::string name = readable_name(found->name);
  return address == found->address ? name : fmt::format("{}+{:#x}", name, address - found->address);
}

std::vector<Frame> Binary::look_up(std::uint64_t address) {
  std::vector<SourceFrame> sources;
  if (has_debug_info_) {
    sources = (debug_file_ ? *debug_file_ : file_).source_frames(address);
  }
  sources.resize(std::max<std::size_t>(sources.size(), 1));
  const std::string_view symbol = symbol_at(address);
  if (!symbol.empty() && !sources.back().name.starts_with("_Z")) {
    sources.back().name = symbol;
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

}  // namespace pprofkit::symbolize
