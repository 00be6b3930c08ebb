#include "unwind/cfi.hpp"

#include <dwarf.h>

#include <algorithm>
#include <functional>
#include <span>

namespace pprofkit::runtime {
namespace {

using How = SavedRegister::How;

// .eh_frame_hdr as every linker writes it: 4-byte entries, relative to the header and sorted.
struct SearchTable {
  std::uint8_t version;
  std::uint8_t eh_frame_encoding;
  std::uint8_t count_encoding;
  std::uint8_t entry_encoding;
  std::int32_t eh_frame;
  std::uint32_t count;
};
struct SearchEntry {
  std::int32_t function;
  std::int32_t fde;
};

// The last entry that starts at or before the address, or null.
const SearchEntry* find_entry(const SearchTable* table, Address address) {
  if (table == nullptr || table->version != 1 ||
      table->eh_frame_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
      table->count_encoding != DW_EH_PE_udata4 ||
      table->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
    return nullptr;
  }
  const std::span entries(reinterpret_cast<const SearchEntry*>(table + 1), table->count);
  const auto offset = static_cast<std::int64_t>(address - reinterpret_cast<Address>(table));
  const auto after = std::ranges::upper_bound(entries, offset, std::less<>(), &SearchEntry::function);
  return after != entries.begin() ? &after[-1] : nullptr;
}

std::uint64_t read_encoded(DwarfCursor& cursor, std::uint8_t encoding) {
  switch (encoding & 7) {
    case DW_EH_PE_uleb128:
      return cursor.leb128();
    case DW_EH_PE_udata2:
      return cursor.fixed<std::uint16_t>();
    case DW_EH_PE_udata4:
      return cursor.fixed<std::uint32_t>();
    default:
      return cursor.fixed<std::uint64_t>();
  }
}

// A CIE or an FDE.
struct Entry : DwarfCursor {
  explicit Entry(const std::uint8_t* start)
      : DwarfCursor{start + 4}, end(at + DwarfCursor{start}.fixed<std::uint32_t>()) {}

  const std::uint8_t* end;
};

// Runs a function's instructions up to an offset in its code.
class RuleFinder {
 public:
  explicit RuleFinder(std::uint64_t offset) : offset_(offset) {}

  std::optional<FrameRule> read(Entry fde) {
    const std::uint8_t* pointer = fde.at;
    Entry cie(pointer - fde.fixed<std::uint32_t>());
    const bool augmented = read_header(cie);
    read_encoded(fde, address_encoding_);
    if (offset_ >= read_encoded(fde, address_encoding_) || !run(cie)) {
      return std::nullopt;
    }
    if (augmented) {
      fde.block();
    }
    initial_ = rule_;
    return run(fde) ? std::optional(rule_) : std::nullopt;
  }

 private:
  // Returns whether the entries have augmentation data.
  bool read_header(Entry& cie) {
    cie.fixed<std::uint32_t>();
    const auto version = cie.fixed<std::uint8_t>();
    const auto* letter = reinterpret_cast<const char*>(cie.at);
    cie.at += std::strlen(letter) + (version >= 4 ? 3 : 1);
    code_factor_ = cie.leb128();
    data_factor_ = cie.signed_leb128();
    return_column_ = cie.leb128();
    if (*letter != 'z') {
      return false;
    }
    DwarfCursor data{cie.block()};
    for (data.leb128(); *letter != '\0'; ++letter) {
      const std::uint8_t encoding = *letter == 'R' || *letter == 'P' || *letter == 'L' ? *data.at++ : 0;
      address_encoding_ = *letter == 'R' ? encoding : address_encoding_;
      rule_.is_signal_frame |= *letter == 'S';
      if (*letter == 'P') {
        read_encoded(data, encoding);
      }
    }
    return true;
  }

  SavedRegister& column(FrameRule& rule, std::int64_t number) {
    if (number == return_column_) {
      return rule.pc;
    }
    if (number == sp_register || number == fp_register) {
      return number == sp_register ? rule.sp : rule.fp;
    }
    return number == base_register ? rule.base : not_followed_;
  }

