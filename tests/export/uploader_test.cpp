#include "export/push/uploader.hpp"

#include <pprofkit/profile/raw_profile.hpp>

#include "export/push/upload_maker.hpp"
#include "export/upload_fixture.hpp"

namespace pprofkit::exports {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Uploading : public testing::Test {
 protected:
  void start() {
    uploader_.emplace(options_, warn_);
    uploader_->start();
  }

  // Each has a millisecond of its own.
  Upload upload_of(std::int64_t cpu) {
    profile::Profile profile = test::cpu_profile(cpu);
    profile.time_nanos = time_ += 1'000'000;
    return UploadMaker(options_, warn_).make(profile).at(0);
  }

  std::vector<std::int64_t> accepted() const {
    std::vector<std::int64_t> totals;
    for (const test::StandIn::Received& received : server_.received()) {
      totals.push_back(received.profile.total(1));
    }
    return totals;
  }

  std::vector<std::string> warnings() {
    const std::lock_guard lock(mutex_);
    return warnings_;
  }

  test::TempFolder folder_;
  test::StandIn server_;
  PushOptions options_{.url = server_.url(),
                       .service = "shop",
                       .timeout = 120s,
                       .first_backoff = 100us,
                       .patience = 120s,
                       .spool = folder_ / "spool"};
  std::int64_t time_ = base::unix_now_ns();
  std::mutex mutex_;
  std::vector<std::string> warnings_;
  Warn warn_ = [this](const std::string& message) {
    const std::lock_guard lock(mutex_);
    warnings_.push_back(message);
  };
  std::optional<Uploader> uploader_;
};

TEST_F(Uploading, PassingFaultsAreRetriedAndNothingArrivesTwice) {
  server_.fail_next({{429}, {500}, {408}, {503}, {504}});
  start();
  uploader_->add(upload_of(1));
  uploader_->add(upload_of(2));
  const Uploader::Counts counts = uploader_->finish();
  EXPECT_THAT(accepted(), ElementsAre(1, 2));
  EXPECT_EQ(server_.request_times().size(), 7U);
  EXPECT_EQ(counts.lost + counts.waiting, 0);
  EXPECT_TRUE(std::filesystem::is_empty(options_.spool));
}

TEST_F(Uploading, ARefusalIsReportedAndNotRetried) {
  server_.fail_next({{400, "too many labels"}, {401}, {403}, {413}, {422}});
  start();
  for (int cpu = 1; cpu <= 6; ++cpu) {
    uploader_->add(upload_of(cpu));
  }
  uploader_->finish();
  EXPECT_THAT(accepted(), ElementsAre(6));
  EXPECT_THAT(warnings(), Contains(HasSubstr("is lost: it answered 400 (too many labels)")));
  EXPECT_THAT(warnings(), Contains(HasSubstr("lost 5 uploads")));
}

TEST_F(Uploading, AnUploadThatAlwaysFailsIsGivenUpAfterTenRetries) {
  server_.fail_next(std::vector<test::StandIn::Fault>(11, {500}));
  start();
  uploader_->add(upload_of(1));
  uploader_->add(upload_of(2));
  uploader_->finish();
  EXPECT_THAT(accepted(), ElementsAre(2));
  EXPECT_THAT(warnings(), Contains(HasSubstr("is lost after 10 retries")));
}

TEST_F(Uploading, RetryAfterIsObeyed) {
  server_.fail_next({{.status = 429, .retry_after = "1"}});
  start();
  uploader_->add(upload_of(1));
  uploader_->finish();
  ASSERT_THAT(accepted(), ElementsAre(1));
  EXPECT_GE(server_.request_times()[1] - server_.request_times()[0], 1s);
}

TEST_F(Uploading, AnOutageIsBridgedInOrder) {
  server_.go_away();
  start();
  for (int cpu = 1; cpu <= 3; ++cpu) {
    uploader_->add(upload_of(cpu));
  }
  ASSERT_TRUE(test::eventually([&] { return !warnings().empty(); }));
  server_.come_back();
  uploader_->finish();
  EXPECT_THAT(accepted(), ElementsAre(1, 2, 3));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("will try again: no connection")));
}

