#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include <llvm/DebugInfo/DWARF/DWARFDie.h>

namespace pprofkit::symbolize {

// An entry of the debug information. dwz moves the entries and strings that several binaries have in common
// to a shared file, and LLVM does not follow links into that, so every link and text is read through here.
class Entry {
 public:
  Entry() = default;
  // `shared` may be null.
  Entry(llvm::DWARFDie die, llvm::DWARFContext* shared) : die_(die), shared_(shared) {}

  explicit operator bool() const { return die_.isValid(); }
  const llvm::DWARFDie& die() const { return die_; }
  llvm::dwarf::Tag tag() const { return die_.getTag(); }

  // Another entry of the same file.
  Entry beside(llvm::DWARFDie die) const { return {die, shared_}; }
  Entry parent() const { return beside(die_.getParent()); }
  Entry linked(llvm::dwarf::Attribute attribute) const;
  std::string_view text(llvm::dwarf::Attribute attribute) const;

  // The entry that an inlined call or a definition finally refers to, or else this one.
  Entry declaration() const;
  // These look in each entry on the way to the declaration.
  std::string_view short_name() const;
  std::string_view linkage_name() const;
  std::uint64_t line() const;

 private:
  Entry origin() const;
  Entry first_with(std::initializer_list<llvm::dwarf::Attribute> attributes) const;

  llvm::DWARFDie die_;
  llvm::DWARFContext* shared_ = nullptr;
};

}  // namespace pprofkit::symbolize
