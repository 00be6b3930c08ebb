#include "record/catalog.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pprofkit/profile/error.hpp>

#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

// Its frames hold the id of a text in place of an address.
constexpr std::size_t placeholder_module = 0xffff;
constexpr std::int64_t bytes_to_keep_a_text = 160;
constexpr std::size_t max_open_modules = 512;
constexpr std::size_t max_ended_threads = 100'000;
constexpr std::size_t max_latest_pids = 64;

}  // namespace

std::string hex_build_id(std::span<const std::uint8_t> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

void add_if_absent(std::vector<profile::Label>& labels, const profile::Label& label) {
  if (label.key != profile::empty_string && label.text != profile::empty_string &&
      std::ranges::find(labels, label.key, &profile::Label::key) == labels.end()) {
    labels.push_back(label);
  }
}

StringId Catalog::add_text(std::string_view text) {
  const std::lock_guard lock(mutex_);
  return admit_text(text, text_admission_, texts_merged_);
}

StringId Catalog::admit_text(std::string_view text, Admission& admission, std::int64_t& merged_count) {
  if (texts_.find(text) ||
      admission.admits(std::hash<std::string_view>()(text), std::ssize(text) + bytes_to_keep_a_text)) {
    return texts_.intern(text);
  }
  ++merged_count;
  return other_;
}

const std::string& Catalog::text(StringId id) const {
  const std::lock_guard lock(mutex_);
  return texts_[id];
}

profile::Label Catalog::label(std::string_view key, std::string_view value) {
  return {.key = add_text(key), .text = add_text(value)};
}

NameId Catalog::add_name(StringId text, StringId file, std::int32_t line) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = name_ids_.try_emplace({text, file, line}, static_cast<NameId>(names_.size()));
  if (is_new) {
    names_.push_back(entry->first);
  }
  return entry->second;
}

NameId Catalog::add_log(std::string_view message) {
  std::unique_lock lock(mutex_);
  const StringId text = admit_text(message, log_admission_, logs_merged_);
  lock.unlock();
  return add_name(text);
}

Place Catalog::add_place(Frames frames, Labels labels) {
  const std::lock_guard lock(mutex_);
  return places_.add(frames, labels);
}

Place Catalog::with_labels(Place place, Labels more) {
  std::vector<profile::Label> labels = label_ids(place.labels);
  for (const profile::Label& label : more) {
    add_if_absent(labels, label);
  }
  return add_place(frames(place.stack), labels);
}

std::vector<profile::Label> Catalog::label_ids(LabelSetId id) const {
  const std::lock_guard lock(mutex_);
  return {places_.labels(id).begin(), places_.labels(id).end()};
}

std::size_t Catalog::add_module(const ModuleInfo& module) {
  symbolize::Binary* binary = nullptr;
  try {
    binary =
        &symbolizer_.binary(module.path, module.build_id,
                            module.stand_in ? fmt::format("/proc/self/fd/{}", module.stand_in->get()) : "");
  } catch (const Error&) {
    binary = nullptr;  // Making a profile warns of it, if the file's names turn out to be needed.
  }
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find_if(modules_, [&](const Module& each) {
    return binary != nullptr && each.binary != nullptr && each.info.build_id == module.build_id &&
           (!module.build_id.empty() || each.binary == binary) && each.info.code.size == module.code.size;
  });
  if (known != modules_.end()) {
    return known - modules_.begin() + 1;
  }
  // Descriptors are few, and only the stacks of waiting threads need them.
  const bool is_kept_open = binary != nullptr && modules_.size() < max_open_modules;
  modules_.push_back(
      {module, binary, {is_kept_open ? std::fopen(binary->path().c_str(), "re") : nullptr, std::fclose}});
  return modules_.size();
}

const ModuleInfo& Catalog::module(std::size_t number) const {
  static const ModuleInfo none;
  const std::lock_guard lock(mutex_);
  return number - 1 < modules_.size() ? modules_[number - 1].info : none;
}

std::size_t Catalog::module_count() const {
  const std::lock_guard lock(mutex_);
  return modules_.size();
}

std::size_t Catalog::find_deleted_module(std::string_view path, std::uint64_t start,
                                         std::uint64_t end) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::size_t> builds;
  for (std::size_t number = modules_.size(); number > 0; --number) {
    const ModuleInfo& info = modules_[number - 1].info;
    std::error_code ignored;
    if (std::filesystem::weakly_canonical(info.path, ignored) == path) {
      if (info.load_bias + info.code.start - start < end - start) {
        return number;
      }
      builds.push_back(number);
    }
  }
  return builds.size() == 1 ? builds[0] : 0;
}

int Catalog::reopen_module(std::size_t number) const {
  const std::lock_guard lock(mutex_);
  std::FILE* file = number - 1 < modules_.size() ? modules_[number - 1].file.get() : nullptr;
  return file != nullptr ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
}

shared::Frame Catalog::placeholder(std::string_view name) {
  const std::lock_guard lock(mutex_);
  return make_frame(placeholder_module, texts_.intern(name));
}

