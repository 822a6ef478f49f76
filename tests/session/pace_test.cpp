#include "session/live/pace.h"

#include "tests/support.h"

namespace boldloop {
namespace {

using PaceVerdict = PaceWatch::Verdict;

// The verdict after each of 300 volumes.
std::vector<PaceVerdict> verdicts_on(double tr_s, const std::function<double(int)>& arrival_s,
                                     std::optional<double> first_acquired_s = std::nullopt) {
  PaceWatch watch(tr_s);
  std::vector<PaceVerdict> verdicts;
  for (int k = 0; k < 300; ++k) {
    Arrival arrival{
        .run_id = "", .index = k, .volume = {}, .time = Clock::time_point() + from_s(arrival_s(k))};
    // A source gives the time once it has seen the clock advance.
    if (first_acquired_s && k > 0)
      arrival.acquired_s = std::fmod(*first_acquired_s + (k * tr_s), 86'400);
    watch.add(arrival, {});
    verdicts.push_back(watch.verdict());
  }
  return verdicts;
}

double share_up_to(double most) { return most * *rc::gen::inRange(0, 1000) / 1000; }

}  // namespace

RC_GTEST_PROP(Pace, TakesNoJitterStallOrBurstForAWrongTr, ()) {
  const double tr_s = *rc::gen::element(0.4, 0.8, 2.0, 3.0), pause_s = share_up_to(40);
  const int stall = *rc::gen::inRange(0, 300);
  const bool catches_up = *rc::gen::arbitrary<bool>();
  double last_s = 0;
  const auto verdicts = verdicts_on(tr_s, [&](int k) {
    const double due_s = (k * tr_s) + share_up_to(1);
    const double held_s = catches_up ? (stall * tr_s) + pause_s : due_s + pause_s;
    return last_s = std::max({last_s + 0.01, due_s, k < stall ? 0 : held_s});
  });
  RC_ASSERT(std::ranges::count(verdicts, PaceVerdict::kSound) == 300);
}

RC_GTEST_PROP(Pace, FindsAWrongTrBeforeTheLabelsHaveDriftedFar, ()) {
  const double step_s = *rc::gen::element(0.5, 1.0, 1.9, 2.033, 2.5, 4.0);
  const auto verdicts = verdicts_on(2, [&](int k) { return (k * step_s) + share_up_to(0.1); });
  const auto first = std::ranges::find(verdicts, PaceVerdict::kWrong);
  RC_ASSERT(static_cast<double>(first - verdicts.begin()) <=
            std::max(9.0, 3 / std::abs(step_s - 2)));
  RC_ASSERT(std::count(first, verdicts.end(), PaceVerdict::kSound) == 0);
}

RC_GTEST_PROP(Pace, KeepsToItsVerdictThroughBatchesAndAStall, ()) {
  const double step_s = *rc::gen::element(0.7, 1.3), pause_s = share_up_to(10);
  const int batch = *rc::gen::inRange(1, 5), stall = *rc::gen::inRange(0, 300);
  const auto verdicts = verdicts_on(1, [&](int k) {
    const int last_of_batch = (k / batch * batch) + batch - 1;
    return (last_of_batch * step_s) + (k * 1e-3) + (last_of_batch < stall ? 0 : pause_s);
  });
  RC_ASSERT(std::count(verdicts.begin() + 50, verdicts.end(), PaceVerdict::kWrong) == 250);
}

RC_GTEST_PROP(Pace, TakesNoFolderThatIsCopiedAtIntervalsForAWrongTr, ()) {
  const double tr_s = *rc::gen::element(0.8, 2.0, 3.0), interval_s = 0.5 + share_up_to(15);
  const double phase_s = share_up_to(interval_s);
  const auto verdicts = verdicts_on(tr_s, [&](int k) {
    return (std::ceil(((k * tr_s) + phase_s) / interval_s) * interval_s) + (k * 1e-4);
  });
  RC_ASSERT(std::ranges::count(verdicts, PaceVerdict::kSound) == 300);
}

TEST(Pace, NamesTheTruePaceOfBatches) {
  PaceWatch watch(1.5);
  for (int k = 0; watch.verdict() == PaceVerdict::kSound && k < 60; ++k) {
    const int last_of_batch = (k / 3 * 3) + 2;
    watch.add({"", k, 0, {}, Clock::time_point() + from_s(1.97 * last_of_batch)}, {});
  }
  EXPECT_THAT(watch.detail(), testing::HasSubstr("every 1.97 s"));
}

TEST(Pace, WithholdsLateVolumesFromTheRunsStart) {
  for (const int first : {1, 3}) {
    const auto verdicts = verdicts_on(2, [&](int k) { return (k * 2.0) + (k < first ? 0 : 8); }, 0);
    EXPECT_EQ(std::ranges::count(verdicts, PaceVerdict::kBehind), 300 - first);
  }
  const auto in_threes = verdicts_on(2, [](int k) { return 2.0 * (k + 2 - (k % 3)); }, 0);
  for (int k = 6; k < 300; ++k) EXPECT_EQ(in_threes[k] == PaceVerdict::kBehind, k % 3 == 0) << k;
}

TEST(Pace, WithholdsWhatAPauseHasMadeLate) {
  const auto caught_up = verdicts_on(
      2, [](int k) { return k < 20 ? k * 2.0 : std::max(50 + (k * 0.01), k * 2.0); }, 0);
  EXPECT_EQ(std::ranges::count(caught_up, PaceVerdict::kBehind), 5);
  const auto left_late = verdicts_on(2, [](int k) { return (k * 2.0) + (k < 20 ? 0 : 10); }, 0);
  EXPECT_EQ(std::ranges::count(left_late, PaceVerdict::kBehind), 280);
}

TEST(Pace, TrustsTheScannersClockEvenOverMidnight) {
  EXPECT_EQ(verdicts_on(2, [](int k) { return k * 1.0; }, 86'390).back(), PaceVerdict::kOdd);
  EXPECT_EQ(verdicts_on(2, [](int k) { return k * 2.2; }, 86'390).back(), PaceVerdict::kBehind);
}

TEST(Pace, OnlyTellsOfAScannerThatRunsALittleSlow) {
  const auto verdicts = verdicts_on(1.97, [](int k) { return k * 1.9775; });
  EXPECT_EQ(verdicts.back(), PaceVerdict::kOdd);
  EXPECT_THAT(verdicts, testing::Not(testing::Contains(PaceVerdict::kWrong)));
}

TEST(Pace, GoesOnOnceABacklogHasCleared) {
  const auto verdicts = verdicts_on(2, [](int k) { return std::max(30 + (k * 0.5), k * 2.0); });
  EXPECT_EQ(verdicts[15], PaceVerdict::kWrong);
  EXPECT_EQ(std::count(verdicts.begin() + 32, verdicts.end(), PaceVerdict::kSound), 268);
}

}  // namespace boldloop
