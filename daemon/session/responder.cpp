#include "session/responder.h"

namespace boldloop {
namespace {

std::optional<int> fixed_target(const Model* model, const std::string& name) {
  if (name.empty()) return std::nullopt;
  return model != nullptr ? find_class(model->classes, name) : kNoClass;
}

void clear_feedback(pb::Prediction& prediction) {
  prediction.clear_feedback();
  prediction.clear_reward();
  prediction.clear_threshold();
  prediction.clear_feedback_lag_s();
}

Status status_in(std::string_view run_type, bool can_feed_back) {
  if (run_type == kTrainingRun) return Status::kTraining;
  if (run_type == kTransferRun) return Status::kTransfer;
  if (run_type == kUnplannedRun) return Status::kUnplanned;
  return can_feed_back ? Status::kOk : Status::kNoModel;
}

// What the session found before the volume reached a decoder.
std::optional<Status> status_before_decoding(const pb::Prediction& recorded) {
  const auto is = [&](Status status) { return recorded.status() == name_of(status); };
  if (is(Status::kMismatch)) return Status::kMismatch;
  if (is(Status::kNoModel) && recorded.motion().empty()) return Status::kNoModel;
  if (is(Status::kDiscarded) && !recorded.detail().empty()) return Status::kDiscarded;
  return std::nullopt;
}

}  // namespace

Responder::Responder(const RunHistory& run, std::shared_ptr<const Model> model,
                     const Assignments& user, pb::Arm arm)
    : number_(run.number),
      reference_volume_(run.reference_volume),
      begin_(run.begin),
      arm_(arm),
      model_(std::move(model)),
      settings_(settings_under(model_.get(), user)),
      kind_(&feedback_kind(settings_.feedback.kind)),
      own_(kind_->make(settings_, begin_.tr_s())),
      control_(kind_->make(settings_, begin_.tr_s())),
      shaper_(settings_, begin_.tr_s(), begin_.threshold()),
      target_(fixed_target(model_.get(), begin_.target())),
      control_target_(
          fixed_target(model_.get(), settings_.trial.control_target).value_or(kNoClass)) {
  if (!model_) return;
  const auto events = begin_.events().empty() ? std::nullopt : std::optional(events_of(begin_));
  decoder_ = std::make_unique<Decoder>(*model_, settings_, events, begin_.follows_markers());
}

void Responder::obey(const pb::ControlRequest& request) {
  if (request.action() == "stop") is_stopped_ = true;
  if (request.action() == "target") target_ = fixed_target(model_.get(), request.name());
  if (request.action() == "trigger") follow_markers();
  if (request.action() == "trigger" || request.action() == "marker") stimulus_.add(request);
  if (request.action() != "marker") return;
  has_new_markers_ = true;
  // Better now than while a volume waits, but a flood must not cost the square of its size.
  constexpr std::size_t kFewMarkers = 256;
  if (stimulus_.marker_count() <= kFewMarkers) follow_markers();
}

void Responder::follow_markers() {
  if (!std::exchange(has_new_markers_, false) || !decoder_ || !begin_.follows_markers()) return;

  const Events events = stimulus_.events(settings_.session.unsaved_triggers, begin_.tr_s());
  // Markers that label no volume yet leave all as rest.
  if (is_by_trial(settings_) || labels_a_volume(events, begin_.tr_s(), labelling_of(settings_)))
    decoder_->reschedule(events);
}

pb::Prediction Responder::answer(int index, const PackedVolume& volume, std::optional<Status> known,
                                 Stopwatch& stopwatch) {
  follow_markers();
  pb::Prediction prediction;
  prediction.set_run(number_);
  prediction.set_volume(index);
  prediction.set_time_s(std::round(1e6 * index * begin_.tr_s()) / 1e6);
  prediction.set_run_type(begin_.type());
  prediction.set_planned_run(begin_.planned_run());
  if (volume.is_missing()) known = Status::kMissing;
  if (is_stopped_) known = Status::kStopped;
  Status status =
      known.value_or(index < settings_.run.discard_volumes ? Status::kDiscarded : Status::kNoModel);
  if (decoder_) {
    if (!known) status = decoder_->decode(volume, index, stopwatch);
    describe(*decoder_, status, prediction);
    const bool can_feed_back = kind_->region_count > 0
                                   ? model_->reference.regions.size() >= kind_->region_count
                                   : decoder_->trained() != nullptr;
    if (can_feed_back) feed_back(*decoder_, status == Status::kOk, prediction);
    if (status == Status::kOk) status = status_in(begin_.type(), can_feed_back);
  }
  prediction.set_status(std::string(name_of(status)));
  prediction.set_detail(std::string(advice_for(status)));
  return prediction;
}

void Responder::describe(const Decoder& decoder, Status status, pb::Prediction& prediction) const {
  prediction.set_baseline(std::string(name_of(decoder.baseline())));
  const int label = decoder.label(static_cast<int>(prediction.volume())).class_index;
  if (label != kNoClass) prediction.set_label(model_->classes[label]);
  const bool is_aligned = has_prediction(status) || is_waiting(status);
  for (int i = 0; i < std::ssize(model_->reference.regions); ++i)
    prediction.add_regions(is_aligned ? decoder.regions().means()[i] : 0);
  if (!is_aligned) return;
  const Measurement& measurement = decoder.measurement();
  for (int i = 0; i < 6; ++i)
    prediction.add_motion(measurement.signals[Signals::kMotion + i] / (i < 3 ? 1 : kHeadRadiusMm));
  prediction.set_framewise_displacement_mm(measurement.displacement_mm);
  prediction.set_dvars(measurement.dvars);
  if (!has_prediction(status) || decoder.trained() == nullptr) return;
  prediction.set_predicted(model_->classes[decoder.classifier().predicted()]);
  for (int c = 0; const std::string& name : model_->classes)
    (*prediction.mutable_probabilities())[name] = decoder.classifier().probabilities()[c++];
}

// 0 at rest. Without a schedule, every half minute counts as a block.
std::size_t Responder::block_at(const Decoder& decoder, int index) const {
  constexpr double kBlockSeconds = 30;
  if (!decoder.has_schedule())
    return 1 + static_cast<std::size_t>(index * begin_.tr_s() / kBlockSeconds);
  return decoder.label(index).condition;
}

void Responder::feed_back(const Decoder& decoder, bool is_sound, pb::Prediction& prediction) {
  const auto index = static_cast<int>(prediction.volume());
  const bool uses_regions = kind_->region_count > 0;
  const int target = uses_regions ? kNoClass : target_.value_or(decoder.label(index).class_index);
  if (target != kNoClass) prediction.set_target(model_->classes[target]);

  // Every arm's signal is worked out in every arm, so that the time taken gives nothing away.
  std::array<std::optional<double>, pb::Arm_ARRAYSIZE> signals;
  if (is_sound && (uses_regions || target != kNoClass)) {
    const std::span changes(decoder.regions().changes().data(), decoder.regions().changes().size());
    const auto control_changes = changes.subspan(model_->reference.regions.size());
    signals[pb::REAL] = own_({decoder, target, changes});
    if (uses_regions ? control_changes.size() >= kind_->region_count : control_target_ != kNoClass)
      signals[pb::CONTROL] = control_({decoder, control_target_, control_changes});
  }
  if (const auto own = signals[pb::REAL]) {
    prediction.set_signal(*own);
    if (const int count = begin_.donor_signal_size(); count > 0)
      signals[pb::YOKED] = begin_.donor_signal(index % count);
  }
  if (begin_.type() != kFeedbackRun) return;
  const std::size_t block = block_at(decoder, index);
  shaper_.push(
      {signals.at(arm_), target, is_sound, block != 0, block_at(decoder, index + 1) != block},
      prediction);
}

void Responder::replay(const Entries& entries, const OnAnswer& on_answer) {
  for (const auto& entry : entries) {
    if (entry->record.has_request()) obey(entry->record.request());
    if (!entry->record.has_volume()) continue;
    const pb::Prediction& recorded = entry->record.volume().prediction();
    const auto index = static_cast<int>(recorded.volume());
    // It was answered against a reference that has since been replaced, and leaves no trace.
    const bool is_superseded = index < reference_volume_ && !recorded.motion().empty();
    Stopwatch unused;
    const pb::Prediction now =
        is_superseded ? recorded
                      : answer(index, volume_of(*entry), status_before_decoding(recorded), unused);
    if (on_answer) on_answer(recorded, now);
  }
}

void mark_stale(pb::Prediction& prediction) {
  prediction.set_status(std::string(name_of(Status::kStale)));
  clear_feedback(prediction);
}

void conceal(pb::Prediction& prediction) {
  if (prediction.run_type() != kFeedbackRun) return;
  prediction.clear_predicted();
  prediction.clear_probabilities();
  prediction.clear_regions();
  prediction.clear_signal();
}

void conceal_from_operator(pb::Prediction& prediction) {
  conceal(prediction);
  clear_feedback(prediction);
}

void conceal(pb::RunSummary& summary) {
  if (summary.run_type() == kFeedbackRun) summary.clear_accuracy();
  summary.clear_mean_feedback();
}

}  // namespace boldloop
