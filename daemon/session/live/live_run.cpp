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

void set_latency(const Stopwatch& stopwatch, pb::Prediction& prediction) {
  auto& latency_ms = *prediction.mutable_latency_ms();
  for (std::size_t i = 0; i < kStepNames.size(); ++i)
    latency_ms[kStepNames.at(i)] = to_whole_us(stopwatch.laps_ms().at(i));
  latency_ms["total"] = to_whole_us(stopwatch.total_ms());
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
      sequencer_(
          from_s(run().begin.tr_s()), from_s(study.settings.serve.gap_wait_tr * run().begin.tr_s()),
          {[this](Arrival& arrival) { answer(arrival); }, [this](int index) { answer_gap(index); },
           [this](const Arrival& arrival) {
             refuse(*ledger_, arrival, "bad_message", kMisnumbered);
           }},
          run().answered_count),
      pulse_(from_s(run().begin.tr_s()), Clock::now()),
      stimulus_watch_(study.settings, ledger),
      pace_(run().begin.tr_s()),
      run_id_(run().begin.run_id()),
      may_be_renamed_(run().answered_count > 0) {
  make_decoder();
  if (decoder_->decoder() == nullptr) finder_.emplace(study.settings);
  ledger.begin_run(decoder_->settings().run.discard_volumes);
  const auto volumes = run().volumes();
  for (const Entry* entry : volumes) {
    const pb::VolumeRecord& volume = entry->record.volume();
    if (volume.prediction().volume() == 0 && entry->payload)
      first_volume_hash_ = std::hash<std::string>()(entry->payload->read());
    if (!volume.prediction().motion().empty()) grid_ = from_proto(volume.volume().grid());
  }
  if (volumes.empty()) return;
  const double age_s = std::max(0.0, unix_time_s() - volumes.back()->record.unix_time_s());
  pulse_.resume(run().answered_count - 1, Clock::now() - from_s(age_s));
}

void LiveRun::make_decoder() {
  decoder_ =
      std::make_unique<Responder>(run(), modeller_->model(static_cast<int>(run().begin.model())),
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
  if (!arrival.tr_problem.empty()) return arrival.tr_problem;
  try {
    double tr_s = checked_tr_s(arrival.tr_s, study_->settings.run.tr_s);
    if (std::abs(tr_s - run().begin.tr_s()) <= arrival.tr_doubt_s) tr_s = run().begin.tr_s();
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
  if (Clock::now() > silence_deadline()) stimulus_watch_.allow_catching_up();
  if (run().close) pulse_ = Pulse(from_s(run().begin.tr_s()), Clock::now());
  if (study_->settings.serve.check_pace) watch_pace(arrival);
  arrival.time = pulse_.arrival_time(arrival.index, arrival.time);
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
  pulse_.note_work(Clock::now());
}

void LiveRun::watch_pace(const Arrival& arrival) {
  // A number that is far ahead may yet be refused.
  constexpr int kFurthestAhead = 10;
  if (arrival.index > run().answered_count + kFurthestAhead) return;
  pace_.add(arrival, run().stimulus.triggers_s());
  if (pace_.verdict() == PaceWatch::Verdict::kSound ||
      !told_of_pace_.insert(pace_.verdict()).second)
    return;
  ledger_->notify("pace", fmt::format("run {}: {}", run().number, pace_.detail()));
}

void LiveRun::seek_reference(const Arrival& arrival) {
  if (!finder_ || finder_->is_done() || run().is_stopped ||
      arrival.index < study_->settings.run.discard_volumes)
    return;
  try {
    if (auto reference = finder_->offer(arrival.volume)) {
      modeller_->take_reference(std::move(*reference), arrival.index);
      make_decoder();
    }
  } catch (const InputError& error) {
    if (std::exchange(last_reference_problem_, error.what()).empty())
      ledger_->notify(name_of(Status::kNoModel),
                      fmt::format("run {}: {}", run().number, error.what()));
  }
}

std::optional<LiveRun::Ruling> LiveRun::rule_on(const Arrival& arrival) {
  if (std::string mismatch = find_mismatch(arrival); !mismatch.empty())
    return Ruling{Status::kMismatch, std::move(mismatch)};
  if (pace_.verdict() == PaceWatch::Verdict::kWrong)
    return Ruling{Status::kMismatch, pace_.detail()};
  seek_reference(arrival);
  if (decoder_->decoder() != nullptr) return std::nullopt;
  if (!last_reference_problem_.empty()) return Ruling{Status::kNoModel, last_reference_problem_};
  if (finder_ && !finder_->problem().empty())
    return Ruling{Status::kDiscarded, "it cannot be the reference: " + finder_->problem() + "."};
  return std::nullopt;
}

void LiveRun::answer(Arrival& arrival) {
  Stopwatch stopwatch(arrival.time);
  const auto ruling = rule_on(arrival);
  const std::string mismatch = ruling && ruling->status == Status::kMismatch ? ruling->detail : "";
  stopwatch.lap(Step::kReceive);

  pb::Record record;
  pb::Prediction& prediction = *record.mutable_volume()->mutable_prediction();
  prediction = decoder_->answer(arrival.index, arrival.volume,
                                ruling ? std::optional(ruling->status) : std::nullopt, stopwatch);
  if (ruling) prediction.set_detail(ruling->detail);
  const bool is_behind = pace_.verdict() == PaceWatch::Verdict::kBehind;
  if (prediction.status() == name_of(Status::kOk) &&
      (is_behind || stopwatch.total_ms() > 1000 * run().begin.tr_s())) {
    mark_stale(prediction);
    if (is_behind) prediction.set_detail(pace_.detail());
  }
  set_latency(stopwatch, prediction);
  ledger_->publish(prediction);

  log(prediction);
  if (!prediction.motion().empty()) grid_ = arrival.volume.grid;
  std::string voxels = std::exchange(arrival.volume.bytes, {});
  to_proto(arrival.volume, *record.mutable_volume()->mutable_volume());
  ledger_->record(std::move(record), std::move(voxels));
  ledger_->when_recorded([acknowledge = std::move(arrival.acknowledge), mismatch] {
    acknowledge(name_of(mismatch.empty() ? Status::kOk : Status::kMismatch), mismatch);
  });
  review();
}

void LiveRun::answer_gap(int index) {
  Stopwatch unused;
  pb::Record record;
  pb::Prediction& prediction = *record.mutable_volume()->mutable_prediction();
  prediction = decoder_->answer(index, {}, std::nullopt, unused);
  set_latency(unused, prediction);
  (*prediction.mutable_latency_ms())["total"] = 0;
  ledger_->publish(prediction);
  log(prediction);
  ledger_->record(std::move(record));
  review();
}

void LiveRun::review() {
  stimulus_watch_.check(run());
  if (std::cmp_equal(run().answered_count, run().begin.planned_volumes())) close();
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

Clock::time_point LiveRun::silence_deadline() const {
  return last_arrival_ + from_s(std::max(kMinSilenceSeconds, kSilenceTrs * run().begin.tr_s()));
}

std::optional<Clock::time_point> LiveRun::deadline() const {
  if (run().close) return sequencer_.deadline();
  return std::min(pulse_.deadline(), sequencer_.deadline().value_or(Clock::time_point::max()));
}

void LiveRun::pass_time(Clock::time_point now) {
  sequencer_.pass_time(now);
  pulse_.pass_time(now);
  // Only silence that the daemon was awake to hear is the scanner's.
  if (run().close || sequencer_.deadline() || pulse_.last_idle() < silence_deadline()) return;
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
  ledger_->end_run();
}

void LiveRun::close() {
  const RunHistory& now = run();
  if (now.close) return;
  pb::Record record;
  pb::RunClose& close = *record.mutable_run_close();
  const bool is_long_enough = expected_count() > 0
                                  ? now.volume_count >= kCompleteShare * expected_count()
                                  : !now.is_stopped;
  const bool has_schedule = !now.begin.follows_markers() ||
                            (has_marked_block(now, study_->settings) && !now.has_lost_stimulus);
  close.set_is_complete(is_long_enough && has_schedule && 2 * now.failed_count < now.volume_count &&
                        pace_.verdict() != PaceWatch::Verdict::kWrong);
  close.set_threshold(decoder_->threshold());
  ledger_->record(std::move(record));
  stimulus_watch_.check(now);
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
