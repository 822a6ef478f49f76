// A live session against the mistakes of a tired operator.
#include <fmt/format.h>

#include "decode/model_file.h"
#include "tests/session/rig.h"

namespace boldloop {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Path renamed_events(int run, const std::string& name, const std::string& rest_name = "") {
  Events events = small_simulation().events(run);
  for (const Event& block : small_simulation().events(run).list) {
    if (!rest_name.empty())
      events.list.push_back({block.onset_s + block.duration_s, 12, rest_name});
    if (!rest_name.empty() && block.onset_s == 12) events.list.push_back({0, 12, rest_name});
  }
  for (Event& event : events.list) event.name = name.empty() ? event.name : name;
  return scratch_file("renamed.tsv", to_tsv(events));
}

std::string one_run_of(const Path& events) {
  return fmt::format("session.runs = [{{type = \"feedback\", events = {}}}]\n", toml_path(events));
}

// Two blocks of its second run have each other's names, until that file is written again.
std::string plan_with_wrong_events() {
  std::string plan = plan_of("ttf");
  Events swapped = small_simulation().events(1);
  std::swap(swapped.list[0].name, swapped.list[1].name);
  write_file(events_file(1), to_tsv(swapped));
  return plan;
}

Model unfit_model() {
  Model model = small_model();
  for (TrainedReadout& each : model.readouts) each.training.confusion.setConstant(9);
  return model;
}

std::vector<double> probabilities_of(const Rig& rig, unsigned run) {
  std::vector<double> found;
  for (const pb::Prediction& volume : rig.predictions(run)) {
    if (volume.probabilities().contains("face")) found.push_back(volume.probabilities().at("face"));
  }
  return found;
}

TEST(NoFeedback, EventsThatNameNoClassAreRefusedBeforeTheScan) {
  const std::string plan = one_run_of(renamed_events(4, "induction"));
  EXPECT_THAT([&] { Rig(with_model() + plan); }, is_refused_with("none of its events (induction)"));
  Rig rig(with_model() + plan + "feedback.target = \"face\"\n");
  EXPECT_THAT(rig.ctl(Action::kTarget).status().obstacle(), HasSubstr("no target"));
  rig.scan_whole(4);
  EXPECT_THAT(rig.notices(NoticeKind::kNoFeedback), ElementsAre(HasSubstr("induction")));
  EXPECT_THAT(rig.notices(NoticeKind::kAborted), ElementsAre(HasSubstr("gave no feedback")));
  EXPECT_EQ(rig.status().next_planned_run(), 1);
}

TEST(NoFeedback, MarkersThatNameNoClassRaiseAnAlarmDuringTheRun) {
  Rig rig(with_model() + "session.events = \"markers\"\n");
  pb::ControlRequest marker = request_to(Action::kMarker);
  marker.set_name("induction");
  marker.set_time_s(12);
  marker.set_duration_s(24);
  rig.ask(marker);
  rig.scan(4, 40);
  EXPECT_EQ(rig.notices(NoticeKind::kNoFeedback).size(), 1);
}

TEST(NoFeedback, AModelOfTrialsAnswersEventsOfAnyName) {
  Settings settings;
  settings.features.samples = "trials";
  Rig rig(with_model(train_small_model(settings)) + one_run_of(renamed_events(4, "induction")) +
          "feedback.target = \"face\"\nfeedback.accept_unfit = true\n");
  rig.scan_whole(4);
  EXPECT_EQ(rig.feedback_count(1), 4);
}

TEST(NoFeedback, AfterFailedTrainingTheRunKeepsItsPlace) {
  Rig rig(plan_of("tf"));
  EXPECT_THAT(rig.notices(NoticeKind::kBadPlan), ElementsAre(HasSubstr("one block")));
  rig.scan_whole(0);
  EXPECT_THAT(rig.status().obstacle(), HasSubstr("no trained model"));
  rig.scan_whole(1);
  EXPECT_EQ(rig.notices(NoticeKind::kNoFeedback).size(), 1);
  EXPECT_EQ(rig.status().next_planned_run(), 2);
}

TEST(NoFeedback, AnUnfitModelGivesNoneUntilItIsAccepted) {
  Rig rig(with_model(unfit_model()) + plan_of("ff"));
  EXPECT_THAT(rig.status().obstacle(), HasSubstr("too near to chance"));
  rig.scan(0, 30);
  EXPECT_EQ(status_of(rig.predictions(1).back()), Status::kUnfit);
  EXPECT_EQ(rig.feedback_count(1), 0);
  rig.ctl(Action::kAccept);
  rig.scan(0, Rig::kRunVolumes, 30);
  EXPECT_GT(rig.feedback_count(1), 20);
  rig.scan_whole(1);
  EXPECT_GT(rig.feedback_count(2), 40);
  EXPECT_EQ(rig.differing_count(), 0);
}

TEST(Baseline, TooLittleRestIsANotice) {
  const Path endless = scratch_file("endless.tsv", to_tsv({"", {{10, 200, "face"}}}));
  Rig tiring(with_model() + one_run_of(endless));
  EXPECT_THAT(tiring.notices(NoticeKind::kBaseline), ElementsAre(HasSubstr("planned run 1")));
  tiring.scan(4, 3);
  EXPECT_THAT(tiring.notices(NoticeKind::kBaseline).at(1), HasSubstr("against a running baseline"));
}

TEST(Baseline, ALoadedModelBringsItsNamesForRest) {
  Model model = small_model();
  model.settings.labels.rest = {"fixation"};
  Rig loaded(with_model() + one_run_of(renamed_events(4, "", "Fixation")));
  loaded.ctl(Action::kLoad, 0, scratch_file("fixation.model", serialise(model)));
  loaded.scan_whole(4);
  Rig plain(with_model() + one_run_of(events_file(4)));
  plain.scan_whole(4);
  EXPECT_EQ(probabilities_of(loaded, 1), probabilities_of(plain, 1));
}

TEST(Preflight, WhatTrainingWouldRefuseIsRefusedFirst) {
  const auto start = [](const std::string& config) { return [config] { Rig{config}; }; };
  EXPECT_THAT(start(plan_of("ttf") + "atlas.regions = [\"Fusifrom\"]\n"),
              is_refused_with("atlas.regions"));
  EXPECT_THAT(start(plan_of("ttf") + "session.classes = [\"face\", \"hose\"]\n"),
              is_refused_with("\"hose\""));
  const std::string many =
      fmt::format("session.runs = [{{type = \"training\", events = {}, count = 250}}]\n",
                  toml_path(events_file(0)));
  EXPECT_THAT(start(many + "run.tr_s = 2\n"), is_refused_with("limit of 10000"));
  Rig rig(many);
  rig.scan(0, 1);
  rig.await(NoticeKind::kBadPlan);
  EXPECT_THAT(rig.notices(NoticeKind::kBadPlan), ElementsAre(HasSubstr("limit of 10000")));
}

TEST(Preflight, ACopyOfARegionIsNoSecondOne) {
  EXPECT_THAT(
      [] {
        Rig("feedback.kind = \"difference\"\nfeedback.regions = [\"right.nii\", \"copy.nii\"]");
      },
      is_refused_with("one mask twice"));
}

TEST(Correction, IsRecordedAndAppliedToTheRecordedVolumes) {
  const std::string right =
      plan_of("ttff") +
      "run.discard_volumes = 3\npreprocess.fwhm_mm = 4\nfeedback.accept_unfit = true\n";
  Rig clean(right), corrected(plan_of("ttff"));
  for (const int run : {0, 1}) {
    clean.scan_whole(run);
    corrected.scan_whole(run);
  }
  corrected.stop();
  corrected.start(right);
  corrected.settle();
  EXPECT_THAT(corrected.notices(NoticeKind::kCorrected),
              ElementsAre(HasSubstr("run.discard_volumes from 0 to 3")));
  clean.scan_whole(2);
  corrected.scan_whole(2);
  EXPECT_EQ(probabilities_of(corrected, 3), probabilities_of(clean, 3));
  EXPECT_GT(corrected.feedback_count(3), 40);
  EXPECT_EQ(corrected.differing_count(), 0);

  corrected.stop();
  EXPECT_THAT([&] { corrected.start(plan_of("ttff")); },
              is_refused_with("preprocess.fwhm_mm = 4, not 5"));
  EXPECT_THAT([&] { corrected.start(right + "session.participant = \"p02\"\n"); },
              is_refused_with("p02"));
  corrected.start(right);
  EXPECT_EQ(corrected.status().state(), "waiting");
}

TEST(Correction, ATrainingRunsMendedEventsAreTrainedOn) {
  Rig rig(plan_with_wrong_events());
  for (const int run : {0, 1}) rig.scan_whole(run);
  const double before = rig.status().model().accuracy();
  rig.stop();
  rig.start(plan_of("ttf"));
  rig.settle();
  EXPECT_THAT(rig.notices(NoticeKind::kCorrected), ElementsAre(HasSubstr("the events of run 2")));
  EXPECT_GT(rig.status().model().accuracy(), before + 0.2);
}

TEST(Correction, RetrainingReadsMendedEvents) {
  Rig rig(plan_with_wrong_events());
  for (const int run : {0, 1}) rig.scan_whole(run);
  const double before = rig.status().model().accuracy();
  events_file(1);
  rig.ctl(Action::kRetrain);
  rig.settle();
  EXPECT_GT(rig.status().model().accuracy(), before + 0.2);
}

TEST(Correction, AFileThatIsWrittenAnewForEachRunCorrectsNone) {
  const auto write_events = [](int run) {
    return scratch_file("each.tsv", to_tsv(small_simulation().events(run)));
  };
  const std::string config =
      fmt::format("session.events = {}\nsession.runs = [{{type = \"training\", count = 4}}]\n",
                  toml_path(write_events(0)));
  Rig rig(config);
  for (const int run : {0, 1}) {
    rig.scan_whole(run);
    write_events(run + 1);
    rig.stop();
    rig.start(config + (run == 0 ? "events.time_unit = \"s\"\n" : ""));
  }
  for (const int run : {0, 1})
    EXPECT_EQ(rig.history().runs.at(run).events().value_or(Events{}).list,
              small_simulation().events(run).list);
}

TEST(Correction, ANewTargetInTheConfigReplacesTheOperators) {
  Rig rig(with_model() + "feedback.target = \"face\"\n");
  rig.ctl(Action::kTarget, 0, "car");
  rig.stop();
  rig.start();
  EXPECT_EQ(rig.status().target(), "car");
  rig.stop();
  rig.start(with_model() + "feedback.target = \"house\"\n");
  EXPECT_EQ(rig.status().target(), "house");
}

TEST(NoFeedback, NoneComesFromAModelOfExcludedRuns) {
  Rig rig(plan_of("ttf") + "feedback.accept_unfit = true\n");
  for (const int run : {0, 1}) rig.scan_whole(run);
  for (const int run : {1, 2}) {
    rig.ctl(Action::kExclude, run);
    rig.settle();
  }
  EXPECT_THAT(rig.status().obstacle(), HasSubstr("run 1, which is excluded"));
  rig.scan_whole(2);
  EXPECT_EQ(rig.feedback_count(3), 0);
  EXPECT_EQ(rig.differing_count(), 0);
}

TEST(Correction, ChangedRegionsCancelNoTraining) {
  Rig rig(plan_of("ttf") + "feedback.regions = [\"left.nii\"]\n");
  rig.scan_whole(0);
  rig.scan(1);
  rig.wait(30);
  ASSERT_EQ(rig.status().state(), "training");
  rig.crash();
  rig.start(plan_of("ttf") + "feedback.regions = [\"right.nii\"]\n");
  rig.settle();
  EXPECT_THAT(rig.status().model().runs(), ElementsAre(1, 2));
}

TEST(StraySeries, AFieldMapIsNoReferenceAndCostsNoVolume) {
  for (const double pause_s : {8.0, 60.0}) {
    Rig rig((pause_s < 10 ? plan_of("f") : "") + with_region());
    rig.scan_field_map();
    rig.wait(pause_s);
    rig.scan_whole(0);
    const History history = rig.recorded();
    ASSERT_EQ(history.runs.size(), 2);
    EXPECT_EQ(history.runs[0].outcome(), Outcome::kAborted);
    EXPECT_EQ(history.runs[1].outcome(), Outcome::kComplete);
    EXPECT_EQ(history.runs[1].aligned_count, Rig::kRunVolumes);
  }
}

TEST(StraySeries, WhatNoRunTakesIsRecordedAllTheSame) {
  Rig rig(with_region());
  rig.scan(0, 4);
  Arrival stray = rig.arrival(0, 1);
  stray.run_id = "scout";
  stray.tr_s = 5;
  rig.session().on_volume(stray);
  rig.scan(0, 20, 4);
  rig.scan(0, 30, 21);
  rig.session().on_volume(rig.arrival(0, 20));
  const History history = rig.recorded();
  EXPECT_EQ(history.runs.size(), 1);
  ASSERT_EQ(history.strays.size(), 2);
  EXPECT_EQ(volume_of(*history.strays[1]).bytes, rig.arrival(0, 20).volume.bytes);
}

TEST(Commands, RedoStopsAStalledRunAndStopAnExcludedOne) {
  Rig rig(plan_of("ff") + with_region());
  rig.scan(0, 30);
  rig.wait(10);
  rig.ctl(Action::kRedo);
  rig.scan(0, 35, 30);
  EXPECT_EQ(status_of(rig.predictions(1).back()), Status::kStopped);
  rig.scan(0, 30);
  EXPECT_TRUE(rig.ctl(Action::kExclude).status().can_stop());
  EXPECT_EQ(rig.ctl(Action::kStop).error(), "");
  rig.scan(0, 35, 30);
  EXPECT_EQ(status_of(rig.predictions(2).back()), Status::kStopped);
}

TEST(Commands, NoticesOutliveTheDaemon) {
  Rig rig(plan_of("f") + with_region());
  rig.scan(0, 30);
  rig.wait(10);
  const pb::DaemonStatus before = rig.status();
  rig.stop();
  rig.start();
  EXPECT_EQ(rig.status().notices(), 2);
  EXPECT_EQ(rig.status().last_notice().detail(), before.last_notice().detail());
  const NoticeBoard& board = rig.history().notices;
  EXPECT_NE(board.since(board.last_command_unix_time_s, {NoticeKind::kStalled}), nullptr);
}

TEST(Commands, StatusTellsThePresentTargetFromTheNext) {
  Rig rig(with_model() + R"(session.runs = [{type = "feedback", target = "face"},
                                            {type = "feedback", target = "house"}])");
  rig.scan(4, 5);
  EXPECT_EQ(rig.status().target(), "face");
  EXPECT_EQ(rig.status().next_target(), "house");
  EXPECT_THAT(rig.notices(NoticeKind::kNoFeedback), IsEmpty());
}

}  // namespace
}  // namespace boldloop
