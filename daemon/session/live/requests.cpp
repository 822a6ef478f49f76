// How a session answers the operator and the stimulus program.
#include <spdlog/spdlog.h>

#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "decode/model_file.h"
#include "session/live/session.h"
#include "session/study/allocation.h"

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
        request.duration_s() < kMaxSeconds))
    throw InputError(
        "its time or duration is out of range. Count seconds from the run's first trigger.");
  if (request.volume() >= kMaxRunVolumes)
    throw InputError("its number passes the limit of {}. Count from 0 in each run.",
                     kMaxRunVolumes);
  if (request.name().size() + request.token().size() > kMaxNameBytes ||
      !is_plain_text(request.name()) ||
      (request.action() == "marker" && trim(request.name()).empty()))
    throw InputError("a marker needs a name of plain text, of at most {} bytes with the token.",
                     kMaxNameBytes);
}

}  // namespace

pb::ControlReply Session::answer(pb::ControlRequest request, bool is_operator) {
  pb::ControlReply reply;
  const std::string action = request.action();
  try {
    if (is_from_stimulus(request)) {
      take_stimulus(request);
      return reply;
    }
    if (action == "result") {
      *reply.mutable_result() = result(request);
      if (is_operator && ledger_.history().is_blind())
        conceal_from_operator(*reply.mutable_result());
      return reply;
    }
    if (action != "status" && !is_operator)
      throw InputError(
          "a sink takes only trigger, marker, shown, result and status. Use boldloop ctl for the "
          "rest.");
    if (action != "status") take_command(request);
    *reply.mutable_status() = status();
  } catch (const InputError& error) {
    reply.set_error(error.what());
  }
  return reply;
}

void Session::record(const pb::ControlRequest& request) {
  const History& history = ledger_.history();
  const std::size_t count_before = live_ ? history.runs.back().entries.size() : 0;
  pb::Record entry;
  *entry.mutable_request() = request;
  ledger_.record(std::move(entry));
  // The decoder hears exactly what a replay of its run would.
  if (live_ && history.runs.back().entries.size() > count_before) live_->obey(request);
}

void Session::take_stimulus(pb::ControlRequest& request) {
  check_stimulus(request);
  request.set_name(trim(request.name()));
  const auto is_rest = [&](const std::string& name) {
    return fold_case(name) == fold_case(request.name());
  };
  if (std::ranges::any_of(study_.settings.labels.rest, is_rest))
    request.set_name(std::string(kRestName));
  if (request.action() == "shown") request.set_run(named_run(ledger_.history(), request).number);
  const StimulusLog* log = ledger_.history().log_for(request);
  if (log != nullptr && log->has(request)) return;
  if (log != nullptr && request.action() == "shown" && log->token() != request.token())
    throw InputError(
        "that run began with another token, so its clock is another. Begin the next run with a "
        "trigger.");
  if (log != nullptr && request.action() == "marker" &&
      log->marker_count() == StimulusLog::kMaxMarkers)
    throw InputError("the run has reached the limit of {} markers. Mark blocks, not frames.",
                     StimulusLog::kMaxMarkers);
  if (!stimuli_.admits())
    throw InputError("requests pass the limit of {} a second. Mark blocks, not frames.",
                     kStimuliPerSecond);
  record(request);
}

