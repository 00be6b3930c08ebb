#include <pprofkit/profile/text.hpp>

#include "base/environment.hpp"
#include "report/formats.hpp"
#include "report/reports.hpp"
#include "run/run.hpp"

namespace pprofkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Formats : public ReportTest {
 protected:
  Formats() {
    profile::Profile profile = cpu_profile({{"main;serve+parse", 30, {{"tenant", "acme"}}},
                                            {"main;serve+reply;parse", 10, {{"tenant", "globex"}}},
                                            {"main;walk;walk;walk", 60}});
    profile.time_nanos = 1'626'441'030'000'000'000;
    profile.duration_nanos = 2'000'000'000;
    save("cpu.pprof", profile);
    std::string source;
    for (int line = 1; line <= 20; ++line) {
      source += "\tstatement(" + std::to_string(line) + ");\r\n";
    }
    // Older than the profile, or it would be marked as changed.
    const std::filesystem::path file = folder.write("checkout/walk.c", source);
    last_write_time(file, std::chrono::file_clock::from_sys(std::chrono::sys_seconds(std::chrono::hours(1))));
  }
};

struct Golden {
  std::string name;
  Arguments arguments;
};

class FormatText : public Formats, public testing::WithParamInterface<Golden> {};

// With PPROFKIT_UPDATE_EXPECTED=1 this rewrites the files instead; read the difference before committing it.
TEST_P(FormatText, IsAsExpected) {
  const std::filesystem::path file = source_dir() / "tests/report/expected" / GetParam().name;
  const std::string text = report(GetParam().arguments + Arguments{"cpu.pprof"});
  if (base::environment_variable("PPROFKIT_UPDATE_EXPECTED")) {
    write_file(file, text);
  }
  EXPECT_EQ(text, read_file(file));
}

INSTANTIATE_TEST_SUITE_P(
    , FormatText,
    testing::Values(Golden{"text", {}},
                    Golden{"trimmed",
                           {"-top", "-cum", "-nodecount", "2", "-nodefraction=0.2", "-ignore=reply"}},
                    Golden{"tree", {"--tree"}}, Golden{"peek", {"--peek=parse"}},
                    Golden{"traces", {"--traces"}}, Golden{"tags", {"--tags"}},
                    Golden{"list", {"--list", "walk|reply", "--source_path=checkout"}},
                    Golden{"raw", {"--raw"}}, Golden{"dot", {"--dot", "--nodecount=3"}},
                    Golden{"callgrind", {"--callgrind"}}, Golden{"folded", {"--folded"}},
                    Golden{"speedscope", {"--speedscope"}}, Golden{"json", {"--json", "--lines"}}),
    [](const auto& test) { return test.param.name; });

TEST_F(Formats, ProtoHoldsOnlyWhatTheFiltersLeave) {
  report({"--focus=reply", "-o", "out.pprof", "cpu.pprof"});
  const profile::Profile written = profile::read_pprof(folder / "out.pprof");
  EXPECT_EQ(stacks_of(written), (Stacks{{"main;serve;reply;parse", 10}}));
  EXPECT_FALSE(written.strings.find("walk"));
}

TEST_F(Formats, GraphvizDrawsTheGraph) {
  EXPECT_THAT(report({"--svg", "cpu.pprof"}), AllOf(HasSubstr("<svg"), HasSubstr(">walk</text>")));
  EXPECT_THAT(report({"--png", "cpu.pprof"}), StartsWith("\x89PNG"));
  report({"-o", "graph.pdf", "cpu.pprof"});
  EXPECT_THAT(read_file(folder / "graph.pdf"), StartsWith("%PDF"));
}

TEST_F(Formats, WithoutGraphvizOnlyDrawingFailsAndAnEarlierFileStays) {
  folder.write("graph.svg", "earlier");
  const auto without_path = [&](const Arguments& arguments) {
    return base::run_process({.arguments = Arguments{pprofkit_program(), "report", "cpu.pprof"} + arguments,
                              .environment = {{"PATH", folder.path()}},
                              .directory = folder.path()});
  };
  const base::ProcessResult drawn = without_path({"--svg", "-o", "graph.svg"});
  EXPECT_EQ(drawn.status, 2);
  EXPECT_THAT(drawn.errors, HasSubstr("install the package graphviz"));
  EXPECT_EQ(read_file(folder / "graph.svg"), "earlier");
  EXPECT_THAT(without_path({"--dot"}).output, StartsWith("digraph"));
}

TEST_F(Formats, CallgrindAnnotateFindsTheSameTotal) {
  save("odd.pprof", cpu_profile({{"main;a;a;b+a", 3}, {"", 2}, {"(1) x;b", 5}}));
  report({"--callgrind", "-o", "out", "cpu.pprof", "odd.pprof"});
  EXPECT_EQ(callgrind_totals(folder / "out"),
            (std::pair<std::int64_t, std::int64_t>{1'100'000'000, 1'100'000'000}));
}

TEST_F(Formats, ThoseWithoutNegativeValuesDoNotLoseThemInSilence) {
  save("base.pprof", cpu_profile({{"main;gone", 5}}));
  const Arguments difference{"--sample_index=0", "--base=base.pprof", "cpu.pprof"};
  EXPECT_THAT(report(difference + Arguments{"--callgrind"}),
              HasSubstr("events: samples_count increase decrease\nsummary: 105 100 5\n"));
  EXPECT_THAT(error_of_report(difference + Arguments{"--speedscope"}), HasSubstr("--drop_negative"));
  EXPECT_THAT(report(difference + Arguments{"--speedscope", "--drop_negative"}),
              HasSubstr("\"weights\":[30,10,60]"));
}

