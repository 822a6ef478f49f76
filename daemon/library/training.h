#pragma once

#include "library/sources.h"
#include "train/train.h"

namespace boldloop {

// All that training reads.
struct TrainingSources {
  [[nodiscard]] TrainingData read(const Settings& settings) const;

  std::vector<ImageSource> runs;
  std::vector<EventsSource> events;  // One for each run, or one for all.
  std::optional<ImageSource> mask, roi, anat;
  std::vector<ImageSource> tissues;
  std::vector<std::string> classes;
};

// A model that is no more than this run's reference, with these masks on it.
Model untrained_model(const ImageSource& run, const TrainingSources& masks,
                      const Settings& settings);

// In place of any that it has.
void place_regions(const std::vector<ImageSource>& regions, Model& model);

}  // namespace boldloop
