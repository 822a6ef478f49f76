#include <ranges>

#include "tests/session/rig.h"

namespace boldloop {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

RC_GTEST_PROP(TriggerClock, StrayKeysAndLostTriggersMoveNoOther, ()) {
  const double tr_s = *rc::gen::element(0.8, 1.0, 1.5, 2.0, 3.0);
  const double step_s = tr_s * *rc::gen::element(1.0, 1.0165, 0.99), start_s = 100;
  const int unsaved_count = *rc::gen::inRange(0, 5), count = 60;
  const int lost = *rc::gen::inRange(1, count - 3), lost_count = *rc::gen::inRange(0, 3);
  std::map<double, bool> keys;  // Whether each is the scanner's.
  for (int k = 0; k < count; ++k) {
    if (k < lost || k >= lost + lost_count)
      keys[start_s + (k * step_s) + (*rc::gen::inRange(0, 17) / 1000.0)] = true;
  }
  keys[start_s + ((*rc::gen::inRange(-5, count) + *rc::gen::element(0.35, 0.5, 0.65)) * step_s)] =
      false;

  TriggerClock clock;
  const double export_s = *rc::gen::inRange(0, 75) / 100.0 * tr_s;
  clock.expect(tr_s, unsaved_count, start_s + ((unsaved_count + 1) * step_s) + export_s);
  for (const double time_s : std::views::keys(keys)) {
    clock.add({time_s, time_s});
    static_cast<void>(clock.fit());
  }
  RC_ASSERT(clock.count() == count);
  for (int k = 0; k < count; ++k)
    RC_ASSERT(std::abs(clock.time_of(k) - start_s - (k * step_s)) < 0.13);
  const pb::RunClock run = clock.run_clock().value_or(pb::RunClock());
  const double end_s = (start_s + ((count - 1) * step_s) - run.start_s()) * run.rate();
  RC_ASSERT(std::abs(end_s - ((count - 1 - unsaved_count) * tr_s)) < 0.1);
}

TEST(TriggerClock, AStrayKeyOnTheGridIsKnownByTheFirstVolume) {
  TriggerClock clock;
  clock.expect(1, 0, 4.4);
  for (const double time_s : {0, 3, 4, 5, 6}) clock.add({time_s, time_s});
  EXPECT_EQ(clock.time_of(0), 3);
  EXPECT_EQ(clock.count(), 4);
}

TEST(Markers, ThoseOfOneMomentDoNotEndEachOther) {
  Markers markers;
  for (const auto& [time_s, name] : {std::pair(10, "rest"), {10, "face"}, {30, "rest"}}) {
    pb::ControlRequest marker;
    marker.set_time_s(time_s);
    marker.set_name(name);
    markers.add(marker);
  }
  EXPECT_THAT(markers.events(clock_from(4), kJournalFormat).list,
              ElementsAre(Event{6, 20, "face"}));
  EXPECT_THAT(markers.events(clock_from(4), 1).list, ElementsAre(Event{6, 0, "face"}));
}

// A stimulus program and its scanner, in the rig's time.
struct ScanRoom {
  Rig rig;
  std::string token = "token";
  bool follows_clock = false;
  double step_s = Rig::kTrSeconds, first_key_s = -1;
  std::set<int> lost{};  // NOLINT(readability-redundant-member-init): it may be left out.
  unsigned key_count = 0;
  std::vector<pb::ControlRequest> said{};  // NOLINT(readability-redundant-member-init)
  bool is_connected = true;

  void say(pb::ControlRequest request) {
    if (first_key_s < 0) first_key_s = rig.now_s();
    request.set_token(token);
    request.set_time_s(request.time_s() + rig.now_s() - first_key_s);
    said.push_back(request);
    if (is_connected) {
      EXPECT_EQ(rig.ask(request).error(), "");
    }
  }

  void press() {
    pb::ControlRequest request = request_to(Action::kTrigger);
    request.set_volume(key_count++);
    request.set_follows_clock(follows_clock);
    say(request);
  }

  void reconnect() {
    is_connected = true;
    for (pb::ControlRequest request : said) {
      request.set_age_s(std::max(0.0, rig.now_s() - first_key_s - request.time_s()));
      rig.ask(request);
    }
  }

