#include "session/responder.h"

#include "decode/doubts.h"
#include "decode/prediction.h"
#include "decode/readouts/classes.h"
#include "decode/readouts/regions.h"
#include "decode/readouts/regression.h"
#include "session/blind.h"
#include "session/script/script_file.h"

namespace boldloop {
namespace {

std::optional<int> fixed_target(const Model* model, const std::string& name) {
  if (name.empty()) return std::nullopt;
  return model != nullptr ? find_class(model->classes, name) : kNoClass;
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
      kind_(&feedback_kind(settings_)),
      own_(kind_->make(settings_, begin_.tr_s())),
      control_(kind_->make(settings_, begin_.tr_s())),
      shaper_(settings_, model_.get(), begin_.tr_s(), begin_.threshold(), format_),
      target_name_(begin_.target()),
      target_(fixed_target(model_.get(), begin_.target())),
      control_target_(
          fixed_target(model_.get(), settings_.trial.control_target).value_or(kNoClass)) {
  if (!model_) return;
  const auto events = begin_.events().empty() ? std::nullopt : std::optional(events_of(begin_));
  decoder_ = std::make_unique<Decoder>(
      *model_, settings_, events,
      DecoderOptions{begin_.follows_markers(), kind_->basis == Basis::kScript});
  is_unfit_ = begin_.withholds_unfit() && kind_->needs_training() &&
              decoder_->trained() != nullptr &&
              (begin_.is_model_outdated() || is_unfit(decoder_->trained()->training));
}

void Responder::obey(const pb::ControlRequest& request) {
  const Action action = action_of(request);
  if (action == Action::kStop) is_stopped_ = true;
  if (action == Action::kAccept) is_unfit_ = false;
  if (action == Action::kTarget)
    target_ = fixed_target(model_.get(), target_name_ = request.name());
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
  ScriptAnswer scripted;
  if (decoder_) {
    describe_volume(*decoder_, status, prediction);
    if (const int target = target_at(index); target != kNoClass) {
      prediction.set_target(model_->classes[target]);
    } else if (kind_->basis == Basis::kScript) {
      prediction.set_target(target_name_);  // A script may have classes of its own.
    }
    if (status == Status::kOk && kind_->basis == Basis::kScript) {
      scripted = circumstances.ask_script(prediction);
      status = scripted.status;
      stopwatch.lap(Step::kClassify);
    }
    const bool is_late = stopwatch.total_ms() > circumstances.deadline_ms;
    if (can_feed_back()) feed_back(status == Status::kOk, is_late, scripted, prediction);
    if (status == Status::kOk) status = status_of_sound_volume(is_late);
  }
  prediction.set_status(std::string(name_of(status)));
  prediction.set_detail(scripted.detail.empty() ? std::string(advice_for(status))
                                                : scripted.detail);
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
  switch (kind_->basis) {
    case Basis::kClassifier:
      return decoder_->find<ClassReadout>() != nullptr;
    case Basis::kRegression:
      return decoder_->find<RegressionReadout>() != nullptr;
    default:
      return model_->reference.regions.size() >= kind_->region_count;
  }
}

int Responder::target_at(int index) const {
  const bool has_classes = kind_->basis == Basis::kClassifier || kind_->basis == Basis::kScript;
  return has_classes ? target_.value_or(decoder_->label(index).class_index) : kNoClass;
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

// 0 at rest. Without a schedule, every half minute counts as a block.
std::size_t Responder::block_at(int index) const {
  constexpr double kBlockSeconds = 30;
  if (decoder_->schedule() == nullptr)
    return 1 + static_cast<std::size_t>(index * begin_.tr_s() / kBlockSeconds);
  return decoder_->label(index).condition;
}

// Every arm's signal is worked out in every arm, so that the time taken gives nothing away.
std::array<std::optional<double>, pb::Arm_ARRAYSIZE> Responder::measure(
    int index, const ScriptAnswer& scripted) {
  const int target = target_at(index);
  const bool needs_target = kind_->basis == Basis::kClassifier;
  if (needs_target && target == kNoClass) return {};
  std::span<const double> regions;
  if (const auto* readout = decoder_->find<RegionReadout>())
    regions = {readout->values().data(), readout->names().size()};
  const auto control_regions = regions.subspan(model_->reference.regions.size());
  std::array<std::optional<double>, pb::Arm_ARRAYSIZE> signals;
  signals[pb::REAL] = own_({*decoder_, target, regions, scripted.signal});
  if (needs_target ? control_target_ != kNoClass
                   : kind_->region_count > 0 && control_regions.size() >= kind_->region_count)
    signals[pb::CONTROL] = control_({*decoder_, control_target_, control_regions, std::nullopt});
  if (const int count = begin_.donor_signal_size(); count > 0 && signals[pb::REAL])
    signals[pb::YOKED] = begin_.donor_signal(index % count);
  return signals;
}

void Responder::feed_back(bool is_sound, bool is_late, const ScriptAnswer& scripted,
                          pb::Prediction& prediction) {
  const auto index = static_cast<int>(prediction.volume());
  const int target = kind_->basis == Basis::kClassifier ? target_at(index) : kNoClass;
  const auto signals = is_sound ? measure(index, scripted) : decltype(measure(0, {})){};
  if (const auto own = signals[pb::REAL]) prediction.set_signal(*own);
  if (scripted.signal)
    (*prediction.mutable_readouts())["python." + script_function(settings_)] = *scripted.signal;
  if (type_ != RunType::kFeedback || is_unfit_) return;
  const std::size_t block = block_at(index);
  // In format 1, a late volume used up its block's score.
  const bool can_be_shown = is_sound && (!is_late || format_ == 1);
  shaper_.push({signals.at(arm_), target, can_be_shown, block != 0, block_at(index + 1) != block},
               prediction);
  if (is_late) clear_feedback(prediction);
}

Responder::Circumstances Responder::circumstances_of(const pb::Prediction& recorded) const {
  Circumstances circumstances;
  const Status status = status_of(recorded);
  if (status == Status::kMismatch || (status == Status::kNoModel && recorded.motion().empty()) ||
      (status == Status::kDiscarded && !recorded.detail().empty()))
    circumstances.status = status;
  if (recorded.has_clock()) circumstances.clock = recorded.clock();
  if (status == Status::kStale) circumstances.deadline_ms = -1;
  circumstances.ask_script = [this, status, &recorded](const pb::Prediction& now) -> ScriptAnswer {
    if (on_replayed_frame && status != Status::kStopped) on_replayed_frame(now, recorded);
    if (status == Status::kScriptError || status == Status::kScriptLate)
      return {status, std::nullopt, recorded.detail()};
    return {Status::kOk, recorded.has_signal() ? std::optional(recorded.signal()) : std::nullopt,
            ""};
  };
  return circumstances;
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