Frames Catalog::frames(StackId id) const {
  const std::lock_guard lock(mutex_);
  return places_.frames(id);
}

std::string_view Catalog::placeholder_name(shared::Frame frame) const {
  if (frame == shared::cut_frame) {
    return "[truncated]";
  }
  if (module_number_of(frame) != placeholder_module) {
    return {};
  }
  return text(static_cast<StringId>(address_of(frame)));
}

ThreadId Catalog::add_thread(const trace::ThreadInfo& thread) {
  const std::lock_guard lock(mutex_);
  threads_[thread_count_] = thread;
  if (std::ranges::count(latest_pids_, thread.pid) == 0) {
    latest_pids_.push_front(thread.pid);
    latest_pids_.resize(std::min(latest_pids_.size(), max_latest_pids));
  }
  return thread_count_++;
}

void Catalog::rename_thread(ThreadId id, const std::string& name) {
  const std::lock_guard lock(mutex_);
  threads_[id].name = name;
}

void Catalog::end_thread(ThreadId id) {
  const std::lock_guard lock(mutex_);
  ended_threads_.push_back(id);
  if (ended_threads_.size() > max_ended_threads) {
    threads_.erase(ended_threads_.front());
    ended_threads_.pop_front();
  }
}

void Catalog::prepare_names() {
  std::unique_lock lock(mutex_);
  const std::size_t count = places_.stack_count();
  lock.unlock();
  for (std::size_t id = stacks_named_.exchange(count); id < count; ++id) {
    for (const shared::Frame frame : frames(static_cast<StackId>(id))) {
      functions_at(frame);
    }
  }
}

bool Catalog::has_merged_places() const {
  const std::lock_guard lock(mutex_);
  return places_.stacks_merged + places_.labels_merged > 0;
}

void Catalog::describe(run::Run& run) const {
  const std::lock_guard lock(mutex_);
  run::add_fact(run, "stacks_merged", places_.stacks_merged);
  run::add_fact(run, "label_sets_merged", places_.labels_merged);
  run::add_fact(run, "label_values_merged", texts_merged_);
  run::add_fact(run, "log_messages_merged", logs_merged_);
}

symbolize::Binary* Catalog::binary_of(shared::Frame frame) const {
  const std::lock_guard lock(mutex_);
  const std::size_t index = module_number_of(frame) - 1;
  return index < modules_.size() ? modules_[index].binary : nullptr;
}

std::string Catalog::variable_at(shared::Frame address) {
  symbolize::Binary* binary = binary_of(address);
  return binary != nullptr ? binary->variable_at(address_of(address)) : "";
}

std::span<const symbolize::Frame> Catalog::functions_at(shared::Frame frame) {
  symbolize::Binary* binary = binary_of(frame);
  return binary != nullptr ? binary->frames(address_of(frame)) : std::span<const symbolize::Frame>();
}

trace::ThreadInfo Catalog::thread(std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  const auto known = threads_.find(id);
  return known != threads_.end() ? known->second : trace::ThreadInfo{0, 0, "(other)", "(other)"};
}

trace::Name Catalog::name(std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  const auto& [text, file, line] = names_[id];
  return {texts_[text], texts_[file], line};
}

trace::Labels Catalog::labels(std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  trace::Labels labels;
  for (const profile::Label& label : places_.labels(id)) {
    labels.emplace_back(texts_[label.key], texts_[label.text]);
  }
  return labels;
}

// For a frame that no symbol names. A stack does not know its process, so generated code has a name only if
// the processes' maps agree on it.
std::string Catalog::stand_in_name(shared::Frame frame) {
  if (const std::filesystem::path file = module(module_number_of(frame)).path; !file.empty()) {
    symbolize::Binary* binary = binary_of(frame);
    const std::string range = binary != nullptr ? binary->range_name(address_of(frame), file) : "";
    return range.empty() ? "[" + file.filename().string() + "]" : range;
  }
  std::unique_lock lock(mutex_);
  const std::deque<std::int32_t> pids = latest_pids_;
  lock.unlock();
  std::set<std::string> names;
  for (const std::int32_t pid : pids) {
    names.insert(perf_maps_.name_at(pid, address_of(frame)));
  }
  names.erase("");
  return names.size() == 1 ? *names.begin() : "<unknown>";
}

std::vector<trace::Name> Catalog::stack(std::uint64_t id) {
  std::vector<trace::Name> names;
  for (const shared::Frame frame : frames(static_cast<StackId>(id))) {
    const std::span<const symbolize::Frame> functions = functions_at(frame);
    const std::filesystem::path file =
        placeholder_name(frame).empty() ? module(module_number_of(frame)).path : "";
    for (const symbolize::Frame& function : functions) {
      names.push_back({std::string(function.name), std::string(function.file),
                       static_cast<std::int32_t>(function.line), file});
    }
    if (!placeholder_name(frame).empty()) {
      names.push_back({std::string(placeholder_name(frame))});
    } else if (functions.empty()) {
      names.push_back({.text = stand_in_name(frame), .module = file});
    }
  }
  return names;
}

}  // namespace pprofkit::record
