#pragma once

#include <atomic>
#include <bit>

#include "core/system.hpp"
#include "unwind/cfi.hpp"

namespace pprofkit::runtime {

// The rule of nearly every frame, in one word. All its distances are in words too.
struct ShortRule {
  enum class Kind : std::uint8_t { none, from_sp, from_fp, outermost };

  std::uint16_t cfa_offset;
  std::uint16_t pc_below_cfa;
  std::uint16_t fp_below_cfa;  // For this and the next, 0 means unchanged.
  std::uint8_t base_below_cfa;
  Kind kind;

  // Its kind is `none` if the rule does not fit.
  static ShortRule of(const FrameRule& rule) {
    using How = SavedRegister::How;
    if (rule.pc.how == How::undefined) {
      return {.kind = Kind::outermost};
    }
    bool fits =
        rule.cfa_expression == nullptr && rule.pc.how == How::at_offset && rule.sp.how == How::unchanged &&
        (rule.cfa_register == sp_register || rule.cfa_register == fp_register) && !rule.is_signal_frame;
    const auto words = [&](std::int64_t bytes, std::int64_t least, std::int64_t most) {
      fits = fits && bytes % 8 == 0 && bytes / 8 >= least && bytes / 8 <= most;
      return static_cast<std::uint16_t>(bytes / 8);
    };
    const auto below_cfa = [&](SavedRegister saved, std::int64_t most) {
      fits = fits && (saved.how == How::unchanged || saved.how == How::at_offset);
      return saved.how == How::at_offset ? words(-saved.operand, 1, most) : std::uint16_t{0};
    };
    const ShortRule result{words(rule.cfa_offset, 0, UINT16_MAX), below_cfa(rule.pc, UINT16_MAX),
                           below_cfa(rule.fp, UINT16_MAX),
                           static_cast<std::uint8_t>(below_cfa(rule.base, UINT8_MAX)),
                           rule.cfa_register == sp_register ? Kind::from_sp : Kind::from_fp};
    return fits ? result : ShortRule{};
  }
};

// Any thread or signal handler may use it at any time. An entry holds its rule mixed into its key, so one
// that is half written matches no key. A new rule takes the place of whatever was there.
class RuleCache {
 public:
  ShortRule find(std::uint64_t key) {
    const Entry& entry = entry_for(key);
    const std::uint64_t rule = entry.rule.load(relaxed);
    if ((entry.check.load(relaxed) ^ scattered(rule)) != key) [[unlikely]] {
      return {};
    }
    return std::bit_cast<ShortRule>(rule);
  }

  void add(std::uint64_t key, ShortRule rule) {
    const auto word = std::bit_cast<std::uint64_t>(rule);
    entry_for(key).rule.store(word, relaxed);
    entry_for(key).check.store(key ^ scattered(word), relaxed);
  }

 private:
  static constexpr int index_bits = 14;

  struct Entry {
    std::atomic<std::uint64_t> check;
    std::atomic<std::uint64_t> rule;
  };

  static std::uint64_t scattered(std::uint64_t word) { return word * 0x9e3779b97f4a7c15; }
  Entry& entry_for(std::uint64_t key) { return entries_[scattered(key) >> (64 - index_bits)]; }

  alignas(64) Entry entries_[1 << index_bits];
};

}  // namespace pprofkit::runtime
