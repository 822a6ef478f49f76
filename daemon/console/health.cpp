#include "console/health.h"

#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "preprocess/status.h"
#include "session/feedback/kind.h"
#include "session/live/verdict.h"
#include "session/script/script_messages.h"

namespace boldloop {
namespace {

constexpr auto kIdle = pb::Check::IDLE, kWell = pb::Check::OK, kWarning = pb::Check::WARNING,
               kAlarm = pb::Check::ALARM;

// Long enough to be seen by someone who looks up now and then.
constexpr double kShownSeconds = 8;

pb::Check finding(pb::Check::Level level, const std::string& state, std::string advice = "") {
  pb::Check check;
  check.set_level(level);
  check.set_state(state);
  check.set_advice(capitalised(std::move(advice)));
  return check;
}

class Judge {
 public:
  Judge(const SessionPlan& plan, const Watch& watch, double now_s, const pb::Overview& overview)
      : next_(plan.at(watch.history().next_planned_run())),
        watch_(&watch),
        notices_(&watch.history().notices),
        overview_(&overview),
        run_(watch.history().run()),
        is_running_(watch.history().is_running()),
        now_s_(now_s),
        last_volume_s_(watch.last_volume_unix_time_s) {}

  [[nodiscard]] pb::Check scanner() const {
    if (const pb::Notice* notice = standing_since(last_volume_s_, {NoticeKind::kStalled}))
      return finding(run_->expected_count() > 0 ? kAlarm : kWarning, "Scanner stalled",
                     notice->detail());
    if (const pb::Notice* notice = standing_since(last_volume_s_, {NoticeKind::kAborted}))
      return finding(kWarning, "Run set aside", notice->detail());
    if (const pb::Prediction* volume = lately({Status::kMismatch}))
      return finding(kAlarm, "Wrong images", volume->detail());
    if (const pb::Prediction* volume = lately({Status::kMissing}))
      return finding(
          kAlarm, "Volumes missing",
          fmt::format("{} never came in this run; the last was volume {}. Check the export and the "
                      "network.",
                      run_->tally.summary().statuses().at(volume->status()), volume->volume()));
    if (const pb::Notice* notice =
            standing_since(now_s_ - kShownSeconds,
                           {NoticeKind::kIgnored, NoticeKind::kBadSeries, NoticeKind::kBadMessage,
                            NoticeKind::kLate, NoticeKind::kMismatch}))
      return finding(kWarning, "Input not used", notice->detail());
    return pace();
  }

  [[nodiscard]] pb::Check head() const {
    if (const pb::Prediction* volume = lately({Status::kArtifact})) {
      const double limit_mm = watch_->settings().artifact.displacement_mm,
                   moved_mm = volume->framewise_displacement_mm();
      if (limit_mm > 0 && moved_mm > limit_mm)
        return finding(kWarning, fmt::format("Head moved {:.1f} mm", moved_mm),
                       "Those volumes are withheld. Ask the participant to keep still.");
      return finding(
          kWarning, "Image artifact",
          "Those volumes are withheld. If it goes on, check the head coil and the participant.");
    }
    if (!watch_->settings().preprocess.motion) return finding(kIdle, "Not measured");
    if (!is_running_ || watch_->recent_volumes.empty() ||
        watch_->recent_volumes.back()->record.volume().prediction().motion().empty())
      return finding(kIdle, "Waiting");
    return finding(kWell, fmt::format("Still, {:.2f} mm", watch_->recent_volumes.back()
                                                              ->record.volume()
                                                              .prediction()
                                                              .framewise_displacement_mm()));
  }

