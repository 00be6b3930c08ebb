// Instructions, with objdump and addr2line as the judges.

#include "symbolize/disassembler.hpp"

#include <elf.h>

#include <regex>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <pprofkit/profile/pprof.hpp>
#include <pprofkit/profile/text.hpp>

#include "symbolize/fixture.hpp"

namespace pprofkit::symbolize {
namespace {

using testing::ContainsRegex;

struct Processor {
  const char* compiler;
  const char* tools;  // The prefix of its binutils.
  const char* call;
};

constexpr Processor x86{"clang-19 --target=x86_64-linux-gnu -mavx2 -fcf-protection", "x86_64-linux-gnu-",
                        "call"};
constexpr Processor arm{"clang-19 --target=aarch64-linux-gnu -march=armv8.2-a+sve", "aarch64-linux-gnu-",
                        "bl"};

class Disassemble : public Symbolize {
 protected:
  void build_kernels(const Processor& processor, const std::string& flags = "-Wl,--build-id") {
    fs::copy_file(test::source_dir() / "tests/symbolize/programs/kernels.c", folder_ / "kernels.c",
                  fs::copy_options::skip_existing);
    run(std::string(processor.compiler) +
        " -gdwarf-4 -O2 -fno-unroll-loops -fPIC -shared -nostdlib -fuse-ld=lld " + flags +
        " kernels.c -o kernels.so");
    tools_ = processor.tools;
  }

  // By address.
  std::map<std::uint64_t, std::string> objdump(const std::string& function) const {
    static const std::regex row(R"( *([0-9a-f]+):\t(.*))");
    std::map<std::uint64_t, std::string> texts;
    for (const std::string& line : base::split(
             output_of(tools_ + "objdump --no-show-raw-insn --disassemble=" + function + " kernels.so"),
             '\n')) {
      if (std::smatch match; std::regex_match(line, match, row)) {
        texts[hex(match[1])] = match[2];
      }
    }
    return texts;
  }

  // Gives the nth instruction n samples, each called from within the last instruction.
  void save_profile(const std::map<std::uint64_t, std::string>& instructions) const {
    constexpr std::uint64_t loaded_at = 0x7f0000000000;
    const ElfFile file(folder_ / "kernels.so");
    const auto code = std::ranges::find(file.segments(), true, &Segment::executable);
    profile::Profile profile{.sample_types = {{"samples", "count"}}};
    profile::Builder builder(profile);
    builder.add_mapping(loaded_at + code->address, loaded_at + code->address + code->size, code->offset,
                        file.path().string(), file.build_id());
    const auto caller = builder.add_address(0, loaded_at + instructions.rbegin()->first);
    std::int64_t samples = 0;
    for (const auto& [address, text] : instructions) {
      builder.add_sample(std::vector{builder.add_address(0, loaded_at + address), caller},
                         std::vector{++samples});
    }
    Symbolizer().symbolize(profile);
    folder_.write("code.pprof", profile::encode_pprof(profile));
  }

  base::ProcessResult disasm(const std::string& words) const {
    return test::run_pprofkit(base::split("report --disasm " + words + " code.pprof", ' '), folder_.path());
  }

