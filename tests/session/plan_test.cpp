// Random operators, scanners and crashes, against a model of the plan that fits on a page.
#include <random>

#include "tests/session/rig.h"

namespace boldloop {
namespace {

constexpr int kPlaces = 8, kLength = 10;

std::string short_plan() {
  return with_region() + "session.runs = [{type = \"feedback\", volumes = 10, count = 8}]\n";
}

struct PlanModel {
  struct Scan {
    int place;
    bool is_whole, is_excluded = false, is_unwanted = false;
  };
  std::vector<Scan> scans;
  int chosen = 0, bookmark = 1;

  [[nodiscard]] bool is_done(int place) const {
    return std::ranges::any_of(scans, [&](const Scan& scan) {
      return scan.place == place && scan.is_whole && !scan.is_unwanted;
    });
  }
  [[nodiscard]] bool is_owed(int place) const {
    return !is_done(place) && std::ranges::any_of(scans, [&](const Scan& scan) {
      return scan.place == place && scan.is_unwanted;
    });
  }
  // 0 for none.
  [[nodiscard]] int next() const {
    if (chosen > 0) return chosen;
    Scan last{0, true};
    for (const Scan& scan : scans) last = scan.place > 0 ? scan : last;
    if (!last.is_whole) return last.place;
    for (int place = 1; place <= kPlaces; ++place) {
      if (is_owed(place)) return place;
    }
    for (int place = bookmark; place <= kPlaces; ++place) {
      if (!is_done(place)) return place;
    }
    return 0;
  }
  void scan(bool is_whole) {
    const int place = next();
    if (place > 0 && !is_owed(place)) bookmark = place;
    scans.push_back({place, is_whole});
    chosen = 0;
  }
  void obey(Action action, Scan& scan) {
    scan.is_excluded = action != Action::kInclude;
    if (action == Action::kRedo && scan.place > 0) chosen = scan.place;
    if (action == Action::kInclude && scan.is_unwanted && chosen == scan.place) chosen = 0;
    if (action != Action::kExclude) scan.is_unwanted = action == Action::kRedo;
    scan.is_whole = scan.is_whole || action == Action::kInclude;
  }
};

// Takes one step at random with both, and returns how many volumes were sent.
int play(Rig& rig, PlanModel& model, std::vector<bool>& is_real, std::mt19937& random) {
  const auto below = [&](std::size_t count) { return static_cast<int>(random() % count); };
  const auto restart = [&] {
    below(2) == 0 ? rig.crash() : rig.stop();
    if (below(3) == 0) rig.fail_to_start();
    rig.start();
  };
  const int choice = below(12), cut = 2 + below(kLength - 4);
  if (choice < 6) {
    rig.scan(0, cut);
    if (choice == 0) restart();
    if (choice == 1) rig.wait(20);  // The export stalls.
    if (choice == 2) rig.ctl(Action::kStop);
    const bool goes_on = choice != 3;
    if (goes_on) rig.scan(0, kLength, cut);
    model.scan(goes_on && choice != 2);
    is_real.push_back(true);
    return goes_on ? kLength : cut;
  }
  if (choice == 6) {
    rig.scan_field_map();
    model.scan(false);
    is_real.push_back(false);
    return 3;
  }
  if (choice == 7) restart();
  if (choice == 8) rig.ctl(Action::kStart, model.chosen = 1 + below(kPlaces));
  if (choice < 9 || model.scans.empty()) return 0;
  const int run = below(model.scans.size());
  const Action action =
      std::array{Action::kRedo, Action::kExclude, Action::kInclude}.at(choice - 9);
  if (action == Action::kInclude && !is_real[run]) return 0;
  rig.ctl(action, run + 1);
  model.obey(action, model.scans[run]);
  return 0;
}

class RandomOperator : public testing::TestWithParam<unsigned> {};

TEST_P(RandomOperator, CannotDerailThePlan) {
  std::mt19937 random(GetParam());
  Rig rig(short_plan());
  PlanModel model;
  std::vector<bool> is_real;
  std::size_t sent_count = 0;
  for (int step = 0; step < 40; ++step) {
    sent_count += play(rig, model, is_real, random);
    rig.wait(30);
    const pb::DaemonStatus status = rig.status();
    ASSERT_EQ(status.next_planned_run(), model.next()) << "at step " << step;
    ASSERT_EQ(status.runs_size(), model.scans.size());
    for (int i = 0; const PlanModel::Scan& scan : model.scans) {
      const Outcome unless_excluded = scan.is_whole ? Outcome::kComplete : Outcome::kAborted;
      ASSERT_EQ(status.runs(i).planned_run(), scan.place);
      ASSERT_EQ(outcome_of(status.runs(i++)),
                scan.is_excluded ? Outcome::kExcluded : unless_excluded);
    }
  }
  const History history = rig.recorded();
  std::size_t recorded_count = history.strays.size();
  for (const RunHistory& run : history.runs) recorded_count += run.volumes().size();
  EXPECT_EQ(recorded_count, sent_count);
  EXPECT_EQ(rig.differing_count(), 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomOperator, testing::Range(1U, 9U));

TEST(Plan, GoingBackLeavesNoRunOut) {
  Rig rig(short_plan());
  for (const int place : {5, 8, 6}) {
    rig.ctl(Action::kStart, place);
    rig.scan(0, kLength);
  }
  EXPECT_EQ(rig.status().next_planned_run(), 7);
  rig.scan(0, kLength);
  EXPECT_EQ(rig.status().next_planned_run(), 0);
  EXPECT_THAT(rig.status().skipped(), testing::ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace boldloop
