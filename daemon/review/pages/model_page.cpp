#include <fmt/ranges.h>

#include "base/statistics.h"
#include "base/text.h"
#include "decode/doubts.h"
#include "decode/maps.h"
#include "review/pages/pages.h"
#include "volume/mask.h"
#include "volume/picture.h"

namespace boldloop {
namespace {

std::string use_of(const TrainedReadout& trained) {
  return trained.baseline == BaselineKind::kRest ? "with a schedule" : "without a schedule";
}

void add_decoders(const Model& model, pb::Page& page) {
  Figure figure(page, "Accuracy",
                fmt::format("Cross-validated, in held-out {}, with the search for C inside each "
                            "fold. Chance is {:.3g}.",
                            model.readouts.front().training.held_out,
                            1.0 / static_cast<double>(model.classes.size())));
  figure.begin_table("decoders", {{"decoder", "Decoder"},
                                  {"accuracy", "Accuracy", 3},
                                  {"balanced_accuracy", "Balanced", 3},
                                  {"calibration_error", "Calibration error", 3},
                                  {"flagged_percent", "Flagged, %", 1},
                                  {"motion_accuracy", "From motion alone", 2},
                                  {"global_accuracy", "From the global signal", 2},
                                  {"kernel", "Kernel"},
                                  {"voxels", "Voxels", 0},
                                  {"components", "Components", 0},
                                  {"support_percent", "Support vectors, %", 0}});
  for (const TrainedReadout& trained : model.readouts) {
    const TrainingRecord& training = trained.training;
    const auto if_measured = [](double value) { return known_if(value > 0, value); };
    figure.add_row({use_of(trained), training.accuracy(), training.balanced_accuracy(),
                    if_measured(training.calibration_error), 100 * training.flagged_share(),
                    known_if(model.settings.preprocess.motion && training.motion_accuracy > 0,
                             training.motion_accuracy),
                    if_measured(training.global_accuracy),
                    trained.weights.is_rbf() ? "RBF" : "linear", trained.voxels.size(),
                    if_measured(training.components),
                    100.0 * training.support_vectors / training.volumes});
  }
  for (const std::string& doubt : doubts(model.readouts.front().training))
    *figure->mutable_prose() += "Warning: " + doubt + " ";
}

void add_regression(const Model& model, pb::Page& page) {
  Figure figure(page, "Accuracy",
                fmt::format("Cross-validated, in held-out {}, with the search for C inside each "
                            "fold. The error is the root mean square. "
                            "Always answering the mean would make an error of the deviation.",
                            model.readouts.front().training.held_out));
  figure.begin_table("decoders", {{"decoder", "Decoder"},
                                  {"correlation", "Correlation", 3},
                                  {"error", "Error", 3},
                                  {"deviation", "Deviation", 3},
                                  {"flagged_percent", "Flagged, %", 1},
                                  {"kernel", "Kernel"},
                                  {"voxels", "Voxels", 0},
                                  {"support_percent", "Support vectors, %", 0}});
  for (const TrainedReadout& trained : model.readouts) {
    const TrainingRecord& training = trained.training;
    const RegressionRecord regression = training.regression.value_or(RegressionRecord{});
    figure.add_row({use_of(trained), regression.correlation, regression.error, regression.deviation,
                    100 * training.flagged_share(), trained.weights.is_rbf() ? "RBF" : "linear",
                    trained.voxels.size(), 100.0 * training.support_vectors / training.volumes});
  }
  for (const std::string& doubt : doubts(model.readouts.front().training))
    *figure->mutable_prose() += "Warning: " + doubt + " ";
}

void add_confusion(const Model& model, pb::Page& page) {
  Figure figure(page, "Confusions", "A row for each label, and a column for each prediction.");
  figure.begin_table("confusion",
                     {{"decoder", "Decoder"},
                      {"label", "Label"},
                      {"predicted", "Predicted"},
                      {"count", "Count", 0}},
                     "Numbers");
  for (const TrainedReadout& trained : model.readouts) {
    for (int row = 0; const std::string& label : model.classes) {
      for (int column = 0; const std::string& predicted : model.classes)
        figure.add_row(
            {use_of(trained), label, predicted, trained.training.confusion(row, column++)});
      ++row;
    }
  }
  figure.add_chart(
      {.kind = "matrix", .x = "predicted", .y = "count", .series = "label", .panel = "decoder"});
}

void add_maps(const Model& model, pb::Page& page) {
  const TrainedReadout& trained = model.readouts.front();
  const Volume& reference = model.reference.volume;
  Figure figure(page, "Where the signal is",
                "Each pattern is orange where the signal rises with its score, and blue "
                "where it falls. The head's left is on the left.");
  figure.add_picture(
      fmt::format(
          "The {} voxels that are read {}, in every slice that has any. The outline is the mask's",
          trained.voxels.size(), use_of(trained)),
      draw_every_slice(
          reference,
          {{0.8F * mask_image(trained.voxels, reference.grid).voxels, kOverlayColours[2]},
           {mask_image(model.mask, reference.grid).voxels, kOverlayColours[1], true}},
          trained.voxels));
  for (int c = 0; c < trained.patterns.cols(); ++c) {
    const Eigen::VectorXf sizes = trained.patterns.col(c).cwiseAbs();
    const float full = std::max(quantile<float>({sizes.begin(), sizes.end()}, 0.985), 1e-9F);
    Eigen::ArrayXf strength = Eigen::ArrayXf::Zero(reference.voxels.size());
    strength(model.mask) = trained.patterns.col(c) / full;
    figure.add_picture(
        fmt::format("{}: full colour is {:.2g}% for one standard deviation of its score",
                    map_names(model)[c], full),
        draw_slices(reference,
                    {{strength.max(0).min(1).square(), kOverlayColours[0]},
                     {strength.min(0).max(-1).square(), kOverlayColours[1]}},
                    trained.voxels, 1));
  }
}

}  // namespace

pb::Page model_page(const Model& model) {
  pb::Page page;
  const bool regresses = is_regression(model.settings);
  const std::string& target = model.settings.labels.target;
  page.set_title(regresses ? "A decoder of " + target
                           : fmt::format("A decoder of {} classes", model.classes.size()));
  page.set_note(fmt::format("It decodes {} {}. Its images have {}, and a TR of {:g} s.",
                            model.settings.features.samples,
                            regresses ? "by regression" : "as " + in_prose(model.classes, "or"),
                            describe(model.reference.volume.grid), model.tr_s));
  for (const auto add : regresses ? std::vector{add_regression, add_maps}
                                  : std::vector{add_decoders, add_confusion, add_maps})
    add(model, page);
  Figure settings(page, "Settings",
                  describe_changes(changes({}, with({}, model_settings(model.settings)))) + ".");
  settings.begin_table("settings", {{"key", "Key"}, {"value", "Value"}},
                       "All that the model keeps");
  for (const auto& [key, value] : model_settings(model.settings)) settings.add_row({key, value});
  return page;
}

}  // namespace boldloop
