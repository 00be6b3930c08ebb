#pragma once

#include "core/loaded_files.hpp"
#include "unwind/machine.hpp"

namespace pprofkit::runtime {

// All that the result of one walk depended on. While it holds, a walk would give the same frames, and
// checking it is several times quicker than walking: its reads do not wait for each other.
class Trail {
 public:
  void begin(const Registers& start) {
    pc_ = start.pc;
    sp_ = start.sp;
    start_fp_ = 0;
    word_count_ = 0;
    file_count_ = 0;
  }

  // For a walk that took a step which cannot be noted.
  void spoil() { sp_ = 0; }

  // An address of 0 stands for the frame pointer at the start.
  void add_word(Address address, Address value) {
    if (address == 0) {
      start_fp_ = value;
    } else if (word_count_ < max_words && address >= sp_) {
      words_[word_count_++] = {address, value};
    } else {
      spoil();
    }
  }

  // Another library may come to be loaded in its place.
  void add_file(const LoadedFile& file) {
    for (std::size_t index = 0; index < file_count_; ++index) {
      if (files_[index].address == file.start) {
        return;
      }
    }
    if (file_count_ < max_files) {
      files_[file_count_++] = {file.start, file.key};
    } else {
      spoil();
    }
  }

  // The walk must have stayed within the thread's own stack.
  bool holds_for(const Registers& start) const {
    if (sp_ != start.sp || pc_ != start.pc || (start_fp_ != 0 && start_fp_ != start.fp)) {
      return false;
    }
    for (const Word& word : std::span(words_, word_count_)) {
      if (*reinterpret_cast<const volatile Address*>(word.address) != word.value) {
        return false;
      }
    }
    for (const Word& known : std::span(files_, file_count_)) {
      FileFinder files;
      const LoadedFile* file = files.find(known.address);
      if (file == nullptr || file->start != known.address || file->key != known.value) {
        return false;
      }
    }
    return true;
  }

 private:
  static constexpr std::size_t max_words = 56;
  static constexpr std::size_t max_files = 4;

  struct Word {
    Address address;
    std::uint64_t value;
  };

  Address pc_;
  Address sp_;
  Address start_fp_;
  std::uint32_t word_count_;
  std::uint32_t file_count_;
  Word words_[max_words];
  Word files_[max_files];
};

}  // namespace pprofkit::runtime
