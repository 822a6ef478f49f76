#pragma once

#include "session/feedback/shaper.h"
#include "session/record/run_history.h"

namespace boldloop {

// What came of giving a volume to the lab's own script.
struct ScriptAnswer {
  Status status = Status::kOk;
  std::optional<double> signal;
  std::string detail;
};

// Answers one run's volumes, in order. It is deterministic, so the same entries give the same
// answers live, after a crash, and years later.
class Responder {
 public:
  // What the session knows of a volume, and its voxels do not tell.
  struct Circumstances {
    std::optional<Status> status;                                  // If that is settled already.
    std::optional<pb::RunClock> clock;                             // By the triggers so far.
    double deadline_ms = std::numeric_limits<double>::infinity();  // Past it, the answer is stale.
    // With feedback of a script, for a volume that is fit for it.
    std::function<ScriptAnswer(const pb::Prediction&)> ask_script;
  };

  // As the run was begun. The model may be null.
  Responder(const RunHistory& run, std::shared_ptr<const Model> model)
      : Responder(run, std::move(model), run.startup->user, run.startup->opening.arm()) {}
  // `user` are settings that go on top of the model's.
  Responder(const RunHistory& run, std::shared_ptr<const Model> model, const Assignments& user,
            pb::Arm arm);

  // Everything but the latency.
  pb::Prediction answer(int index, const PackedVolume& volume, const Circumstances& circumstances,
                        Stopwatch& stopwatch);

  // A marker, trigger, new target, acceptance or stop.
  void obey(const pb::ControlRequest& request);

  // Goes through recorded entries, and hands on each volume's recorded and new answer.
  using OnAnswer = std::function<void(const pb::Prediction& recorded, const pb::Prediction& now)>;
  void replay(const Entries& entries, const OnAnswer& on_answer = {});

  // In a replay, a script's recorded answers stand. This sees each volume that it was or would have
  // been given, while decoder() still holds it.
  std::function<void(const pb::Prediction& now, const pb::Prediction& recorded)> on_replayed_frame;

  // Null without a model.
  [[nodiscard]] const Decoder* decoder() const { return decoder_.get(); }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] double threshold() const { return shaper_.threshold(); }

 private:
  void follow_markers();
  Status decode(int index, const PackedVolume& volume, Stopwatch& stopwatch);
  [[nodiscard]] Circumstances circumstances_of(const pb::Prediction& recorded) const;
  [[nodiscard]] int target_at(int index) const;
  std::array<std::optional<double>, pb::Arm_ARRAYSIZE> measure(int index,
                                                               const ScriptAnswer& scripted);
  void feed_back(bool is_sound, bool is_late, const ScriptAnswer& scripted,
                 pb::Prediction& prediction);
  [[nodiscard]] std::size_t block_at(int index) const;
  [[nodiscard]] bool can_feed_back() const;
  [[nodiscard]] Status status_of_sound_volume(bool is_late) const;

  int number_, reference_volume_;
  unsigned format_;
  pb::RunBegin begin_;
  RunType type_;
  pb::Arm arm_;
  std::shared_ptr<const Model> model_;
  Settings settings_;
  std::unique_ptr<Decoder> decoder_;
  Markers markers_;
  pb::RunClock clock_;
  const FeedbackKind* kind_;
  Measure own_, control_;
  Shaper shaper_;
  std::string target_name_;
  std::optional<int> target_;  // Absent if it follows the schedule.
  int control_target_ = kNoClass;
  bool is_stopped_ = false, is_unfit_ = false, has_new_markers_ = false;
};

}  // namespace boldloop