  std::string tools_;
};

class DisassembleFor : public Disassemble, public testing::WithParamInterface<Processor> {};

TEST_P(DisassembleFor, InstructionsCostsAndLinesAgreeWithBinutils) {
  build_kernels(GetParam());
  for (const std::string function : {"sum_of_squares", "scale"}) {
    const auto expected = objdump(function);
    save_profile(expected);
    const auto shown = nlohmann::json::parse(disasm(function + " --json").output).at("functions").at(0);
    ASSERT_EQ(shown.at("instructions").size(), expected.size());
    const auto count = std::ssize(expected);
    std::int64_t place = 0;
    for (const auto& [address, text] : expected) {
      const auto& instruction = shown.at("instructions").at(place++);
      EXPECT_EQ(instruction.at("address"), fmt::format("{:#x}", address));
      EXPECT_EQ(instruction.at("flat"), place);
      EXPECT_EQ(instruction.at("cum"), place == count ? count * (count + 1) / 2 : place);
      // LLVM adds a letter for the size, and the two spell padding differently.
      std::string mnemonic;
      std::istringstream(text) >> mnemonic;
      EXPECT_THAT(instruction.at("text").get<std::string>(),
                  HasSubstr(text.find("nop") != std::string::npos || mnemonic == "xchg" ? "" : mnemonic));
      std::string frames;
      for (const auto& frame : instruction.at("frames")) {
        const int line = frame.at("line");
        frames += fmt::format("{}\nkernels.c:{}\n", frame.at("name").get<std::string>(),
                              line == 0 ? "?" : std::to_string(line));
      }
      EXPECT_EQ(frames, std::regex_replace(
                            output_of(fmt::format("{}addr2line -sfi -e kernels.so {:x}", tools_, address)),
                            std::regex(R"( \(discriminator \d+\))"), ""));
    }
  }
}

TEST_P(DisassembleFor, TheTextShowsLinesInlinedCallsAndWhereJumpsLead) {
  build_kernels(GetParam());
  const auto expected = objdump("sum_of_squares");
  save_profile(expected);
  const std::string text = disasm("sum_of").output;
  EXPECT_THAT(text, ContainsRegex(R"(;   square \(inline\) kernels.c:8  return value \* value >> 1;)"));
  EXPECT_THAT(text, ContainsRegex(std::string(GetParam().call) + "q? 0x[0-9a-f]+ <outside@plt>"));
  int jumps = 0;
  for (const auto& [address, theirs] : expected) {
    if (std::smatch target;
        std::regex_search(theirs, target, std::regex(R"(\s([0-9a-f]+) <sum_of_squares\+)"))) {
      EXPECT_THAT(text, ContainsRegex(fmt::format(" {:x}: [^\n]* 0x{}\n", address, target.str(1))));
      ++jumps;
    }
  }
  EXPECT_GT(jumps, 0);
}

INSTANTIATE_TEST_SUITE_P(Processors, DisassembleFor, testing::Values(x86, arm));

TEST_F(Disassemble, AnInlinedFunctionShowsOnlyItsOwnInstructions) {
  build_kernels(x86);
  save_profile(objdump("sum_of_squares"));
  EXPECT_THAT(disasm("^square$").output,
              AllOf(HasSubstr("sum_of_squares (only the inlined calls that match)"), HasSubstr("imul"),
                    Not(HasSubstr("outside"))));
  EXPECT_THAT(disasm("absent").errors, HasSubstr("no function with samples matches"));
}

TEST_F(Disassemble, NamesFromTheBinaryCannotSteerATerminal) {
  build_kernels(x86);
  const auto expected = objdump("sum_of_squares");
  std::string bytes = read_file(folder_ / "kernels.so");
  for (const std::string name : {"square", "outside", "kernels.c"}) {
    for (std::size_t at = 0; (at = bytes.find(name, at)) != std::string::npos;) {
      bytes.replace(at + 1, 2, "\x1b\xff");
    }
  }
  folder_.write("kernels.so", bytes);
  save_profile(expected);
  const std::string text = disasm("sum_of").output;
  EXPECT_THAT(text, AllOf(HasSubstr("(inline)"), HasSubstr("side@plt"), Not(HasSubstr("\x1b"))));
  EXPECT_TRUE(is_valid_utf8(text));
  EXPECT_TRUE(nlohmann::json::accept(disasm("sum_of --json").output));
}

TEST_F(Disassemble, AStrippedFunctionIsShownByItsRange) {
  build_kernels(x86, "-Wl,--build-id -fvisibility=hidden");
  const auto expected = objdump("sum_of_squares");
  run(tools_ + "strip kernels.so");
  save_profile(expected);
  EXPECT_THAT(disasm(fmt::format("kernels.so+{:#x}", expected.begin()->first)).output, HasSubstr("imul"));
}

TEST_F(Disassemble, AnotherBuildIsNeverShown) {
  for (const std::string id : {"-Wl,--build-id=sha1", "-Wl,--build-id=none"}) {
    build_kernels(x86, id);
    save_profile(objdump("sum_of_squares"));
    EXPECT_THAT(disasm("sum_of").output, HasSubstr("imul")) << id;
    fs::rename(folder_ / "kernels.so", folder_ / "kept.so");
    fs::last_write_time(folder_ / "code.pprof", fs::last_write_time(folder_ / "kept.so"));
    build_kernels(x86, id + " -O1");
    const base::ProcessResult refused = disasm("sum_of");
    EXPECT_EQ(refused.status, 2) << id;
    EXPECT_EQ(refused.output, "") << id;
    EXPECT_THAT(refused.errors,
                HasSubstr(id.ends_with("none") ? "may be another build" : "is not the build"));
    if (!id.ends_with("none")) {
      EXPECT_THAT(disasm("sum_of kept.so").output, HasSubstr("imul"));
    }
  }
  // Not even when the dates say nothing against it.
  folder_.write("code.pprof", read_file(folder_ / "code.pprof"));
  EXPECT_THAT(disasm("sum_of").errors, HasSubstr("its functions and lines differ"));
}

TEST(Disassembler, KeepsPrefixesWithTheirInstructionAndGoesOnAfterBadBytes) {
  std::vector<std::string> texts;
  for (const Instruction& each : disassemble(EM_X86_64, "\xf0\xff\x07\x06\xc3\x48", 0)) {
    texts.push_back(each.text);
  }
  EXPECT_THAT(texts, ElementsAre("lock incl (%rdi)", "(bad)", "retq", testing::_));
  EXPECT_THAT(test::error_of([] { disassemble(EM_RISCV, "", 0); }), HasSubstr("neither x86-64 nor aarch64"));
}

}  // namespace
}  // namespace pprofkit::symbolize
