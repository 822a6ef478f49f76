#include "session/live/live_run.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/error.h"

namespace boldloop {
namespace {

constexpr std::string_view kMisnumbered =
    "its number is far ahead of the run. Number volumes from 0.";
// Longer than one lost volume, and than a file system's hiccup.
constexpr double kSilenceTrs = 2.5, kMinSilenceSeconds = 2;
// A run that ends a little early has still done its job.
constexpr double kCompleteShare = 0.9;

double to_whole_us(double ms) { return std::round(ms * 1000) / 1000; }

void set_latency(const Stopwatch* stopwatch, pb::Prediction& prediction) {
  auto& latency_ms = *prediction.mutable_latency_ms();
  for (std::size_t i = 0; i < kStepNames.size(); ++i)
    latency_ms[kStepNames.at(i)] =
        stopwatch != nullptr ? to_whole_us(stopwatch->laps_ms().at(i)) : 0;
  latency_ms["total"] = stopwatch != nullptr ? to_whole_us(stopwatch->total_ms()) : 0;
}

}  // namespace

void refuse(Ledger& ledger, const Arrival& arrival, std::string_view status,
            std::string_view cause) {
  ledger.notify(status,
                fmt::format("volume {} of run \"{}\": {}", arrival.index, arrival.run_id, cause));
  arrival.acknowledge(status, cause);
}

LiveRun::LiveRun(const Study& study, Ledger& ledger, Modeller& modeller)
    : study_(&study),
      ledger_(&ledger),
      modeller_(&modeller),
      sequencer_(from_s(run().begin.tr_s()),
                 from_s(study.settings.serve.gap_wait_tr * run().begin.tr_s()),
                 {[this](Arrival& arrival) { answer(arrival.index, &arrival); },
                  [this](int index) { answer(index, nullptr); },
                  [this](const Arrival& arrival) {
                    refuse(*ledger_, arrival, "bad_message", kMisnumbered);
                  }},
                 run().answered_count),
      run_id_(run().begin.run_id()),
      may_be_renamed_(run().answered_count > 0) {
  make_decoder();
  for (const Entry* entry : run().volumes()) {
    const pb::VolumeRecord& volume = entry->record.volume();
    if (volume.prediction().volume() == 0 && entry->payload)
      first_volume_hash_ = std::hash<std::string>()(entry->payload->read());
    if (!volume.prediction().motion().empty()) grid_ = from_proto(volume.volume().grid());
  }
}

void LiveRun::make_decoder() {
  decoder_ =
      std::make_unique<RunDecoder>(run(), modeller_->model(static_cast<int>(run().begin.model())),
                                   study_->user, ledger_->history().opening.arm());
  decoder_->replay(run().entries);
}

bool LiveRun::owns(const Arrival& arrival) const {
  if (arrival.index == 0 && first_volume_hash_) {
    return (arrival.run_id == run_id_ || may_be_renamed_) &&
           first_volume_hash_ == std::hash<std::string>()(arrival.volume.bytes);
  }
  if (arrival.run_id == run_id_) return true;
  constexpr double kSlackSeconds = 30;
  const double elapsed_s = unix_time_s(arrival.time) - run().begin.arrival_unix_time_s();
  return may_be_renamed_ && arrival.index >= run().answered_count &&
         elapsed_s < (arrival.index * run().begin.tr_s()) + kSlackSeconds;
}

std::string LiveRun::find_mismatch(const Arrival& arrival) const {
  try {
    const double tr_s = checked_tr_s(arrival.tr_s, study_->settings.run.tr_s);
    if (const Decoder* decoder = decoder_->decoder())
      decoder->check_protocol(arrival.volume.grid, tr_s);
    if (grid_ && !same_sampling(arrival.volume.grid, *grid_))
      throw InputError("its grid is {}, but the run's is {}. Send one series at a time.",
                       describe(arrival.volume.grid), describe(*grid_));
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

void LiveRun::offer(Arrival& arrival) {
  run_id_ = arrival.run_id;
  if (arrival.index == 0) first_volume_hash_ = std::hash<std::string>()(arrival.volume.bytes);
  if (Clock::now() > silence_deadline()) counts_agreed_ = Clock::now();
  switch (sequencer_.offer(arrival, Clock::now())) {
    case Sequencer::Verdict::kTaken:
      last_arrival_ = Clock::now();
      may_be_renamed_ = false;
      break;
    case Sequencer::Verdict::kDuplicate:
      ledger_->when_recorded([acknowledge = arrival.acknowledge] { acknowledge("duplicate", ""); });
      break;
    case Sequencer::Verdict::kLate:
      refuse(*ledger_, arrival, "late",
             "it was already reported missing. Raise serve.gap_wait_tr to wait longer.");
      break;
    case Sequencer::Verdict::kTooFarAhead:
      refuse(*ledger_, arrival, "bad_message", kMisnumbered);
      break;
  }
}

void LiveRun::make_reference(const Arrival& arrival) {
  try {
    modeller_->make_reference(arrival.volume);
    make_decoder();
  } catch (const InputError& error) {
    if (std::exchange(last_reference_problem_, error.what()) != error.what())
      ledger_->notify(name_of(Status::kNoModel),
                      fmt::format("run {}: {}", run().number, error.what()));
  }
}

// For a gap, `arrival` is null.
void LiveRun::answer(int index, Arrival* arrival) {
  Stopwatch stopwatch(arrival != nullptr ? arrival->time : Clock::now());
  const std::string mismatch = arrival != nullptr ? find_mismatch(*arrival) : "";
  if (arrival != nullptr && mismatch.empty() && decoder_->decoder() == nullptr &&
      !run().is_stopped && index >= study_->settings.run.discard_volumes)
    make_reference(*arrival);
  stopwatch.lap(Step::kReceive);
  pb::Record record;
  pb::Prediction& prediction = *record.mutable_volume()->mutable_prediction();
  PackedVolume volume = arrival != nullptr ? std::move(arrival->volume) : PackedVolume();
  prediction = decoder_->answer(
      index, volume, mismatch.empty() ? std::nullopt : std::optional(Status::kMismatch), stopwatch);
  if (!mismatch.empty()) prediction.set_detail(mismatch);
  if (prediction.status() == name_of(Status::kOk) &&
      stopwatch.total_ms() > 1000 * run().begin.tr_s())
    mark_stale(prediction);
  set_latency(arrival != nullptr ? &stopwatch : nullptr, prediction);
  ledger_->publish(prediction);

  log(prediction);
  if (!prediction.motion().empty()) grid_ = volume.grid;
  std::string voxels = std::exchange(volume.bytes, {});
  if (arrival != nullptr) to_proto(volume, *record.mutable_volume()->mutable_volume());
  ledger_->record(std::move(record), std::move(voxels));
  if (arrival != nullptr) {
    ledger_->when_recorded([acknowledge = std::move(arrival->acknowledge), mismatch] {
      acknowledge(name_of(mismatch.empty() ? Status::kOk : Status::kMismatch), mismatch);
    });
  }
  watch_stimulus(false);
  if (std::cmp_equal(index + 1, run().begin.planned_volumes())) close();
}

void LiveRun::log(const pb::Prediction& prediction) {
  const auto is = [&](Status status) { return prediction.status() == name_of(status); };
  constexpr std::array kOrdinary{Status::kOk,       Status::kDiscarded, Status::kWarmup,
                                 Status::kTraining, Status::kTransfer,  Status::kUnplanned,
                                 Status::kStopped,  Status::kPending};
  // Once for each stretch, so that a broken run does not bury the log.
  if (std::exchange(last_status_, prediction.status()) != prediction.status() &&
      std::ranges::none_of(kOrdinary, is)) {
    spdlog::warn("run {}, volume {}: {}{}{}", prediction.run(), prediction.volume(),
                 prediction.status(), prediction.detail().empty() ? "" : ": ", prediction.detail());
  }
}

bool LiveRun::has_marked_block() const {
  return std::ranges::any_of(
      run().events(study_->settings).value_or(Events{}).list,
      [&](const Event& block) { return block.onset_s < run().volume_count * run().begin.tr_s(); });
}

void LiveRun::watch_stimulus(bool has_ended) {
  constexpr double kLongestExportSeconds = 10, kLongestFirstRestSeconds = 60, kCatchUpSeconds = 2;
  const RunHistory& now = run();
  if (has_stimulus_alarm_ || now.is_stopped) return;
  const double tr_s = now.begin.tr_s();
  const int unsaved = study_->settings.session.unsaved_triggers;
  const int surplus = now.stimulus.trigger_count() - unsaved - now.volume_count;
  // One trigger alone only sets the clock. A run that stalls has triggers to spare, and says so
  // itself.
  const bool is_off =
      now.stimulus.trigger_count() > 1 &&
      (has_ended ? surplus < 0 || (surplus > 0 && now.is_complete())
                 : surplus < -1 || surplus > 1 + static_cast<int>(kLongestExportSeconds / tr_s));
  // After a pause, triggers and volumes catch up at their own pace.
  if (!is_off || has_ended) counts_agreed_ = Clock::now();
  if (now.has_lost_stimulus) {
    has_stimulus_alarm_ = true;
    ledger_->notify("triggers",
                    fmt::format("the stimulus program began a new run in the middle of run {}, so "
                                "its markers fit neither. Stop the scan, and redo it.",
                                now.number));
  } else if (is_off && (has_ended || Clock::now() - counts_agreed_ > from_s(kCatchUpSeconds))) {
    has_stimulus_alarm_ = true;
    ledger_->notify(
        "triggers",
        fmt::format("run {} has had {} triggers for {} volumes, so its markers may be shifted. If "
                    "the scanner triggers for dummy "
                    "scans, session.unsaved_triggers must count them (it is {}); otherwise check "
                    "the trigger box and the export.",
                    now.number, now.stimulus.trigger_count(), now.volume_count, unsaved));
  } else if (now.begin.follows_markers() &&
             (has_ended || now.volume_count == static_cast<int>(kLongestFirstRestSeconds / tr_s)) &&
             !has_marked_block()) {
    has_stimulus_alarm_ = true;
    ledger_->notify(
        "no_markers",
        fmt::format(
            "no marker has begun a block of run {}, so all of it counts as rest. Check that the "
            "stimulus program is connected, and gives seconds from the first trigger.",
            now.number));
  }
}

Clock::time_point LiveRun::silence_deadline() const {
  return last_arrival_ + from_s(std::max(kMinSilenceSeconds, kSilenceTrs * run().begin.tr_s()));
}

std::optional<Clock::time_point> LiveRun::deadline() const {
  if (sequencer_.deadline() || run().close) return sequencer_.deadline();
  return silence_deadline();
}

void LiveRun::pass_time(Clock::time_point now) {
  sequencer_.pass_time(now);
  if (run().close || sequencer_.deadline() || now < silence_deadline()) return;
  const int expected = expected_count();
  if (expected == 0 || run().volume_count < expected) {
    ledger_->notify("stalled",
                    fmt::format("run {} has had no volume since volume {}{}. If the scan is still "
                                "going, check the export and the network.",
                                run().number, run().volume_count - 1,
                                expected > 0 ? fmt::format(", of {} expected", expected) : ""));
  }
  close();
}

void LiveRun::finish(int volume_count) {
  sequencer_.finish(volume_count);
  close();
}

void LiveRun::close() {
  const RunHistory& now = run();
  if (now.close) return;
  pb::Record record;
  pb::RunClose& close = *record.mutable_run_close();
  const bool is_long_enough = expected_count() > 0
                                  ? now.volume_count >= kCompleteShare * expected_count()
                                  : !now.is_stopped;
  const bool has_schedule =
      !now.begin.follows_markers() || (has_marked_block() && !now.has_lost_stimulus);
  close.set_is_complete(is_long_enough && has_schedule && 2 * now.failed_count < now.volume_count);
  close.set_threshold(decoder_->threshold());
  ledger_->record(std::move(record));
  watch_stimulus(true);
  if (!now.is_complete() && now.begin.planned_run() > 0) {
    ledger_->notify(
        "aborted", fmt::format("run {} has {} usable volumes{}{}, so it is set aside, and the next "
                               "scan counts as planned run {}. "
                               "boldloop ctl include keeps it; ctl start chooses another.",
                               now.number, now.volume_count - now.failed_count,
                               expected_count() > 0 ? fmt::format(" of {}", expected_count()) : "",
                               has_schedule ? "" : " but lacks its markers",
                               ledger_->history().next_planned_run()));
  }
  ledger_->publish_summary();
  if (!now.begin.events().empty() && now.tally.summary().labelled() == 0 &&
      now.begin.target().empty() && decoder_->decoder() != nullptr &&
      decoder_->decoder()->trained() != nullptr)
    spdlog::warn("run {}: the schedule labelled none of its volumes. Check that it is this run's.",
                 now.number);
  modeller_->review();
}

}  // namespace boldloop
