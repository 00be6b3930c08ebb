#include "record/arena/gperftools_reader.hpp"

#include <cinttypes>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/parse.hpp>

#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

namespace fs = std::filesystem;

// A stack of this many frames has filled gperftools' buffer.
constexpr std::size_t gperftools_cpu_depth = 253;
constexpr std::size_t gperftools_heap_depth = 32;

}  // namespace

GperftoolsReader::GperftoolsReader(Books& books, const Collectors& collectors)
    : books_(books), collectors_(collectors), folder_(books.settings.gperftools_folder) {
  if (!folder_.empty()) {
    make_folder(folder_);
  }
}

GperftoolsReader::~GperftoolsReader() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void GperftoolsReader::read(const Process& process, const shared::ProcessSlot& slot) {
  if (folder_.empty()) {
    return;
  }
  // To the name that it was started with, the heap profiler adds a number for each dump. The last has all.
  std::map<fs::path, std::map<int, fs::path>> dumps;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error); entry != end(entry); entry.increment(error)) {
    const fs::path name = entry->path().stem();
    if (name.string().starts_with(fmt::format("{}-{}-", slot.pid, slot.start_ticks))) {
      dumps[name.stem()][name.has_extension() ? std::atoi(name.extension().c_str() + 1) : 0] = *entry;
    }
  }
  const bool is_cpu = books_.settings.gperftools == shared::Gperftools::cpu;
  bool is_whole = !slot.gperftools_unfinished && !error;
  for (const auto& [name, files] : dumps) {
    try {
      const std::string bytes = read_file(files.rbegin()->second);
      const profile::Profile profile = profile::parse_profile(bytes, {.keep_callers = true}).profile;
      is_cpu ? read_cpu(process, profile) : read_heap(process, profile, bytes);
    } catch (const Error&) {
      is_whole = false;
    }
    for (const auto& [number, file] : files) {
      fs::remove(file, error);
    }
  }
  // The kernel's count shows whether the CPU time before an exec matters.
  if (!is_whole && !(is_cpu && process.has_successor)) {
    run::add_fact(books_.run, "gperftools_unfinished", 1, process.name);
  }
}

void GperftoolsReader::read_cpu(const Process& process, const profile::Profile& profile) {
  for (const profile::Sample sample : profile.samples) {
    std::vector<profile::LocationId> stack(sample.stack.begin(), sample.stack.end());
    // The signal handler's frames and the leaf again, taken for a return address, may follow the leaf.
    constexpr std::size_t most_handler_frames = 4;
    for (std::size_t depth = 1; depth < std::min(stack.size(), most_handler_frames + 1); ++depth) {
      if (profile.locations[stack[depth]].address + 1 == profile.locations[stack[0]].address) {
        stack.erase(stack.begin() + 1, stack.begin() + static_cast<std::ptrdiff_t>(depth) + 1);
        break;
      }
    }
    collectors_.tell(&Collector::counted_cpu, process,
                     place_of(process, profile, stack, sample.stack.size() >= gperftools_cpu_depth),
                     TimeSpent{sample.values[0], sample.values[1]});
  }
}

void GperftoolsReader::read_heap(const Process& process, const profile::Profile& profile,
                                 const std::string& bytes) {
  // The first line has the totals, even if gperftools had no room for every stack.
  HeapTotals rest;
  std::sscanf(bytes.c_str(), "heap profile: %" SCNd64 ": %" SCNd64 " [ %" SCNd64 ": %" SCNd64, &rest[2],
              &rest[3], &rest[0], &rest[1]);
  for (const profile::Sample sample : profile.samples) {
    // If nothing was freed, two columns stand for all four.
    HeapTotals totals;
    for (std::size_t column = 0; column < totals.size(); ++column) {
      totals[column] = sample.values[column % sample.values.size()];
      rest[column] -= totals[column];
    }
    collectors_.tell(&Collector::counted_heap,
                     place_of(process, profile, sample.stack, sample.stack.size() >= gperftools_heap_depth),
                     totals);
  }
  if (rest[0] > 0) {
    collectors_.tell(&Collector::counted_heap, place_of(process, profile, {}, true), rest);
    run::add_fact(books_.run, "gperftools_stacks_dropped", rest[1]);
  }
}

Place GperftoolsReader::place_of(const Process& process, const profile::Profile& profile,
                                 std::span<const profile::LocationId> stack, bool is_cut) {
  std::vector<shared::Frame> frames;
  for (const profile::LocationId id : stack) {
    const profile::Location& location = profile.locations[id];
    const profile::Mapping mapping =
        location.mapping != profile::no_mapping ? profile.mappings[location.mapping] : profile::Mapping{};
    if (mapping.file == profile::empty_string) {
      frames.push_back(make_frame(0, location.address));
      run::add_fact(books_.run, "names_missing", 1,
                    "some functions have no names: gperftools knows only the files that are loaded when a "
                    "profile ends.");
      continue;
    }
    const std::size_t number = module_of(profile.strings[mapping.file], mapping);
    const ModuleInfo& module = books_.catalog.module(number);
    if (!module.is_profiler || books_.settings.gperftools == shared::Gperftools::cpu) {
      const std::uint64_t offset = location.address - mapping.start + mapping.offset;
      frames.push_back(make_frame(number, offset - module.code.file_offset + module.code.start));
    }
  }
  if (is_cut) {
    frames.push_back(shared::cut_frame);
    run::add_fact(books_.run, "stacks_shortened");
  }
  return books_.catalog.add_place(frames, std::array{process.pid_label});
}

// The runtime has announced nearly every file, with its build id.
std::size_t GperftoolsReader::module_of(const std::string& file, const profile::Mapping& mapping) {
  std::size_t& number = modules_[file];
  if (number == 0) {
    number = books_.catalog.find_deleted_module(file, mapping.start, mapping.limit);
  }
  if (number == 0) {
    number =
        books_.catalog.add_module({.path = file,
                                   .load_bias = mapping.start - mapping.offset,
                                   .code = {mapping.offset, mapping.limit - mapping.start, mapping.offset}});
  }
  return number;
}

}  // namespace pprofkit::record