TEST_F(Formats, TheSummaryGivesAnExactPartOfASampledTotalAMargin) {
  profile::Profile profile{.sample_types = {{"alloc_objects", "count"}, {"alloc_space", "bytes"}},
                           .period_type = {"space", "bytes"},
                           .period = 1 << 20};
  profile::Builder builder(profile);
  const std::int64_t half = 100 << 20;
  builder.add_sample(std::vector{builder.add_frame("one_block")}, std::vector<std::int64_t>{1, half});
  builder.add_sample(std::vector{builder.add_frame("many_blocks")}, std::vector{half / 64, half});
  save("heap/mem.pprof", profile);
  run::write_run({.modes = {run::Mode::mem}}, folder / "heap/run.json");
  // The sampled half has 100 samples, so its standard error is 10%, and that of either share is 2.5 points.
  EXPECT_THAT(report({"--summary", "heap"}), AllOf(testing::ContainsRegex("50% \\+/- 5 [^\n]*one_block"),
                                                   testing::ContainsRegex("50% \\+/- 5 [^\n]*many_blocks")));
}

TEST_F(Formats, ColourIsOnlyForTerminals) {
  EXPECT_THAT(report({"cpu.pprof"}), Not(HasSubstr("\x1b")));
  const base::Command forced{.arguments = {pprofkit_program(), "report", folder / "cpu.pprof"},
                             .environment = {{"CLICOLOR_FORCE", "1"}, {"NO_COLOR", std::nullopt}}};
  EXPECT_THAT(base::run_process(forced).output, HasSubstr("\x1b[1m"));
}

class OddNames : public ReportTest {
 protected:
  OddNames() {
    profile::Profile profile = cpu_profile({});
    profile::Builder builder(profile);
    for (const std::string& name : names) {
      const std::vector stack{builder.add_frame(name, name, 1), builder.add_frame("main")};
      builder.add_sample(stack, std::vector<std::int64_t>{1, 1},
                         builder.add_labels(std::vector{builder.text_label(name, name)}));
      profile.comments.push_back(name);
    }
    // The encoder would mend the invalid byte, so it goes in afterwards.
    std::string bytes = encode_pprof(profile, profile::Compression::none);
    bytes[bytes.find("invalid?") + 7] = '\xff';
    folder.write("odd.pprof", bytes);
  }

  const std::vector<std::string> names{"say \"hi\" \\N\\",
                                       "operator<",
                                       "</script><b>&lt;",
                                       "two\nfn=(1) lines\r\x1b[31m",
                                       "invalid?",
                                       "# a;b \uFFFF",
                                       "big<" + std::string(20'000, '&') + ">"};
};

TEST_F(OddNames, EveryTextFormatIsValidUtf8WithNoControlCharacters) {
  for (const report::Format& format : report::all_formats()) {
    // --disasm needs a binary, and has such a test of its own.
    if (format.is_binary || format.name == "svg" || format.name == "disasm") {
      continue;
    }
    const std::string text =
        report({"--" + std::string(format.name) + (format.takes_pattern ? "=." : ""), "odd.pprof"});
    EXPECT_TRUE(is_valid_utf8(text)) << format.name;
    EXPECT_EQ(text.find_first_of("\r\x1b"), std::string::npos) << format.name;
    EXPECT_THAT(text, AllOf(HasSubstr("operator<"), Not(HasSubstr("\nfn=(1) lines")))) << format.name;
  }
}

TEST_F(OddNames, JsonGivesThemBackExactly) {
  for (const auto& [format, query] :
       {std::pair("--json", ".nodes[].name"), {"--speedscope", ".shared.frames[].name"}}) {
    report({format, "-o", "out", "odd.pprof"});
    const std::string found = output_of({"jq", "-r", query, folder / "out"});
    for (const std::string& name : names) {
      EXPECT_THAT(found, HasSubstr((name == "invalid?" ? "invalid\uFFFD" : name) + "\n")) << format;
    }
  }
}

TEST_F(OddNames, SvgShowsThemAsText) {
  const std::string svg = report({"--svg", "-o", "/dev/stdout", "odd.pprof"});
  EXPECT_THAT(svg, HasSubstr(">&lt;/script&gt;&lt;b&gt;&amp;lt;</text>"));
  EXPECT_THAT(svg, HasSubstr(">say &quot;hi&quot; \\N\\</text>"));
  EXPECT_THAT(svg, AllOf(Not(HasSubstr("<b>")), Not(HasSubstr("\uFFFF"))));
  EXPECT_EQ(run({"xmllint", "--nonet", "--noout", folder.write("graph.svg", svg)}).status, 0);
}

TEST_F(OddNames, FoldedStacksAndCallgrindKeepOneEntryForEach) {
  report({"--folded", "--hide=^main$", "-o", "folded", "odd.pprof"});
  const Top again = top({"folded"});
  EXPECT_EQ(again.rows.size(), names.size());
  EXPECT_EQ(again.rows.at("</script><b>&lt:"), (Cost{1, 1}));
  report({"--callgrind", "-o", "out", "odd.pprof"});
  EXPECT_EQ(callgrind_totals(folder / "out").second, names.size());
}

}  // namespace
}  // namespace pprofkit::test
