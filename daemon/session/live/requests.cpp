// How a session answers the operator and the stimulus program.
#include <spdlog/spdlog.h>

#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "session/live/session.h"
#include "session/setup/preflight.h"

namespace boldloop {
namespace {

const RunHistory& named_run(const History& history, const pb::ControlRequest& request) {
  const RunHistory* run = history.run(request.run());
  if (run == nullptr)
    throw InputError("there is no such run: the session has had {}. Check boldloop ctl status.",
                     history.runs.size());
  return *run;
}

void check_stimulus(const pb::ControlRequest& request) {
  constexpr std::size_t kMaxNameBytes = 200;
  constexpr double kMaxSeconds = 1e6;
  if (!(std::abs(request.time_s()) < kMaxSeconds && request.duration_s() >= 0 &&
        request.duration_s() < kMaxSeconds && request.age_s() >= 0 &&
        request.age_s() < kMaxSeconds))
    throw InputError(
        "its time or duration is out of range. Count seconds from the run's first trigger.");
  if (request.volume() >= kMaxRunVolumes)
    throw InputError("its number passes the limit of {}. Count from 0 in each run.",
                     kMaxRunVolumes);
  if (request.name().size() + request.token().size() > kMaxNameBytes ||
      !is_plain_text(request.name()) ||
      (action_of(request) == Action::kMarker && trim(request.name()).empty()))
    throw InputError("a marker needs a name of plain text, of at most {} bytes with the token.",
                     kMaxNameBytes);
}

}  // namespace

pb::ControlReply Session::answer(pb::ControlRequest request, bool is_operator) {
  pb::ControlReply reply;
  const Action action = action_of(request);
  request.clear_secret();
  try {
    if (is_from_stimulus(action)) {
      take_stimulus(request);
    } else if (action == Action::kResult) {
      const Blind blind = history().blind();
      *reply.mutable_result() =
          is_operator ? blind.for_operator(result(request)) : blind.for_display(result(request));
    } else if (action != Action::kStatus && !is_operator) {
      throw InputError(
          "a sink takes only trigger, marker, shown, result and status. Use boldloop ctl for the "
          "rest.");
    } else {
      if (action != Action::kStatus) take_command(request);
      *reply.mutable_status() = status();
    }
  } catch (const InputError& error) {
    reply.set_error(error.what());
  }
  return reply;
}

void Session::record(const pb::ControlRequest& request) {
  pb::Record entry;
  *entry.mutable_request() = request;
  recorder_.record(std::move(entry));
  if (live_) live_->catch_up();
}

void Session::take_stimulus(pb::ControlRequest& request) {
  check_stimulus(request);
  const Action action = action_of(request);
  if (action == Action::kMarker) {
    const auto model = models_.model(history().is_running() ? history().run()->begin.model()
                                                            : history().next_model());
    Events marker{"", {{0, 0, trim(request.name())}}};
    name_rest(marker, study_.rest_names(model.get()));
    request.set_name(marker.list.front().name);
  }
  if (action == Action::kShown) request.set_run(named_run(history(), request).number);
  if (const StimulusLog* log = history().log_for(request, surroundings_.now_unix_time_s())) {
    if (log->has(request)) return;
    if (action == Action::kShown && log->token != request.token())
      throw InputError(
          "that run began with another token, so its clock is another. Begin the next run with a "
          "trigger.");
    if (action == Action::kMarker && log->markers.size() >= Markers::kLimit)
      throw InputError("the run has reached the limit of {} markers. Mark blocks, not frames.",
                       Markers::kLimit);
  }
  if (!stimuli_.admits(surroundings_.now()))
    throw InputError("requests pass the limit of {} a second. Mark blocks, not frames.",
                     kStimuliPerSecond);
  record(request);
}

void Session::take_command(pb::ControlRequest& request) {
  switch (action_of(request)) {
    case Action::kStart:
      if (request.run() == 0) request.set_run(history().next_planned_run());
      if (std::cmp_greater(request.run(), study_.plan.size()))
        throw InputError("the plan has {} runs. Give the number of one of them.",
                         study_.plan.size());
      break;
    case Action::kRetrain:
      if (training_set(history(), study_.settings).empty())
        throw InputError(
            "there is no complete training run. Scan one, or include one that was set aside.");
      trainer_.forget_failure();
      break;
    case Action::kLoad:
      if (trainer_.is_training())
        throw InputError("a model is being trained. Load this one when that is done.");
      models_.load(request.name());
      break;
    case Action::kAccept:
      if (!is_trained(history().model_record(history().next_model()).news()))
        throw InputError("there is no trained model to accept. Train or load one.");
      request.set_run(0);
      break;
    case Action::kTarget:
      // What the present run goes back to.
      if (const RunHistory* run = history().run(); request.as_planned())
        request.set_name(run != nullptr
                             ? study_.plan.at(static_cast<int>(run->begin.planned_run())).target
                             : "");
      check_target(study_, request.name(), models_.next().get());
      request.set_run(0);
      break;
    case Action::kStop:
    case Action::kRedo:
    case Action::kExclude:
    case Action::kInclude:
      take_run_command(request);
      break;
    case Action::kUnblind:
      break;
    default:
      throw InputError(
          "the daemon does not know that action. It knows: status, result, start, stop, redo, "
          "exclude, include, retrain, load, accept, target, unblind.");
  }
  record(request);
  spdlog::info("ctl {} {}", request.action(),
               request.run() > 0 ? std::to_string(request.run()) : request.name());
  if (live_ && history().runs.back().is_stopped) live_->close();
  review();
}

void Session::take_run_command(pb::ControlRequest& request) {
  const RunHistory& run = named_run(history(), request);
  request.set_run(run.number);
  const bool is_latest = &run == history().run();
  if (action_of(request) == Action::kStop && !(is_latest && run.can_go_on()))
    throw InputError("run {} is not going on, so there is nothing to stop.", run.number);
  // Even one that has ended, since further volumes would open it again.
  if (action_of(request) == Action::kRedo && is_latest && !run.is_stopped) {
    pb::ControlRequest stop = request_to(Action::kStop);
    stop.set_run(run.number);
    record(stop);
  }
}

pb::Prediction Session::result(const pb::ControlRequest& request) const {
  const RunHistory& run = named_run(history(), request);
  const Entries entries = recorder_.entries_of(run);
  for (const auto& entry : entries | std::views::reverse) {
    const pb::Prediction& prediction = entry->record.volume().prediction();
    if (entry->record.has_volume() && prediction.volume() == request.volume()) return prediction;
  }
  throw InputError("run {} has no answer for volume {}{}.", run.number, request.volume(),
                   std::cmp_less(request.volume(), run.answered_count)
                       ? " any more. A session folder keeps every run"
                       : " yet");
}

}  // namespace boldloop
