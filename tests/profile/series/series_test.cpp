#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/differences.hpp>
#include <pprofkit/profile/pprof.hpp>
#include <pprofkit/profile/profile_pool.hpp>
#include <pprofkit/profile/raw_profile.hpp>

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "support/testing.hpp"

namespace pprofkit::profile {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

struct Row {
  std::string stack;  // Root first, joined by ';'.
  std::vector<std::int64_t> values;
  SeriesLabels labels;
};

Profile make(const std::string& types, const std::vector<Row>& rows) {
  Profile profile{.period_type = {"cpu", "nanoseconds"}, .period = 4'000'000};
  for (const std::string& type : base::split(types, ',')) {
    profile.sample_types.push_back({type, "own"});
  }
  Builder builder(profile);
  for (const Row& row : rows) {
    std::vector<LocationId> stack;
    for (const std::string& name : base::split(row.stack, ';')) {
      stack.insert(stack.begin(), builder.add_frame(name));
    }
    std::vector<Label> labels{builder.number_label("bytes", row.values[0])};
    for (const auto& [key, text] : row.labels) {
      labels.push_back(builder.text_label(key, text));
    }
    builder.add_sample(stack, row.values, builder.add_labels(labels));
  }
  return profile;
}

std::string heap(std::int64_t allocated, std::int64_t in_use) {
  return encode_pprof(make("alloc_space,inuse_space", {{"main", {allocated, in_use}}}));
}

class SeriesTest : public testing::Test {
 protected:
  using Folded = std::map<std::string, std::string>;

  Folded take() { return std::exchange(folded_, {}); }

  Folded convert(const std::string& types, const std::vector<Row>& rows) {
    parser_.convert({1, 2}, make(types, rows));
    return take();
  }

  Folded parse(RawProfile& raw) {
    raw.parse(sink_, {.labels = {{"__name__", "app"}}});
    return take();
  }

