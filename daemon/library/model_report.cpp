#include "library/model_report.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/json.h"
#include "decode/doubts.h"
#include "proto/report.pb.h"

namespace boldloop {
namespace {

std::string confusion_as_text(const std::vector<std::string>& classes,
                              const TrainingRecord& training) {
  const std::string corner = "label \\ predicted";
  std::size_t label_width = corner.size();
  for (const std::string& name : classes) label_width = std::max(label_width, name.size());
  const auto cell = [&](std::size_t column, const auto& value) {
    return fmt::format("  {:>{}}", value, std::max<std::size_t>(classes[column].size(), 5));
  };
  std::string text = fmt::format("  {:<{}}", corner, label_width);
  for (std::size_t c = 0; c < classes.size(); ++c) text += cell(c, classes[c]);
  for (int row = 0; row < training.confusion.rows(); ++row) {
    text += fmt::format("\n  {:<{}}", classes[row], label_width);
    for (int c = 0; c < training.confusion.cols(); ++c) text += cell(c, training.confusion(row, c));
  }
  return text + "\n";
}

std::string checks_as_text(const Model& model, const TrainingRecord& training) {
  std::string text = fmt::format(
      "  {:.1f}% of the labelled volumes are flagged{}\n"
      "  Balanced accuracy{} from the global signal alone {:.3f}",
      100 * training.flagged_share(),
      training.regression ? ""
                          : fmt::format("; calibration error {:.3f}", training.calibration_error),
      training.regression ? " for high against low values" : "", training.global_accuracy);
  if (model.settings.preprocess.motion)
    text += fmt::format(", from motion alone {:.3f}", training.motion_accuracy);
  for (int c = 0; c < training.rest_probabilities.size(); ++c) {
    text += fmt::format("{}{} {:.2f}", c == 0 ? "\n  Mean probability in held-out rest: " : ", ",
                        model.classes[c], training.rest_probabilities[c]);
  }
  return text + "\n";
}

std::string score_as_text(const Model& model, const TrainingRecord& training) {
  if (const auto& regression = training.regression)
    return fmt::format("correlation {:.3f} and error {:.3g} (always answering the mean: {:.3g})",
                       regression->correlation, regression->error, regression->deviation);
  return fmt::format("accuracy {:.3f} (balanced {:.3f}, chance {:.3f})", training.accuracy(),
                     training.balanced_accuracy(), 1.0 / static_cast<double>(model.classes.size()));
}

std::string readout_as_text(const Model& model, const TrainedReadout& trained) {
  const TrainingRecord& training = trained.training;
  const std::string_view without = model.readouts.size() > 1 ? "Without" : "With or without";
  std::string text = fmt::format("{} a schedule ({} baseline)\n",
                                 trained.baseline == BaselineKind::kRest ? "With" : without,
                                 name_of(trained.baseline));
  text += fmt::format("  Cross-validated {}, {} folds of whole {}\n",
                      score_as_text(model, training), training.folds, training.held_out);
  text += trained.weights.is_rbf() ? fmt::format("  RBF SVM, gamma {:.3g}", trained.weights.gamma)
                                   : "  Linear SVM";
  text += fmt::format(", C {:.3g}, {} voxels", training.c, trained.voxels.size());
  if (training.regression) text += fmt::format(", epsilon {:.3g}", training.regression->epsilon);
  if (training.components > 0) text += fmt::format(" in {} components", training.components);
  text += fmt::format(", {} of {} {} are support vectors\n", training.support_vectors,
                      training.volumes, model.settings.features.samples);
  if (training.unanswered.sum() > 0) {
    text += fmt::format("  {} labelled volumes got no prediction, and count as errors\n",
                        training.unanswered.sum());
  }
  if (model.format_version > 1) text += checks_as_text(model, training);
  for (const std::string& doubt : doubts(training)) text += fmt::format("  Warning: {}\n", doubt);
  return training.regression ? text : text + "\n" + confusion_as_text(model.classes, training);
}

void fill_report(const Model& model, const TrainedReadout& trained, pb::DecoderReport& report) {
  const TrainingRecord& training = trained.training;
  report.set_baseline(std::string(name_of(trained.baseline)));
  if (const auto& regression = training.regression) {
    report.set_correlation(regression->correlation);
    report.set_error(regression->error);
    report.set_deviation(regression->deviation);
    report.set_epsilon(regression->epsilon);
  } else {
    report.set_accuracy(training.accuracy());
    report.set_balanced_accuracy(training.balanced_accuracy());
  }
  for (const auto& counts : training.confusion.rowwise()) {
    auto* row = report.add_confusion();
    for (const int count : counts) row->add_values()->set_number_value(count);
  }
  report.set_unanswered(training.regression ? training.regression->unanswered
                                            : training.unanswered.sum());
  report.set_held_out(training.held_out);
  report.set_folds(training.folds);
  report.set_kernel(trained.weights.is_rbf() ? "rbf" : "linear");
  report.set_c(training.c);
  report.set_gamma(trained.weights.gamma);
  report.set_voxels(trained.voxels.size());
  report.set_components(training.components);
  report.set_support_vectors(training.support_vectors);
  report.set_volumes(training.volumes);
  report.set_flagged_share(training.flagged_share());
  report.set_calibration_error(training.calibration_error);
  for (int c = 0; c < training.rest_probabilities.size(); ++c)
    (*report.mutable_rest_probabilities())[model.classes[c]] = training.rest_probabilities[c];
  report.set_motion_accuracy(training.motion_accuracy);
  report.set_global_accuracy(training.global_accuracy);
  for (const std::string& doubt : doubts(training)) report.add_warnings(doubt);
}

}  // namespace

std::string model_as_text(const Model& model) {
  std::string text = fmt::format(
      "{}\nImages: {}, TR {:g} s; {} voxels in the mask\nLabels lag by {:g} s\n",
      is_regression(model.settings) ? "Target: " + model.settings.labels.target
                                    : fmt::format("Classes: {}", fmt::join(model.classes, ", ")),
      describe(model.reference.volume.grid), model.tr_s, model.mask.size(), lag_s(model.settings));
  for (const auto& [name, masks] :
       {std::pair("Tissue", &model.reference.tissues),
        std::pair("Region", &model.reference.regions),
        std::pair("Control region", &model.reference.control_regions)}) {
    for (const Mask& mask : *masks) text += fmt::format("{}: {} voxels\n", name, mask.size());
  }
  for (const TrainedReadout& trained : model.readouts)
    text += "\n" + readout_as_text(model, trained);
  return text;
}

std::string model_as_json(const Model& model) {
  const Grid& grid = model.reference.volume.grid;
  pb::ModelReport report;
  report.set_format_version(model.format_version);
  for (const std::string& name : model.classes) report.add_classes(name);
  for (int axis = 0; axis < 3; ++axis) {
    report.add_size(grid.size[axis]);
    report.add_voxel_mm(grid.voxel_mm()[axis]);
  }
  report.set_tr_s(model.tr_s);
  report.set_mask_voxels(model.mask.size());
  const Assignments settings = model_settings(model.settings);
  report.mutable_settings()->insert(settings.begin(), settings.end());
  for (const TrainedReadout& trained : model.readouts)
    fill_report(model, trained, *report.add_decoders());
  report.set_target(model.settings.labels.target);
  if (!model.readouts.empty() && is_regression(model.settings)) {
    report.set_correlation(report.decoders(0).correlation());
    report.set_error(report.decoders(0).error());
  } else if (!model.readouts.empty()) {
    report.set_accuracy(report.decoders(0).accuracy());
    *report.mutable_confusion() = report.decoders(0).confusion();
  }
  return to_json(report) + "\n";
}

}  // namespace boldloop