  [[nodiscard]] pb::Check decoder() const {
    const pb::DaemonStatus& status = overview_->status();
    if (status.state() == "training") return finding(kIdle, "Training");
    // Some feedback goes on without a classifier.
    const auto untrained = feedback_kind(watch_->settings()).needs_training() ? kAlarm : kWarning;
    if (!notices_->training_failure.empty() && !is_running_)
      return finding(untrained, "Training failed", notices_->training_failure);
    if (!notices_->plan_failure.empty())
      return finding(untrained, "Training will fail", notices_->plan_failure);
    if (!status.obstacle().empty())
      return finding(kAlarm, "No feedback to come", status.obstacle());
    if (const pb::Notice* notice = is_running_ ? in_this_run({NoticeKind::kOtherHead}) : nullptr)
      return finding(kAlarm, "Another head", notice->detail());
    if (const pb::Prediction* volume = lately({Status::kScriptError, Status::kScriptLate}))
      return finding(kAlarm, "Script failing",
                     fmt::format("Volume {} has no feedback: {} The notices say more.",
                                 volume->volume(), volume->detail()));
    if (const pb::Notice* notice =
            is_running_ ? nullptr : standing_since(last_volume_s_, {NoticeKind::kScript}))
      return finding(kAlarm, "Script failed",
                     fmt::format("{} The notices say more.", gist_of(notice->detail())));
    if (const pb::Prediction* volume = lately({Status::kStale})) return lateness(*volume);
    if (const pb::Prediction* volume =
            lately({Status::kUnaligned, Status::kOutOfView, Status::kBadValues, Status::kRejected,
                    Status::kNoModel})) {
      return finding(kAlarm, "Not decoding",
                     fmt::format("Volume {} is {}{}", volume->volume(), volume->status(),
                                 volume->detail().empty() ? ". Check the images and the model."
                                                          : ": " + volume->detail()));
    }
    if (is_running_) return decoder_in_run();
    if (!status.model().warnings().empty())
      return finding(kWarning, "Doubtful model", status.model().warnings(0));
    if (status.model().has_accuracy())
      return finding(kWell, fmt::format("Accuracy {:.2f}", status.model().accuracy()));
    if (status.model().has_correlation())
      return finding(kWell, fmt::format("Correlation {:.2f}", status.model().correlation()));
    return finding(kIdle, "No classifier");
  }

  [[nodiscard]] pb::Check stimulus() const {
    const pb::DaemonStatus& status = overview_->status();
    if (const pb::Notice* notice =
            is_running_ ? in_this_run({NoticeKind::kTriggers, NoticeKind::kNoMarkers}) : nullptr)
      return finding(kAlarm, "Timing in doubt", notice->detail());
    unsigned programs = 0;
    for (const auto& [url, count] : status.clients()) programs += count;
    const unsigned listeners = programs + overview_->participant_pages();
    const bool has_unseen_sink = std::cmp_less(status.clients().size(), status.sinks_size());
    const bool lacks_markers =
        is_running_ ? run_->begin.follows_markers() && !run_->events() : next_.follows_markers;
    if (lacks_markers && programs == 0 && (listeners > 0 || !has_unseen_sink))
      return finding(
          is_running_ ? kAlarm : kWarning, "No markers to come",
          fmt::format(
              "{} run takes its blocks from a stimulus program's markers, and none is connected. "
              "The participant's page makes no markers. Start that program, or give the run an "
              "events file.",
              is_running_ ? "This" : "The next"));
    if (programs == 0 && listeners > 0 && is_running_ && !run_->stimulus.has_trigger())
      return finding(kWarning, "No trigger",
                     "The participant's page follows the volumes, so its cues are late. Click on "
                     "it, and check the trigger box.");
    if (listeners > 0) return finding(kWell, fmt::format("{} listening", listeners));
    if (has_unseen_sink) return finding(kIdle, "Sent, not confirmed");
    if (!(is_running_ ? run_->type() == RunType::kFeedback || run_->begin.follows_markers()
                      : next_.type == RunType::kFeedback))
      return finding(kIdle, "None connected");
    return finding(
        is_running_ ? kAlarm : kWarning, "No listener",
        "Feedback would reach nobody. Start the stimulus program, or open the participant's page.");
  }

