#include "design/schedule.h"

#include "tests/support.h"

namespace boldloop {

RC_GTEST_PROP(Schedule, FollowsTheLabellingRule, ()) {
  // In whole tenths of a second, where the rule can be applied exactly.
  const int tr = *rc::gen::element(1, 7, 20), lag = *rc::gen::inRange(0, 60);
  const std::vector<std::string> classes{"a", "b"};
  std::vector<std::array<int, 3>> rows(*rc::gen::inRange(1, 8));
  Events events;
  for (auto& row : rows) {
    row = {*rc::gen::inRange(-50, 400), *rc::gen::inRange(0, 100), *rc::gen::inRange(0, 4)};
    events.list.push_back(
        {row[0] / 10.0, row[1] / 10.0, std::array{"a", "B", "cue", "Rest"}.at(row[2])});
  }
  // Far from the rest, so that the schedule is never one that is refused as empty.
  rows.push_back({520, 20, 2});
  events.list.push_back({52, 2, "cue"});
  const Schedule schedule(events, classes, tr / 10.0, {lag / 10.0});
  for (int k = 0; k < 600; ++k) {
    std::array<bool, 4> is_on{};
    for (const auto& [onset, duration, name] : rows) {
      is_on.at(name) |= onset + lag <= k * tr && k * tr < onset + duration + lag;
    }
    RC_ASSERT(schedule.at(k).is_rest == !(is_on[0] || is_on[1] || is_on[2]));
    RC_ASSERT(schedule.at(k).class_index == (is_on[0] == is_on[1] ? kNoClass : int{is_on[1]}));
  }
}

RC_GTEST_PROP(Schedule, LabelsABlocksPicturesAsTheBlock, ()) {
  const std::vector<std::string> classes{"a", "b"};
  Events blocks, pictures;
  double time_s = 10;
  for (int block = *rc::gen::inRange(1, 6); block > 0; --block) {
    const std::string name = *rc::gen::elementOf(classes);
    blocks.list.push_back({time_s, 0, name});
    for (int picture = *rc::gen::inRange(1, 12); picture > 0; --picture) {
      pictures.list.push_back({time_s, *rc::gen::inRange(1, 16) / 8.0, name});
      blocks.list.back().duration_s =
          time_s + pictures.list.back().duration_s - blocks.list.back().onset_s;
      pictures.list.push_back({time_s + 0.0625, 0, "response"});
      time_s += pictures.list.end()[-2].duration_s + (*rc::gen::inRange(0, 40) / 8.0);
    }
    time_s += 8;
  }
  const double tr_s = *rc::gen::element(0.5, 2.0, 2.5);
  const Schedule whole(blocks, classes, tr_s, {4, 5}), joined(pictures, classes, tr_s, {4, 5});
  for (int k = 0; k * tr_s < time_s + 10; ++k) {
    RC_ASSERT(joined.at(k).class_index == whole.at(k).class_index);
    RC_ASSERT(joined.at(k).is_rest == whole.at(k).is_rest);
  }
  RC_ASSERT(joined.count_lost_trials(0, 1000) ==
            std::pair(0, static_cast<int>(blocks.list.size())));
}

TEST(Schedule, KeepsOtherClassesApartWithNoRestInAShortGap) {
  const std::vector<std::string> classes{"a", "b"};
  const Schedule schedule({"", {{2, 1, "a"}, {4, 1, "b"}, {6, 1, "a"}, {12, 1, "a"}}}, classes, 1,
                          {0, 5});
  std::string labels;
  for (int k = 0; k < 14; ++k)
    labels +=
        schedule.at(k).is_rest ? '.' : std::string_view("-ab")[schedule.at(k).class_index + 1];
  EXPECT_EQ(labels, "..a-b-a.....a.");
}

TEST(Schedule, KeepsABreakBetweenLongEvents) {
  const Schedule schedule({"", {{0, 6, "a"}, {6.5, 5.5, "a"}, {15, 6, "a"}}}, {}, 1, {0, 5});
  EXPECT_EQ(schedule.trials().size(), 2);
  EXPECT_FALSE(schedule.at(6).is_rest);
  EXPECT_TRUE(schedule.at(12).is_rest);
}

TEST(Schedule, KnowsWhenRestCannotCarryABaseline) {
  const std::vector<std::string> classes{"a"};
  const auto has_rest = [&](const std::vector<Event>& list) {
    return Schedule({"", list}, classes, 2, {4}).has_regular_rest(2);
  };
  EXPECT_TRUE(has_rest({{10, 20, "a"}, {40, 20, "a"}}));
  EXPECT_FALSE(has_rest({{0, 20, "a"}, {20, 20, "cue"}}));
  EXPECT_FALSE(has_rest({{10, 200, "a"}}));
}

}  // namespace boldloop