  void mark(int run) {
    for (const Event& event : small_simulation().events(run).list) {
      pb::ControlRequest marker = request_to(Action::kMarker);
      marker.set_name(event.name);
      // Well inside a volume's time, so that no rounding decides its label.
      marker.set_time_s((event.onset_s - 0.5) * step_s / Rig::kTrSeconds);
      marker.set_duration_s(event.duration_s * step_s / Rig::kTrSeconds);
      say(marker);
    }
  }

  // Each volume comes, and is shown, just before the next trigger.
  void scan(int run, int end = Rig::kRunVolumes, int first = 0) {
    for (int k = first; k < end; ++k) {
      if (!lost.contains(k)) press();
      if (k == 0) mark(run);
      rig.wait(step_s - 0.01);
      rig.session().on_volume(rig.arrival(run, k));
      pb::ControlRequest shown = request_to(Action::kShown);
      shown.set_volume(k);
      say(shown);
      rig.wait(0.01);
    }
  }
};

std::string by_markers() {
  return with_model() +
         "session.runs = [{type = \"feedback\", events = \"markers\", volumes = 78, count = 3}]\n";
}

void expect_right_run(ScanRoom& room, unsigned number, int run) {
  const Schedule schedule(small_simulation().events(run), small_model().classes, Rig::kTrSeconds,
                          {4});
  for (const pb::Prediction& volume : room.rig.predictions(number)) {
    const int wanted = schedule.at(static_cast<int>(volume.volume())).class_index;
    ASSERT_EQ(volume.label(), wanted == kNoClass ? "" : small_model().classes[wanted])
        << volume.volume();
  }
  const pb::RunSummary summary = room.rig.status().runs(static_cast<int>(number) - 1);
  EXPECT_EQ(outcome_of(summary), Outcome::kComplete);
  EXPECT_EQ(room.rig.recorded().run(number)->stimulus.triggers.count(), Rig::kRunVolumes);
  EXPECT_NEAR(summary.acquisition_to_display_ms().worst(), 1000 * room.step_s, 30);
  EXPECT_EQ(room.rig.differing_count(), 0);
}

TEST(Triggers, AStrayKeyAndLostOnesShiftNoLabelAndNoDisplayTime) {
  ScanRoom room{Rig(by_markers())};
  room.lost = {20, 21};
  room.press();
  room.rig.wait(3);
  room.scan(4);
  expect_right_run(room, 1, 4);
  EXPECT_DOUBLE_EQ(room.rig.predictions(1).back().clock().start_s(), 3);
  EXPECT_THAT(room.rig.notices(NoticeKind::kTriggers), ElementsAre(HasSubstr("2 lost, 1 stray")));
}

TEST(Triggers, AStrayKeyThatStartedTheCuesOfAFileIsAnAlarm) {
  for (const bool follows_clock : {false, true}) {
    ScanRoom room{Rig(with_model() + plan_of("f"))};
    room.follows_clock = follows_clock;
    room.press();
    room.rig.wait(3);
    room.scan(0, 10);
    EXPECT_EQ(room.rig.notices(NoticeKind::kTriggers).size(), follows_clock ? 0 : 1);
    room.scan(0, Rig::kRunVolumes, 10);
    room.rig.wait(10);
    EXPECT_EQ(room.rig.history().runs.at(0).is_complete(), follows_clock);
  }
}

TEST(Triggers, ThreeLostInARowAreNoAlarm) {
  ScanRoom room{Rig(by_markers())};
  room.lost = {10, 11, 12};
  room.scan(4);
  expect_right_run(room, 1, 4);
  EXPECT_THAT(room.rig.notices(NoticeKind::kTriggers), ElementsAre(HasSubstr("3 lost, 0 stray")));
}

TEST(Triggers, UndeclaredDummiesOrALostFirstOneSetTheRunAside) {
  for (const int dummy_count : {3, 0}) {
    ScanRoom room{Rig(by_markers())};
    for (int k = 0; k < dummy_count; ++k) {
      room.press();
      room.rig.wait(Rig::kTrSeconds);
    }
    if (dummy_count == 0) room.lost = {0};
    room.scan(4);
    EXPECT_THAT(room.rig.notices(NoticeKind::kAborted),
                ElementsAre(HasSubstr(dummy_count > 0 ? "6 s early" : "2 s late")));
    EXPECT_THAT(room.rig.notices(NoticeKind::kTriggers),
                ElementsAre(HasSubstr("unsaved_triggers")));
  }
}

TEST(Markers, AFrameLateIsOnTime) {
  Markers markers;
  pb::ControlRequest marker;
  marker.set_name("face");
  for (const double time_s : {12.017, 36.3}) {
    marker.set_time_s(time_s);
    marker.set_duration_s(10);
    markers.add(marker);
  }
  const std::vector<Event> events = markers.events(clock_from(0), kJournalFormat).list;
  EXPECT_EQ(events.at(0), (Event{12, 10, "face"}));
  EXPECT_EQ(events.at(1).onset_s, 36.3);
}

TEST(Triggers, LabelsKeepToASlowScanner) {
  ScanRoom room{Rig(by_markers())};
  room.step_s = 1.0165 * Rig::kTrSeconds;
  room.scan(4);
  expect_right_run(room, 1, 4);
  EXPECT_THAT(room.rig.notices(NoticeKind::kPace), ElementsAre(HasSubstr("follow the triggers")));
}

TEST(Triggers, ALoneOneWaitsForASlowFirstVolumeButNotInSilence) {
  for (const int wait_s : {6, 40}) {
    ScanRoom room{Rig(with_model() + plan_of("f"))};
    room.press();
    room.rig.wait(wait_s);
    room.rig.scan(0, 20);
    EXPECT_EQ(room.rig.predictions(1).back().clock().token(), room.token);
    EXPECT_EQ(room.rig.notices(NoticeKind::kTriggers).size(), wait_s == 40 ? 1 : 0);
  }
}

TEST(Triggers, ADaemonThatReturnsLateTakesThemForItsRun) {
  ScanRoom room{Rig(by_markers())};
  room.is_connected = false;
  room.rig.crash();
  for (int k = 0; k < 6; ++k) {
    room.press();
    if (k == 0) room.mark(4);
    room.rig.wait(Rig::kTrSeconds);
  }
  room.rig.start();
  for (int k = 0; k < 6; ++k) room.rig.session().on_volume(room.rig.arrival(4, k));
  room.reconnect();
  room.scan(4, Rig::kRunVolumes, 6);
  expect_right_run(room, 1, 4);
  EXPECT_THAT(room.rig.notices(NoticeKind::kTriggers), IsEmpty());
}

TEST(Triggers, OneTokenServesRunAfterRunAcrossARestart) {
  ScanRoom room{Rig(by_markers())};
  room.scan(4);
  room.rig.crash();
  room.rig.wait(40.7);
  room.rig.start();
  room.reconnect();
  room.scan(5);
  room.rig.wait(20);
  room.scan(6);
  for (const int run : {4, 5, 6}) expect_right_run(room, run - 3, run);
  EXPECT_THAT(room.rig.notices(NoticeKind::kTriggers), IsEmpty());
}

TEST(Triggers, AFieldMapKeepsNoneOfTheNextScans) {
  ScanRoom room{Rig(plan_of("f") + with_region())};
  room.follows_clock = true;
  room.press();
  room.rig.scan_field_map();
  room.rig.wait(5);
  const double start_s = room.rig.now_s() - room.first_key_s;
  for (int k = 0; k < 20; ++k) {
    room.press();
    room.rig.wait(Rig::kTrSeconds);
    room.rig.session().on_volume(room.rig.arrival(0, k));
  }
  EXPECT_DOUBLE_EQ(room.rig.predictions(2).back().clock().start_s(), start_s);
  EXPECT_EQ(room.rig.history().run()->stimulus.triggers.count(), 20);
}

TEST(Triggers, ThoseOfAStalledRunStayItsOwnWithoutAToken) {
  ScanRoom room{Rig(by_markers()), ""};
  room.scan(4, 30);
  for (int k = 30; k < 40; ++k) {
    room.press();
    room.rig.wait(Rig::kTrSeconds);
  }
  for (int k = 30; k < 40; ++k) room.rig.session().on_volume(room.rig.arrival(4, k));
  room.scan(4, Rig::kRunVolumes, 40);
  expect_right_run(room, 1, 4);
}

}  // namespace
}  // namespace boldloop
