#include "session/live/script_runner.h"

#include <spdlog/spdlog.h>

#include <numeric>

#include "base/error.h"
#include "session/feedback/kind.h"
#include "session/script/script_messages.h"
#include "session/script/script_trial.h"

namespace boldloop {
namespace {

// Decodes a run again, for the volumes that a script would have been given.
void replay_to_script(const History& history, RunHistory run, bool has_ended, bool is_end_new,
                      const ScriptKeeper::Tell& tell) {
  const unsigned number = run.begin.model();
  const auto model =
      history.model(number <= history.last_void_model && has_ended && history.next_model() > 0
                        ? history.next_model()
                        : number);
  if (!model || !tell(run.number, begin_message(run, *model, true))) return;
  // As they have since been corrected, or as its markers gave them.
  if (const auto events = run.events(); events && (has_ended || run.is_forgotten)) {
    run.begin.clear_events();
    run.begin.set_follows_markers(false);
    for (const Event& event : events->list) to_proto(event, *run.begin.add_events());
  }
  Assignments user =
      number <= history.last_void_model && has_ended ? history.startup->user : run.startup->user;
  user.erase("feedback.kind");
  user["feedback.python"] = history.startup->user.at("feedback.python");
  Responder responder(run, model, user, pb::REAL);
  // Otherwise the script, or what it has learnt from, was changed on purpose.
  const bool should_agree =
      run.number == history.run()->number &&
      (!run.close || (run.startup->opening.script() == history.opening().script() &&
                      history.last_void_model == 0 &&
                      std::ranges::none_of(history.runs, &RunHistory::is_excluded)));
  bool is_heard = true;
  responder.on_replayed_frame = [&](const pb::Prediction& now, const pb::Prediction& recorded) {
    ScriptMessage message = volume_message(*responder.decoder(), now);
    message.request.mutable_volume()->set_is_replay(true);
    if (status_of(recorded) == Status::kScriptLate) withhold_call(message);
    if (should_agree && recorded.has_signal()) message.recorded_signal = recorded.signal();
    is_heard = tell(run.number, std::move(message));
  };
  for (const auto& entry : run.entries) {
    if (is_heard) responder.replay({entry});
  }
  if (has_ended) tell(run.number, end_message(!is_end_new));
}

}  // namespace

ScriptRunner::ScriptRunner(const Study& study, const ScriptFile& file, Recorder& recorder,
                           Publisher& publisher, ModelStore& models, Post post)
    : recorder_(&recorder),
      publisher_(&publisher),
      models_(&models),
      configured_(&file),
      file_(file),
      is_running_(history().is_running()),
      keeper_(file.path.filename(),
              [this, post = std::move(post)](const std::string& trouble, bool is_lost) {
                post([this, trouble, is_lost] {
                  report(trouble);
                  if (is_lost) restart();
                });
              }) {
  for (const ToldRun& run : due_runs()) {
    asked_run_ = run.number;
    if (run.has_ended) ended_run_ = run.number;
  }
  restart();
  try_script(study);
  keeper_.wait_until_idle();
}

std::vector<ScriptRunner::ToldRun> ScriptRunner::due_runs() const {
  std::vector<ToldRun> runs;
  for (const RunHistory& run : history().runs) {
    const bool may_go_on = &run == history().run() && !run.close;
    if (run.begin.model() > 0 && !run.is_damaged && (!run.is_excluded || may_go_on))
      runs.push_back({run.number, run.begin.model(), run.is_kept()});
  }
  return runs;
}

// A run keeps the script that it began with, even if the daemon is restarted with a mended one.
ScriptFile ScriptRunner::due_file() const {
  ScriptFile file = *configured_;
  if (is_running_ && !history().run()->startup->opening.script().empty()) {
    file.text = history().run()->startup->opening.script();
    file.function = script_function(history().run()->settings());
  }
  return file;
}

void ScriptRunner::restart() {
  told_ = due_runs();
  file_ = due_file();
  History copy = history();
  const int ended_before = ended_run_;
  for (const ToldRun& told : told_) {
    copy.runs[told.number - 1].entries = recorder_->entries_of(*history().run(told.number));
    if (told.has_ended) ended_run_ = std::max(ended_run_, told.number);
  }
  keeper_.restart(
      file_, [copy = std::move(copy), runs = told_, ended_before](const ScriptKeeper::Tell& tell) {
        for (const ToldRun& told : runs)
          replay_to_script(copy, *copy.run(told.number), told.has_ended, told.number > ended_before,
                           tell);
      });
}

void ScriptRunner::review(bool is_running) {
  if (reviewed_change_count_ == history().change_count && is_running_ == is_running) return;
  reviewed_change_count_ = history().change_count;
  is_running_ = is_running;
  const std::vector<ToldRun> due = due_runs();
  const bool is_same_file = due_file() == file_;
  if (due == told_ && is_same_file) return;
  const bool is_same_run = !due.empty() && !told_.empty() &&
                           due.back().number == told_.back().number && !told_.back().has_ended;
  const auto earlier = std::span(told_).first(told_.size() - (is_same_run ? 1 : 0));
  if (due.empty() || !is_same_file ||
      !std::ranges::equal(earlier, std::span(due).first(due.size() - 1))) {
    restart();
    return;
  }
  const RunHistory& run = *history().run(due.back().number);
  if (is_same_run && due.back().model == told_.back().model) {
    keeper_.tell(run.number, end_message(run.number <= ended_run_));
    ended_run_ = run.number;
  } else if (!run.close && (run.number > asked_run_ || is_same_run)) {
    reported_.clear();
    far_count_ = 0;
    keeper_.tell(run.number, begin_message(run, *models_->model(run.begin.model()), false));
  } else {
    restart();
  }
  told_ = due;
}

void ScriptRunner::report(const std::string& trouble) {
  const std::string words = for_operator(trouble);
  if (reported_.insert(words).second) publisher_->notify(NoticeKind::kScript, words);
}

// An exception's own words may quote the participant's signal.
std::string ScriptRunner::for_operator(const std::string& error) const {
  if (!history().is_blind() || !error.contains('\n')) return error;
  return error.substr(0, error.find(':', error.rfind('\n'))) + ", whose words the blind hides.";
}

void ScriptRunner::check_scale(std::optional<double> signal, const Decoder& decoder) {
  constexpr int kEnoughVolumes = 20;
  if (!signal || far_count_ < 0) return;
  const auto [low, high] = feedback_range(history().run()->settings(), &decoder.model());
  far_count_ =
      std::abs(*signal - std::midpoint(low, high)) > std::abs(high - low) ? far_count_ + 1 : -1;
  if (far_count_ == kEnoughVolumes)
    report(
        fmt::format("all of the script's values in this run lie far outside feedback.range, which "
                    "is {:g} to {:g}, so the feedback is only ever 0 or 1. Correct the range or "
                    "the script.",
                    low, high));
}

ScriptAnswer ScriptRunner::ask(const Decoder& decoder, const pb::Prediction& prediction,
                               double elapsed_ms) {
  // The rest of the TR is for publishing. A volume that is already late gets the whole wait, so
  // that the script misses no call.
  constexpr double kShareOfTr = 0.8;
  constexpr std::size_t kMostErrorsInRun = 10;
  review(true);
  const RunHistory& run = *history().run();
  asked_run_ = run.number;
  const double whole_s = kShareOfTr * run.begin.tr_s(), left_s = whole_s - (elapsed_ms / 1000);
  ScriptAnswer answer = keeper_.ask(
      run.number, volume_message(decoder, prediction),
      from_s(elapsed_ms < 1000 * run.begin.tr_s() ? std::max(left_s, 0.1 * whole_s) : whole_s),
      run.begin.tr_s());
  const bool is_training = run.type() == RunType::kTraining;
  if (!is_training) check_scale(answer.signal, decoder);
  if (answer.status != Status::kScriptError) return answer;
  const std::string traceback = for_operator("\n" + answer.detail);
  answer.detail = gist_of(traceback);
  // It may well need what the training runs are yet to give, and they show nothing.
  if (reported_.size() < kMostErrorsInRun && reported_.insert(traceback).second) {
    const std::string where = fmt::format("at volume {} of run {}, {} failed", prediction.volume(),
                                          run.number, file_.path.filename().string());
    if (is_training) {
      spdlog::info("{}, which does no harm in a training run: {}", where, answer.detail);
    } else {
      publisher_->notify(NoticeKind::kScript,
                         fmt::format("{}, so it gives no feedback:{}", where, traceback));
    }
  }
  return is_training ? ScriptAnswer{} : answer;
}

}  // namespace boldloop
