#include "review/run_figures.h"

#include "session/responder.h"

namespace boldloop {
namespace {

class Mean {
 public:
  void add(bool is_known, double value) {
    sum_ += is_known ? value : 0;
    count_ += is_known ? 1 : 0;
  }
  [[nodiscard]] bool is_known() const { return count_ > 0; }
  [[nodiscard]] double value() const { return count_ > 0 ? sum_ / count_ : 0; }

 private:
  double sum_ = 0;
  int count_ = 0;
};

// Every run begins by warming up. Doing so again takes time from the task.
bool counts_as_withheld(Status status, bool has_warmed_up) {
  constexpr std::array kSound{Status::kOk, Status::kTraining, Status::kTransfer, Status::kUnplanned,
                              Status::kPending};
  return status == Status::kWarmup ? has_warmed_up : !std::ranges::contains(kSound, status);
}

// Of the volumes in a block, a condition or a run.
struct Figures {
  Mean score, feedback, reward, displacement_mm, withheld, accuracy;
  bool has_prediction = false;
  int volume_count = 0;

  void add(const pb::Prediction& recorded, const std::map<unsigned, double>& signals,
           bool has_motion, bool is_withheld) {
    ++volume_count;
    has_prediction = has_prediction || !recorded.predicted().empty();
    accuracy.add(!recorded.label().empty(), recorded.predicted() == recorded.label() ? 1 : 0);
    if (signals.contains(recorded.volume())) score.add(true, signals.at(recorded.volume()));
    feedback.add(recorded.has_feedback(), recorded.feedback());
    reward.add(recorded.has_reward(), recorded.reward() ? 1 : 0);
    displacement_mm.add(has_motion, recorded.framewise_displacement_mm());
    withheld.add(true, is_withheld ? 1 : 0);
  }

  void fill(pb::Stretch& stretch) const {
    stretch.set_volumes(volume_count);
    if (score.is_known()) stretch.set_score(score.value());
    if (feedback.is_known()) stretch.set_feedback(feedback.value());
    if (reward.is_known()) stretch.set_reward_share(reward.value());
    if (accuracy.is_known() && has_prediction) stretch.set_accuracy(accuracy.value());
    if (displacement_mm.is_known()) stretch.set_displacement_mm(displacement_mm.value());
    stretch.set_withheld_share(withheld.value());
  }
};

std::map<unsigned, double> frozen_signals(const RunHistory& run, const RunSetup* frozen) {
  std::map<unsigned, double> signals;
  if (frozen != nullptr && frozen->kind().basis == Basis::kScript) {
    for (const Entry* entry : run.volumes()) {
      const pb::Prediction& recorded = entry->record.volume().prediction();
      if (recorded.has_signal()) signals[recorded.volume()] = recorded.signal();
    }
    return signals;
  }
  if (frozen == nullptr || std::abs(run.begin.tr_s() - frozen->model->tr_s) > 1e-3) return signals;
  // How this day's files and triggers are to be read is this day's business.
  Assignments user = frozen->run->startup->user;
  const auto& own = run.startup->opening.settings();
  for (const char* key : {"run.discard_volumes", "run.slice_times_s", "session.unsaved_triggers"}) {
    if (own.contains(key)) user[key] = own.at(key);
  }
  Responder(run, frozen->model, user, pb::REAL)
      .replay(run.entries, [&](const pb::Prediction&, const pb::Prediction& now) {
        if (now.has_signal()) signals[now.volume()] = now.signal();
      });
  return signals;
}

// For each volume, the event that labels it, or -1 at rest. Without events the run is one block.
std::vector<int> blocks_of(const Events& events, int volume_count, double tr_s,
                           const Settings& settings) {
  std::vector<int> blocks(volume_count, events.list.empty() ? 0 : -1);
  for (int e = 0; e < std::ssize(events.list); ++e) {
    const auto [first, end] = (is_by_trial(settings) ? response_volumes_of : volumes_of)(
        events.list[e], tr_s, lag_s(settings));
    if (events.list[e].name != kRestName)
      std::fill(blocks.begin() + std::min(first, volume_count),
                blocks.begin() + std::min(end, volume_count), e);
  }
  return blocks;
}

}  // namespace

pb::RunReport run_figures(const RunSetup& setup, const RunSetup* frozen) {
  const RunHistory& run = *setup.run;
  const Settings& settings = setup.settings;
  pb::RunReport report;
  report.set_day(setup.day->day);
  report.set_target(setup.target);
  report.set_has_motion_correction(settings.preprocess.motion);
  *report.mutable_summary() = setup.blind.for_anyone(run.summary());
  report.mutable_summary()->clear_run_id();

  const Events events = run.events().value_or(Events{});
  const std::vector<int> block_at =
      blocks_of(events, run.answered_count, run.begin.tr_s(), settings);
  const auto name_of_block = [&](int block) {
    if (events.list.empty()) return std::string("whole run");
    return block < 0 ? std::string(kRestName) : events.list[block].name;
  };
  const auto signals = frozen_signals(run, frozen);
  std::map<int, Figures> blocks;
  std::map<std::string, Figures> conditions;
  Figures whole, task;
  bool has_warmed_up = false;
  for (const Entry* entry : run.volumes()) {
    pb::Prediction p = setup.blind.for_operator(entry->record.volume().prediction());
    if (status_of(p) == Status::kDiscarded || status_of(p) == Status::kStopped ||
        p.volume() >= block_at.size())
      continue;
    const bool has_motion = settings.preprocess.motion && !p.motion().empty();
    if (has_motion) {
      report.add_displaced_volumes(p.volume());
      report.add_displacements_mm(static_cast<float>(p.framewise_displacement_mm()));
    }
    if (is_timed(p))
      report.add_latencies_ms(static_cast<float>((*p.mutable_latency_ms())["total"]));
    const bool is_withheld = counts_as_withheld(status_of(p), has_warmed_up);
    has_warmed_up = has_warmed_up || is_timed(p);
    const int block = block_at[p.volume()];
    whole.add(p, signals, has_motion, is_withheld);
    conditions[name_of_block(block)].add(p, signals, has_motion, is_withheld);
    if (block < 0) continue;
    task.add(p, signals, has_motion, is_withheld);
    blocks[block].add(p, signals, has_motion, is_withheld);
  }
  whole.fill(*report.mutable_whole());
  if (task.score.is_known()) report.set_score(task.score.value());
  const auto list = [](pb::Stretch& stretch, const std::string& name, const Figures& figures) {
    stretch.set_name(name);
    figures.fill(stretch);
  };
  for (const auto& [block, figures] : blocks)
    list(*report.add_blocks(), name_of_block(block), figures);
  for (const auto& [name, figures] : conditions) list(*report.add_conditions(), name, figures);
  return report;
}

}  // namespace boldloop
