#include "review/methods.h"

#include <fmt/ranges.h>

#include <ranges>

#include "base/statistics.h"
#include "base/text.h"

namespace boldloop {
namespace {

using Setups = std::vector<RunSetup>;
// A sentence about one run, without its capital and full stop; or "".
using Clause = std::string (*)(const RunSetup&);

Setups only(const Setups& setups, bool (*is_wanted)(const RunSetup&)) {
  return setups | std::views::filter(is_wanted) | std::ranges::to<std::vector>();
}

std::string joined(std::vector<std::string> sentences) {
  std::erase(sentences, "");
  return fmt::to_string(fmt::join(sentences, " "));
}

std::string numbered(std::string_view noun, const std::vector<std::string>& numbers) {
  return fmt::format("{}{} {}", noun, numbers.size() > 1 ? "s" : "", in_prose(numbers));
}

// "On day 1", or "In runs 5 and 6 of day 2" where that day had others.
std::string when(const std::vector<const RunSetup*>& some, const Setups& all) {
  std::map<unsigned, std::vector<std::string>> runs_by_day;
  for (const RunSetup* setup : some)
    runs_by_day[setup->day->day].push_back(std::to_string(setup->run->number));
  std::vector<std::string> days, runs;
  for (const auto& [day, numbers] : runs_by_day) {
    days.push_back(std::to_string(day));
    runs.push_back(numbered("run", numbers) +
                   (all.front().day == all.back().day ? "" : " of day " + days.back()));
  }
  const auto count_in_those_days = std::ranges::count_if(
      all, [&](const RunSetup& setup) { return runs_by_day.contains(setup.day->day); });
  return count_in_those_days == std::ssize(some) ? "On " + numbered("day", days)
                                                 : "In " + in_prose(runs);
}

std::string sentences(const Setups& setups, const std::vector<Clause>& clauses) {
  std::vector<std::string> sentences;
  for (const Clause clause : clauses) {
    std::vector<std::string> texts;
    std::map<std::string, std::vector<const RunSetup*>> runs;
    for (const RunSetup& setup : setups) {
      const std::string text = clause(setup);
      if (!text.empty() && !runs.contains(text)) texts.push_back(text);
      runs[text].push_back(&setup);
    }
    for (const std::string& text : texts)
      sentences.push_back(runs.size() == 1
                              ? capitalised(text) + "."
                              : fmt::format("{}, {}.", when(runs[text], setups), text));
  }
  return joined(sentences);
}

bool uses_classifier(const RunSetup& setup) {
  return setup.kind().needs_training() && !setup.model->readouts.empty();
}

BaselineKind baseline_of(const RunSetup& setup) {
  const RunHistory& run = *setup.run;
  const BaselineKind best =
      best_baseline(setup.settings, run.begin.tr_s(),
                    run.begin.events().empty() ? std::nullopt : std::optional(events_of(run.begin)),
                    run.begin.follows_markers());
  return uses_classifier(setup) ? trained_for(*setup.model, best)->baseline : best;
}

std::string software_clause(const RunSetup& setup) {
  return fmt::format("volumes were processed causally, as they arrived, by boldloop {}",
                     setup.run->startup->opening.version());
}

std::string images_clause(const RunSetup& setup) {
  return fmt::format("images were {} at a TR of {:g} s",
                     describe(setup.model->reference.volume.grid), setup.model->tr_s);
}

std::string discarding_clause(const RunSetup& setup) {
  const int count = setup.settings.run.discard_volumes;
  if (count == 1) return "each run's first volume was discarded";
  return count > 0 ? fmt::format("each run's first {} volumes were discarded", count) : "";
}

std::string preprocessing_clause(const RunSetup& setup) {
  const Settings& s = setup.settings;
  const bool follows_rest = baseline_of(setup) == BaselineKind::kRest;
  std::vector<std::string> steps;
  if (s.preprocess.slice_timing) steps.emplace_back("corrected for slice timing");
  if (s.preprocess.motion) steps.emplace_back("rigidly aligned to a reference volume");
  if (s.preprocess.fwhm_mm > 0)
    steps.push_back(fmt::format("smoothed by {:g} mm FWHM", s.preprocess.fwhm_mm));
  steps.push_back(
      fmt::format("expressed as change from an exponentially weighted mean of earlier {} (time "
                  "constant {:g} s)",
                  follows_rest ? "rest volumes" : "volumes",
                  follows_rest ? s.baseline.rest_s : s.baseline.running_s));
  return "each volume was " + in_prose(steps);
}

std::string regression_clause(const RunSetup& setup) {
  const Settings& s = setup.settings;
  std::vector<std::string> nuisance;
  if (s.nuisance.drift) nuisance.emplace_back("linear drift");
  if (s.nuisance.motion && s.preprocess.motion) nuisance.emplace_back("six motion parameters");
  if (s.nuisance.global) nuisance.emplace_back("the global signal");
  if (const auto count = std::ssize(setup.model->reference.tissues); count > 0)
    nuisance.push_back(counted(count, "tissue signal"));
  return nuisance.empty() ? "" : "an incremental ridge regression removed " + in_prose(nuisance);
}

std::string despiking_clause(const RunSetup& setup) {
  return setup.settings.preprocess.despike &&
                 (uses_classifier(setup) || setup.kind().basis == Basis::kScript)
             ? "the decoder's voxels were despiked"
             : "";
}

std::string motion_clause(const RunSetup& setup) {
  return setup.settings.preprocess.motion ? "" : "head motion was neither measured nor corrected";
}

std::string artifacts_clause(const RunSetup& setup) {
  const auto& artifact = setup.settings.artifact;
  std::vector<std::string> signs;
  if (artifact.displacement_mm > 0 && setup.settings.preprocess.motion)
    signs.push_back(
        fmt::format("its framewise displacement passed {:g} mm", artifact.displacement_mm));
  if (artifact.dvars_ratio > 0)
    signs.push_back(fmt::format("its DVARS passed {:g} times the usual", artifact.dvars_ratio));
  if (artifact.slice_drop > 0)
    signs.push_back(fmt::format("a slice darkened by over {:g}%", 100 * artifact.slice_drop));
  return signs.empty()
             ? ""
             : fmt::format("a volume counted as an artifact if {}", fmt::join(signs, ", or if "));
}

std::string classifier_clause(const RunSetup& setup) {
  if (!uses_classifier(setup)) return "";
  const TrainedReadout& trained = *trained_for(*setup.model, baseline_of(setup));
  const int components = trained.training.components;
  return fmt::format(
      "a {} support vector machine {}, using {} voxels{}{} and labels lagged by "
      "{:g} s",
      trained.weights.is_rbf() ? "radial basis function" : "linear",
      trained.training.regression
          ? fmt::format("estimated {} from {} by regression", setup.settings.labels.target,
                        setup.settings.features.samples)
          : fmt::format("classified {} as {}", setup.settings.features.samples,
                        in_prose(setup.model->classes, "or")),
      trained.voxels.size(),
      components > 0 ? fmt::format(" in {} principal components", components) : "",
      setup.settings.features.whiten ? ", noise whitening" : "", lag_s(setup.settings));
}

std::string accuracy_clause(const RunSetup& setup) {
  if (!uses_classifier(setup)) return "";
  if (const auto& regression = trained_for(*setup.model, baseline_of(setup))->training.regression)
    return fmt::format(
        "in nested cross-validation its estimates had a correlation of {:.2f} and a root mean "
        "square error of {:.3g}",
        regression->correlation, regression->error);
  return fmt::format("the classifier's nested cross-validated accuracy was {:.2f} (chance {:.3g})",
                     trained_for(*setup.model, baseline_of(setup))->training.accuracy(),
                     1.0 / static_cast<double>(setup.model->classes.size()));
}

std::string signal_clause(const RunSetup& setup) {
  if (!setup.is_scored()) return "";
  return fmt::format(
      "the signal was {}{}", setup.kind().meaning,
      setup.kind().has_window ? fmt::format(" of {:g} s", setup.settings.feedback.window_s) : "");
}

std::string target_clause(const RunSetup& setup) {
  if (!setup.is_scored()) return "";
  if (setup.kind().basis != Basis::kScript) return "the target was " + setup.target;
  const int failure_count = setup.run->script_failure_count;
  return fmt::format(
      "the function was {}{}", setup.target,
      failure_count > 0
          ? fmt::format(", which failed or was late for {} of the volumes", failure_count)
          : "");
}

std::string timing_clause(const RunSetup& setup) {
  const auto& feedback = setup.settings.feedback;
  if (feedback.timing == "intermittent")
    return "feedback was given once after each block, as the mean of its volumes without artifacts";
  return fmt::format(
      "feedback was given for each volume{} that was no artifact{}{}",
      setup.target.contains(kOwnClass) ? " of a task block" : "",
      setup.kind().basis == Basis::kScript ? " and for which the function gave a value" : "",
      feedback.smoothing_s > 0
          ? fmt::format(", smoothed with a time constant of {:g} s", feedback.smoothing_s)
          : "");
}

std::string scale_clause(const RunSetup& setup) {
  const auto [low, high] = feedback_range(setup.settings, setup.model.get());
  return fmt::format("a signal of {:g} became a feedback of 0, and one of {:g} became 1", low,
                     high);
}

std::string reward_clause(const RunSetup& setup) {
  const auto& feedback = setup.settings.feedback;
  if (feedback.reward_share == 0)
    return fmt::format("feedback from {:g} up counted as a reward",
                       setup.run->startup->opening.threshold());
  return fmt::format(
      "a staircase with a step of {:g} moved the threshold for a reward, so as to reward {:g}% of "
      "blocks",
      feedback.shaping_step, 100 * feedback.reward_share);
}

std::string first_threshold(const RunSetup& first) {
  if (first.settings.feedback.reward_share == 0) return "";
  const auto threshold = first.blind.first_threshold(first.run->startup->opening);
  return threshold ? fmt::format("The staircase began at {:.3g}.", *threshold)
                   : "The staircase began where the day before had left it.";
}

std::string arm_clause(const RunSetup& setup) {
  if (setup.arm == "blinded") return "the participant's arm is blinded";
  if (setup.arm == name_of(pb::YOKED))
    return "the participant was shown another participant's recorded signal (yoked sham)";
  if (setup.arm == name_of(pb::REAL)) return "the participant was shown their own signal";
  return setup.kind().region_count > 0
             ? "the participant was shown the signal of control regions"
             : "the participant was shown the signal of the control class " +
                   setup.settings.trial.control_target;
}

std::string blinding_clause(const RunSetup& setup) {
  if (!setup.run->startup->opening.is_blind()) return "the operator knew the arm";
  return fmt::format("the arm came from a sealed allocation, {}",
                     setup.was_unblinded ? "but the blind had been lifted"
                                         : "and was hidden from participant and operator");
}

std::string design_of(const Setups& setups) {
  std::map<unsigned, std::map<RunType, int>> counts;
  for (const RunSetup& setup : setups) ++counts[setup.day->day][setup.run->type()];
  std::vector<std::string> sentences;
  for (const auto alike : counts | std::views::chunk_by([](const auto& a, const auto& b) {
                            return a.second == b.second;
                          })) {
    std::vector<std::string> days, runs;
    for (const unsigned day : std::views::keys(alike)) days.push_back(std::to_string(day));
    for (const auto& [type, count] : alike.front().second)
      runs.push_back(counted(count, name_of(type) + " run"));
    sentences.push_back(fmt::format("{} {}had {}.", numbered("Day", days),
                                    days.size() > 1 ? "each " : "", in_prose(runs)));
  }
  return joined(sentences);
}

std::string latency_of(const Setups& setups) {
  std::vector<double> compute_ms, display_ms;
  for (const RunSetup& setup : setups) {
    const pb::RunSummary summary = setup.run->summary();
    compute_ms.push_back(summary.latency_ms().median());
    if (summary.has_acquisition_to_display_ms())
      display_ms.push_back(summary.acquisition_to_display_ms().median());
  }
  return fmt::format("Feedback was published a median {:.1f} ms after a volume arrived{}.",
                     quantile(compute_ms, 0.5),
                     display_ms.empty()
                         ? ""
                         : fmt::format(", and displayed {:.2f} s after its acquisition began",
                                       quantile(display_ms, 0.5) / 1000));
}

// Where there were only training runs, it is their model that is to be described.
Setups decoded_runs(Setups kept) {
  if (Setups later = only(kept,
                          [](const RunSetup& each) {
                            return each.run->type() == RunType::kFeedback ||
                                   each.run->type() == RunType::kTransfer;
                          });
      !later.empty())
    return later;
  for (RunSetup& setup : kept) {
    if (auto model = setup.day->model(setup.day->next_model())) setup.model = std::move(model);
    setup.settings = settings_under(setup.model.get(), setup.day->startup->user);
  }
  return kept;
}

}  // namespace

Methods::Methods(const std::vector<RunSetup>& setups) {
  const Setups kept =
      only(setups, [](const RunSetup& each) { return each.run->is_kept() && each.model; });
  const Setups decoded = decoded_runs(kept);
  design = design_of(kept);
  software = sentences(kept, {software_clause, images_clause});
  cleaning = sentences(decoded, {discarding_clause, preprocessing_clause, motion_clause,
                                 regression_clause, despiking_clause, artifacts_clause});
  features = sentences(decoded, {classifier_clause, accuracy_clause, signal_clause, target_clause});
  const Setups fed =
      only(kept, [](const RunSetup& each) { return each.run->tally.has_feedback(); });
  if (fed.empty()) return;
  reinforcement = joined(
      {sentences(fed, {timing_clause, scale_clause, reward_clause}), first_threshold(fed.front())});
  control = sentences(fed, {arm_clause});
  blinding = sentences(fed, {blinding_clause});
  latency = latency_of(fed);
}

std::string Methods::paragraph() const {
  return joined({design, software, cleaning, features, reinforcement, control, blinding, latency});
}

}  // namespace boldloop