  [[nodiscard]] pb::Check disk() const {
    constexpr double kGigabyte = 1e9, kLowBytes = 2 * kGigabyte;
    if (notices_->is_disk_full)
      return finding(kAlarm, "Disk full",
                     "Feedback goes on, but the session is only in memory. Free some space before "
                     "stopping the daemon.");
    if (overview_->status().folder().empty()) return finding(kIdle, "Not recording");
    if (!overview_->has_free_disk_bytes()) return finding(kIdle, "Space unknown");
    const std::string free =
        fmt::format("{:.1f} GB free", overview_->free_disk_bytes() / kGigabyte);
    if (overview_->free_disk_bytes() < kLowBytes)
      return finding(kWarning, "Disk filling",
                     fmt::format("There is only {}. Free some space.", free));
    return finding(kWell, free);
  }

  [[nodiscard]] pb::Check all_is_well() const {
    const pb::DaemonStatus& status = overview_->status();
    if (awaits_feedback())
      return finding(kIdle, "No feedback yet",
                     "It begins once there is a baseline and something to feed back.");
    if (is_running_) return finding(kWell, "All is well");
    if (status.state() == "training")
      return finding(kIdle, "Training the model", "Wait for it before the next scan.");
    if (status.is_script_busy())
      return finding(kIdle, "The script is at work", "Wait for it before the next scan.");
    if (next_.type == RunType::kUnplanned)
      return status.skipped().empty() ? finding(kIdle, "The plan is finished")
                                      : finding(kWarning, "The plan has gaps",
                                                fmt::format("Not scanned: planned run {}.",
                                                            fmt::join(status.skipped(), ", ")));
    return finding(kWell, "Ready to scan",
                   status.plan().empty()
                       ? ""
                       : fmt::format("Next is planned run {} of {}: {}.", status.next_planned_run(),
                                     status.plan_size(), name_of(next_.type)));
  }

 private:
  [[nodiscard]] pb::Check pace() const {
    if (last_volume_s_ == 0) return finding(kIdle, "Waiting");
    const double silence_s = now_s_ - last_volume_s_, tr_s = run_->begin.tr_s();
    if (run_->is_stopped && run_->answered_count > run_->volume_count && silence_s < 1 + (2 * tr_s))
      return finding(kWarning, "Still scanning",
                     fmt::format("Run {} is stopped, but its volumes still come. Stop the scanner "
                                 "before the next run.",
                                 run_->number));
    if (!is_running_) return finding(kIdle, "Waiting");
    if (run_->is_excluded)
      return finding(
          kWarning, "Run excluded",
          fmt::format("Run {} is going on, but will not count. Stop it, or include it again.",
                      run_->number));
    if (silence_s <= 1 + tr_s) return finding(kWell, "Volumes arriving");
    if (run_->may_be_over()) return finding(kIdle, "Scan ended");
    return finding(kWarning, "Volume overdue",
                   fmt::format("None for {:.0f} s. Is the scan still going?", silence_s));
  }

  [[nodiscard]] pb::Check lateness(const pb::Prediction& volume) const {
    if (watch_->last_feedback &&
        watch_->last_feedback->record.volume().prediction().volume() > volume.volume())
      return finding(
          kWarning, "Feedback was late",
          fmt::format("It was withheld up to volume {}, and has caught up.", volume.volume()));
    return finding(kAlarm, "Feedback late",
                   !volume.detail().empty()
                       ? fmt::format("Volume {} of this run was withheld: {}", volume.volume(),
                                     volume.detail())
                       : "Results over a TR late are withheld. Unless it is catching up after a "
                         "pause, stop other work on this machine.");
  }

  [[nodiscard]] bool awaits_feedback() const {
    return is_running_ && run_->type() == RunType::kFeedback && !watch_->last_feedback;
  }

