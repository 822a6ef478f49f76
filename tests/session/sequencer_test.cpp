#include "session/live/sequencer.h"

#include "tests/support.h"

namespace boldloop {
namespace {

struct Recorder {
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
  Recorder recorder;
  std::set<int> taken;
  double time_s = 0;
  for (const int index : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 40))) {
    time_s += *rc::gen::element(0.0, 0.1, 2.0);
    const auto verdict = recorder.offer(index, time_s);
    for (const int refused : std::exchange(recorder.misnumbered, {})) taken.erase(refused);
    if (verdict == Sequencer::Verdict::kTaken) RC_ASSERT(taken.insert(index).second);
  }
  recorder.sequencer.finish(40);
  RC_ASSERT(std::ssize(recorder.order) == 40);
  for (int index = 0; index < 40; ++index) {
    RC_ASSERT(recorder.order[index] == index);
    RC_ASSERT(recorder.gaps.contains(index) != taken.contains(index));
  }
}

TEST(Sequencer, WaitsForAVolumeButNotForEver) {
  Recorder recorder;
  recorder.offer(1, 0);
  EXPECT_EQ(recorder.offer(0, 0.9), Sequencer::Verdict::kTaken);
  recorder.offer(3, 2);
  EXPECT_EQ(recorder.offer(2, 3.1), Sequencer::Verdict::kLate);
  EXPECT_EQ(recorder.offer(3, 3.2), Sequencer::Verdict::kDuplicate);
  EXPECT_THAT(recorder.gaps, testing::ElementsAre(2));
}

TEST(Sequencer, OneWrongNumberCostsNoOtherVolume) {
  Recorder recorder;
  recorder.offer(0, 0);
  recorder.offer(200, 1);
  for (int index = 1; index < 5; ++index)
    EXPECT_EQ(recorder.offer(index, (2 * index) + 0.5), Sequencer::Verdict::kTaken);
  EXPECT_THAT(recorder.gaps, testing::IsEmpty());
  EXPECT_THAT(recorder.misnumbered, testing::ElementsAre(200));
}

TEST(Sequencer, BelievesALongJumpOnlyWhenItGoesOn) {
  Recorder recorder;
  EXPECT_EQ(recorder.offer(9000, 0), Sequencer::Verdict::kTooFarAhead);
  EXPECT_EQ(recorder.offer(0, 5), Sequencer::Verdict::kTaken);
  EXPECT_EQ(recorder.offer(5000, 6), Sequencer::Verdict::kTooFarAhead);
  EXPECT_EQ(recorder.offer(5001, 7), Sequencer::Verdict::kTaken);
  EXPECT_EQ(recorder.offer(5002, 7), Sequencer::Verdict::kTaken);
}

}  // namespace boldloop
