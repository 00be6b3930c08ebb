#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "trace/event.hpp"
#include "trace/packet_stream.hpp"

namespace pprofkit::trace {

// Turns the dictionary's ids into a file's own numbers, and defines each in the file when it is first used.
class Definitions {
 public:
  struct DefinedName {
    std::uint32_t number = no_name;
    bool has_location = false;
  };

  Definitions(PacketStream& stream, Dictionary& dictionary) : stream_(stream), dictionary_(dictionary) {}

  DefinedName name(std::uint32_t id) {
    return id < names_.size() && names_[id].number != no_name ? names_[id] : define_name(id);
  }
  std::uint32_t labels(std::uint32_t id);
  // Only reserves the number: write_stacks() defines those that are new.
  std::uint32_t stack(std::uint64_t id);
  void write_stacks();

  // As valid UTF-8.
  std::string text_of(std::uint32_t name_id);
  Labels labels_of(std::uint32_t id);

 private:
  DefinedName define_name(std::uint32_t id);
  std::uint32_t write_name(const Name& name, bool is_frame);
  std::uint32_t frame(const Name& name);

  PacketStream& stream_;
  Dictionary& dictionary_;
  std::vector<DefinedName> names_;
  std::uint32_t name_count_ = 0;
  std::map<std::tuple<std::string, std::string, int, std::string>, std::uint32_t> frames_;
  std::unordered_map<std::uint32_t, std::uint32_t> label_sets_;
  std::unordered_map<std::uint64_t, std::uint32_t> stack_numbers_;
  std::vector<std::uint64_t> stack_ids_;
  std::size_t stacks_written_ = 0;
};

}  // namespace pprofkit::trace
