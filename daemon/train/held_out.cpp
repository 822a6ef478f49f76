#include "train/held_out.h"

#include <algorithm>

namespace boldloop {

HeldOut::HeldOut(const Samples& samples)
    : samples_(&samples),
      probabilities_(samples.class_count, samples.info.size()),
      background_probabilities_(
          Eigen::ArrayXXd::Zero(samples.class_count, std::ssize(samples.background))) {}

void HeldOut::decode(const TrainedReadout& trained, const Subset& test) {
  Classifier classifier(trained.weights, samples_->class_count);
  const auto probabilities_of = [&](const Eigen::ArrayXf& features) {
    classifier.classify(features(trained.voxels));
    return classifier.probabilities();
  };
  for (const int sample : test)
    probabilities_.col(sample) = probabilities_of(samples_->features[sample]);
  for (int i = 0; i < background_probabilities_.cols(); ++i) {
    const Background& volume = samples_->background[i];
    if (volume.condition == 0 && std::ranges::binary_search(test, volume.owner))
      background_probabilities_.col(i) = probabilities_of(volume.features);
  }
}

// Over ten bins of the highest probability: how far it is from the share that was right.
double HeldOut::calibration_error() const {
  constexpr int kBins = 10;
  Eigen::Array<double, kBins, 1> excess = Eigen::Array<double, kBins, 1>::Zero();
  for (const int sample : samples_->all()) {
    int predicted = 0;
    const double confidence = probabilities_.col(sample).maxCoeff(&predicted);
    excess[std::min(static_cast<int>(confidence * kBins), kBins - 1)] +=
        confidence - (predicted == samples_->info[sample].class_index ? 1 : 0);
  }
  return excess.abs().sum() / static_cast<double>(probabilities_.cols());
}

void HeldOut::summarise(TrainingRecord& record) const {
  record.confusion.setZero(samples_->class_count, samples_->class_count);
  for (const int sample : samples_->all()) {
    int predicted = 0;
    probabilities_.col(sample).maxCoeff(&predicted);
    ++record.confusion(samples_->info[sample].class_index, predicted);
  }
  record.unanswered.setZero(samples_->class_count);
  for (const SampleInfo& info : samples_->unanswered) ++record.unanswered[info.class_index];
  record.calibration_error = calibration_error();
  if (background_probabilities_.size() == 0) return;
  const Eigen::ArrayXd rest_sums = background_probabilities_.rowwise().sum();
  if (rest_sums.sum() > 0) record.rest_probabilities = (rest_sums / rest_sums.sum()).cast<float>();
}

}  // namespace boldloop
