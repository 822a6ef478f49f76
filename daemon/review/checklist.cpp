#include "review/checklist.h"

#include <fmt/ranges.h>

#include "base/gzip.h"
#include "base/settings_keys.h"
#include "base/statistics.h"
#include "session/feedback/kind.h"

namespace boldloop {
namespace {

std::string in_prose(const std::vector<std::string>& items) {
  if (items.size() == 1) return items.front();
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

std::string cleaning_text(const Settings& s, const Model* model, bool follows_rest) {
  std::vector<std::string> steps, nuisance;
  if (s.preprocess.slice_timing) steps.emplace_back("corrected for slice timing");
  if (s.preprocess.motion) steps.emplace_back("rigidly aligned to a reference volume");
  if (s.preprocess.fwhm_mm > 0)
    steps.push_back(fmt::format("smoothed by {:g} mm FWHM", s.preprocess.fwhm_mm));
  steps.push_back(fmt::format(
      "expressed as change from an exponentially weighted mean of earlier {} volumes (time "
      "constant {:g} s)",
      follows_rest ? "rest" : "sound", follows_rest ? s.baseline.rest_s : s.baseline.running_s));
  if (s.nuisance.drift) nuisance.emplace_back("linear drift");
  if (s.nuisance.motion && s.preprocess.motion) nuisance.emplace_back("six motion parameters");
  if (s.nuisance.global) nuisance.emplace_back("the global signal");
  if (model != nullptr && !model->reference.tissues.empty())
    nuisance.push_back(fmt::format("{} tissue signals", model->reference.tissues.size()));
  std::string text =
      s.run.discard_volumes > 0
          ? fmt::format("The first {} volumes of each run were discarded. ", s.run.discard_volumes)
          : "";
  text += fmt::format("Each volume was {}.", in_prose(steps));
  if (!nuisance.empty())
    text += fmt::format(" An incremental ridge regression removed {}.", in_prose(nuisance));
  if (s.preprocess.despike && model != nullptr && !model->classifiers.empty())
    text += " The classifier's voxels were despiked.";
  if (s.artifact.displacement_mm > 0)
    text += fmt::format(" Volumes with a framewise displacement over {:g} mm earned no feedback.",
                        s.artifact.displacement_mm);
  if (s.artifact.dvars_ratio > 0)
    text += fmt::format(" Volumes whose DVARS passed {:g} times the usual earned none.",
                        s.artifact.dvars_ratio);
  return text;
}

std::string feature_text(const Settings& s, const Model* model, bool follows_rest) {
  if (model == nullptr) return "No volume was decoded.";
  std::string text;
  if (!model->classifiers.empty()) {
    const TrainedClassifier& trained =
        follows_rest ? model->classifiers.front() : model->classifiers.back();
    text = fmt::format(
        "A {} support vector machine told {} apart from {} voxels{}{}, with labels lagged by {:g} "
        "s. Its nested cross-validated "
        "accuracy on single {} was {:.2f} (chance {:.2f}). ",
        trained.weights.is_rbf() ? "radial basis function" : "linear", in_prose(model->classes),
        trained.voxels.size(),
        trained.training.components > 0
            ? fmt::format(" in {} principal components", trained.training.components)
            : "",
        s.features.whiten ? " after noise whitening" : "", lag_s(s), s.features.samples,
        trained.training.accuracy(), 1.0 / static_cast<double>(model->classes.size()));
  }
  const FeedbackKind& kind = feedback_kind(s.feedback.kind);
  text += fmt::format("The signal was {}", kind.meaning);
  if (kind.has_window) text += fmt::format(" of {:g} s", s.feedback.window_s);
  for (std::size_t i = 0; i < std::min(kind.region_count, model->reference.regions.size()); ++i)
    text += fmt::format("; region {} had {} voxels", i + 1, model->reference.regions[i].size());
  return text + ".";
}

std::string reinforcement_text(const Settings& s) {
  const auto& f = s.feedback;
  const auto own_range = feedback_kind(f.kind).range;
  const bool is_continuous = f.timing == "continuous";
  std::string text = is_continuous ? "Feedback was given for each volume"
                                   : "Feedback was given once after each block, as its mean";
  if (is_continuous && f.smoothing_s > 0)
    text += fmt::format(", smoothed with a time constant of {:g} s", f.smoothing_s);
  text += fmt::format(
      ", with signals from {:g} to {:g} scaled to 0 to 1. Values from {:g} up counted as a reward",
      f.range.empty() ? own_range[0] : f.range[0], f.range.empty() ? own_range[1] : f.range[1],
      f.threshold);
  if (f.reward_share > 0)
    text += fmt::format(
        " at first; a staircase with a step of {:g} then moved that threshold to reward {:g}% of "
        "blocks",
        f.shaping_step, 100 * f.reward_share);
  return text + ".";
}

std::string control_text(const std::string& arm) {
  if (arm == "blinded") return "The arm is blinded.";
  if (arm == "yoked")
    return "This participant was shown another participant's recorded signal (yoked sham).";
  return arm == "control" ? "This participant was shown the signal of a control class or region."
                          : "This participant was shown their own signal.";
}

std::string latency_text(const pb::SessionReport& report) {
  std::vector<double> compute_ms, display_ms;
  for (const pb::RunReport& run : report.runs()) {
    if (run_type_named(run.summary().run_type()) != RunType::kFeedback) continue;
    compute_ms.push_back(run.summary().latency_ms().median());
    if (run.summary().has_acquisition_to_display_ms())
      display_ms.push_back(run.summary().acquisition_to_display_ms().median());
  }
  if (compute_ms.empty()) return "";
  return fmt::format(" Feedback was published a median {:.1f} ms after a volume arrived{}.",
                     quantile(compute_ms, 0.5),
                     display_ms.empty()
                         ? ""
                         : fmt::format(", and displayed {:.2f} s after its acquisition began",
                                       quantile(display_ms, 0.5) / 1000));
}

std::string success_text(const pb::SessionReport& report) {
  if (report.arm() == "blinded") return "Withheld until the sessions are unblinded.";
  const std::string measure =
      "The score is the participant's own signal, averaged over task blocks and decoded with one "
      "frozen model.";
  return report.has_score_per_run() ? fmt::format("{} It changed by {:+.3g} for each feedback run.",
                                                  measure, report.score_per_run())
                                    : measure;
}

// Of what decides the results, so it is the same for every participant of one study.
std::uint32_t settings_checksum(const Settings& settings) {
  std::string text;
  for (const auto& [key, value] : shareable(all_settings(settings))) text += key + value;

  return crc32_of(text);
}

}  // namespace

void fill_checklist(const History& day, pb::SessionReport& report) {
  unsigned model_number = day.next_model();
  bool follows_rest = true;
  for (const RunHistory& run : day.runs) {
    if (run.type() != RunType::kFeedback || run.begin.model() == 0 || run.volumes().empty() ||
        !run.is_kept())
      continue;
    model_number = run.begin.model();
    follows_rest = run.volumes().back()->record.volume().prediction().baseline() ==
                   name_of(BaselineKind::kRest);
  }
  const auto model = day.model(model_number);
  Settings settings = settings_under(model.get(), day.startup->user);
  const std::uint32_t checksum = settings_checksum(day.startup->settings);
  settings.feedback.threshold = day.opening().threshold();
  const std::string cleaning = cleaning_text(settings, model.get(), follows_rest);
  const std::string feature = feature_text(settings, model.get(), follows_rest);
  const std::string images = model
                                 ? fmt::format(" Images were {} at a TR of {:g} s.",
                                               describe(model->reference.volume.grid), model->tr_s)
                                 : "";
  const std::string software =
      fmt::format("Volumes were processed causally, as they arrived, by boldloop {}.{}",
                  day.opening().version(), images);
  const std::string blinding =
      day.opening().is_blind()
          ? "The arm came from a sealed allocation, and was hidden from participant and operator."
          : "The operator knew the arm.";
  report.set_methods(fmt::format("{} {} {} {} {} {}{}", software, cleaning, feature,
                                 reinforcement_text(settings), control_text(report.arm()), blinding,
                                 latency_text(report)));

  const std::vector<std::array<std::string, 3>> items{
      {"1a", "Pre-registration",
       fmt::format(
           "The settings have the checksum {:08x}. Registering them is the study team's work.",
           checksum)},
      {"2a", "Control condition", control_text(report.arm())},
      {"2b", "Double blinding", blinding},
      {"2c", "Blinding of the analysis",
       report.arm() == "blinded" ? "This report and the exports hide the arm."
                                 : "This report shows the arm."},
      {"3d", "Online processing and artifact correction", cleaning},
      {"3e", "Artifacts by condition", "See the table of motion and withheld volumes."},
      {"4a", "Feature extraction", feature},
      {"4b", "Reinforcement schedule", reinforcement_text(settings)},
      {"4c", "Modality and content",
       settings.feedback.display.empty() ? "Not recorded: set feedback.display."
                                         : settings.feedback.display},
      {"4d", "Variables as displayed",
       "Every value sent, and each acknowledgement of display, is in the session folder and its "
       "export."},
      {"4e", "Hardware and software", software + latency_text(report)},
      {"5a", "Regulation success", success_text(report)},
      {"5b", "Within and between sessions", "See the plots and tables by block and by run."},
      {"5c", "Comparison with controls",
       "boldloop report --json gives each participant's figures for group statistics."},
      {"7a", "Sharing",
       "boldloop export writes a BIDS data set with no patient details, and boldloop verify "
       "replays a session."}};
  for (const auto& [number, title, answer] : items) {
    pb::ChecklistItem& item = *report.add_checklist();
    item.set_number(number);
    item.set_title(title);
    item.set_answer(answer);
  }
}

}  // namespace boldloop
