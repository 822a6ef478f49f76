#include "session/session.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "volume/run.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxRememberedRuns = 1000;
constexpr std::string_view kMisnumbered =
    "its number is far ahead of the run. Number volumes from 0.";
// Longer than one lost volume, and than a file system's hiccup.
constexpr double kSilenceTrs = 2.5, kMinSilenceSeconds = 2;

double to_whole_us(double ms) { return std::round(ms * 1000) / 1000; }

}  // namespace

Session::Session(Decoder decoder, Settings settings, Sinks sinks)
    : decoder_(std::move(decoder)), settings_(std::move(settings)), sinks_(std::move(sinks)) {
  configured_grid(decoder_.model().reference.volume.grid, settings_);  // Refuses bad settings now.
}

void Session::on_volume(Arrival arrival) {
  arrival.volume.grid = configured_grid(arrival.volume.grid, settings_);
  if (sequencer_ && arrival.run_id == run_id_ && !restarts_run(arrival)) {
    offer(*sequencer_, arrival);
  } else if (std::ranges::count(superseded_run_ids_, arrival.run_id) > 0) {
    refuse(arrival, "late", "a newer run has begun. Send one run at a time.");
  } else if (const std::string mismatch = find_mismatch(arrival);
             is_running() && !mismatch.empty()) {
    // A stray image must not end a run that is going well.
    refuse(arrival, name_of(Status::kMismatch), mismatch);
  } else {
    offer(begin_run(arrival.run_id), arrival);
  }
}

// A sender that was restarted may use its old name for a new run.
bool Session::restarts_run(const Arrival& arrival) const {
  return arrival.index == 0 && first_volume_hash_ &&
         first_volume_hash_ != std::hash<std::string>()(arrival.volume.bytes);
}

void Session::offer(Sequencer& sequencer, Arrival& arrival) {
  if (arrival.index == 0) first_volume_hash_ = std::hash<std::string>()(arrival.volume.bytes);
  expected_count_ =
      arrival.expected_count > 0 ? arrival.expected_count : decoder_.scheduled_count();
  switch (sequencer.offer(arrival)) {
    case Sequencer::Verdict::kTaken:
      last_arrival_ = Clock::now();
      is_silent_ = false;
      break;
    case Sequencer::Verdict::kDuplicate:
      arrival.acknowledge("duplicate", "");
      break;
    case Sequencer::Verdict::kLate:
      refuse(arrival, "late",
             "it was already reported missing. Raise serve.gap_wait_tr to wait longer.");
      break;
    case Sequencer::Verdict::kTooFarAhead:
      refuse(arrival, "bad_message", kMisnumbered);
      break;
  }
}

void Session::on_run_end(const std::string& run_id, int volume_count) {
  if (run_id == run_id_) end_run(volume_count);
}

void Session::on_notice(std::string_view status, std::string_view detail) {
  pb::Feedback message;
  message.mutable_notice()->set_status(std::string(status));
  message.mutable_notice()->set_detail(std::string(detail));
  publish(message);
  ++notice_count_;
  spdlog::warn("{}: {}", status, detail);
}

std::optional<Clock::time_point> Session::deadline() const {
  if (!sequencer_ || is_silent_) return std::nullopt;
  return sequencer_->deadline().value_or(silence_deadline());
}

Clock::time_point Session::silence_deadline() const {
  return last_arrival_ + from_s(std::max(kMinSilenceSeconds, kSilenceTrs * decoder_.model().tr_s));
}

void Session::pass_time(Clock::time_point now) {
  if (!sequencer_ || is_silent_) return;
  sequencer_->pass_time(now);
  if (!sequencer_->deadline() && now >= silence_deadline())
    report_silence(sequencer_->answered_count());
}

void Session::report_silence(int answered_count) {
  if (expected_count_ == 0 || answered_count < expected_count_) {
    on_notice(
        "stalled",
        fmt::format("run {} has had no volume since volume {}{}. If the scan is still going, check "
                    "the export and the network.",
                    run_, answered_count - 1,
                    expected_count_ > 0 ? fmt::format(", of {} expected", expected_count_) : ""));
  }
  publish_summary();
  is_silent_ = true;
}

Sequencer& Session::begin_run(const std::string& run_id) {
  if (sequencer_ && run_id != run_id_) superseded_run_ids_.push_back(run_id_);
  if (superseded_run_ids_.size() > kMaxRememberedRuns) superseded_run_ids_.pop_front();
  end_run();
  const double tr_s = decoder_.model().tr_s;
  run_id_ = run_id;
  tally_ = RunTally(++run_, run_id, tr_s);
  last_status_ = Status::kOk;
  first_volume_hash_.reset();
  run_grid_.reset();
  decoder_.reset();
  return sequencer_.emplace(
      from_s(tr_s), from_s(settings_.serve.gap_wait_tr * tr_s),
      Sequencer::Outputs{
          [this](const Arrival& arrival) { decode(arrival); },
          [this](int index) { answer(index, Status::kMissing, "", nullptr); },
          [this](const Arrival& arrival) { refuse(arrival, "bad_message", kMisnumbered); }});
}

