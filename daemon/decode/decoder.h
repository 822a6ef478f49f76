#pragma once

#include <optional>

#include "decode/readout.h"

namespace boldloop {

// The model's readout for the best baseline that a run allows; null if it has none.
const TrainedReadout* trained_for(const Model& model, BaselineKind best);

struct DecoderOptions {
  bool awaits_events = false;  // All is rest until reschedule() says otherwise.
  bool wants_voxels = false;   // For a VoxelReadout.
};

// One run's pipeline, with every readout that applies. The model must outlive it.
class Decoder {
 public:
  // Follows rest if the events allow it and the model was trained for that.
  Decoder(const Model& model, const Settings& settings, const std::optional<Events>& events,
          DecoderOptions options = {});

  // Logs which of the model's readouts it took, and any doubts about it.
  void introduce(const std::optional<Events>& events) const;

  // Refuses volumes that the model was not trained for.
  void check_protocol(const Grid& grid, double tr_s) const { pipeline_.check_protocol(grid, tr_s); }

  void reschedule(const Events& events);

  // Allocates nothing. The frame and the readouts then hold the results.
  Status decode(const VolumeView& volume, int volume_index, Stopwatch& stopwatch);

  [[nodiscard]] const Frame& frame() const { return pipeline_.frame(); }
  [[nodiscard]] const std::vector<std::unique_ptr<Readout>>& readouts() const { return readouts_; }
  // Null if there is none of that type.
  template <typename Type>
  [[nodiscard]] const Type* find() const {
    for (const auto& readout : readouts_) {
      if (const auto* found = dynamic_cast<const Type*>(readout.get())) return found;
    }
    return nullptr;
  }

  // Null for a model that was not trained.
  [[nodiscard]] const TrainedReadout* trained() const { return trained_; }
  // Null without one.
  [[nodiscard]] const Schedule* schedule() const { return schedule_ ? &*schedule_ : nullptr; }
  [[nodiscard]] Label label(int volume_index) const;
  // The name of the event that labels it, kRestName at rest, and otherwise "".
  [[nodiscard]] std::string event_at(int volume_index) const;
  [[nodiscard]] BaselineKind baseline() const;
  [[nodiscard]] const Model& model() const { return *model_; }

 private:
  ChannelPlans make_readouts(const Settings& settings, bool wants_voxels);

  const Model* model_;
  Labelling labelling_;
  std::optional<Schedule> schedule_;
  BaselineKind best_baseline_;  // That the schedule allows.
  const TrainedReadout* trained_;
  std::vector<std::unique_ptr<Readout>> readouts_;
  Pipeline pipeline_;
};

}  // namespace boldloop
