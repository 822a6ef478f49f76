#include "session/script/script_keeper.h"

#include <fmt/format.h>

#include "session/script/script_messages.h"

namespace boldloop {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// Loading, refitting or a replayed volume may take long, but not for long once a run needs answers.
constexpr seconds kLongestWork(600), kLongestWorkInRun(30);
constexpr seconds kShortestHang(2), kPauseBetweenStarts(2);

}  // namespace

ScriptKeeper::ScriptKeeper(std::string script_name, OnTrouble on_trouble)
    : name_(std::move(script_name)),
      on_trouble_(std::move(on_trouble)),
      thread_([this](const std::stop_token& stop) { work(stop); }) {}

void ScriptKeeper::work(const std::stop_token& stop) {
  const std::stop_callback give_up(stop, [this] { ++generation_; });
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    const Job job = std::move(jobs_.front());
    lock.unlock();
    job();
    lock.lock();
    jobs_.pop_front();
    if (jobs_.empty()) wanted_since_ = Clock::time_point::max();
    changed_.notify_all();
  }
}

void ScriptKeeper::add(Job job) {
  const std::scoped_lock lock(mutex_);
  if (jobs_.empty()) busy_since_ = Clock::now();
  jobs_.push_back(std::move(job));
  changed_.notify_all();
}

bool ScriptKeeper::is_busy() const {
  const std::scoped_lock lock(mutex_);
  return !jobs_.empty();
}

void ScriptKeeper::wait_until_idle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return jobs_.empty(); });
}

void ScriptKeeper::restart(ScriptFile file, std::function<void(const Tell&)> replay) {
  add([this, generation = ++generation_, file = std::move(file), replay = std::move(replay)] {
    process_.reset();
    process_generation_ = generation;
    if (has_failed_to_start_) std::this_thread::sleep_for(kPauseBetweenStarts);
    if (is_outdated()) return;
    const Step start{0, Step::kStart};
    try {
      process_ = std::make_unique<ScriptProcess>(file);
      see_through(start, kLongestWork);
      has_failed_to_start_ = !process_ && !is_outdated();
      replay([this](int run, ScriptMessage message) { return converse(run, std::move(message)); });
    } catch (const std::exception& error) {
      has_failed_to_start_ = true;
      lose(start, fmt::format("failed ({})", error.what()));
    }
  });
}

void ScriptKeeper::tell(int run, ScriptMessage message) {
  add([this, run, message = std::move(message)] mutable { converse(run, std::move(message)); });
}

bool ScriptKeeper::converse(int run, ScriptMessage message) {
  if (!process_ || is_outdated()) return false;
  const pb::ScriptRequest& request = message.request;
  Step step{run, request.has_begin() ? Step::kBegin : Step::kEnd};
  if (request.has_volume()) step.volume = static_cast<int>(request.volume().volume());
  if (poisoned_.contains(step)) withhold_call(message);
  process_->ask(message);
  const auto signal = see_through(step, kLongestWork), &recorded = message.recorded_signal;
  constexpr double kTolerance = 1e-3;
  if (signal && recorded &&
      std::abs(*signal - *recorded) > kTolerance * std::max(std::abs(*recorded), 1.0))
    on_trouble_(
        fmt::format(
            "{} now answers the volumes of run {} otherwise than it did, so the feedback may jump. "
            "Check that the files which it loads are unchanged, and seed its random numbers.",
            name_, run),
        false);
  return true;
}

std::optional<double> ScriptKeeper::see_through(Step step, Clock::duration patience) {
  const auto start = Clock::now();
  while (!is_outdated()) {
    const auto reply = process_->await(Clock::now() + milliseconds(20));
    if (reply && step.volume == Step::kStart && !reply->error().empty()) {
      lose(step, fmt::format("raised {}", gist_of(reply->error())));
    } else if (reply) {
      // A volume's error has been told already, or comes too late to matter.
      if (!reply->error().empty() && step.volume < 0)
        on_trouble_(fmt::format("{} raised an error:\n{}", subject_of(step), reply->error()),
                    false);
    } else if (reply.error() == ScriptProcess::Trouble::kEnded) {
      lose(step, process_->ending());
    } else if (const auto now = Clock::now();
               now - start > patience ||
               std::max(start, wanted_since_.load()) < now - kLongestWorkInRun) {
      lose(step, fmt::format("gave no answer for {:.0f} s", to_ms(now - start) / 1000));
    } else {
      continue;
    }
    return reply && reply->has_signal() ? std::optional(reply->signal()) : std::nullopt;
  }
  return std::nullopt;
}

void ScriptKeeper::lose(Step step, const std::string& how) {
  poisoned_.insert(step);
  const std::string trouble =
      fmt::format("{} {}. It is started again, and given the session so far{}.", subject_of(step),
                  how, step.volume == Step::kStart ? "" : ", without that call");
  process_.reset();
  on_trouble_(trouble, true);
}

std::string ScriptKeeper::subject_of(Step step) const {
  if (step.volume == Step::kStart) return fmt::format("as it was loaded, {}", name_);
  if (step.volume >= 0)
    return fmt::format("at volume {} of run {}, {}", step.volume, step.run, name_);
  return fmt::format("at the {} of run {}, {}", step.volume == Step::kBegin ? "beginning" : "end",
                     step.run, name_);
}

void ScriptKeeper::rouse() const {
  if (!is_busy() && process_) process_->rouse();
}

ScriptAnswer ScriptKeeper::ask(int run, ScriptMessage message, Clock::duration patience,
                               double tr_s) {
  const auto deadline = Clock::now() + patience;
  std::unique_lock lock(mutex_);
  // Once it has been busy for a volume's time, waiting would only hold up the daemon's other work.
  const bool is_idle = changed_.wait_until(lock, std::min(deadline, busy_since_ + patience),
                                           [this] { return jobs_.empty(); });
  lock.unlock();
  if (!is_idle || !process_) {
    wanted_since_ = std::min(wanted_since_.load(), Clock::now());
    withhold_call(message);
    tell(run, std::move(message));
    return {Status::kScriptLate, std::nullopt,
            "the script is still busy, or is being started again."};
  }
  process_->ask(message);
  if (const auto reply = process_->await(deadline)) {
    if (!reply->error().empty()) return {Status::kScriptError, std::nullopt, reply->error()};
    return {Status::kOk, reply->has_signal() ? std::optional(reply->signal()) : std::nullopt, ""};
  }
  const Step step{run, static_cast<int>(message.request.volume().volume())};
  const std::string ending = process_->ending();
  add([this, step, tr_s] {
    see_through(step, std::max<Clock::duration>(kShortestHang, from_s(2 * tr_s)));
  });
  return {Status::kScriptLate, std::nullopt,
          ending.empty() ? "the script gave no answer in time." : "the script " + ending + "."};
}

}  // namespace boldloop
