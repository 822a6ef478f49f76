#include "session/live/publisher.h"

#include <spdlog/spdlog.h>

namespace boldloop {

void Publisher::open_sinks(Sinks sinks) {
  sinks_ = std::move(sinks);
  if (!history().runs.empty()) introduce_run();
}

void Publisher::begin_run(int discard_volumes) {
  discard_volumes_ = discard_volumes;
  introduce_run();
}

void Publisher::introduce_run() {
  const RunHistory& run = history().runs.back();
  RunOutset outset{recorder_->has_journal() ? fmt::to_string(history().id) : "",
                   run.number,
                   run.type(),
                   run.begin.tr_s(),
                   discard_volumes_,
                   {}};
  for (const Entry* entry : run.volumes())
    outset.earlier.push_back(history().blind().for_display(entry->record.volume().prediction()));
  for (const auto& sink : sinks_) sink->begin_run(outset);
}

void Publisher::end_run() {
  for (const auto& sink : sinks_) sink->end_run();
}

void Publisher::end_run_if_over() {
  const RunHistory* run = history().run();
  if (run != nullptr && run->close && (run->is_excluded || !run->can_go_on())) end_run();
}

void Publisher::leave_run() {
  const RunHistory* run = history().run();
  // Silence is the only end that a run of unknown length has.
  if (!recorder_->has_journal() || (run != nullptr && run->close && run->expected_count() == 0))
    end_run();
}

void Publisher::send(const pb::Feedback& message) {
  for (const auto& sink : sinks_) sink->publish(message);
}

void Publisher::publish(const pb::Prediction& prediction) {
  pb::Feedback message;
  *message.mutable_prediction() = history().blind().for_display(prediction);
  send(message);
}

void Publisher::publish(const pb::ModelNews& news) {
  pb::Feedback message;
  *message.mutable_model() = news;
  send(message);
}

void Publisher::publish_summary() {
  pb::Record said;
  pb::RunSummary& summary = *said.mutable_message()->mutable_summary();
  summary = history().blind().for_anyone(history().runs.back().summary());
  send(said.message());
  spdlog::info("run {} ended: {}", summary.run(), describe(summary));
  recorder_->record(std::move(said));
}

void Publisher::notify(NoticeKind kind, std::string_view detail) {
  constexpr double kBurst = 100, kPerSecond = 10;
  RateLimit& rate = notice_rates_.try_emplace(kind, kBurst, kPerSecond).first->second;
  if (!rate.admits(surroundings_->now())) {
    ++unsaid_count_;
    return;
  }
  pb::Record said;
  pb::Notice& notice = *said.mutable_message()->mutable_notice();
  notice.set_status(name_of(kind));
  notice.set_detail(std::string(detail));
  send(said.message());
  spdlog::warn("{}: {}", notice.status(), detail);
  recorder_->record(std::move(said));
}

void Publisher::refuse(Arrival arrival, NoticeKind kind, std::string_view cause) {
  notify(kind, fmt::format("volume {} of run \"{}\": {}", arrival.index, arrival.run_id, cause));
  pb::Record record;
  pb::StrayVolume& stray = *record.mutable_stray();
  stray.set_run_id(arrival.run_id);
  stray.mutable_notice()->set_status(name_of(kind));
  stray.mutable_notice()->set_detail(std::string(cause));
  std::string voxels = std::exchange(arrival.volume.bytes, {});
  to_proto(arrival.volume, *stray.mutable_volume());
  stray.mutable_volume()->set_index(arrival.index);
  stray.mutable_volume()->set_tr_s(arrival.tr_s);
  recorder_->record(std::move(record), std::move(voxels));
  arrival.acknowledge(name_of(kind), cause);
}

}  // namespace boldloop
