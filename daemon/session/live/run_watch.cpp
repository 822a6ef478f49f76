#include "session/live/run_watch.h"

#include <fmt/format.h>

#include "design/schedule.h"
#include "session/feedback/kind.h"
#include "session/live/verdict.h"

namespace boldloop {
namespace {

constexpr double kLongestExportSeconds = 10;
// By then the first triggers have shown their grid.
constexpr int kSettlingVolumes = 5;

bool is_every(const RunHistory& run, double interval_s) {
  return run.close ||
         run.volume_count % std::max(1, static_cast<int>(interval_s / run.begin.tr_s())) == 0;
}

std::string doubt_about_start(const RunHistory& run, const PaceWatch& pace) {
  const TriggerClock& triggers = run.stimulus.triggers;
  if (run.has_lost_stimulus)
    return fmt::format(
        "the stimulus program began a new run in the middle of run {}, so its markers fit neither. "
        "Stop the scan, and redo it.",
        run.number);
  if (run.volume_count < kSettlingVolumes || triggers.keys().empty()) return "";
  if (const double lead_s = cue_lead_s(run); lead_s > 0)
    return fmt::format(
        "a stray key started the stimulus program {:.1f} s before the scan of run {}, so its cues "
        "are early for the run's events. Stop the scan, and redo it.",
        lead_s, run.number);
  if (triggers.is_regular()) return "";
  if (const double lead_s = triggers.fit().lead_s; lead_s > 0)
    return fmt::format(
        "run {} began with trigger keys {:.1f} s apart, and no further triggers tell which was the "
        "scanner's. The last is taken. If the cues are off, redo the run.",
        run.number, lead_s);
  const double delay_s = export_delay_s(run);
  if (!pace.volumes_keep_to_tr() || delay_s < kLongestExportSeconds) return "";
  return fmt::format(
      "the only trigger of run {} came {:.0f} s before its volumes would have it. It was a stray "
      "key, and the cues are early; or there are dummy scans for session.unsaved_triggers to "
      "count; "
      "or the export is that slow. Check the trigger box.",
      run.number, delay_s);
}

// Too late to act on, and nothing to act on, so it waits for the run's end.
std::string mended_triggers(const RunHistory& run) {
  const TriggerClock& triggers = run.stimulus.triggers;
  if (!run.is_complete() || !triggers.is_regular()) return "";
  const auto fitted_count = std::ssize(triggers.fit().times_s);
  const auto lost_count = triggers.count() - fitted_count;
  const auto stray_count = std::ssize(triggers.keys()) - fitted_count;
  if (lost_count + stray_count == 0) return "";
  return fmt::format(
      "run {} has had {} triggers for {} volumes ({} lost, {} stray). The others fit the TR, so "
      "its "
      "timing is sound. Check the trigger box, and keep hands off its key.",
      run.number, triggers.keys().size(), run.volume_count, lost_count, stray_count);
}

std::string doubt_about_markers(const RunHistory& run) {
  constexpr double kLongestFirstRestSeconds = 60;
  if (!run.begin.follows_markers() || !is_every(run, kLongestFirstRestSeconds) ||
      has_marked_block(run))
    return "";
  return fmt::format(
      "no marker has begun a block of run {}, so all of it counts as rest. Check that the stimulus "
      "program is connected, and gives seconds from the first trigger.",
      run.number);
}

std::string doubt_about_rest(const RunHistory& run, const Settings& settings) {
  if (!run.close || !run.begin.follows_markers()) return "";
  const auto events = run.events();
  const Labelling labelling = labelling_of(settings);
  if (!events || !labels_a_volume(*events, run.begin.tr_s(), labelling) ||
      Schedule(*events, {}, run.begin.tr_s(), labelling)
          .has_regular_rest(settings.run.discard_volumes))
    return "";
  return fmt::format(
      "the markers of run {} left too little rest to measure a baseline on. Give some at least "
      "every three minutes, and end each block with a duration or a marker named in labels.rest.",
      run.number);
}

std::string doubt_about_feedback(const RunHistory& run) {
  constexpr double kPatienceSeconds = 60, kLookSeconds = 10;
  if (run.tally.has_feedback() || !owes_feedback(run) || !is_every(run, kLookSeconds)) return "";
  const auto events = run.events();
  if (run.begin.follows_markers() && !events) return "";
  const auto& feedback = run.settings().feedback;
  const double due_s = (events ? events->list.front().onset_s : 0) + kPatienceSeconds +
                       (feedback_kind(run.settings()).has_window ? feedback.window_s : 0);
  const bool is_overdue = !run.tally.has_signal() && run.volume_count * run.begin.tr_s() >= due_s;
  if (!is_overdue && !(run.close && !run.can_go_on())) return "";
  return fmt::format(
      "run {} has given no feedback in {} volumes. Check their statuses, and that {}.", run.number,
      run.volume_count,
      feedback_kind(run.settings()).basis == Basis::kScript
          ? "the script returns numbers"
          : "its events name a class or that it has a target");
}

std::string doubt_about_head(const RunHistory& run) {
  if (run.aligned_count > 0 || run.failed_count < kSettlingVolumes) return "";
  const auto statuses = run.tally.summary().statuses();
  const auto unaligned = statuses.find(std::string(name_of(Status::kUnaligned)));
  if (unaligned == statuses.end() || unaligned->second < kSettlingVolumes) return "";
  return fmt::format(
      "no volume of run {} matches this session's head. If it is the next participant, stop the "
      "daemon, and start it with their own config. The run is left out of exports.",
      run.number);
}

}  // namespace

std::string RunWatch::doubt_about_count(const RunHistory& run, Clock::time_point now) {
  constexpr double kCatchUpSeconds = 2;
  const TriggerClock& triggers = run.stimulus.triggers;
  const int unsaved_count = run.settings().session.unsaved_triggers;
  const int surplus = trigger_surplus(run);
  // A run that stalls has triggers to spare, and says so itself. Lost ones may yet be followed.
  const bool is_off =
      run.close ? surplus < 0 || (surplus > 0 && (run.is_complete() || !run.can_go_on()))
                : surplus > 1 + static_cast<int>(kLongestExportSeconds / run.begin.tr_s());
  if (!is_off || !triggers.is_regular()) {
    allow_catching_up(now);
    return "";
  }
  if (!run.close && now - counts_agreed_ <= from_s(kCatchUpSeconds)) return "";
  return fmt::format(
      "run {} has had {} triggers for {} volumes, so its cues and markers may be shifted. If the "
      "scanner triggers for dummy scans, session.unsaved_triggers must count them (it is {}); "
      "otherwise check the trigger box and the export.",
      run.number, triggers.count(), run.volume_count, unsaved_count);
}

void RunWatch::raise(NoticeKind kind, const std::string& detail) {
  if (!detail.empty() && raised_.insert(kind).second) publisher_->notify(kind, detail);
}

void RunWatch::check(const RunHistory& run, const Settings& settings, const PaceWatch& pace,
                     Clock::time_point now) {
  if (run.is_stopped) return;
  raise(NoticeKind::kOtherHead, doubt_about_head(run));
  raise(NoticeKind::kTriggers, doubt_about_start(run, pace));
  raise(NoticeKind::kTriggers, doubt_about_count(run, now));
  raise(NoticeKind::kTriggers, mended_triggers(run));
  if (!run.has_lost_stimulus) raise(NoticeKind::kNoMarkers, doubt_about_markers(run));
  raise(NoticeKind::kBaseline, doubt_about_rest(run, settings));
  // Where no volume could be used, other notices have said why.
  if (run.aligned_count > 0) raise(NoticeKind::kNoFeedback, doubt_about_feedback(run));
}

}  // namespace boldloop
