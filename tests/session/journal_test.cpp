#include "decode/model_file.h"
#include "tests/session/rig.h"

namespace boldloop {
namespace {

using testing::HasSubstr;

// Spoils the first record of a kind, after so many others.
void damage(FakeDisk& disk, bool (pb::Record::*is_kind)() const, int skipped_count) {
  for (const auto& entry : disk.entries()) {
    if (!(entry->record.*is_kind)() || skipped_count-- > 0) continue;
    // A record begins with its time, and what follows names its kind.
    pb::Record start;
    start.set_unix_time_s(entry->record.unix_time_s());
    const std::string head = entry->record.SerializeAsString().substr(0, start.ByteSizeLong() + 2);
    disk.bytes.at(disk.bytes.find(head) + 3) ^= 1;
    return;
  }
  FAIL() << "there is no such record";
}

TEST(Journal, WhatAFailedSyncLostIsWrittenAgain) {
  Rig rig(with_region());
  rig.scan(0, 5);
  rig.settle();
  rig.disk.fails_to_sync = true;
  rig.scan(0, 20, 5);
  rig.await(NoticeKind::kDiskFull);
  EXPECT_TRUE(rig.session().has_unwritten());
  rig.disk.fails_to_sync = false;
  rig.await(NoticeKind::kRecording);
  const History history = rig.recorded();
  ASSERT_EQ(history.runs.at(0).volumes().size(), 20);
  EXPECT_EQ(volume_of(*history.runs[0].volumes()[7]).bytes, rig.arrival(0, 7).volume.bytes);
}

TEST(Journal, AReadErrorIsNoTornTail) {
  Rig rig(with_region());
  rig.scan(0, 12);
  rig.crash();
  const std::string before = rig.disk.bytes;
  rig.disk.bad_byte = std::ssize(before) - 100;
  EXPECT_THAT([&] { rig.start(); }, is_refused_with("cannot be read at byte"));
  EXPECT_EQ(rig.disk.bytes, before);
  rig.disk.bad_byte = -1;
  rig.start();
  EXPECT_EQ(rig.status().run().volumes(), 12);
}

RC_GTEST_PROP(Journal, ACutCostsOnlyWhatCameAfterIt, ()) {
  FakeDisk disk;
  const auto file = std::make_shared<JournalFile>("fake", DiskUse::kAppend, disk.opener());
  file->scan();
  std::vector<std::size_t> ends{disk.bytes.size()};
  const auto payloads =
      *rc::gen::container<std::vector<std::string>>(rc::gen::nonEmpty<std::string>());
  for (const std::string& payload : payloads) {
    file->append({std::make_shared<Entry>(Entry{{}, std::make_shared<Payload>(payload)})});
    ends.push_back(disk.bytes.size());
  }
  disk.bytes.resize(*rc::gen::inRange(ends.front(), ends.back() + 1));
  const Entries left = disk.entries();
  RC_ASSERT(std::ssize(left) ==
            std::ranges::upper_bound(ends, disk.bytes.size()) - ends.begin() - 1);
  for (std::size_t i = 0; i < left.size(); ++i) RC_ASSERT(left[i]->payload->read() == payloads[i]);
}

TEST(Journal, ADamagedBeginningHidesNoRun) {
  Rig rig(plan_of("fff") + with_region());
  for (const int run : {0, 1, 2}) rig.scan_whole(run);
  rig.stop();
  for (const int left : {2, 1}) {
    damage(rig.disk, &pb::Record::has_run_begin, left - 1);
    const History history = rig.recorded();
    ASSERT_EQ(history.runs.size(), 3);
    for (const RunHistory& run : history.runs) {
      EXPECT_TRUE(run.is_kept());
      EXPECT_EQ(run.begin.planned_run(), run.number);
      EXPECT_EQ(run.volume_count, Rig::kRunVolumes);
    }
    EXPECT_EQ(rig.differing_count(), 0);
  }
}

TEST(Journal, ARunWhoseBeginningIsLostInACrashGivesNoFeedback) {
  Rig rig(plan_of("ff") + with_region());
  rig.scan_whole(0);
  rig.scan(1, 20);
  rig.crash();
  damage(rig.disk, &pb::Record::has_run_begin, 1);
  rig.heard.clear();
  rig.start();
  rig.scan(1, Rig::kRunVolumes, 20);
  rig.wait(30);
  EXPECT_EQ(rig.feedback_count(2), 0);
  EXPECT_THAT(rig.predictions(2).at(0).detail(), HasSubstr("Scan it again"));
  EXPECT_EQ(rig.status().next_planned_run(), 2);
}

TEST(Journal, ALostModelRenumbersNoOther) {
  Rig rig(with_model() + "feedback.target = \"face\"\n");
  rig.ctl(Action::kLoad, 0, scratch_file("again.model", serialise(small_model())));
  rig.scan_whole(4);
  rig.stop();
  damage(rig.disk, &pb::Record::has_model, 0);
  EXPECT_EQ(rig.recorded().next_model(), 2);
  EXPECT_EQ(rig.differing_count(), 0);
}

TEST(Journal, DamagedVoxelsOrADamagedModelStopNoSession) {
  Rig rig(plan_of("ttf"));
  for (const int run : {0, 1}) rig.scan_whole(run);
  const std::string model = rig.history().models.rbegin()->second->payload->read();
  rig.stop();
  for (const std::string& payload : {model, rig.arrival(1, 30).volume.bytes})
    rig.disk.bytes.at(rig.disk.bytes.find(payload) + 100) ^= 1;
  rig.start();
  rig.settle();
  EXPECT_THAT(rig.status().model().runs(), testing::ElementsAre(1, 2));
  EXPECT_EQ(rig.notices(NoticeKind::kDamaged).size(), 1);
  EXPECT_THAT([&] { return rig.differing_count(); },
              is_refused_with("run 2: fake/journal: is damaged"));
}

TEST(Resuming, AFailedStartIsNoCrash) {
  Rig rig(with_region());
  rig.stop();
  const std::string before = rig.disk.bytes;
  rig.fail_to_start();
  EXPECT_EQ(rig.disk.bytes, before);
  rig.wait(60);
  rig.start();
  EXPECT_EQ(rig.history().resume_from_unix_time_s(), std::nullopt);
}

TEST(Resuming, ACrashBringsInNothingFromBeforeTheLastCleanStart) {
  Rig rig(with_region());
  rig.scan_whole(0);
  rig.stop();
  rig.wait(600);
  rig.start();
  const double started_s = rig.history().id + 600 + 30 + (Rig::kRunVolumes * Rig::kTrSeconds);
  rig.crash();
  rig.wait(10);
  rig.start();
  EXPECT_NEAR(rig.history().resume_from_unix_time_s().value_or(0), started_s, 0.01);
  rig.crash();
  rig.wait(1801);
  rig.start();
  EXPECT_EQ(rig.history().resume_from_unix_time_s(), std::nullopt);
}

}  // namespace
}  // namespace boldloop