TEST_F(Uploading, ASilentServerHoldsUpNeitherAddingNorFinishing) {
  server_.fail_next(std::vector<test::StandIn::Fault>(2));
  options_.first_backoff = Schedule::longest_backoff;
  options_.timeout = 300ms;
  options_.patience = 1ms;
  start();
  uploader_->add(upload_of(1));
  ASSERT_TRUE(test::eventually([&] { return !warnings().empty(); }));
  uploader_->add(upload_of(2));
  EXPECT_EQ(uploader_->finish().waiting, 2);
  EXPECT_THAT(warnings(), Contains(HasSubstr("left 2 uploads unsent")));
}

// The server can recognise a copy only by its series, time and ID.
TEST_F(Uploading, AnUploadStoredWithoutAnAnswerIsRepeatedExactlyAndTheDoubtIsReported) {
  server_.fail_next({{.stores = true}});
  options_.timeout = 500ms;
  options_.first_backoff = 10ms;
  start();
  uploader_->add(upload_of(1));
  ASSERT_TRUE(test::eventually([&] { return server_.copy_count() > 0; }));
  EXPECT_THAT(accepted(), ElementsAre(1));
  EXPECT_THAT(server_.refusals(), IsEmpty());
  EXPECT_THAT(warnings(), Contains(HasSubstr("may have stored the upload")));
}

TEST_F(Uploading, WhatIsLeftGoesLaterButOnlyToItsOwnServerAndHoldsNoSecret) {
  options_.token = "t0ken";
  Uploader(options_, warn_).add(upload_of(1));
  EXPECT_THAT(read_file(*std::filesystem::directory_iterator(options_.spool)),
              testing::Not(HasSubstr("t0ken")));
  options_.token.clear();

  const test::StandIn other;
  EXPECT_THAT(test::run_pprofkit({"push", "--url", other.url(), "--spool", options_.spool}).output,
              HasSubstr("sent 0 uploads"));
  EXPECT_THAT(test::run_pprofkit({"push", "--url", server_.url(), "--spool", options_.spool}).output,
              HasSubstr("sent 1 upload"));
  Uploader(options_, warn_).add(upload_of(2));
  start();
  uploader_->finish();
  EXPECT_THAT(accepted(), ElementsAre(1, 2));
}

TEST_F(Uploading, TwoUploadersOnOneSpoolSendEachOnce) {
  Uploader second(options_, warn_);
  for (int cpu = 1; cpu <= 20; ++cpu) {
    second.add(upload_of(cpu));
  }
  second.start();
  start();
  second.finish();
  uploader_->finish();
  EXPECT_EQ(server_.total("cpu"), 210);
  EXPECT_EQ(server_.request_times().size(), 20U);
}

TEST_F(Uploading, AFullSpoolDropsItsOldestAndSaysSo) {
  const std::filesystem::path foreign = folder_.write("spool/notes.upload", std::string(9999, 'x'));
  options_.spool_bytes = static_cast<std::int64_t>(upload_of(1).body.size() + 100) * 5 / 2;
  uploader_.emplace(options_, warn_);
  for (int cpu = 1; cpu <= 5; ++cpu) {
    uploader_->add(upload_of(cpu));
  }
  uploader_->start();
  EXPECT_EQ(uploader_->finish().lost, 3);
  EXPECT_THAT(accepted(), ElementsAre(4, 5));
  EXPECT_THAT(warnings(), Contains(HasSubstr("is full")));
  EXPECT_TRUE(exists(foreign));
}

TEST_F(Uploading, ALargeSpoolKeepsToItsSizeAndItsOrder) {
  constexpr std::int64_t room = 100'000;
  Spool spool(options_.spool, "url", "", room);
  std::int64_t oldest = 0;
  for (int number = 0; number < 300; ++number) {
    oldest += spool.add({"/", "text", std::string(400, 'x'), number});
    std::int64_t bytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(options_.spool)) {
      bytes += static_cast<std::int64_t>(file.file_size());
    }
    ASSERT_LE(bytes, room);
    ASSERT_EQ(Spool::Claim(spool).read().value().profile_bytes, oldest);
  }
  EXPECT_EQ(spool.count(), 300 - oldest);
  EXPECT_GT(spool.count(), room / 450);
}