  Folded folded_;
  Series last_;
  SeriesSink sink_ = [this](const Series& series) {
    folded_[series.key()] += series.tree.folded();
    last_ = series;
  };
  SeriesParser parser_{{.sink = sink_, .spy_name = "spy", .labels = {{"__name__", "app"}}}};
};

TEST_F(SeriesTest, EachConfiguredTypeAndSetOfTextLabelsIsOneTree) {
  parser_.config().labels["region"] = "eu";
  EXPECT_THAT(
      convert("samples,cpu", {{"main;a", {1, 9}},
                              {"main;;a", {2, 9}},
                              {"main;b", {0, 9}},
                              {"main", {4, 9}, {{"k", "v"}, {"region", "us"}}}}),
      ElementsAre(Pair("app.cpu{k=v,region=eu}", "main 4\n"), Pair("app.cpu{region=eu}", "main;a 3\n")));
  EXPECT_EQ(last_.sample_rate, 250);
  EXPECT_EQ(last_.units, "samples");
  EXPECT_EQ(last_.spy_name, "spy");
  EXPECT_EQ(last_.time.end_nanos, 2);
}

TEST_F(SeriesTest, AConfigReplacesTheDefaults) {
  parser_.config().sample_types = {{"cpu", {.aggregation = Aggregation::average}}};
  EXPECT_THAT(convert("samples,cpu", {{"main", {1, 9}}}), ElementsAre(Pair("app.cpu{}", "main 9\n")));
  EXPECT_EQ(last_.units, "own");
  EXPECT_EQ(last_.sample_rate, 0);
  EXPECT_EQ(last_.aggregation, Aggregation::average);
}

TEST_F(SeriesTest, InlinedCallsAreExpandedAndThePeriodHasAUnit) {
  Profile profile = make("samples", {{"main;outer", {1}}});
  profile.period_type.unit = "milliseconds";
  profile.period = 3;
  std::vector<Line>& lines = profile.locations[profile.samples[0].stack[0]].lines;
  lines.insert(lines.begin(), Line{Builder(profile).add_function("inner")});
  parser_.parse({}, encode_pprof(profile));
  EXPECT_EQ(last_.tree.folded(), "main;outer;inner 1\n");
  EXPECT_EQ(last_.tree.find({"main", "outer"})->total, 1);
  EXPECT_EQ(last_.tree.find({"main", "inner"}), nullptr);
  EXPECT_EQ(last_.sample_rate, 333);
}

TEST_F(SeriesTest, AnExemplarAlsoCountsInItsBaseSeries) {
  const std::vector<Row> rows{{"a", {1}}, {"a", {2}, {{"profile_id", "x"}}}};
  EXPECT_THAT(convert("samples", rows),
              ElementsAre(Pair("app.cpu{profile_id=x}", "a 2\n"), Pair("app.cpu{}", "a 3\n")));
  parser_.config().skip_exemplars = true;
  EXPECT_THAT(convert("samples", rows), ElementsAre(Pair("app.cpu{}", "a 3\n")));
}

TEST_F(SeriesTest, CumulativeTypesGiveGrowthAndARestartAnEmptyTree) {
  const auto next = [&](std::int64_t allocated, std::int64_t in_use) {
    parser_.parse({}, heap(allocated, in_use));
    return take();
  };
  EXPECT_THAT(next(100, 80), ElementsAre(Pair("app.inuse_space{}", "main 80\n")));
  EXPECT_THAT(next(250, 60),
              ElementsAre(Pair("app.alloc_space{}", "main 150\n"), Pair("app.inuse_space{}", "main 60\n")));
  EXPECT_THAT(next(40, 30),
              ElementsAre(Pair("app.alloc_space{}", ""), Pair("app.inuse_space{}", "main 30\n")));
  EXPECT_THAT(next(45, 0), ElementsAre(Pair("app.alloc_space{}", "main 5\n")));
  parser_.reset();
  EXPECT_THAT(next(50, 0), IsEmpty());
}

TEST_F(SeriesTest, DifferencesAreNotTakenTwice) {
  Profile interval = decode_pprof(heap(100, 0));
  mark_as_differences(interval);
  parser_.remember(interval);
  for (int count = 0; count < 2; ++count) {
    parser_.convert({}, interval);
    EXPECT_THAT(take(), ElementsAre(Pair("app.alloc_space{}", "main 100\n")));
  }
}

TEST_F(SeriesTest, GrowthIsByNodeWhateverAppearsOrVanishes) {
  convert("delay",
          {{"m;gone", {1}}, {"m;same", {5}}, {"m;fell", {5}}, {"m;fell;under", {1}}, {"m;grew", {5}}});
  EXPECT_THAT(
      convert("delay",
              {{"m;new", {7}}, {"m;grew", {8}}, {"m;fell;under", {9}}, {"m;fell", {4}}, {"m;same", {5}}}),
      ElementsAre(Pair("app.mutex_duration{}", "m;grew 3\nm;new 7\n")));
  EXPECT_EQ(last_.tree.total(), 10);
  EXPECT_EQ(last_.tree.nodes().size(), 4U);
}

TEST_F(SeriesTest, SeriesAreKnownByTextAndForgottenWhenMissing) {
  const auto row = [](const std::string& tenant, std::int64_t value) {
    return Row{"f", {value}, {{"t", tenant}}};
  };
  convert("delay", {row("a", 10), row("b", 100)});
  EXPECT_THAT(convert("delay", {row("c", 1), row("b", 103)}),
              ElementsAre(Pair("app.mutex_duration{t=b}", "f 3\n")));
  EXPECT_THAT(convert("delay", {row("a", 50), row("c", 2)}),
              ElementsAre(Pair("app.mutex_duration{t=c}", "f 1\n")));
}

TEST_F(SeriesTest, AFailingSinkLeavesTheBaselines) {
  convert("delay", {{"f", {10}}});
  parser_.config().sink = [](const Series&) { throw Error("full"); };
  EXPECT_EQ(test::error_of([&] { convert("delay", {{"f", {20}}}); }), "full");
  parser_.config().sink = sink_;
  EXPECT_THAT(convert("delay", {{"f", {30}}}), ElementsAre(Pair("app.mutex_duration{}", "f 20\n")));
}

TEST_F(SeriesTest, ARawProfileSurvivesItsForm) {
  RawProfile sent;
  EXPECT_EQ(sent.bytes(), "");
  EXPECT_THAT(parse(sent), IsEmpty());
  sent.profile = heap(250, 60);
  sent.previous_profile = heap(100, 80);
  sent.sample_types = {{"alloc_space", {"b", "allocated", Aggregation::average, true, true}},
                       {"inuse_space", {}}};
  EXPECT_EQ(sent.content_type(), "binary/octet-stream");

  RawProfile received;
  received.raw_data = sent.bytes();
  received.form_content_type = sent.content_type();
  EXPECT_THAT(received.raw_data, HasSubstr(R"(name="prev_profile"; filename="profile.pprof")"));
  EXPECT_THAT(parse(received),
              ElementsAre(Pair("app.allocated{}", "main 150\n"), Pair("app.inuse_space{}", "main 60\n")));
  EXPECT_EQ(received.sample_types, sent.sample_types);

  const std::size_t closing = received.raw_data.size() - 2;
  for (std::size_t size = 1; size < closing; ++size) {
    received.raw_data = sent.bytes().substr(0, size);
    EXPECT_THAT(test::error_of([&] { parse(received); }), HasSubstr("boundary")) << size;
  }
}

TEST_F(SeriesTest, ARawProfileReadsOtherWritersFormsAndBareProfiles) {
  RawProfile raw;
  raw.raw_data = heap(1, 2);
  EXPECT_THAT(parse(raw), ElementsAre(Pair("app.inuse_space{}", "main 2\n")));
  raw.form_content_type = "Multipart/Form-Data; charset=x; Boundary=\"a b\"";
  raw.raw_data =
      "preamble\r\n--a b\r\ncontent-type: x\r\n"
      "content-disposition: form-data; filename=\"p\"; name=profile\r\n\r\n" +
      heap(4, 0) + "\r\n--a b--";
  EXPECT_THAT(parse(raw), ElementsAre(Pair("app.alloc_space{}", "main 3\n")));
}

TEST_F(SeriesTest, PushChainsRawProfilesAndHandsOnTheBaseline) {
  RawProfile first;
  first.skip_exemplars = true;
  first.sample_types = {{"alloc_space", {.cumulative = true}}};
  EXPECT_EQ(first.push(heap(1, 1), false), nullptr);
  const std::shared_ptr<RawProfile> second = first.push(heap(100, 80), true);
  EXPECT_EQ(second->previous_profile, first.profile);
  EXPECT_FALSE(second->skip_exemplars);
  EXPECT_THAT(parse(first), IsEmpty());

  const std::shared_ptr<RawProfile> third = second->push(heap(250, 60), true);
  second->previous_profile = "never read";
  EXPECT_THAT(parse(*second), ElementsAre(Pair("app.alloc_space{}", "main 150\n")));
  EXPECT_EQ(second->push("", false), third);
}

TEST(SampleTypes, JsonHasPyroscopesMembersAndIsChecked) {
  const SampleTypeConfigs expected{{"a", {.display_name = "b", .cumulative = true}}};
  EXPECT_EQ(sample_types_from_json(
                "\xef\xbb\xbf{\"a\": {\"display-name\": \"b\",\r\n\"cumulative\": true, \"new\": 1}}"),
            expected);
  for (const char* json :
       {"[]", "{", R"({"a": 1})", R"({"a": {"sampled": "yes"}})", R"({"a": {"aggregation": "max"}})"}) {
    EXPECT_THAT(test::error_of([&] { sample_types_from_json(json); }), HasSubstr("sample type config"))
        << json;
  }
}

TEST(ProfilePool, ReusesMemoryAndLeavesNothingBehind) {
  const Profile* first = nullptr;
  with_decoded_pprof(encode_pprof(make("a,b,c", {{"x;y", {1, 2, 3}, {{"k", "v"}}}})),
                     [&](const Profile& profile) { first = &profile; });
  with_decoded_pprof(heap(5, 6), [&](const Profile& outer) {
    with_decoded_pprof(heap(7, 8), [&](const Profile& inner) { EXPECT_EQ(inner.total(0), 7); });
    EXPECT_EQ(&outer, first);
    EXPECT_EQ(encode_pprof(outer), encode_pprof(decode_pprof(heap(5, 6))));
  });
}

TEST(Differences, AgreeWithTheSeriesParserOnRealSnapshots) {
  SKIP_WITHOUT_SHARED("profiles/parca");
  const Profile before = read_pprof(test::shared_dir() / "profiles/parca/1644509272337470000.pb.gz");
  const Profile after = read_pprof(test::shared_dir() / "profiles/parca/1644509299337903000.pb.gz");
  const std::int64_t expected = after.total(1) - before.total(1);
  ASSERT_GT(expected, 0);
  const Profile growth = growth_since(after, before);
  EXPECT_EQ(growth.total(1), expected);
  EXPECT_EQ(growth.total(3), after.total(3));
  EXPECT_TRUE(is_cumulative(after));
  EXPECT_FALSE(is_cumulative(growth));

  std::map<std::string, std::int64_t> totals;
  SeriesParser parser({.sink = [&](const Series& series) { totals[series.key()] = series.tree.total(); }});
  parser.remember(before);
  parser.convert({}, after);
  EXPECT_EQ(totals["alloc_space{}"], expected);
}

TEST(Differences, CoverTheTimeSinceThePreviousProfileEnded) {
  Profile before = make("delay", {});
  before.time_nanos = 1000;
  before.duration_nanos = 10;
  Profile after = before;
  after.duration_nanos = 25;
  const Profile growth = growth_since(after, before);
  EXPECT_EQ(growth.time_nanos, 1010);
  EXPECT_EQ(growth.duration_nanos, 15);
}

}  // namespace
}  // namespace pprofkit::profile
