#include "symbolize/debug_entry.hpp"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/DebugInfo/DWARF/DWARFFormValue.h>

namespace pprofkit::symbolize {
namespace {

namespace dwarf = llvm::dwarf;

// Damaged links may lead in a circle.
constexpr int most_origins = 8;

}  // namespace

Entry Entry::linked(dwarf::Attribute attribute) const {
  const auto value = die_.find(attribute);
  if (!value) {
    return {};
  }
  const dwarf::Form form = value->getForm();
  if (form == dwarf::DW_FORM_GNU_ref_alt || form == dwarf::DW_FORM_ref_sup4 ||
      form == dwarf::DW_FORM_ref_sup8) {
    return shared_ == nullptr ? Entry() : beside(shared_->getDIEForOffset(value->getRawUValue()));
  }
  return beside(die_.getAttributeValueAsReferencedDie(*value));
}

std::string_view Entry::text(dwarf::Attribute attribute) const {
  const auto value = die_.find(attribute);
  if (value &&
      (value->getForm() == dwarf::DW_FORM_GNU_strp_alt || value->getForm() == dwarf::DW_FORM_strp_sup)) {
    std::uint64_t offset = value->getRawUValue();
    return shared_ == nullptr ? llvm::StringRef() : shared_->getStringExtractor().getCStrRef(&offset);
  }
  return dwarf::toStringRef(value);
}

Entry Entry::origin() const {
  const Entry abstract = linked(dwarf::DW_AT_abstract_origin);
  return abstract ? abstract : linked(dwarf::DW_AT_specification);
}

Entry Entry::declaration() const {
  Entry entry = *this;
  for (int step = 0; step < most_origins; ++step) {
    const Entry next = entry.origin();
    if (!next) {
      break;
    }
    entry = next;
  }
  return entry;
}

Entry Entry::first_with(std::initializer_list<dwarf::Attribute> attributes) const {
  Entry entry = *this;
  for (int step = 0; entry && step < most_origins; ++step) {
    if (entry.die_.find(llvm::ArrayRef<dwarf::Attribute>(attributes))) {
      return entry;
    }
    entry = entry.origin();
  }
  return {};
}

std::string_view Entry::short_name() const {
  return first_with({dwarf::DW_AT_name}).text(dwarf::DW_AT_name);
}

std::string_view Entry::linkage_name() const {
  const Entry owner = first_with({dwarf::DW_AT_linkage_name, dwarf::DW_AT_MIPS_linkage_name});
  const std::string_view name = owner.text(dwarf::DW_AT_linkage_name);
  return name.empty() ? owner.text(dwarf::DW_AT_MIPS_linkage_name) : name;
}

std::uint64_t Entry::line() const {
  return dwarf::toUnsigned(first_with({dwarf::DW_AT_decl_line}).die_.find(dwarf::DW_AT_decl_line), 0);
}

}  // namespace pprofkit::symbolize