TEST_F(Uploading, ADamagedOrUnwritableSpoolIsReported) {
  Uploader(options_, warn_).add(upload_of(1));
  const std::filesystem::path file = *std::filesystem::directory_iterator(options_.spool);
  resize_file(file, file_size(file) - 1);
  start();
  EXPECT_EQ(uploader_->finish().lost, 1);
  EXPECT_THAT(warnings(), Contains(HasSubstr("was damaged")));

  options_.spool = folder_.write("file", "") / "spool";
  start();
  uploader_->add(upload_of(2));
  EXPECT_EQ(uploader_->finish().lost, 1);
  EXPECT_THAT(warnings(), Contains(HasSubstr("cannot be written: Not a directory")));
  EXPECT_THAT(server_.request_times(), IsEmpty());
}

TEST(Schedule, BacksOffFromHalfASecondToFiveMinutesAndNeverGivesUpOnAnOutage) {
  Schedule schedule(PushOptions().first_backoff);
  std::chrono::nanoseconds least = 500ms;
  for (int attempt = 0; attempt < 80; ++attempt) {
    const Schedule::Step step = schedule.after({}, {.verdict = Verdict::unreachable});
    EXPECT_TRUE(step.retry);
    EXPECT_GE(step.pause, least);
    EXPECT_LE(step.pause, std::min<std::chrono::nanoseconds>(least * 5 / 4, 5min));
    least = std::min<std::chrono::nanoseconds>(2 * least, 5min);
  }
}

// The other tests mean something only if the stand-in refuses what it should.
TEST_F(Uploading, TheStandInRefusesWhatBreaksARule) {
  const auto verdict = [&](const profile::Profile& profile, const std::string& name = "shop",
                           bool with_previous = false) {
    profile::RawProfile form{};
    form.profile = profile::encode_pprof(profile);
    form.previous_profile = with_previous ? form.profile : "";
    const std::string body = form.bytes();
    return PushClient(options_, warn_)
        .send({"/ingest?name=" + net::percent_encode(name), form.content_type(), body})
        .problem;
  };
  const auto filled = [](int samples, int name_bytes, bool labelled) {
    profile::Profile profile = test::empty_cpu_profile();
    profile::Builder builder(profile);
    for (int i = 0; i < samples; ++i) {
      test::add_cpu(builder, {std::to_string(i) + std::string(name_bytes, 'x')}, 1,
                    {{"id", std::to_string(labelled ? i : 0)}});
    }
    return profile;
  };
  const profile::Profile good = test::cpu_profile(1);
  EXPECT_THAT(verdict(good, "a b"), HasSubstr("400 (bad name"));
  EXPECT_THAT(verdict(good, "shop", true), HasSubstr("422 (prev_profile"));
  EXPECT_THAT(verdict(test::cpu_profile(-1)), HasSubstr("negative"));
  EXPECT_THAT(verdict(test::cpu_profile(1, {{"9", "a"}})), HasSubstr("invalid label name"));
  EXPECT_THAT(verdict(filled(16'001, 0, false)), HasSubstr("over 16000 samples"));
  EXPECT_THAT(verdict(filled(2501, 0, true)), HasSubstr("over 5000 active series"));
  EXPECT_THAT(verdict(filled(1, 70'000, false)), HasSubstr("over 65535 bytes"));
  EXPECT_THAT(verdict(filled(40, 60'000, false)), HasSubstr("429"));
  EXPECT_THAT(verdict(filled(80, 60'000, false)), HasSubstr("over 4 MiB"));
  EXPECT_EQ(verdict(good), "");
  EXPECT_THAT(verdict(good), HasSubstr("already has"));
}

}  // namespace
}  // namespace pprofkit::exports
