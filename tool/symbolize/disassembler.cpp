#include "symbolize/disassembler.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <sstream>

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrAnalysis.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <pprofkit/profile/error.hpp>

namespace pprofkit::symbolize {
namespace {

constexpr const char* aarch64_features = LLVM_VERSION_MAJOR >= 15 ? "+all" : "+v8.7a,+sve2,+crypto,+fullfp16";

const llvm::Target& find_target(const llvm::Triple& triple) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86Disassembler();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64Disassembler();
  });
  std::string problem;
  llvm::Triple wanted = triple;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget("", wanted, problem);
  if (target == nullptr) {
    throw Error("LLVM cannot decode " + triple.str() + ": " + problem);
  }
  return *target;
}

llvm::Triple triple_of(unsigned machine) {
  if (machine != llvm::ELF::EM_X86_64 && machine != llvm::ELF::EM_AARCH64) {
    throw Error(fmt::format("its processor (ELF machine {}) is neither x86-64 nor aarch64", machine));
  }
  return llvm::Triple(machine == llvm::ELF::EM_X86_64 ? "x86_64-unknown-linux" : "aarch64-unknown-linux");
}

#if LLVM_VERSION_MAJOR >= 22
const llvm::Triple& as_argument(const llvm::Triple& triple) {
  return triple;
}
#else
const std::string& as_argument(const llvm::Triple& triple) {
  return triple.str();
}
#endif

// LLVM decodes some of these as instructions of their own.
bool is_prefix(std::string_view text) {
  constexpr std::array<std::string_view, 14> prefixes{"lock",  "rep", "repne",    "data16",  "addr32",
                                                      "rex64", "cs",  "ds",       "es",      "fs",
                                                      "gs",    "ss",  "xacquire", "xrelease"};
  return std::ranges::find(prefixes, text.substr(text.rfind(' ') + 1)) != prefixes.end();
}

std::string single_spaced(const std::string& text) {
  std::istringstream words(text);
  std::string joined;
  for (std::string word; words >> word;) {
    joined += (joined.empty() ? "" : " ") + word;
  }
  return joined;
}

class Decoder {
 public:
  explicit Decoder(unsigned machine) : triple_(triple_of(machine)) {
    printer_->setPrintImmHex(true);
    printer_->setPrintBranchImmAsAddress(true);
  }

  Instruction decode(std::string_view code, std::uint64_t address) {
    llvm::MCInst decoded;
    Instruction result{.address = address};
    if (disassembler_->getInstruction(decoded, result.size, llvm::arrayRefFromStringRef(code), address,
                                      llvm::nulls()) == llvm::MCDisassembler::Fail ||
        result.size == 0) {
      return {address, std::min<std::uint64_t>(triple_.isAArch64() ? 4 : 1, code.size()), "(bad)"};
    }
    std::string text;
    llvm::raw_string_ostream out(text);
    // A jump of x86 counts from its own end.
    printer_->printInst(&decoded, address + (triple_.isX86() ? result.size : 0), "", *subtarget_, out);
    result.text = single_spaced(out.str());
    if (std::uint64_t target = 0; (analysis_->isBranch(decoded) || analysis_->isCall(decoded)) &&
                                  analysis_->evaluateBranch(decoded, address, result.size, target)) {
      result.target = target;
    }
    if (const auto memory =
            analysis_->evaluateMemoryOperandAddress(decoded, subtarget_.get(), address, result.size)) {
      result.memory.emplace(*memory);
    }
    return result;
  }

  // Pairs of a stub's address and its slot's. LLVM has changed what this takes twice.
  template <typename Analysis = llvm::MCInstrAnalysis>
  auto stubs(llvm::ArrayRef<std::uint8_t> code, std::uint64_t address) const {
    const Analysis& analysis = *analysis_;
    if constexpr (requires { analysis.findPltEntries(address, code, *subtarget_); }) {
      return analysis.findPltEntries(address, code, *subtarget_);
    } else if constexpr (requires { analysis.findPltEntries(address, code, triple_); }) {
      return analysis.findPltEntries(address, code, triple_);
    } else {
      return analysis.findPltEntries(address, code, 0, triple_);
    }
  }

 private:
  llvm::Triple triple_;
  const llvm::Target& target_ = find_target(triple_);
  llvm::MCTargetOptions options_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_{target_.createMCRegInfo(as_argument(triple_))};
  std::unique_ptr<llvm::MCAsmInfo> syntax_{
      target_.createMCAsmInfo(*registers_, as_argument(triple_), options_)};
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget_{
      target_.createMCSubtargetInfo(as_argument(triple_), "", triple_.isAArch64() ? aarch64_features : "")};
  std::unique_ptr<llvm::MCInstrInfo> instructions_{target_.createMCInstrInfo()};
  llvm::MCContext context_{triple_, syntax_.get(), registers_.get(), subtarget_.get()};
  std::unique_ptr<llvm::MCDisassembler> disassembler_{target_.createMCDisassembler(*subtarget_, context_)};
  std::unique_ptr<llvm::MCInstrAnalysis> analysis_{target_.createMCInstrAnalysis(instructions_.get())};
  std::unique_ptr<llvm::MCInstPrinter> printer_{
      target_.createMCInstPrinter(triple_, 0, *syntax_, *instructions_, *registers_)};
};

}  // namespace

std::vector<Instruction> disassemble(unsigned machine, std::string_view code, std::uint64_t address) {
  Decoder decoder(machine);
  std::vector<Instruction> instructions;
  for (std::size_t at = 0; at < code.size();) {
    Instruction next = decoder.decode(code.substr(at), address + at);
    at += next.size;
    if (machine == llvm::ELF::EM_X86_64 && !instructions.empty() && is_prefix(instructions.back().text)) {
      const Instruction& prefix = instructions.back();
      next = {prefix.address, prefix.size + next.size, prefix.text + " " + next.text, next.target,
              next.memory};
      instructions.pop_back();
    }
    instructions.push_back(std::move(next));
  }
  return instructions;
}

std::optional<std::uint64_t> slot_of_stub(unsigned machine, std::string_view code, std::uint64_t address) {
  // A landing pad for indirect branches may come first.
  constexpr std::uint64_t longest_start = 5;
  const auto stubs = Decoder(machine).stubs(llvm::arrayRefFromStringRef(code), address);
  return !stubs.empty() && stubs[0].first - address <= longest_start ? std::optional(stubs[0].second)
                                                                     : std::nullopt;
}

}  // namespace pprofkit::symbolize
