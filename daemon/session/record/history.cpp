#include "session/record/history.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "decode/model_file.h"
#include "session/record/plan_place.h"

namespace boldloop {

History History::read(const Path& folder) {
  History history;
  for (const auto& entry : std::make_shared<JournalFile>(folder, DiskUse::kRead)->scan())
    history.apply(entry);
  if (history.day == 0 && !history.runs.empty())
    throw InputError(
        "{}: the disk has lost whose session it is, and its settings. Start and stop serve once "
        "with "
        "its config, which records them again.",
        folder.string());
  if (history.day == 0)
    throw InputError("{}: holds no session yet. Give a folder that serve has recorded in.",
                     folder.string());
  return history;
}

void History::apply(const std::shared_ptr<const Entry>& entry) {
  const pb::Record& record = entry->record;
  if (id == 0) id = record.unix_time_s();
  notices.apply(record);
  if (record.has_run_begin() || record.has_run_close() || record.has_model() ||
      is_command(action_of(record.request())))
    ++change_count;
  if (record.has_opening()) open(record);
  if (record.has_correction()) correct(record.correction());
  if (record.has_clock_jump_s()) follow_clock(record.clock_jump_s());
  if (record.has_run_begin()) {
    const unsigned number = record.run_begin().number();
    if (number > 1) reach_run(number - 1, record.unix_time_s());
    begin_run(record.run_begin());
  }
  if (record.has_volume()) add_volume(entry);
  if (record.has_stray() && entry->payload) strays.push_back(entry);
  if (record.has_run_close()) close_run(record);
  if (record.has_model() && entry->payload) add_model(entry);
  if (record.has_request()) obey(entry);
  // These two may be written while no daemon is watching.
  if (!record.has_correction() && action_of(record.request()) != Action::kUnblind)
    alive_unix_time_s_ = record.unix_time_s();
}

void History::open(const pb::Record& record) {
  // Later, the export folder may hold another person's scans.
  constexpr double kRecentSeconds = 1800;
  follows_crash_ = !std::exchange(was_shut_down_, false) &&
                   record.unix_time_s() < alive_unix_time_s_ + kRecentSeconds;
  if (!follows_crash_) watching_unix_time_s_ = record.unix_time_s();
  startup = std::make_shared<Startup>(record.opening());
  // If the disk has lost the first opening, this is the nearest to it.
  if (day == 0) std::ranges::for_each(runs, [&](RunHistory& run) { run.startup = startup; });
  day = opening().day();
}

std::optional<double> History::resume_from_unix_time_s() const {
  constexpr double kSlackSeconds = 5;
  if (!follows_crash_) return std::nullopt;
  return std::max(watching_unix_time_s_,
                  runs.empty() ? 0 : runs.back().begin.arrival_unix_time_s() - kSlackSeconds);
}

void History::correct(const pb::Correction& correction) {
  corrected_run_count = static_cast<int>(runs.size());
  if (correction.clears_target()) target.reset();
  if (correction.voids_models()) last_void_model = last_model;
  for (const auto& schedule : correction.schedules()) {
    if (schedule.run() > 0 && schedule.run() <= runs.size())
      runs[schedule.run() - 1].corrected_events = events_of(schedule.events(), "");
  }
}

// Moves the times that later ones will be compared with.
void History::follow_clock(double jump_s) {
  jumped_s_ += jump_s;
  watching_unix_time_s_ += jump_s;
  if (runs.empty()) return;
  pb::RunBegin& begin = runs.back().begin;
  begin.set_arrival_unix_time_s(begin.arrival_unix_time_s() + jump_s);
}

void History::begin_run(const pb::RunBegin& begin) {
  // Its own closing record is lost, or never was written.
  if (is_running()) runs.back().close.emplace();
  const bool is_a_redo =
      begin.planned_run() > 0 && owed_places(runs).contains(static_cast<int>(begin.planned_run()));
  RunHistory& run = runs.emplace_back();
  run.number = static_cast<int>(runs.size());
  run.startup = startup;
  run.begin = begin;
  run.target = begin.target();
  run.is_a_redo = is_a_redo;
  run.tally = RunTally(begin.tr_s());
  router_.begin_run(runs, steady_s(begin.arrival_unix_time_s()));
  chosen_planned_run_.reset();
}

// Stands in for the beginnings that the disk has lost. Null unless the run is then the latest.
RunHistory* History::reach_run(unsigned number, double unix_time_s) {
  constexpr std::size_t kMostLostRuns = 100;
  if (number == 0 || number < runs.size() || number > runs.size() + kMostLostRuns) return nullptr;
  while (runs.size() < number) {
    pb::RunBegin begin;
    begin.set_type(name_of(RunType::kUnplanned));
    begin.set_tr_s(runs.empty() ? 1 : runs.back().begin.tr_s());
    begin.set_arrival_unix_time_s(unix_time_s);
    begin_run(begin);
    runs.back().is_damaged = true;
  }
  return &runs.back();
}

void History::add_volume(const std::shared_ptr<const Entry>& entry) {
  const pb::Prediction& prediction = entry->record.volume().prediction();
  RunHistory* run = reach_run(prediction.run(), entry->record.unix_time_s());
  if (run == nullptr || std::cmp_less(prediction.volume(), run->answered_count)) return;
  if (run->is_damaged) {
    run->begin.set_type(name_of(run_type_named(prediction.run_type())));
    run->begin.set_planned_run(prediction.planned_run());
    const double tr_s = prediction.time_s() / std::max(1U, prediction.volume());
    if (is_plausible_tr(tr_s)) run->begin.set_tr_s(tr_s);
  }
  run->add_volume(entry, steady_s(entry->record.unix_time_s()));
  const auto& latency_ms = prediction.latency_ms();
  const bool is_fresh =
      latency_ms.contains("total") && latency_ms.at("total") < 1000 * run->begin.tr_s();
  if (!run->is_stopped)
    router_.follow_volume(*run, steady_s(entry->record.unix_time_s()), is_fresh);
}

void History::close_run(const pb::Record& record) {
  const pb::RunBegin& begin = record.run_close().begin();
  RunHistory* run =
      reach_run(begin.number() > 0 ? begin.number() : runs.size(), record.unix_time_s());
  if (run == nullptr) return;
  run->close = record.run_close();
  run->close->clear_begin();
  if (!run->is_damaged || !record.run_close().has_begin()) return;
  run->begin = begin;
  run->is_damaged = false;
  run->stimulus.triggers.expect(begin.tr_s(), run->settings().session.unsaved_triggers,
                                steady_s(begin.arrival_unix_time_s()));
}

void History::add_model(const std::shared_ptr<const Entry>& entry) {
  const pb::ModelRecord& record = entry->record.model();
  last_model = std::max(last_model + 1, record.news().model());
  models[last_model] = entry;
  if (record.revises() == 0 && record.rebuilt_from_run() == 0) wants_training = false;
  if (RunHistory* run = reach_run(record.reference_of_run(), entry->record.unix_time_s())) {
    run->begin.set_model(last_model);
    run->reference_volume = static_cast<int>(record.reference_volume());
  }
}

void History::obey(const std::shared_ptr<const Entry>& entry) {
  const pb::ControlRequest& request = entry->record.request();
  const Action action = action_of(request);
  if (is_from_stimulus(action)) router_.route(entry, steady_s(entry->record.unix_time_s()), runs);
  if (action == Action::kShutdown) was_shut_down_ = true;
  if (action == Action::kStart) chosen_planned_run_ = request.run();
  if (action == Action::kRetrain) wants_training = true;
  if (action == Action::kAccept) accepted_model_ = original_of(next_model());
  if (action == Action::kUnblind && !unblinded_unix_time_s)
    unblinded_unix_time_s = entry->record.unix_time_s();
  if (action == Action::kTarget)
    target = request.as_planned() ? std::nullopt : std::optional(request.name());
  if (const RunHistory* subject = run(request.run())) obey_about(runs[subject->number - 1], entry);
}

void History::obey_about(RunHistory& run, const std::shared_ptr<const Entry>& entry) {
  const auto place = static_cast<int>(run.begin.planned_run());
  switch (action_of(entry->record.request())) {
    case Action::kStop:
      run.is_stopped = true;
      run.entries.push_back(entry);
      break;
    case Action::kTarget:
      run.target = entry->record.request().name();
      run.entries.push_back(entry);
      break;
    case Action::kAccept:
      if (is_accepted(run.begin.model())) run.entries.push_back(entry);
      break;
    case Action::kRedo:
      run.is_to_be_redone = true;
      if (place > 0) chosen_planned_run_ = place;
      [[fallthrough]];
    case Action::kExclude:
      run.is_excluded = true;
      break;
    case Action::kInclude:
      if (std::exchange(run.is_to_be_redone, false) && chosen_planned_run_ == place)
        chosen_planned_run_.reset();
      run.is_excluded = false;
      if (run.close) run.close->set_is_complete(true);
      break;
    default:
      break;
  }
}

void History::forget_old_runs(std::size_t up_to) {
  for (std::size_t i = 0; i < up_to && i + 2 < runs.size(); ++i) runs[i].forget();
}

const RunHistory* History::run(unsigned number) const {
  if (runs.empty() || number > runs.size()) return nullptr;
  return number == 0 ? &runs.back() : &runs[number - 1];
}

int History::next_planned_run() const {
  return chosen_planned_run_ ? *chosen_planned_run_ : next_place(runs);
}

unsigned History::next_model() const {
  const unsigned latest = models.empty() ? 0 : models.rbegin()->first;
  return latest <= last_void_model || is_abandoned(latest) ? 0 : latest;
}

double History::next_threshold() const {
  for (const RunHistory& each : runs | std::views::reverse) {
    if (each.close && each.is_kept() && each.type() == RunType::kFeedback)
      return each.close->threshold();
  }
  return opening().threshold();
}

std::shared_ptr<const Model> History::model(unsigned number) const {
  if (!models.contains(number)) return nullptr;
  return std::make_shared<const Model>(parse_model(models.at(number)->payload->read()));
}

const pb::ModelRecord& History::model_record(unsigned number) const {
  return models.contains(number) ? models.at(number)->record.model()
                                 : pb::ModelRecord::default_instance();
}

unsigned History::original_of(unsigned number) const {
  for (unsigned earlier = 0; (earlier = model_record(number).revises()) > 0 && earlier < number;)
    number = earlier;
  return number;
}

bool History::is_abandoned(unsigned model_number) const {
  const unsigned original = original_of(model_number);
  const pb::ModelRecord& record = model_record(original);
  const auto bears_it_out = [&](const RunHistory& each) {
    return each.is_kept() && (original_of(each.begin.model()) == original ||
                              std::cmp_equal(each.number, record.rebuilt_from_run()));
  };
  return (record.reference_of_run() > 0 || record.rebuilt_from_run() > 0) &&
         std::ranges::none_of(runs, bears_it_out);
}

unsigned History::disowned_run_of(unsigned model_number) const {
  for (const unsigned number : model_record(model_number).news().runs()) {
    if (run(number) != nullptr && run(number)->is_excluded) return number;
  }
  return 0;
}

bool History::is_accepted(unsigned model_number) const {
  return (startup->settings.feedback.accept_unfit && disowned_run_of(model_number) == 0) ||
         (accepted_model_ > 0 && original_of(model_number) == accepted_model_);
}

}  // namespace boldloop