  bool run(Entry& entry) {
    while (entry.at < entry.end && location_ <= offset_) {
      const auto code = entry.fixed<std::uint8_t>();
      const int operand = code & 0x3f;
      if (code >= DW_CFA_restore) {
        column(rule_, operand) = column(initial_, operand);
      } else if (code >= DW_CFA_offset) {
        column(rule_, operand) = {How::at_offset, entry.leb128() * data_factor_};
      } else if (code >= DW_CFA_advance_loc) {
        location_ += operand * code_factor_;
      } else if (!change_row(code, entry) && !change_register(code, entry)) {
        return false;
      }
    }
    return true;
  }

  bool change_row(std::uint8_t code, Entry& entry) {
    switch (code) {
      case DW_CFA_nop:
      case DW_CFA_AARCH64_negate_ra_state:
        return true;
      case DW_CFA_GNU_args_size:
        entry.leb128();
        return true;
      case DW_CFA_advance_loc1:
        location_ += entry.fixed<std::uint8_t>() * code_factor_;
        return true;
      case DW_CFA_advance_loc2:
        location_ += entry.fixed<std::uint16_t>() * code_factor_;
        return true;
      case DW_CFA_advance_loc4:
        location_ += entry.fixed<std::uint32_t>() * code_factor_;
        return true;
      case DW_CFA_remember_state:
        remembered_[remembered_count_ % max_remembered] = rule_;
        return ++remembered_count_ <= max_remembered;
      case DW_CFA_restore_state:
        if (remembered_count_ == 0) {
          return false;
        }
        rule_ = remembered_[--remembered_count_];
        return true;
      case DW_CFA_def_cfa:
      case DW_CFA_def_cfa_sf:
        rule_.cfa_expression = nullptr;
        rule_.cfa_register = entry.leb128();
        [[fallthrough]];
      case DW_CFA_def_cfa_offset:
      case DW_CFA_def_cfa_offset_sf:
        rule_.cfa_offset = code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_offset
                               ? entry.leb128()
                               : entry.signed_leb128() * data_factor_;
        return true;
      case DW_CFA_def_cfa_register:
        rule_.cfa_expression = nullptr;
        rule_.cfa_register = entry.leb128();
        return true;
      case DW_CFA_def_cfa_expression:
        rule_.cfa_expression = entry.block();
        return true;
      default:
        return false;
    }
  }

  bool change_register(std::uint8_t code, Entry& entry) {
    const std::int64_t number = entry.leb128();
    SavedRegister& saved = column(rule_, number);
    switch (code) {
      case DW_CFA_offset_extended:
      case DW_CFA_offset_extended_sf:
        saved = {How::at_offset, entry.leb128(code == DW_CFA_offset_extended_sf) * data_factor_};
        return true;
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf:
        saved = {How::is_offset, entry.leb128(code == DW_CFA_val_offset_sf) * data_factor_};
        return true;
      case DW_CFA_restore_extended:
        saved = column(initial_, number);
        return true;
      case DW_CFA_undefined:
      case DW_CFA_same_value:
        saved.how = code == DW_CFA_undefined ? How::undefined : How::unchanged;
        return true;
      case DW_CFA_register:
        saved = {How::in_register, entry.leb128()};
        return true;
      case DW_CFA_expression:
      case DW_CFA_val_expression:
        saved = {code == DW_CFA_expression ? How::at_expression : How::is_expression,
                 reinterpret_cast<std::int64_t>(entry.block())};
        return true;
      default:
        return false;
    }
  }

  static constexpr std::size_t max_remembered = 4;

  std::uint64_t offset_;
  std::uint64_t location_ = 0;
  std::int64_t code_factor_ = 0;
  std::int64_t data_factor_ = 0;
  std::int64_t return_column_ = 0;
  std::uint8_t address_encoding_ = DW_EH_PE_absptr;
  FrameRule rule_{};
  FrameRule initial_{};
  SavedRegister not_followed_{};
  std::size_t remembered_count_ = 0;
  FrameRule remembered_[max_remembered];
};

}  // namespace

std::optional<FrameRule> find_frame_rule(const void* table, Address address) {
  const SearchEntry* entry = find_entry(static_cast<const SearchTable*>(table), address);
  if (entry == nullptr) {
    return std::nullopt;
  }
  const auto* base = static_cast<const std::uint8_t*>(table);
  return RuleFinder(address - reinterpret_cast<Address>(base + entry->function))
      .read(Entry(base + entry->fde));
}

}  // namespace pprofkit::runtime
