#pragma once

#include "session/feedback/shaper.h"
#include "session/record/history.h"

namespace boldloop {

// Answers one run's volumes, in order. It is deterministic, so the same entries give the same
// answers live, after a crash, and years later.
class Responder {
 public:
  // The model may be null. `user` are the session's settings, which go on top of the model's.
  Responder(const RunHistory& run, std::shared_ptr<const Model> model, const Assignments& user,
            pb::Arm arm);

  // Everything but the latency. `known` is the status where that is settled already.
  pb::Prediction answer(int index, const PackedVolume& volume, std::optional<Status> known,
                        Stopwatch& stopwatch);

  // A marker, trigger, new target or stop.
  void obey(const pb::ControlRequest& request);

  // Goes through recorded entries, and hands on each volume's recorded and new answer.
  using OnAnswer = std::function<void(const pb::Prediction& recorded, const pb::Prediction& now)>;
  void replay(const Entries& entries, const OnAnswer& on_answer = {});

  // Null without a model.
  [[nodiscard]] const Decoder* decoder() const { return decoder_.get(); }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] double threshold() const { return shaper_.threshold(); }

 private:
  void follow_markers();
  void describe(const Decoder& decoder, Status status, pb::Prediction& prediction) const;
  void feed_back(const Decoder& decoder, bool is_sound, pb::Prediction& prediction);
  [[nodiscard]] std::size_t block_at(const Decoder& decoder, int index) const;

  int number_, reference_volume_;
  pb::RunBegin begin_;
  pb::Arm arm_;
  std::shared_ptr<const Model> model_;
  Settings settings_;
  std::unique_ptr<Decoder> decoder_;
  StimulusLog stimulus_;
  const FeedbackKind* kind_;
  Measure own_, control_;
  Shaper shaper_;
  std::optional<int> target_;  // Absent if it follows the schedule.
  int control_target_ = kNoClass;
  bool is_stopped_ = false, has_new_markers_ = false;
};

// Feedback that comes too late is not given.
void mark_stale(pb::Prediction& prediction);

// What a blinded session may show of an answer, since the rest could be held against the feedback.
void conceal(pb::Prediction& prediction);
// The operator may know the donor's figures, and so must not see the feedback either.
void conceal_from_operator(pb::Prediction& prediction);
void conceal(pb::RunSummary& summary);

}  // namespace boldloop
