#include "session/record/history.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "decode/model_file.h"
#include "design/schedule.h"
#include "preprocess/status.h"
#include "volume/run.h"

namespace boldloop {

namespace {

// So many volumes may still be on their way when the next run's first trigger comes.
constexpr int kLateVolumes = 3;

}  // namespace

Events events_of(const pb::RunBegin& begin) {
  Events events{fmt::format("the events of {} run {}", begin.type(), begin.planned_run()), {}};
  for (const pb::Event& event : begin.events())
    events.list.push_back({event.onset_s(), event.duration_s(), event.name()});
  return events;
}

void to_proto(const Event& event, pb::Event& message) {
  message.set_onset_s(event.onset_s);
  message.set_duration_s(event.duration_s);
  message.set_name(event.name);
}

bool is_from_stimulus(const pb::ControlRequest& request) {
  return request.action() == "trigger" || request.action() == "marker" ||
         request.action() == "shown";
}

PackedVolume volume_of(const pb::Record& record, const Payload& voxels) {
  pb::Volume message = record.volume().volume();
  message.set_voxels(voxels.read());
  return take_volume(message);
}

PackedVolume volume_of(const Entry& entry) {
  return entry.payload ? volume_of(entry.record, *entry.payload) : PackedVolume();
}

int RunHistory::expected_count(const Settings& settings) const {
  const auto& plan = settings.session.runs;
  if (const std::size_t place = begin.planned_run();
      place > 0 && place <= plan.size() && plan[place - 1].volumes > 0)
    return plan[place - 1].volumes;
  auto count = static_cast<int>(begin.planned_volumes());
  for (const Event& event : events_of(begin).list)
    count = std::max(count, volumes_of(event, begin.tr_s(), 0).second);
  return count;
}

std::optional<Events> RunHistory::events(const Settings& settings) const {
  Events events = begin.follows_markers()
                      ? stimulus.events(settings.session.unsaved_triggers, begin.tr_s())
                      : events_of(begin);
  if (events.list.empty()) return std::nullopt;
  events.source =
      fmt::format("the {} of run {}", begin.follows_markers() ? "markers" : "events", number);
  return events;
}

std::vector<const Entry*> RunHistory::volumes() const {
  std::vector<const Entry*> volumes;
  for (const auto& entry : entries) {
    if (entry->record.has_volume()) volumes.push_back(entry.get());
  }
  return volumes;
}

pb::RunSummary RunHistory::summary(const Settings& settings) const {
  pb::RunSummary summary = tally.summary();
  summary.set_run(number);
  summary.set_run_id(begin.run_id());
  summary.set_run_type(begin.type());
  summary.set_planned_run(begin.planned_run());
  summary.set_model(begin.model());
  summary.set_outcome(is_complete() ? "complete" : "aborted");
  if (!close) summary.set_outcome("running");
  if (is_excluded) summary.set_outcome("excluded");
  if (is_forgotten) return summary;
  summary.set_triggers(stimulus.trigger_count());
  std::vector<double> delays_ms;
  for (const int volume : std::views::keys(stimulus.shown_s())) {
    if (const auto ms =
            stimulus.display_ms(volume, settings.session.unsaved_triggers, begin.tr_s()))
      delays_ms.push_back(*ms);
  }
  if (!delays_ms.empty())
    *summary.mutable_acquisition_to_display_ms() = summarise_latency(delays_ms);
  return summary;
}

History History::read(const Path& folder) {
  History history;
  for (const auto& entry :
       std::make_shared<JournalFile>(folder, JournalFile::Access::kRead)->scan())
    history.apply(entry);
  if (history.opening.day() == 0)
    throw InputError("{}: holds no session yet. Give a folder that serve has recorded in.",
                     folder.string());
  return history;
}

void History::apply(const std::shared_ptr<const Entry>& entry) {
  const pb::Record& record = entry->record;
  if (record.has_opening()) opening = record.opening();
  if (record.has_clock_jump_s()) follow_clock(record.clock_jump_s());
  if (began_unix_time_s == 0) began_unix_time_s = record.unix_time_s();
  last_unix_time_s = record.unix_time_s();
  was_shut_down = record.request().action() == "shutdown";
  if (record.has_run_begin()) begin_run(record.run_begin());
  if (record.has_volume()) add_volume(entry);
  if (record.has_run_close() && !runs.empty()) runs.back().close = record.run_close();
  if (record.has_request()) obey(entry);
  if (record.has_model() && entry->payload) {
    models.push_back(entry);
    wants_training = false;
    if (record.model().reference_of_run() > 0 && !runs.empty()) {
      runs.back().begin.set_model(models.size());
      runs.back().reference_volume = static_cast<int>(record.model().reference_volume());
    }
  }
}

// Its first trigger came in the middle of another run, or was of a scan that never arrived.
bool History::is_early_log_void(double now_unix_time_s) const {
  constexpr double kLongestWaitSeconds = 120;
  return volumes_since_early_trigger_ > kLateVolumes ||
         early_trigger_unix_time_s_.value_or(now_unix_time_s) <
             now_unix_time_s - kLongestWaitSeconds;
}

void History::clear_early_log() {
  early_log_ = {};
  early_entries_.clear();
  early_trigger_unix_time_s_.reset();
  volumes_since_early_trigger_ = 0;
}

// Moves the times that later ones will be compared with.
void History::follow_clock(double jump_s) {
  began_unix_time_s += jump_s;
  if (early_trigger_unix_time_s_) *early_trigger_unix_time_s_ += jump_s;
  if (runs.empty()) return;
  pb::RunBegin& begin = runs.back().begin;
  begin.set_arrival_unix_time_s(begin.arrival_unix_time_s() + jump_s);
}

void History::begin_run(const pb::RunBegin& begin) {
  RunHistory& run = runs.emplace_back();
  run.number = static_cast<int>(runs.size());
  run.begin = begin;
  run.tally = RunTally(begin.tr_s());
  if (!is_early_log_void(begin.arrival_unix_time_s())) {
    run.stimulus = early_log_;
    run.entries = early_entries_;
  }
  clear_early_log();
  chosen_planned_run_.reset();
}

void History::add_volume(const std::shared_ptr<const Entry>& entry) {
  const pb::Prediction& prediction = entry->record.volume().prediction();
  if (runs.empty() || prediction.run() != runs.size() ||
      std::cmp_less(prediction.volume(), runs.back().answered_count))
    return;  // Its beginning was damaged.
  RunHistory& run = runs.back();
  run.entries.push_back(entry);
  run.tally.add(prediction);
  run.answered_count = static_cast<int>(prediction.volume()) + 1;
  if (run.is_stopped) return;
  run.volume_count = run.answered_count;
  run.close.reset();
  const bool is_fresh = prediction.latency_ms().contains("total") &&
                        prediction.latency_ms().at("total") < 1000 * run.begin.tr_s();
  if (early_log_.trigger_count() > 0 && is_fresh && ++volumes_since_early_trigger_ > kLateVolumes)
    run.has_lost_stimulus = true;
  if (prediction.motion().empty() && prediction.status() != name_of(Status::kDiscarded) &&
      prediction.status() != name_of(Status::kNoModel))
    ++run.failed_count;
}

void History::obey(const std::shared_ptr<const Entry>& entry) {
  const pb::ControlRequest& request = entry->record.request();
  const std::string& action = request.action();
  if (is_from_stimulus(request)) note_stimulus(entry);
  if (action == "start") chosen_planned_run_ = request.run();
  if (action == "retrain") wants_training = true;
  if (action == "unblind") is_unblinded = true;
  if (action == "target") target = request.name();
  if (run(request.run()) == nullptr) return;
  RunHistory& subject = runs[run(request.run())->number - 1];
  if (action == "stop") subject.is_stopped = true;
  if (action == "stop" || action == "target") subject.entries.push_back(entry);
  if (action == "exclude" || action == "redo" || action == "include")
    subject.is_excluded = action != "include";
  if (action == "include" && subject.close) subject.close->set_is_complete(true);
  if (action == "redo" && subject.begin.planned_run() > 0)
    chosen_planned_run_ = subject.begin.planned_run();
}

const StimulusLog* History::log_for(const pb::ControlRequest& request) const {
  if (request.action() == "shown")
    return run(request.run()) != nullptr ? &run(request.run())->stimulus : nullptr;
  if (!early_log_.is_empty() && early_log_.is_continued_by(request)) return &early_log_;
  if (runs.empty() || !runs.back().stimulus.is_continued_by(request)) return nullptr;
  const StimulusLog& log = runs.back().stimulus;
  if (!request.token().empty() && !log.is_empty()) return &log;
  // Without a token to go by, only a run that is going on can be meant. One that has long gone
  // without triggers is about to be followed by the run that this trigger begins.
  const bool begins = request.action() == "trigger" && request.volume() == 0;
  return is_running() && !(begins && runs.back().volume_count > kLateVolumes) ? &log : nullptr;
}

void History::note_stimulus(const std::shared_ptr<const Entry>& entry) {
  const pb::ControlRequest& request = entry->record.request();
  const StimulusLog* log = log_for(request);
  for (RunHistory& each : runs | std::views::reverse) {
    if (&each.stimulus != log) continue;
    each.stimulus.add(request);
    each.entries.push_back(entry);
    return;
  }
  if (request.action() == "shown") return;
  if (log == nullptr) clear_early_log();
  if (request.action() == "trigger" && !early_trigger_unix_time_s_)
    early_trigger_unix_time_s_ = entry->record.unix_time_s();
  early_log_.add(request);
  early_entries_.push_back(entry);
}

void History::forget_old_runs(std::size_t up_to) {
  for (std::size_t i = 0; i < up_to && i + 2 < runs.size(); ++i) {
    RunHistory& old = runs[i];
    if (old.is_forgotten) continue;
    const Settings settings = with({}, user_settings());
    old.tally.settle(old.summary(settings));
    old.stimulus.keep_schedule(settings.session.unsaved_triggers);
    old.entries = Entries();
    old.is_forgotten = true;
  }
}

const RunHistory* History::run(unsigned number) const {
  if (runs.empty() || number > runs.size()) return nullptr;
  return number == 0 ? &runs.back() : &runs[number - 1];
}

int History::next_planned_run() const {
  if (chosen_planned_run_) return *chosen_planned_run_;
  unsigned furthest = 0;
  for (const RunHistory& each : runs) {
    if (each.is_complete() || !each.close) furthest = std::max(furthest, each.begin.planned_run());
  }
  const RunHistory* last = run();
  const bool was_aborted =
      last != nullptr && last->close && !last->is_complete() && last->begin.planned_run() > 0;
  return static_cast<int>(was_aborted ? last->begin.planned_run() : furthest + 1);
}

int History::next_model() const {
  if (models.empty()) return 0;
  // A reference that only discarded runs have used may be of a head that was then moved.
  const bool is_abandoned = models.back()->record.model().reference_of_run() > 0 &&
                            std::ranges::none_of(runs, [&](const RunHistory& each) {
                              return each.begin.model() == models.size() && each.is_kept();
                            });
  return is_abandoned ? 0 : static_cast<int>(models.size());
}

double History::next_threshold() const {
  for (const RunHistory& each : runs | std::views::reverse) {
    if (each.close && each.is_kept() && each.begin.type() == kFeedbackRun)
      return each.close->threshold();
  }
  return opening.threshold();
}

std::shared_ptr<const Model> History::model(int number) const {
  if (number < 1 || number > std::ssize(models)) return nullptr;
  return std::make_shared<const Model>(parse_model(models[number - 1]->payload->read()));
}

Assignments History::user_settings() const {
  return {opening.user_settings().begin(), opening.user_settings().end()};
}

}  // namespace boldloop
