#include "session/responder.h"

#include "decode/doubts.h"
#include "session/blind.h"

namespace boldloop {
namespace {

std::optional<int> fixed_target(const Model* model, const std::string& name) {
  if (name.empty()) return std::nullopt;
  return model != nullptr ? find_class(model->classes, name) : kNoClass;
}

Responder::Circumstances circumstances_of(const pb::Prediction& recorded) {
  Responder::Circumstances circumstances;
  const Status status = status_of(recorded);
  if (status == Status::kMismatch || (status == Status::kNoModel && recorded.motion().empty()) ||
      (status == Status::kDiscarded && !recorded.detail().empty()))
    circumstances.status = status;
  if (recorded.has_clock()) circumstances.clock = recorded.clock();
  if (status == Status::kStale) circumstances.deadline_ms = -1;
  return circumstances;
}

}  // namespace

Responder::Responder(const RunHistory& run, std::shared_ptr<const Model> model,
                     const Assignments& user, pb::Arm arm)
    : number_(run.number),
      reference_volume_(run.reference_volume),
      format_(run.format()),
      begin_(run.begin),
      type_(run.type()),
      arm_(arm),
      model_(std::move(model)),
      settings_(settings_under(model_.get(), user)),
      clock_(clock_from(settings_.session.unsaved_triggers * begin_.tr_s())),
      kind_(&feedback_kind(settings_.feedback.kind)),
      own_(kind_->make(settings_, begin_.tr_s())),
      control_(kind_->make(settings_, begin_.tr_s())),
      shaper_(settings_, begin_.tr_s(), begin_.threshold(), format_),
      target_(fixed_target(model_.get(), begin_.target())),
      control_target_(
          fixed_target(model_.get(), settings_.trial.control_target).value_or(kNoClass)) {
  if (!model_) return;
  const auto events = begin_.events().empty() ? std::nullopt : std::optional(events_of(begin_));
  decoder_ = std::make_unique<Decoder>(*model_, settings_, events, begin_.follows_markers());
  is_unfit_ = begin_.withholds_unfit() && kind_->region_count == 0 &&
              decoder_->trained() != nullptr &&
              (begin_.is_model_outdated() || is_unfit(decoder_->trained()->training));
}

void Responder::obey(const pb::ControlRequest& request) {
  const Action action = action_of(request);
  if (action == Action::kStop) is_stopped_ = true;
  if (action == Action::kAccept) is_unfit_ = false;
  if (action == Action::kTarget) target_ = fixed_target(model_.get(), request.name());
  // Format 1 recorded no clock, and numbered triggers by count.
  if (action == Action::kTrigger && format_ == 1) {
    follow_markers();
    if (std::cmp_equal(request.volume(), settings_.session.unsaved_triggers))
      clock_.set_start_s(request.time_s());
  }
  if (action != Action::kMarker) return;
  markers_.add(request);
  has_new_markers_ = true;
  // Better now than while a volume waits, but a flood must not cost the square of its size.
  constexpr std::size_t kFewMarkers = 256;
  if (markers_.size() <= kFewMarkers) follow_markers();
}

void Responder::follow_markers() {
  if (!std::exchange(has_new_markers_, false) || !decoder_ || !begin_.follows_markers()) return;

  const Events events = markers_.events(clock_, format_);
  // Markers that label no volume yet leave all as rest.
  if (is_by_trial(settings_) || labels_a_volume(events, begin_.tr_s(), labelling_of(settings_)))
    decoder_->reschedule(events);
}

pb::Prediction Responder::answer(int index, const PackedVolume& volume,
                                 const Circumstances& circumstances, Stopwatch& stopwatch) {
  pb::Prediction prediction;
  if (const auto& clock = circumstances.clock) {
    has_new_markers_ =
        has_new_markers_ || clock->start_s() != clock_.start_s() || clock->rate() != clock_.rate();
    *prediction.mutable_clock() = clock_ = *clock;
  }
  follow_markers();
  prediction.set_run(number_);
  prediction.set_volume(index);
  prediction.set_time_s(std::round(1e6 * index * begin_.tr_s()) / 1e6);
  prediction.set_run_type(begin_.type());
  prediction.set_planned_run(begin_.planned_run());
  std::optional<Status> known = circumstances.status;
  if (volume.is_missing()) known = Status::kMissing;
  if (is_stopped_) known = Status::kStopped;
  Status status = known ? *known : decode(index, volume, stopwatch);
  if (decoder_) {
    describe(*decoder_, status, prediction);
    const bool is_late = stopwatch.total_ms() > circumstances.deadline_ms;
    if (can_feed_back()) feed_back(*decoder_, status == Status::kOk, is_late, prediction);
    if (status == Status::kOk) status = status_of_sound_volume(is_late);
  }
  prediction.set_status(std::string(name_of(status)));
  prediction.set_detail(std::string(advice_for(status)));
  return prediction;
}

Status Responder::decode(int index, const PackedVolume& volume, Stopwatch& stopwatch) {
  if (!decoder_)
    return index < settings_.run.discard_volumes ? Status::kDiscarded : Status::kNoModel;
  const Status status = decoder_->decode(volume, index, stopwatch);
  // Format 1 answered only the trials of a class.
  const bool is_unanswered = format_ == 1 && is_by_trial(settings_) &&
                             decoder_->trained() != nullptr &&
                             decoder_->label(index).class_index == kNoClass;
  return is_unanswered && has_prediction(status) ? Status::kPending : status;
}

bool Responder::can_feed_back() const {
  return kind_->region_count > 0 ? model_->reference.regions.size() >= kind_->region_count
                                 : decoder_->trained() != nullptr;
}

Status Responder::status_of_sound_volume(bool is_late) const {
  if (type_ == RunType::kTraining) return Status::kTraining;
  if (type_ == RunType::kTransfer) return Status::kTransfer;
  if (type_ == RunType::kUnplanned) return Status::kUnplanned;
  if (!can_feed_back()) return Status::kNoModel;
  // Without a plan, the user has chosen the model, and its statuses are those that decode gives.
  if (is_unfit_ && begin_.planned_run() > 0) return Status::kUnfit;
  return is_late ? Status::kStale : Status::kOk;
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
  if (status == Status::kWarmup) return;
  for (int i = 0; i < prediction.regions_size(); ++i)
    prediction.add_region_percents(100.0 * decoder.regions().changes()[i]);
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

void Responder::feed_back(const Decoder& decoder, bool is_sound, bool is_late,
                          pb::Prediction& prediction) {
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
  if (type_ != RunType::kFeedback || is_unfit_) return;
  const std::size_t block = block_at(decoder, index);
  // In format 1, a late volume used up its block's score.
  const bool can_be_shown = is_sound && (!is_late || format_ == 1);
  shaper_.push(
      {signals.at(arm_), target, can_be_shown, block != 0, block_at(decoder, index + 1) != block},
      prediction);
  if (is_late) clear_feedback(prediction);
}

void Responder::replay(const Entries& entries, const OnAnswer& on_answer) {
  for (const auto& entry : entries) {
    if (entry->record.has_request()) obey(entry->record.request());
    if (!entry->record.has_volume()) continue;
    const pb::Prediction& recorded = entry->record.volume().prediction();
    const auto index = static_cast<int>(recorded.volume());
    // It was answered against a reference that has since been replaced, and leaves no trace.
    const bool is_superseded =
        index < reference_volume_ &&
        (!recorded.motion().empty() || status_of(recorded) == Status::kUnaligned);
    Stopwatch unused;
    const pb::Prediction now =
        is_superseded ? recorded
                      : answer(index, volume_of(*entry), circumstances_of(recorded), unused);
    if (on_answer) on_answer(recorded, now);
  }
}

}  // namespace boldloop
