#include "session/live/verdict.h"

#include <fmt/core.h>

#include "session/feedback/kind.h"

namespace boldloop {

bool has_marked_block(const RunHistory& run) {
  return std::ranges::any_of(run.events().value_or(Events{}).list, [&](const Event& block) {
    return block.onset_s < run.volume_count * run.begin.tr_s();
  });
}

bool owes_feedback(const RunHistory& run) {
  const pb::RunBegin& begin = run.begin;
  return run.type() == RunType::kFeedback &&
         (begin.planned_run() > 0 || !begin.target().empty() || !begin.events().empty() ||
          begin.follows_markers() || run.tally.has_signal() ||
          feedback_kind(run.settings()).basis != Basis::kClassifier);
}

double cue_lead_s(const RunHistory& run) {
  constexpr double kHarmlessSeconds = 0.5;
  const StimulusLog& log = run.stimulus;
  if (log.follows_clock || run.begin.events().empty() || !log.triggers.is_regular()) return 0;
  return log.triggers.fit().lead_s > kHarmlessSeconds ? log.triggers.fit().lead_s : 0;
}

int trigger_surplus(const RunHistory& run) {
  return run.stimulus.triggers.count() - run.settings().session.unsaved_triggers - run.volume_count;
}

double export_delay_s(const RunHistory& run) {
  return run.began_by_s - run.stimulus.triggers.fit().first_heard_s -
         (run.settings().session.unsaved_triggers * run.begin.tr_s());
}

namespace {

// A count that is off could be so at the run's end. It is at the start if the volumes came as much
// later, or impossibly early.
bool has_shifted_start(const RunHistory& run, const PaceWatch& pace) {
  if (!run.stimulus.triggers.is_regular() || !pace.volumes_keep_to_tr() || !run.events())
    return false;
  const int surplus = trigger_surplus(run);
  const double delay_trs = export_delay_s(run) / run.begin.tr_s();
  // Some scanners send one more at the end, and then a slow export would look the same.
  return surplus > 1 ? delay_trs > surplus - 0.25 : surplus < 0 && delay_trs < -0.25;
}

}  // namespace

std::string find_flaw(const RunHistory& run, const PaceWatch& pace) {
  // A run that ends a little early has still done its job.
  constexpr double kCompleteShare = 0.9;
  // A field map or a scout may well have all the volumes that its own header planned.
  constexpr int kFewestUnplannedVolumes = 10;
  if (run.is_damaged) return "has lost its beginning on the disk";
  const int expected = run.expected_count();
  const auto& plan = run.settings().session.runs;
  const std::size_t place = run.begin.planned_run();
  const bool is_length_planned = !run.begin.events().empty() ||
                                 (place > 0 && place <= plan.size() && plan[place - 1].volumes > 0);
  const bool is_short =
      expected > 0 ? run.volume_count < kCompleteShare * expected : run.is_stopped;
  if (is_short || 2 * run.failed_count >= run.volume_count)
    return fmt::format("has {} usable volumes{}", run.aligned_count,
                       expected > 0 ? fmt::format(" of {}", expected) : "");
  if (run.type() != RunType::kTraining && 2 * run.script_failure_count >= run.volume_count)
    return fmt::format("had no answer from the script for {} volumes", run.script_failure_count);
  if (!is_length_planned && run.volume_count < kFewestUnplannedVolumes)
    return fmt::format("has only {} volumes", run.volume_count);
  if (run.begin.follows_markers() && (!has_marked_block(run) || run.has_lost_stimulus))
    return "lacks its markers";
  if (pace.verdict() == PaceWatch::Verdict::kWrong) return "did not keep to its TR";
  if (cue_lead_s(run) > 0) return "had its cues too early";
  if (has_shifted_start(run, pace))
    return fmt::format("had its clock {:g} s {}", std::abs(trigger_surplus(run)) * run.begin.tr_s(),
                       trigger_surplus(run) > 0 ? "early" : "late");
  if (owes_feedback(run) && !run.tally.has_feedback()) return "gave no feedback";
  return "";
}

}  // namespace boldloop