void Session::take_command(pb::ControlRequest& request) {
  const History& history = ledger_.history();
  const std::string& action = request.action();
  if (action == "start") {
    const std::size_t count = study_.settings.session.runs.size();
    if (request.run() == 0) request.set_run(history.next_planned_run());
    if (request.run() > count)
      throw InputError("the plan has {} runs. Give the number of one of them.", count);
  } else if (action == "retrain") {
    if (!modeller_.has_training_runs())
      throw InputError(
          "there is no complete training run. Scan one, or include one that was set aside.");
    modeller_.forget_failure();
  } else if (action == "load") {
    if (modeller_.is_training())
      throw InputError("a model is being trained. Load this one when that is done.");
    Model model = read_model(request.name());
    about(request.name(), [&] { study_.adapt(model); });
    modeller_.load(std::move(model));
  } else if (action == "target") {
    study_.check_target(request.name(), modeller_.model(history.next_model()).get());
    request.set_run(0);
  } else if (action != "unblind") {
    take_run_command(request);
  }
  record(request);
  spdlog::info("ctl {} {}", action,
               request.run() > 0 ? std::to_string(request.run()) : request.name());
  if (live_ && history.runs.back().is_stopped) live_->close();
  modeller_.review();
}

void Session::take_run_command(pb::ControlRequest& request) {
  const History& history = ledger_.history();
  const std::string& action = request.action();
  if (action != "stop" && action != "redo" && action != "exclude" && action != "include") {
    throw InputError(
        "the daemon does not know that action. It knows: status, result, start, stop, redo, "
        "exclude, include, retrain, load, target, unblind.");
  }
  const RunHistory& run = named_run(history, request);
  request.set_run(run.number);
  if (action == "stop" && run.close)
    throw InputError("run {} is not going on, so there is nothing to stop.", run.number);
  if (action == "redo" && !run.close) {
    pb::ControlRequest stop = request;
    stop.set_action("stop");
    record(stop);
  }
}

pb::Prediction Session::result(const pb::ControlRequest& request) const {
  const History& history = ledger_.history();
  const RunHistory& run = named_run(history, request);
  const Entries entries = ledger_.entries_of(run);
  for (const auto& entry : entries | std::views::reverse) {
    if (!entry->record.has_volume() ||
        entry->record.volume().prediction().volume() != request.volume())
      continue;
    pb::Prediction prediction = entry->record.volume().prediction();
    if (history.is_blind()) conceal(prediction);
    return prediction;
  }
  throw InputError("run {} has no answer for volume {}{}.", run.number, request.volume(),
                   std::cmp_less(request.volume(), run.answered_count)
                       ? " any more. A session folder keeps every run"
                       : " yet");
}

pb::DaemonStatus Session::status() const {
  constexpr std::size_t kMaxListedRuns = 1000;
  const History& history = ledger_.history();
  const auto& plan = study_.settings.session.runs;
  pb::DaemonStatus status;
  status.set_state(modeller_.is_training() ? "training" : "waiting");
  if (history.is_running()) status.set_state("running");
  for (const auto& sink : ledger_.sinks()) {
    status.add_sinks(sink->url());
    if (const auto count = sink->count_clients()) (*status.mutable_clients())[sink->url()] = *count;
  }
  status.set_notices(ledger_.notice_count());
  if (ledger_.notice_count() > 0) *status.mutable_last_notice() = ledger_.last_notice();
  for (const RunHistory& run :
       history.runs |
           std::views::drop(history.runs.size() - std::min(history.runs.size(), kMaxListedRuns)))
    *status.add_runs() = ledger_.summary_of(run);
  *status.mutable_run() = status.runs().empty() ? pb::RunSummary() : *status.runs().rbegin();
  for (const PlannedRun& run : plan) status.add_plan(run.type);
  const int next = history.next_planned_run();
  status.set_next_planned_run(next <= std::ssize(plan) ? next : 0);
  if (history.next_model() > 0)
    *status.mutable_model() = history.models.back()->record.model().news();
  *status.mutable_classes() = status.model().classes();
  const Decoder* decoder = live_ ? live_->decoder().decoder() : nullptr;
  status.set_baseline(decoder != nullptr ? std::string(name_of(decoder->baseline()))
                                         : first_baseline_);
  status.set_target(history.target.value_or(study_.planned(next).target));
  status.set_arm(history.is_blind() ? "blinded" : arm_name(history.opening.arm()));
  status.set_folder(study_.settings.session.folder);
  return status;
}

}  // namespace boldloop
