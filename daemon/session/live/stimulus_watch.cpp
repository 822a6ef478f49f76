#include "session/live/stimulus_watch.h"

#include <fmt/format.h>

namespace boldloop {

bool has_marked_block(const RunHistory& run, const Settings& settings) {
  return std::ranges::any_of(run.events(settings).value_or(Events{}).list, [&](const Event& block) {
    return block.onset_s < run.volume_count * run.begin.tr_s();
  });
}

bool StimulusWatch::counts_disagree(const RunHistory& run) const {
  constexpr double kLongestExportSeconds = 10;
  if (run.stimulus.trigger_count() <= 1) return false;  // One alone only sets the clock.
  const int surplus =
      run.stimulus.trigger_count() - settings_->session.unsaved_triggers - run.volume_count;
  // A run that stalls has triggers to spare, and says so itself.
  if (run.close) return surplus < 0 || (surplus > 0 && run.is_complete());
  return surplus < -1 || surplus > 1 + static_cast<int>(kLongestExportSeconds / run.begin.tr_s());
}

void StimulusWatch::raise(std::string_view status, const std::string& detail) {
  has_raised_ = true;
  ledger_->notify(status, detail);
}

void StimulusWatch::check(const RunHistory& run) {
  constexpr double kLongestFirstRestSeconds = 60, kCatchUpSeconds = 2;
  if (has_raised_ || run.is_stopped) return;
  const bool is_off = counts_disagree(run);
  if (!is_off || run.close) allow_catching_up();
  if (run.has_lost_stimulus) {
    raise("triggers",
          fmt::format("the stimulus program began a new run in the middle of run {}, so "
                      "its markers fit neither. Stop the scan, and redo it.",
                      run.number));
  } else if (is_off && (run.close || Clock::now() - counts_agreed_ > from_s(kCatchUpSeconds))) {
    raise("triggers",
          fmt::format("run {} has had {} triggers for {} volumes, so its markers may be shifted. "
                      "If the scanner triggers for dummy scans, session.unsaved_triggers must "
                      "count them (it is {}); otherwise check the trigger box and the export.",
                      run.number, run.stimulus.trigger_count(), run.volume_count,
                      settings_->session.unsaved_triggers));
  } else if (run.begin.follows_markers() &&
             (run.close ||
              run.volume_count == static_cast<int>(kLongestFirstRestSeconds / run.begin.tr_s())) &&
             !has_marked_block(run, *settings_)) {
    raise("no_markers",
          fmt::format(
              "no marker has begun a block of run {}, so all of it counts as rest. Check that the "
              "stimulus program is connected, and gives seconds from the first trigger.",
              run.number));
  }
}

}  // namespace boldloop
