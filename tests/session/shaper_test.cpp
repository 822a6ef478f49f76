#include "session/feedback/shaper.h"

#include <numbers>

#include "tests/session/rig.h"

namespace boldloop {
namespace {

Settings shaping(const std::string& timing) {
  Settings settings;
  settings.feedback.timing = timing;
  settings.feedback.reward_share = 0.75;
  return settings;
}

pb::Prediction shaped(Shaper& shaper, const Shaper::Moment& moment) {
  pb::Prediction prediction;
  shaper.push(moment, prediction);
  return prediction;
}

constexpr Shaper::Moment kAtRest{std::nullopt, 0, true, false, false};

TEST(Shaper, ABlocksMeanComesOnceAndMovesTheThreshold) {
  Shaper shaper(shaping("intermittent"), nullptr, 2, 0.5, kJournalFormat);
  EXPECT_FALSE(shaped(shaper, {0.4, 0, true, true, false}).has_feedback());
  const pb::Prediction score = shaped(shaper, {0.8, 0, true, true, true});
  EXPECT_DOUBLE_EQ(score.feedback(), 0.6);
  EXPECT_TRUE(score.reward());
  EXPECT_DOUBLE_EQ(score.feedback_lag_s(), 1);
  EXPECT_DOUBLE_EQ(shaper.threshold(), 0.5 + (0.1 * 0.25));
  EXPECT_FALSE(shaped(shaper, kAtRest).has_feedback());
}

TEST(Shaper, AScoreThatCannotBeShownWaitsAndThenLapses) {
  for (const int late_count : {1, 6}) {
    Shaper shaper(shaping("intermittent"), nullptr, 2, 0.5, kJournalFormat);
    shaped(shaper, {0.2, 0, false, true, true});
    for (int i = 1; i < late_count; ++i) shaped(shaper, {std::nullopt, 0, false, false, false});
    EXPECT_EQ(shaper.threshold(), 0.5);
    EXPECT_EQ(shaped(shaper, kAtRest).has_feedback(), late_count == 1);
    EXPECT_DOUBLE_EQ(shaper.threshold(), late_count == 1 ? 0.5 - (0.1 * 0.75) : 0.5);
  }
}

TEST(Shaper, TheThresholdSettlesWhereTheShareIsRewarded) {
  Shaper shaper(shaping("intermittent"), nullptr, 2, 0.9, kJournalFormat);
  int reward_count = 0;
  for (int block = 0; block < 1000; ++block) {
    const double score = std::fmod(block * std::numbers::phi, 1);  // Spread evenly.
    reward_count += shaped(shaper, {score, 0, true, true, true}).reward() ? 1 : 0;
  }
  EXPECT_NEAR(reward_count, 750, 10);
}

TEST(Shaper, ALateVolumeHandsItsScoreToTheNext) {
  const std::string config = with_model() + plan_of("f") + "feedback.timing = \"intermittent\"\n";
  Rig prompt(config), late(config);
  prompt.scan_whole(0);
  const auto expected = prompt.predictions(1);
  const auto last =
      static_cast<int>(std::ranges::find_if(expected, &pb::Prediction::has_feedback)->volume());
  late.scan(0, last);
  late.wait(Rig::kTrSeconds);
  Arrival held_up = late.arrival(0, last);
  held_up.time -= from_s(1.5 * Rig::kTrSeconds);
  late.session().on_volume(held_up);
  late.scan(0, Rig::kRunVolumes, last + 1);
  const auto got = late.predictions(1);
  EXPECT_EQ(status_of(got.at(last)), Status::kStale);
  EXPECT_FALSE(got[last].has_feedback());
  EXPECT_EQ(got.at(last + 1).feedback(), expected[last].feedback());
  EXPECT_EQ(late.differing_count(), 0);
}

}  // namespace
}  // namespace boldloop
