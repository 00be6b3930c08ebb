#include "trace/definitions.hpp"

#include <pprofkit/profile/text.hpp>

namespace pprofkit::trace {
namespace {

// Perfetto wants a mapping for every frame, though it shows only the names.
constexpr std::uint64_t only_mapping = 1;

}  // namespace

Definitions::DefinedName Definitions::define_name(std::uint32_t id) {
  if (id == no_name) {
    return {};
  }
  if (id >= names_.size()) {
    names_.resize(std::size_t{id} + 1);
  }
  const Name name = dictionary_.name(id);
  names_[id] = {write_name(name, false), !name.file.empty()};
  return names_[id];
}

std::uint32_t Definitions::write_name(const Name& name, bool is_frame) {
  const std::uint64_t iid = ++name_count_;
  wire::TracePacket& packet = stream_.start();
  wire::Record::Name& record = *packet.mutable_record()->mutable_name();
  record.set_text(make_valid_utf8(name.text));
  record.set_file(make_valid_utf8(name.file));
  record.set_line(name.line);
  record.set_module(make_valid_utf8(name.module));

  wire::InternedData& interned = *packet.mutable_interned_data();
  wire::InternedData::Text& text = is_frame ? *interned.add_function_names() : *interned.add_event_names();
  text.set_iid(iid);
  text.set_text(record.text());
  if (is_frame) {
    wire::InternedData::Frame& frame = *interned.add_frames();
    frame.set_iid(iid);
    frame.set_function_name_id(iid);
    frame.set_mapping_id(only_mapping);
    frame.set_rel_pc(iid);
  } else if (!name.file.empty()) {
    wire::InternedData::SourceLocation& location = *interned.add_source_locations();
    location.set_iid(iid);
    location.set_file_name(record.file());
    location.set_function_name(record.text());
    location.set_line_number(name.line);
  }
  stream_.send();
  return name_count_ - 1;
}

std::uint32_t Definitions::labels(std::uint32_t id) {
  const auto [entry, is_new] = label_sets_.try_emplace(id, label_sets_.size());
  if (is_new) {
    const Labels labels = labels_of(id);
    wire::Record::Labels& record = *stream_.start().mutable_record()->mutable_labels();
    for (const auto& [key, value] : labels) {
      record.add_keys_and_values(key);
      record.add_keys_and_values(value);
    }
    stream_.send();
  }
  return entry->second;
}

std::uint32_t Definitions::stack(std::uint64_t id) {
  const auto [entry, is_new] = stack_numbers_.try_emplace(id, stack_ids_.size());
  if (is_new) {
    stack_ids_.push_back(id);
  }
  return entry->second;
}

std::uint32_t Definitions::frame(const Name& name) {
  const auto [entry, is_new] = frames_.try_emplace({name.text, name.file, name.line, name.module});
  if (is_new) {
    entry->second = write_name(name, true);
  }
  return entry->second;
}

void Definitions::write_stacks() {
  if (stacks_written_ == 0 && !stack_ids_.empty()) {
    stream_.start().mutable_interned_data()->add_mappings()->set_iid(only_mapping);
    stream_.send();
  }
  std::vector<std::uint32_t> frames;
  for (std::size_t& number = stacks_written_; number < stack_ids_.size(); ++number) {
    frames.clear();
    for (const Name& name : dictionary_.stack(stack_ids_[number])) {
      frames.push_back(frame(name));
    }
    // Perfetto counts a sample with an empty stack as an error.
    if (frames.empty()) {
      frames.push_back(frame({.text = "<unknown>"}));
    }
    wire::TracePacket& packet = stream_.start();
    packet.mutable_record()->mutable_stack()->mutable_names()->Add(frames.begin(), frames.end());
    wire::InternedData::Callstack& callstack = *packet.mutable_interned_data()->add_callstacks();
    callstack.set_iid(number + 1);
    for (auto root_first = frames.rbegin(); root_first != frames.rend(); ++root_first) {
      callstack.add_frame_ids(*root_first + 1);
    }
    stream_.send();
  }
}

std::string Definitions::text_of(std::uint32_t name_id) {
  return name_id == no_name ? std::string{} : make_valid_utf8(dictionary_.name(name_id).text);
}

Labels Definitions::labels_of(std::uint32_t id) {
  Labels labels = dictionary_.labels(id);
  for (auto& [key, value] : labels) {
    key = make_valid_utf8(key);
    value = make_valid_utf8(value);
  }
  return labels;
}

}  // namespace pprofkit::trace
