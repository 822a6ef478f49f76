#include "session/live/sequencer.h"

#include "tests/support.h"

namespace boldloop {
namespace {

struct Passed {
  std::vector<int> order;
  std::set<int> gaps, misnumbered;
  Sequencer sequencer{from_s(2),
                      from_s(1),
                      {[this](const Arrival& arrival) { order.push_back(arrival.index); },
                       [this](int index) {
                         order.push_back(index);
                         gaps.insert(index);
                       },
                       [this](const Arrival& arrival) { misnumbered.insert(arrival.index); }}};

  Sequencer::Verdict offer(int index, double time_s) {
    Arrival arrival;
    arrival.index = index;
    arrival.time = Clock::time_point(from_s(time_s));
    sequencer.pass_time(arrival.time);
    return sequencer.offer(arrival, arrival.time);
  }
};

}  // namespace

RC_GTEST_PROP(Sequencer, AnswersEveryNumberOnceAndInOrder, ()) {
  Passed passed;
  std::set<int> taken;
  double time_s = 0;
  for (const int index : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 40))) {
    time_s += *rc::gen::element(0.0, 0.1, 2.0);
    const auto verdict = passed.offer(index, time_s);
    for (const int refused : std::exchange(passed.misnumbered, {})) taken.erase(refused);
    if (verdict == Sequencer::Verdict::kTaken) RC_ASSERT(taken.insert(index).second);
  }
  passed.sequencer.finish(40);
  RC_ASSERT(std::ssize(passed.order) == 40);
  for (int index = 0; index < 40; ++index) {
    RC_ASSERT(passed.order[index] == index);
    RC_ASSERT(passed.gaps.contains(index) != taken.contains(index));
  }
}

TEST(Sequencer, WaitsForAVolumeButNotForEver) {
  Passed passed;
  passed.offer(1, 0);
  EXPECT_EQ(passed.offer(0, 0.9), Sequencer::Verdict::kTaken);
  passed.offer(3, 2);
  EXPECT_EQ(passed.offer(2, 3.1), Sequencer::Verdict::kLate);
  EXPECT_EQ(passed.offer(3, 3.2), Sequencer::Verdict::kDuplicate);
  EXPECT_THAT(passed.gaps, testing::ElementsAre(2));
}

TEST(Sequencer, OneWrongNumberCostsNoOtherVolume) {
  Passed passed;
  passed.offer(0, 0);
  passed.offer(200, 1);
  for (int index = 1; index < 5; ++index)
    EXPECT_EQ(passed.offer(index, (2 * index) + 0.5), Sequencer::Verdict::kTaken);
  EXPECT_THAT(passed.gaps, testing::IsEmpty());
  EXPECT_THAT(passed.misnumbered, testing::ElementsAre(200));
}

TEST(Sequencer, BelievesALongJumpOnlyWhenItGoesOn) {
  Passed passed;
  EXPECT_EQ(passed.offer(9000, 0), Sequencer::Verdict::kTooFarAhead);
  EXPECT_EQ(passed.offer(0, 5), Sequencer::Verdict::kTaken);
  EXPECT_EQ(passed.offer(5000, 6), Sequencer::Verdict::kTooFarAhead);
  EXPECT_EQ(passed.offer(5001, 7), Sequencer::Verdict::kTaken);
  EXPECT_EQ(passed.offer(5002, 7), Sequencer::Verdict::kTaken);
}

}  // namespace boldloop
