#include "session/live/live_run.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/error.h"
#include "session/live/verdict.h"

namespace boldloop {
namespace {

constexpr std::string_view kMisnumbered =
    "its number is far ahead of the run. Number volumes from 0.";
// Longer than one lost volume, and than a file system's hiccup.
constexpr double kSilenceTrs = 2.5, kMinSilenceSeconds = 2;

double to_whole_us(double ms) { return std::round(ms * 1000) / 1000; }

void set_latency(const Stopwatch& stopwatch, pb::Prediction& prediction) {
  auto& latency_ms = *prediction.mutable_latency_ms();
  for (std::size_t i = 0; i < kStepNames.size(); ++i)
    latency_ms[kStepNames.at(i)] = to_whole_us(stopwatch.laps_ms().at(i));
  latency_ms["total"] = to_whole_us(stopwatch.total_ms());
}

}  // namespace

LiveRun::LiveRun(const Study& study, const Surroundings& surroundings, Recorder& recorder,
                 Publisher& publisher, ModelStore& models, ScriptRunner* script)
    : study_(&study),
      surroundings_(&surroundings),
      recorder_(&recorder),
      publisher_(&publisher),
      models_(&models),
      script_(script),
      sequencer_(
          from_s(run().begin.tr_s()), from_s(study.settings.serve.gap_wait_tr * run().begin.tr_s()),
          {[this](Arrival& arrival) { answer(arrival); }, [this](int index) { answer_gap(index); },
           [this](Arrival& arrival) {
             publisher_->refuse(std::move(arrival), NoticeKind::kBadMessage, kMisnumbered);
           }},
          run().answered_count),
      pulse_(from_s(run().begin.tr_s()), now()),
      watch_(publisher, now()),
      pace_(run().begin.tr_s()),
      run_id_(run().begin.run_id()),
      may_be_renamed_(run().answered_count > 0 && (run().can_go_on() || run().is_stopped ||
                                                   recorder.history().resume_from_unix_time_s())),
      last_arrival_(now()) {
  make_responder();
  // A reference is made with the present settings, which must be the run's own.
  if (responder_->decoder() == nullptr && !run().is_damaged &&
      run().number > recorder.history().corrected_run_count)
    finder_.emplace(study.settings);
  publisher.begin_run(responder_->settings().run.discard_volumes);
  const auto volumes = run().volumes();
  for (const Entry* entry : volumes) {
    const pb::VolumeRecord& volume = entry->record.volume();
    if (volume.prediction().volume() == 0 && entry->payload)
      first_volume_hash_ = std::hash<std::string>()(volume_of(*entry).bytes);
    if (!volume.prediction().motion().empty()) grid_ = from_proto(volume.volume().grid());
  }
  if (volumes.empty()) return;
  const double age_s =
      std::max(0.0, surroundings.now_unix_time_s() - volumes.back()->record.unix_time_s());
  pulse_.resume(run().answered_count - 1, now() - from_s(age_s), now());
}

void LiveRun::make_responder() {
  responder_ = std::make_unique<Responder>(run(), models_->model(run().begin.model()));
  responder_->replay(run().entries);
  obeyed_count_ = run().entries.size();
}

void LiveRun::catch_up() {
  for (; obeyed_count_ < run().entries.size(); ++obeyed_count_) {
    const pb::Record& record = run().entries[obeyed_count_]->record;
    if (record.has_request()) responder_->obey(record.request());
  }
}

void LiveRun::introduce(const Outlook& outlook) {
  if (const Decoder* decoder = responder_->decoder(); decoder != nullptr && study_->plan.size() > 0)
    decoder->introduce(outlook.events);
  watch_.raise(NoticeKind::kNoSchedule, outlook.events_problem);
  if (outlook.run.type == RunType::kUnplanned)
    watch_.raise(NoticeKind::kUnplanned,
                 "the plan has no more runs, so this one is recorded but earns no feedback. "
                 "boldloop ctl start chooses a planned run for the next scan.");
  const int discard_volumes = responder_->settings().run.discard_volumes;
  if (run().expected_count() > 0 && discard_volumes >= run().expected_count()) {
    watch_.raise(NoticeKind::kBadPlan,
                 fmt::format("run.discard_volumes = {} leaves none of the {} volumes of run {}. "
                             "Correct it, and start the daemon again.",
                             discard_volumes, run().expected_count(), run().number));
  } else if (outlook.lacks_rest) {
    watch_.raise(
        NoticeKind::kBaseline,
        fmt::format("the events of run {} have no rest in some three minutes, so {} a running "
                    "baseline, which is usually less accurate. If events such as fixation "
                    "are rest, list them in labels.rest.",
                    run().number,
                    outlook.run.type == RunType::kTraining ? "the model will have only"
                                                           : "it is decoded against"));
  }
  if (!outlook.obstacle.empty())
    watch_.raise(NoticeKind::kNoFeedback,
                 fmt::format("run {} gives no feedback: {}", run().number, outlook.obstacle));
}

bool LiveRun::has_given_way() const {
  constexpr int kFewVolumes = 10;
  constexpr double kOverdueTrs = 1.25;
  return run().close ||
         (run().volume_count < kFewVolumes &&
          pulse_.last_idle() > last_arrival_ + from_s(kOverdueTrs * run().begin.tr_s()));
}

bool LiveRun::owns(const Arrival& arrival) const {
  if (arrival.index == 0 && first_volume_hash_) {
    return (arrival.run_id == run_id_ || may_be_renamed_) &&
           first_volume_hash_ == std::hash<std::string>()(arrival.volume.bytes);
  }
  if (arrival.run_id == run_id_) return true;
  constexpr double kSlackSeconds = 30;
  const double elapsed_s =
      surroundings_->to_unix_time_s(arrival.time) - run().begin.arrival_unix_time_s();
  return may_be_renamed_ && arrival.index >= run().answered_count &&
         elapsed_s < (arrival.index * run().begin.tr_s()) + kSlackSeconds;
}

std::string LiveRun::find_mismatch(const Arrival& arrival) const {
  if (!arrival.tr_problem.empty()) return arrival.tr_problem;
  try {
    double tr_s = checked_tr_s(arrival.tr_s, study_->settings.run.tr_s);
    if (std::abs(tr_s - run().begin.tr_s()) <= arrival.tr_doubt_s) tr_s = run().begin.tr_s();
    if (const Decoder* decoder = responder_->decoder())
      decoder->check_protocol(arrival.volume.grid, tr_s);
    if (grid_ && !same_sampling(arrival.volume.grid, *grid_))
      throw InputError("its grid is {}, but the run's is {}. Send one series at a time.",
                       describe(arrival.volume.grid), describe(*grid_));
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

void LiveRun::offer(Arrival arrival) {
  if (arrival.index == 0 && arrival.run_id != run_id_)
    spdlog::warn(
        "\"{}\" begins with the very volume that run {} did, so it is taken for that run, sent "
        "again.",
        arrival.run_id, run().number);
  run_id_ = arrival.run_id;
  if (arrival.index == 0) first_volume_hash_ = std::hash<std::string>()(arrival.volume.bytes);
  if (now() > silence_deadline()) watch_.allow_catching_up(now());
  if (run().close) pulse_ = Pulse(from_s(run().begin.tr_s()), now());
  if (study_->settings.serve.check_pace) watch_pace(arrival);
  arrival.time = pulse_.arrival_time(arrival.index, arrival.time);
  switch (sequencer_.offer(arrival, now())) {
    case Sequencer::Verdict::kTaken:
      last_arrival_ = now();
      may_be_renamed_ = false;
      break;
    case Sequencer::Verdict::kDuplicate:
      recorder_->when_recorded(
          [acknowledge = arrival.acknowledge] { acknowledge("duplicate", ""); });
      break;
    case Sequencer::Verdict::kLate:
      publisher_->refuse(
          std::move(arrival), NoticeKind::kLate,
          "it was already reported missing. Raise serve.gap_wait_tr to wait longer.");
      break;
    case Sequencer::Verdict::kTooFarAhead:
      publisher_->refuse(std::move(arrival), NoticeKind::kBadMessage, kMisnumbered);
      break;
  }
  pulse_.note_work(now());
}

void LiveRun::watch_pace(const Arrival& arrival) {
  // A number that is far ahead may yet be refused.
  constexpr int kFurthestAhead = 10;
  if (arrival.index > run().answered_count + kFurthestAhead) return;
  const StimulusLog& log = run().stimulus;
  const bool is_followed = (log.follows_clock || run().begin.follows_markers()) &&
                           log.clock().value_or(clock_from(0)).rate() != 1;
  pace_.add(arrival, log.triggers.fit().times_s,
            is_followed ? std::optional(log.triggers.fit().step_s) : std::nullopt);
  if (pace_.verdict() == PaceWatch::Verdict::kSound ||
      !told_of_pace_.insert(pace_.verdict()).second)
    return;
  publisher_->notify(NoticeKind::kPace, fmt::format("run {}: {}", run().number, pace_.detail()));
}

void LiveRun::seek_reference(const Arrival& arrival) {
  if (!finder_ || finder_->is_done() || run().is_stopped ||
      arrival.index < study_->settings.run.discard_volumes)
    return;
  try {
    if (auto reference = finder_->offer(arrival.volume)) {
      models_->take_reference(std::move(*reference), arrival.index);
      make_responder();
    }
  } catch (const InputError& error) {
    if (std::exchange(last_reference_problem_, error.what()).empty())
      publisher_->notify(NoticeKind::kNoModel,
                         fmt::format("run {}: {}", run().number, error.what()));
  }
}

std::optional<LiveRun::Ruling> LiveRun::rule_on(const Arrival& arrival) {
  if (run().is_damaged)
    return Ruling{Status::kNoModel, "the journal has lost how this run began. Scan it again."};
  if (std::string mismatch = find_mismatch(arrival); !mismatch.empty())
    return Ruling{Status::kMismatch, std::move(mismatch)};
  if (pace_.verdict() == PaceWatch::Verdict::kWrong)
    return Ruling{Status::kMismatch, pace_.detail()};
  seek_reference(arrival);
  if (responder_->decoder() != nullptr) return std::nullopt;
  if (!last_reference_problem_.empty()) return Ruling{Status::kNoModel, last_reference_problem_};
  if (finder_ && !finder_->problem().empty())
    return Ruling{Status::kDiscarded, "it cannot be the reference: " + finder_->problem() + "."};
  return std::nullopt;
}

void LiveRun::answer(Arrival& arrival) {
  // Work is timed by the machine's own clock.
  Stopwatch stopwatch(Clock::now() - (now() - arrival.time));
  const auto ruling = rule_on(arrival);
  const std::string mismatch = ruling && ruling->status == Status::kMismatch ? ruling->detail : "";
  const bool is_behind = pace_.verdict() == PaceWatch::Verdict::kBehind;
  const Responder::Circumstances circumstances{
      ruling ? std::optional(ruling->status) : std::nullopt,
      run().format() > 1 ? run().stimulus.clock() : std::nullopt,
      is_behind ? -1 : 1000 * run().begin.tr_s(),
      [this, &stopwatch](const pb::Prediction& prediction) {
        // The run may have begun under a config that had one.
        if (script_ == nullptr)
          return ScriptAnswer{Status::kScriptLate, std::nullopt,
                              "the config no longer names a script."};
        return script_->ask(*responder_->decoder(), prediction, stopwatch.total_ms());
      }};
  if (script_ != nullptr) script_->rouse();
  stopwatch.lap(Step::kReceive);

  pb::Record entry;
  pb::Prediction& prediction = *entry.mutable_volume()->mutable_prediction();
  prediction = responder_->answer(arrival.index, arrival.volume, circumstances, stopwatch);
  if (ruling) prediction.set_detail(ruling->detail);
  if (is_behind && status_of(prediction) == Status::kStale) prediction.set_detail(pace_.detail());
  set_latency(stopwatch, prediction);
  publisher_->publish(prediction);

  if (!prediction.motion().empty()) grid_ = arrival.volume.grid;
  std::string voxels = std::exchange(arrival.volume.bytes, {});
  to_proto(arrival.volume, *entry.mutable_volume()->mutable_volume());
  record(std::move(entry), std::move(voxels));
  recorder_->when_recorded([acknowledge = std::move(arrival.acknowledge), mismatch] {
    acknowledge(name_of(mismatch.empty() ? Status::kOk : Status::kMismatch), mismatch);
  });
}

void LiveRun::answer_gap(int index) {
  Stopwatch unused;
  pb::Record entry;
  pb::Prediction& prediction = *entry.mutable_volume()->mutable_prediction();
  prediction = responder_->answer(index, {}, {}, unused);
  set_latency(unused, prediction);
  (*prediction.mutable_latency_ms())["total"] = 0;
  publisher_->publish(prediction);
  record(std::move(entry));
}

void LiveRun::record(pb::Record record, std::string voxels) {
  log(record.volume().prediction());
  recorder_->record(std::move(record), std::move(voxels));
  catch_up();
  watch_.check(run(), responder_->settings(), pace_, now());
  if (std::cmp_equal(run().answered_count, run().begin.planned_volumes())) close();
}

void LiveRun::log(const pb::Prediction& prediction) {
  constexpr std::array kOrdinary{Status::kOk,       Status::kDiscarded, Status::kWarmup,
                                 Status::kTraining, Status::kTransfer,  Status::kUnplanned,
                                 Status::kStopped,  Status::kPending};
  const Status status = status_of(prediction);
  // Once for each stretch, so that a broken run does not bury the log.
  if (std::exchange(last_status_, status) != status && !std::ranges::contains(kOrdinary, status)) {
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

void LiveRun::pass_time() {
  sequencer_.pass_time(now());
  pulse_.pass_time(now());
  // Only silence that the daemon was awake to hear is the scanner's.
  if (run().close || sequencer_.deadline() || pulse_.last_idle() < silence_deadline()) return;
  const int expected = run().expected_count();
  if (!run().may_be_over()) {
    publisher_->notify(
        NoticeKind::kStalled,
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
  publisher_->end_run();
}

void LiveRun::close() {
  if (run().close) return;
  const std::string flaw = find_flaw(run(), pace_);
  pb::Record record;
  pb::RunClose& close = *record.mutable_run_close();
  close.set_is_complete(flaw.empty());
  close.set_threshold(responder_->threshold());
  if (!run().is_damaged) (*close.mutable_begin() = run().begin).set_number(run().number);
  recorder_->record(std::move(record));
  watch_.check(run(), responder_->settings(), pace_, now());
  if (!flaw.empty() && run().begin.planned_run() > 0) {
    publisher_->notify(
        NoticeKind::kAborted,
        fmt::format("run {} {}, so it is set aside, and the next scan counts as planned "
                    "run {}. boldloop ctl include keeps it; boldloop ctl start chooses another.",
                    run().number, flaw, recorder_->history().next_planned_run()));
  }
  if (std::exchange(was_set_aside_, !flaw.empty()) && flaw.empty() && run().begin.planned_run() > 0)
    publisher_->notify(
        NoticeKind::kRecovered,
        fmt::format("run {} went on after all, and is complete. It is no longer set aside.",
                    run().number));
  publisher_->publish_summary();
  const Decoder* decoder = responder_->decoder();
  if (!run().begin.events().empty() && run().tally.summary().labelled() == 0 &&
      run().begin.target().empty() && decoder != nullptr && !decoder->model().classes.empty())
    spdlog::warn("run {}: the schedule labelled none of its volumes. Check that it is this run's.",
                 run().number);
}

}  // namespace boldloop
