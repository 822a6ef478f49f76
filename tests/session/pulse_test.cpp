#include "session/live/pulse.h"

#include "tests/support.h"

namespace boldloop {
namespace {

Clock::time_point at_s(double seconds) { return Clock::time_point(from_s(seconds)); }

void stay_awake(Pulse& pulse, double until_s) {
  while (pulse.deadline() <= at_s(until_s)) pulse.pass_time(pulse.deadline());
}

}  // namespace

RC_GTEST_PROP(Pulse, NeverChargesTheScannersDelaysToTheDaemon, ()) {
  Pulse pulse(from_s(1), at_s(0));
  double time_s = 0;
  for (int index = 0; index < 30; ++index) {
    time_s += *rc::gen::element(0.0, 0.05, 1.0, 1.3, 20.0);
    stay_awake(pulse, time_s);
    RC_ASSERT(pulse.arrival_time(index, at_s(time_s)) == at_s(time_s));
    pulse.note_work(at_s(time_s));
  }
}

TEST(Pulse, DatesWhatWaitedUnseenByTheScannersPace) {
  Pulse pulse(from_s(1), at_s(0));
  pulse.arrival_time(0, at_s(0));
  stay_awake(pulse, 0.5);
  pulse.pass_time(at_s(3.5));
  for (const int index : {1, 2, 3}) EXPECT_EQ(pulse.arrival_time(index, at_s(3.5)), at_s(index));
  stay_awake(pulse, 4.4);
  EXPECT_EQ(pulse.arrival_time(4, at_s(4.4)), at_s(4.4));
}

}  // namespace boldloop
