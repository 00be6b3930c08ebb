#include "record/catalog.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pprofkit/profile/error.hpp>

#include "run/fact_kinds.hpp"

namespace pprofkit::record {
namespace {

// Its frames hold the id of a text in place of an address.
constexpr std::size_t placeholder_module = 0xffff;
constexpr std::size_t max_label_sets = 250'000;
constexpr std::int64_t max_log_bytes = 64 << 20;
constexpr std::int64_t bytes_to_keep_a_log = 160;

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
  return texts_.intern(text);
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
  const bool has_room = log_bytes_ < max_log_bytes;
  const std::size_t known = texts_.size();
  const StringId text = texts_.intern(has_room ? message : "(other)");
  log_bytes_ += text >= known ? std::ssize(message) + bytes_to_keep_a_log : 0;
  logs_merged_ += has_room ? 0 : 1;
  lock.unlock();
  return add_name(text);
}

Place Catalog::add_place(Frames frames, Labels labels) {
  const std::lock_guard lock(mutex_);
  return {stacks_.intern({reinterpret_cast<const char*>(frames.data()), frames.size_bytes()}),
          add_labels(labels)};
}

Place Catalog::with_labels(Place place, Labels more) {
  std::vector<profile::Label> labels = label_ids(place.labels);
  for (const profile::Label& label : more) {
    add_if_absent(labels, label);
  }
  return add_place(frames(place.stack), labels);
}

LabelSetId Catalog::add_labels(Labels labels) {
  std::uint64_t fingerprint = 0;
  for (const profile::Label& label : labels) {
    const std::uint64_t scattered = (std::uint64_t{label.key} << 32 | label.text) * 0x9e3779b97f4a7c15;
    fingerprint += (scattered ^ scattered >> 32) * 0xd1b54a32d192ed03;
  }
  if (label_sets_.size() >= max_label_sets && !known_label_sets_.contains(fingerprint)) {
    ++label_sets_merged_;
    const profile::Label other{.key = texts_.intern("labels"), .text = texts_.intern("(other)")};
    return label_sets_.intern({&other, 1});
  }
  known_label_sets_.insert(fingerprint);
  return label_sets_.intern(labels);
}

std::vector<profile::Label> Catalog::label_ids(LabelSetId id) const {
  const std::lock_guard lock(mutex_);
  return {label_sets_[id].begin(), label_sets_[id].end()};
}

std::size_t Catalog::add_module(const ModuleInfo& module) {
  symbolize::Binary* binary = nullptr;
  try {
    binary = &symbolizer_.binary(module.path, module.build_id);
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
  modules_.push_back({module, binary});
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

shared::Frame Catalog::placeholder(std::string_view name) {
  return make_frame(placeholder_module, add_text(name));
}

Frames Catalog::frames(StackId id) const {
  const std::lock_guard lock(mutex_);
  const std::string& bytes = stacks_[id];
  return {reinterpret_cast<const shared::Frame*>(bytes.data()), bytes.size() / sizeof(shared::Frame)};
}

std::string_view Catalog::placeholder_name(shared::Frame frame) const {
  if (module_number_of(frame) != placeholder_module) {
    return {};
  }
  return text(static_cast<StringId>(address_of(frame)));
}

ThreadId Catalog::add_thread(const trace::ThreadInfo& thread) {
  const std::lock_guard lock(mutex_);
  threads_.push_back(thread);
  return static_cast<ThreadId>(threads_.size() - 1);
}

void Catalog::rename_thread(ThreadId id, const std::string& name) {
  const std::lock_guard lock(mutex_);
  threads_[id].name = name;
}

void Catalog::describe(run::Run& run) const {
  const std::lock_guard lock(mutex_);
  run::add_fact(run, "label_sets_merged", label_sets_merged_);
  run::add_fact(run, "log_messages_merged", logs_merged_);
}

std::span<const symbolize::Frame> Catalog::functions_at(shared::Frame frame) {
  symbolize::Binary* binary = nullptr;
  {
    const std::lock_guard lock(mutex_);
    const std::size_t index = module_number_of(frame) - 1;
    binary = index < modules_.size() ? modules_[index].binary : nullptr;
  }
  return binary != nullptr ? binary->frames(address_of(frame)) : std::span<const symbolize::Frame>();
}

trace::ThreadInfo Catalog::thread(std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  return threads_[id];
}

trace::Name Catalog::name(std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  const auto& [text, file, line] = names_[id];
  return {texts_[text], texts_[file], line};
}

trace::Labels Catalog::labels(std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  trace::Labels labels;
  for (const profile::Label& label : label_sets_[id]) {
    labels.emplace_back(texts_[label.key], texts_[label.text]);
  }
  return labels;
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
      names.push_back(
          {.text = file.empty() ? "<unknown>" : "[" + file.filename().string() + "]", .module = file});
    }
  }
  return names;
}

}  // namespace pprofkit::record
