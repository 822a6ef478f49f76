#include "session/record/stimulus_router.h"

#include <ranges>

namespace boldloop {
namespace {

// So many volumes may still be on their way when the next run's first trigger comes.
constexpr int kLateVolumes = 3;
// An older trigger was of a scan that never arrived.
constexpr double kLongestWaitSeconds = 120;

bool is_trigger(const pb::ControlRequest& request) {
  return action_of(request) == Action::kTrigger;
}

// Without a token, trigger 0 is what begins a run.
bool could_continue(const StimulusLog& log, const pb::ControlRequest& request) {
  const bool begins_again = is_trigger(request) && request.volume() == 0 && log.has_trigger();
  return request.token() == log.token && !(log.token.empty() && begins_again);
}

// Of the scan that this run is: it keeps up the beat, or came before a volume that has arrived.
bool is_during(const RunHistory& run, double time_s) {
  constexpr double kLongestGapTrs = 3.5;
  const TriggerClock& triggers = run.stimulus.triggers;
  return triggers.keys().empty() ||
         time_s <= triggers.keys().back().time_s + (kLongestGapTrs * run.begin.tr_s()) ||
         time_s < triggers.time_of(run.settings().session.unsaved_triggers + run.volume_count);
}

}  // namespace

bool StimulusRouter::is_claimed_by(const RunHistory& run, const pb::ControlRequest& request,
                                   double heard_s) const {
  const StimulusLog& log = run.stimulus;
  // It is told late, as by a program that has had to reconnect.
  const bool led_up_to_run = run.format() > 1 && log.triggers.is_before_first_volume(heard_s) &&
                             heard_s > first_volume_s_ - kLongestWaitSeconds;
  if (log.is_empty()) {
    if (run.close) return false;
    if (!is_trigger(request) || (request.token().empty() && request.volume() > 0)) return true;
    // A run that has long gone without triggers is about to be followed by the one that this
    // begins.
    return led_up_to_run || (run.volume_count <= kLateVolumes && !request.follows_clock());
  }
  if (!could_continue(log, request)) return false;
  if (run.format() == 1) return !request.token().empty() || !run.close;
  // A program may keep one token for many runs.
  if (is_trigger(request)) return (led_up_to_run && !run.close) || is_during(run, request.time_s());
  return !request.token().empty() || run.can_go_on();
}

bool StimulusRouter::continues_early_log(const pb::ControlRequest& request) const {
  // The clock's followers begin anew after a silence, since they cannot know when a scan does.
  constexpr double kLongestSilenceSeconds = 15;
  const auto& keys = early_.log.triggers.keys();
  const bool begins_anew = request.follows_clock() && !keys.empty() &&
                           request.time_s() > keys.back().time_s + kLongestSilenceSeconds;
  return !early_.log.is_empty() && could_continue(early_.log, request) && !begins_anew;
}

const StimulusLog* StimulusRouter::log_for(const pb::ControlRequest& request, double now_s,
                                           const Runs& runs) const {
  if (action_of(request) == Action::kShown) {
    const std::size_t number = request.run() > 0 ? request.run() : runs.size();
    return number > 0 && number <= runs.size() ? &runs[number - 1].stimulus : nullptr;
  }
  constexpr int kRunsSentAgain = 4;
  for (const RunHistory& run : runs | std::views::reverse | std::views::take(kRunsSentAgain)) {
    if (!request.token().empty() && run.stimulus.token == request.token() &&
        run.stimulus.has(request))
      return &run.stimulus;
  }
  if (continues_early_log(request)) return &early_.log;
  const bool is_claimed =
      !runs.empty() && is_claimed_by(runs.back(), request, now_s - request.age_s());
  return is_claimed ? &runs.back().stimulus : nullptr;
}

void StimulusRouter::route(const std::shared_ptr<const Entry>& entry, double now_s, Runs& runs) {
  const pb::ControlRequest& request = entry->record.request();
  const double heard_s = now_s - request.age_s();
  const StimulusLog* log = log_for(request, now_s, runs);
  if (log != nullptr && log != &early_.log) {
    RunHistory& run = *std::ranges::find(runs | std::views::reverse, log,
                                         [](const RunHistory& each) { return &each.stimulus; });
    run.stimulus.add(request, heard_s);
    run.entries.push_back(entry);
    return;
  }
  if (action_of(request) == Action::kShown) return;
  if (log == nullptr) early_ = {};
  early_.log.add(request, heard_s);
  early_.entries.emplace_back(entry, heard_s);
  if (runs.empty()) return;
  RunHistory& last = runs.back();
  if (last.format() > 1 && !last.close && !last.stimulus.has_trigger() && was_early_log_in_time())
    hand_over(last);
}

// A program that has reconnected sends all at once, and its last trigger dates its first.
bool StimulusRouter::was_early_log_in_time() const {
  const auto& keys = early_.log.triggers.keys();
  if (keys.empty()) return false;
  const double first_heard_s = keys.back().heard_s - (keys.back().time_s - keys.front().time_s);
  return first_heard_s <= first_volume_s_ &&
         keys.back().heard_s > first_volume_s_ - kLongestWaitSeconds;
}

void StimulusRouter::hand_over(RunHistory& run) {
  for (const auto& [entry, heard_s] : early_.entries) {
    run.stimulus.add(entry->record.request(), heard_s);
    run.entries.push_back(entry);
  }
  early_ = {};
}

// A scan that follows a broken one closely, as it may a field map, has had its first triggers
// taken for that one's.
void StimulusRouter::take_tail(const StimulusLog& from, StimulusLog& to) const {
  constexpr double kRecentSeconds = 10;
  const auto& keys = from.triggers.keys();
  if (from.token.empty() || keys.empty() || keys.back().heard_s < first_volume_s_ - kRecentSeconds)
    return;
  for (const TriggerClock::Trigger& key : keys) {
    if (key.heard_s > last_volume_s_) to.triggers.add(key);
  }
  if (to.triggers.keys().empty()) return;
  to.token = from.token;
  to.next_trigger = from.next_trigger;
  to.follows_clock = from.follows_clock;
}

void StimulusRouter::begin_run(Runs& runs, double first_volume_s) {
  RunHistory& run = runs.back();
  first_volume_s_ = first_volume_s;
  run.stimulus.triggers.expect(run.begin.tr_s(), run.settings().session.unsaved_triggers,
                               first_volume_s);
  const auto& keys = early_.log.triggers.keys();
  if (early_.volumes_since_trigger > kLateVolumes ||
      (!keys.empty() && keys.back().heard_s < first_volume_s - kLongestWaitSeconds))
    early_ = {};
  hand_over(run);
  const RunHistory* before = runs.size() > 1 ? &runs[runs.size() - 2] : nullptr;
  if (run.format() > 1 && run.stimulus.is_empty() && before != nullptr && !before->is_complete())
    take_tail(before->stimulus, run.stimulus);
}

void StimulusRouter::follow_volume(RunHistory& run, double now_s, bool is_fresh) {
  last_volume_s_ = now_s;
  const auto& keys = early_.log.triggers.keys();
  if (keys.empty()) return;
  if (run.format() > 1 && !run.stimulus.token.empty() && run.stimulus.token == early_.log.token) {
    if (is_during(run, keys.front().time_s)) hand_over(run);
  } else if (is_fresh && ++early_.volumes_since_trigger > kLateVolumes) {
    // One that follows the clock gets none, and follows the volumes.
    run.has_lost_stimulus = run.has_lost_stimulus || !early_.log.follows_clock;
  }
}

}  // namespace boldloop
