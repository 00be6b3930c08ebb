#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "record/descriptor.hpp"
#include "record/place_table.hpp"
#include "run/run.hpp"
#include "symbolize/perf_maps.hpp"
#include "symbolize/symbolizer.hpp"
#include "trace/event.hpp"

namespace pprofkit::record {

using NameId = std::uint32_t;
using ThreadId = std::uint32_t;

// Unless it is empty, or its key is there.
void add_if_absent(std::vector<profile::Label>& labels, const profile::Label& label);

struct ModuleInfo {
  std::string path;
  std::string build_id;
  std::uint64_t load_bias = 0;  // In the first process that had it.
  shared::CodeRange code{};
  bool is_executable = false;
  bool is_profiler = false;
  std::shared_ptr<const Descriptor> stand_in;  // The file itself, if the path does not lead to it from here.
};

std::string hex_build_id(std::span<const std::uint8_t> bytes);

// A frame's module number, here counted in the catalog, and its address.
inline std::size_t module_number_of(shared::Frame frame) {
  return frame >> shared::frame_module_shift;
}
inline std::uint64_t address_of(shared::Frame frame) {
  return frame & shared::frame_address_mask;
}
inline shared::Frame make_frame(std::size_t module_number, std::uint64_t address) {
  return module_number << shared::frame_module_shift | address_of(address);
}

// Numbers the texts, label sets, stacks, modules and threads of a whole recording, each stored once, in
// bounded memory. Any thread may call any member, and what they return stays valid.
class Catalog : public trace::Dictionary {
 public:
  StringId add_text(std::string_view text);
  const std::string& text(StringId id) const;
  profile::Label label(std::string_view key, std::string_view value);
  NameId add_name(StringId text, StringId file = profile::empty_string, std::int32_t line = 0);
  NameId add_log(std::string_view message);

  Place add_place(Frames frames, Labels labels);
  // With those of the labels whose keys it lacks.
  Place with_labels(Place place, Labels more);
  std::vector<profile::Label> label_ids(LabelSetId id) const;

  // Opens the file at once, so that its names survive a rebuild or deletion. Returns a number from 1.
  std::size_t add_module(const ModuleInfo& module);
  const ModuleInfo& module(std::size_t number) const;
  std::size_t module_count() const;
  // The module that had this path when it was loaded around this address, or 0.
  std::size_t find_deleted_module(std::string_view path, std::uint64_t start, std::uint64_t end) const;
  // A new descriptor of a module's file, or -1.
  int reopen_module(std::size_t number) const;

  Frames frames(StackId id) const;
  // A frame that stands for no code.
  shared::Frame placeholder(std::string_view name);
  // Empty unless the frame is a placeholder.
  std::string_view placeholder_name(shared::Frame frame) const;

  ThreadId add_thread(const trace::ThreadInfo& thread);
  void rename_thread(ThreadId id, const std::string& name);
  // Only the threads that ended last are remembered.
  void end_thread(ThreadId id);

  bool has_merged_places() const;
  // Adds the facts of what had to be merged.
  void describe(run::Run& run) const;

  symbolize::Symbolizer& symbolizer() { return symbolizer_; }
  symbolize::PerfMaps& perf_maps() { return perf_maps_; }
  std::span<const symbolize::Frame> functions_at(shared::Frame frame);
  std::string variable_at(shared::Frame address);
  // Reads the debug information that the stacks so far need, so that naming them later is quick.
  void prepare_names();

  trace::ThreadInfo thread(std::uint32_t id) override;
  trace::Name name(std::uint32_t id) override;
  trace::Labels labels(std::uint32_t id) override;
  std::vector<trace::Name> stack(std::uint64_t id) override;

 private:
  using NameKey = std::tuple<StringId, StringId, std::int32_t>;

  struct Module {
    ModuleInfo info;
    symbolize::Binary* binary = nullptr;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file;
  };

  symbolize::Binary* binary_of(shared::Frame frame) const;
  std::string stand_in_name(shared::Frame frame);
  // "(other)" if it is new and there is no room.
  StringId admit_text(std::string_view text, Admission& admission, std::int64_t& merged_count);

  mutable std::mutex mutex_;
  profile::StringTable texts_;
  const StringId other_ = texts_.intern("(other)");
  Admission text_admission_{32 << 20};
  Admission log_admission_{64 << 20};
  std::int64_t texts_merged_ = 0;
  std::int64_t logs_merged_ = 0;
  PlaceTable places_{
      96 << 20, placeholder("[rare stacks]"), {.key = texts_.intern("labels"), .text = other_}};
  std::atomic<std::size_t> stacks_named_ = 0;
  std::map<NameKey, NameId> name_ids_;
  std::vector<NameKey> names_;
  std::deque<Module> modules_;
  std::unordered_map<ThreadId, trace::ThreadInfo> threads_;
  ThreadId thread_count_ = 0;
  std::deque<ThreadId> ended_threads_;
  symbolize::Symbolizer symbolizer_;
  symbolize::PerfMaps perf_maps_;
  std::deque<std::int32_t> latest_pids_;
};

}  // namespace pprofkit::record