void Session::end_run(int volume_count) {
  if (!sequencer_) return;
  const int summarised_count = is_silent_ ? sequencer_->answered_count() : -1;
  sequencer_->finish(volume_count);
  if (sequencer_->answered_count() != summarised_count) publish_summary();
  sequencer_.reset();
}

void Session::publish_summary() {
  pb::Feedback message;
  *message.mutable_summary() = tally_.summary();
  publish(message);
  spdlog::info("run {} ended: {}", run_, describe(message.summary()));
  if (decoder_.scheduled_count() > 0 && message.summary().labelled() == 0) {
    spdlog::warn("run {}: the schedule labelled none of its volumes. Check that it is this run's.",
                 run_);
  }
}

std::string Session::find_mismatch(const Arrival& arrival) const {
  try {
    decoder_.check_protocol(arrival.volume.grid, checked_tr_s(arrival.tr_s, settings_.run.tr_s));
    if (is_running() && run_grid_ && !same_sampling(arrival.volume.grid, *run_grid_)) {
      throw InputError("its grid is {}, but the run's is {}. Send one series at a time.",
                       describe(arrival.volume.grid), describe(*run_grid_));
    }
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

void Session::refuse(const Arrival& arrival, std::string_view status, std::string_view cause) {
  on_notice(status,
            fmt::format("volume {} of run \"{}\": {}", arrival.index, arrival.run_id, cause));
  arrival.acknowledge(status, cause);
}

void Session::decode(const Arrival& arrival) {
  Stopwatch stopwatch(arrival.time);
  const std::string mismatch = find_mismatch(arrival);
  stopwatch.lap(Step::kReceive);
  Status status = Status::kMismatch;
  if (mismatch.empty()) status = decoder_.decode(arrival.volume, arrival.index, stopwatch);
  if (has_prediction(status)) run_grid_ = arrival.volume.grid;
  if (status == Status::kOk && stopwatch.total_ms() > 1000 * decoder_.model().tr_s) {
    status = Status::kStale;
  }
  answer(arrival.index, status, mismatch.empty() ? std::string(advice_for(status)) : mismatch,
         &stopwatch);
  arrival.acknowledge(name_of(mismatch.empty() ? Status::kOk : Status::kMismatch), mismatch);
}

void Session::answer(int index, Status status, const std::string& detail,
                     const Stopwatch* stopwatch) {
  const Model& model = decoder_.model();
  pb::Feedback message;
  pb::Prediction& prediction = *message.mutable_prediction();
  prediction.set_run(run_);
  prediction.set_volume(index);
  prediction.set_time_s(to_whole_us(1000 * index * model.tr_s) / 1000);
  prediction.set_status(std::string(name_of(status)));
  prediction.set_detail(detail);
  prediction.set_baseline(std::string(name_of(decoder_.baseline())));
  if (const int label = decoder_.label(index).class_index; label != kNoClass) {
    prediction.set_label(model.classes[label]);
  }
  if (has_prediction(status)) {
    const Classifier& classifier = decoder_.classifier();
    prediction.set_framewise_displacement_mm(decoder_.measurement().displacement_mm);
    prediction.set_dvars(decoder_.measurement().dvars);
    prediction.set_predicted(model.classes[classifier.predicted()]);
    for (int c = 0; const std::string& name : model.classes) {
      (*prediction.mutable_probabilities())[name] = classifier.probabilities()[c++];
    }
  }
  auto& latency_ms = *prediction.mutable_latency_ms();
  for (std::size_t i = 0; i < kStepNames.size(); ++i) {
    latency_ms[kStepNames.at(i)] =
        stopwatch != nullptr ? to_whole_us(stopwatch->laps_ms().at(i)) : 0;
  }
  latency_ms["total"] = stopwatch != nullptr ? to_whole_us(stopwatch->total_ms()) : 0;
  publish(message);

  tally_.add(prediction);
  if (index == 0) spdlog::info("run {} began (\"{}\")", run_, run_id_);
  const bool is_expected =
      status == Status::kOk || status == Status::kDiscarded || status == Status::kWarmup;
  // Once for each stretch, so that a broken run does not bury the log.
  if (std::exchange(last_status_, status) != status && !is_expected) {
    spdlog::warn("run {}, volume {}: {}{}{}", run_, index, name_of(status),
                 detail.empty() ? "" : ": ", detail);
  }
}

void Session::publish(const pb::Feedback& message) {
  for (const auto& sink : sinks_) sink->publish(message);
}

}  // namespace boldloop