  // Longer than a block may be, or rest.
  [[nodiscard]] bool has_lost_feedback() const {
    constexpr double kLongestGapSeconds = 200;
    return watch_->last_feedback &&
           (run_->volume_count * run_->begin.tr_s()) -
                   watch_->last_feedback->record.volume().prediction().time_s() >
               kLongestGapSeconds;
  }

  [[nodiscard]] pb::Check decoder_in_run() const {
    // Only feedback puts this alarm to rest, and no command does.
    if (const pb::Notice* notice =
            notices_->since(run_->begin.arrival_unix_time_s(), {NoticeKind::kNoFeedback});
        notice != nullptr && !run_->tally.has_feedback())
      return finding(kAlarm, "No feedback", notice->detail());
    if (const pb::Notice* notice =
            in_this_run({NoticeKind::kUnplanned, NoticeKind::kNoSchedule, NoticeKind::kBaseline}))
      return finding(kWarning, "Not as planned", notice->detail());
    if (awaits_feedback() && !owes_feedback(*run_))
      return finding(kWarning, "No feedback",
                     "This run is only decoded, since it has neither events nor a target. For "
                     "feedback, give it one with boldloop ctl target.");
    if (has_lost_feedback())
      return finding(kWarning, "Feedback has ceased",
                     "There has been none for over three minutes. Check the run's events or "
                     "markers, and its withheld volumes.");
    if (run_->type() == RunType::kTraining) return finding(kWell, "Recording");
    // Lesser doubts are shown between runs, since they would hide the warnings of the moment.
    const pb::ModelNews& model = watch_->history().model_record(run_->begin.model()).news();
    if (model.is_unfit() && !model.warnings().empty())
      return finding(kWarning, "Doubtful model", model.warnings(0));
    return awaits_feedback() ? finding(kIdle, "No feedback yet") : finding(kWell, "Decoding");
  }

  // A command shows that the operator has seen what came before it.
  [[nodiscard]] const pb::Notice* standing_since(double unix_time_s,
                                                 std::initializer_list<NoticeKind> kinds) const {
    return notices_->since(std::max(unix_time_s, notices_->last_command_unix_time_s), kinds);
  }

  [[nodiscard]] const pb::Notice* in_this_run(std::initializer_list<NoticeKind> kinds) const {
    return standing_since(run_->begin.arrival_unix_time_s(), kinds);
  }

  // The latest such volume of a run that is going on, unless it is long past.
  [[nodiscard]] const pb::Prediction* lately(std::initializer_list<Status> statuses) const {
    if (!is_running_) return nullptr;
    for (const auto& entry : watch_->recent_volumes | std::views::reverse) {
      const pb::Prediction& volume = entry->record.volume().prediction();
      if (static_cast<double>(run_->answered_count - 1 - static_cast<int>(volume.volume())) *
              run_->begin.tr_s() >
          kShownSeconds)
        break;
      if (std::ranges::contains(statuses, status_of(volume))) return &volume;
    }
    return nullptr;
  }

  RunPlan next_;
  const Watch* watch_;
  const NoticeBoard* notices_;
  const pb::Overview* overview_;
  const RunHistory* run_;
  bool is_running_;
  double now_s_, last_volume_s_;
};

}  // namespace

void judge_health(const SessionPlan& plan, const Watch& watch, double now_unix_time_s,
                  pb::Overview& overview) {
  const Judge judge(plan, watch, now_unix_time_s, overview);
  for (const auto& [subject, check] :
       {std::pair("Scanner", judge.scanner()), std::pair("Head", judge.head()),
        std::pair("Decoder", judge.decoder()), std::pair("Stimulus", judge.stimulus()),
        std::pair("Disk", judge.disk())})
    (*overview.add_checks() = check).set_subject(subject);
  const pb::Check& worst = *std::ranges::max_element(overview.checks(), {}, &pb::Check::level);
  *overview.mutable_headline() = worst.level() >= kWarning ? worst : judge.all_is_well();
}

}  // namespace boldloop
