// The session so far, as ctl status and the console show it.
#include <ranges>

#include "session/live/session.h"
#include "session/record/plan_place.h"

namespace boldloop {
namespace {

void describe_runs(const History& history, pb::DaemonStatus& status) {
  constexpr std::size_t kMaxListedRuns = 1000;
  const std::size_t count = history.runs.size();
  for (const RunHistory& run :
       history.runs | std::views::drop(count - std::min(count, kMaxListedRuns)))
    *status.add_runs() = history.blind().for_anyone(run.summary());
  *status.mutable_run() = count == 0 ? pb::RunSummary() : *status.runs().rbegin();
  status.set_can_stop(count > 0 && history.runs.back().can_go_on());
}

void describe_plan(const SessionPlan& plan, const History& history, pb::DaemonStatus& status) {
  const int next = history.next_planned_run();
  const std::set<int> done = done_places(history.runs);
  for (int place = 1; place <= plan.size(); ++place) {
    status.add_plan(name_of(plan.at(place).type));
    if (place < next && !done.contains(place)) status.add_skipped(place);
  }
  status.set_next_planned_run(plan.at(next).place);
  status.set_next_target(history.target.value_or(plan.at(next).target));
  status.set_target(history.is_running() ? history.run()->target : status.next_target());
  status.set_is_target_set(history.target.has_value());
}

}  // namespace

pb::DaemonStatus Session::status() const {
  pb::DaemonStatus status;
  status.set_state(trainer_.is_training() ? "training" : "waiting");
  if (history().is_running()) status.set_state("running");
  for (const auto& sink : publisher_.sinks()) {
    status.add_sinks(sink->url());
    if (const auto count = sink->count_clients()) (*status.mutable_clients())[sink->url()] = *count;
  }
  const NoticeBoard& notices = history().notices;
  status.set_notices(notices.count + publisher_.unsaid_count());
  if (!notices.recent.empty()) *status.mutable_last_notice() = notices.recent.back().notice;
  describe_runs(history(), status);
  describe_plan(study_.plan, history(), status);
  if (const unsigned next = history().next_model(); next > 0)
    *status.mutable_model() = history().model_record(next).news();
  *status.mutable_classes() = status.model().classes();
  const Decoder* decoder = live_ ? live_->responder().decoder() : nullptr;
  status.set_baseline(decoder != nullptr ? std::string(name_of(decoder->baseline()))
                                         : outlook_.baseline);
  if (!history().is_running()) status.set_obstacle(outlook_.obstacle);
  status.set_arm(history().blind().arm_name(history().opening().arm()));
  status.set_participant(history().opening().participant());
  status.set_day(history().day);
  status.set_is_script_busy(script_ && script_->is_busy());
  status.set_folder(study_.settings.session.folder);
  return status;
}

}  // namespace boldloop
