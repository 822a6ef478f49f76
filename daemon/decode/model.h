#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/settings.h"
#include "decode/classifier.h"
#include "preprocess/baseline.h"
#include "preprocess/reference.h"

namespace boldloop {

inline constexpr int kModelFormatVersion = 5;
inline constexpr int kMaxClasses = 32;

// proto/model.proto describes the fields of these two.
struct RegressionRecord {
  double epsilon = 0, lowest = 0, highest = 0;
  double correlation = 0, error = 0, deviation = 0;
  int tested = 0, unanswered = 0;
};

// How a readout was trained, and how well it did.
struct TrainingRecord {
  double c = 0;
  int components = 0;
  int support_vectors = 0;
  int volumes = 0;
  std::string held_out;
  int folds = 0;
  Eigen::MatrixXi confusion;
  Eigen::VectorXi unanswered;
  int flagged = 0;
  int blocks = 0;
  double calibration_error = 0;
  Eigen::ArrayXf rest_probabilities;
  double motion_accuracy = 0;
  double global_accuracy = 0;
  // With this, it is no classifier, and has nothing that is about classes.
  std::optional<RegressionRecord> regression;

  [[nodiscard]] Eigen::VectorXi class_sizes() const {
    return confusion.rowwise().sum() + unanswered;
  }
  [[nodiscard]] double accuracy() const { return 1.0 * confusion.trace() / class_sizes().sum(); }
  [[nodiscard]] double flagged_share() const {
    return 1.0 * flagged /
           (regression ? regression->tested + regression->unanswered : class_sizes().sum());
  }
  [[nodiscard]] double balanced_accuracy() const {
    return (confusion.diagonal().array().cast<double>() / class_sizes().array().cast<double>())
        .mean();
  }
};

struct TrainedReadout {
  BaselineKind baseline = BaselineKind::kRunning;
  Mask voxels;
  SvmWeights weights;
  Eigen::MatrixXf patterns, t_maps;
  TrainingRecord training;
};

struct Model {
  Reference reference;
  Mask mask;
  std::vector<std::string> classes;
  double tr_s = 0;
  Settings settings;
  // The one for a schedule, if there is one, comes first. The last needs no schedule.
  // Region feedback needs none. Only classifiers have classes.
  std::vector<TrainedReadout> readouts;
  int format_version = kModelFormatVersion;  // Of the file that it came from.
};

// The model may be null.
inline Settings settings_under(const Model* model, const Assignments& user) {
  return model != nullptr ? over_model(model->settings, user) : with({}, user);
}

}  // namespace boldloop
