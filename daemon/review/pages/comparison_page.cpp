#include <fmt/ranges.h>

#include <set>

#include "base/text.h"
#include "comparison/conclusion.h"
#include "comparison/plan.h"
#include "comparison/scaling.h"
#include "comparison/score.h"
#include "review/pages/pages.h"

namespace boldloop {
namespace {

constexpr double kSignificance = 0.05;

// The keys that vary, as a chart's axis, colours and panels.
Chart layout_of(const pb::SweepResult& sweep, const std::string& y) {
  std::vector<std::string> keys;
  for (const auto& factor : sweep.factors()) {
    if (factor.values_size() > 1) keys.push_back(factor.key());
  }
  if (keys.empty()) keys.push_back(sweep.factors(0).key());
  keys.resize(std::max<std::size_t>(keys.size(), 2));
  return {"bars", keys[0], y, keys[1],
          fmt::to_string(fmt::join(keys.begin() + 2, keys.end(), " "))};
}

std::vector<Column> factor_columns(const pb::SweepResult& sweep,
                                   const std::vector<Column>& others) {
  std::vector<Column> columns;
  for (const auto& factor : sweep.factors()) columns.push_back({factor.key(), factor.key()});
  columns.insert(columns.end(), others.begin(), others.end());
  return columns;
}

std::vector<Cell> factor_cells(const pb::Candidate& candidate, const std::vector<Cell>& others) {
  std::vector<Cell> cells;
  for (const std::string& value : candidate.values()) cells.emplace_back(plain_value(value));
  cells.insert(cells.end(), others.begin(), others.end());
  return cells;
}

bool has_live_versions(const pb::Comparison& comparison, const pb::SweepResult& sweep) {
  return !comparison.has_sine_noise() &&
         std::ranges::any_of(sweep.candidates(), &pb::Candidate::is_offline);
}

std::string sweep_note(const pb::Comparison& comparison, const pb::SweepResult& sweep) {
  if (comparison.has_sine_noise())
    return "Means and standard deviations over the repetitions. The dashed line is chance.";
  std::string note = "Accuracy is balanced: every class counts alike. The dashed line is chance.";
  if (sweep.candidates(0).standard_error() > 0 || sweep.candidates().rbegin()->standard_error() > 0)
    note += fmt::format(" Error bars are standard errors over the {}.", comparison.blocks());
  if (has_live_versions(comparison, sweep))
    note +=
        " These are offline analyses, which see whole runs. Live accuracy is that of the same "
        "settings without the offline ones, and the recommendation goes by it. The tests are of "
        "the offline accuracy.";
  if (std::ranges::contains(sweep.candidates(), comparison.recommendation().name(),
                            &pb::Candidate::name))
    note += " A star marks the recommended candidate.";
  return note;
}

void add_candidates(const pb::Comparison& comparison, const pb::SweepResult& sweep,
                    const std::string& name, pb::Page& page) {
  Figure figure(page, sweep.name(), sweep_note(comparison, sweep));
  const bool is_sine = comparison.has_sine_noise(), is_group = comparison.participants_size() > 1;
  const bool has_live = has_live_versions(comparison, sweep);
  figure.begin_table(
      name, factor_columns(
                sweep, {{"accuracy", has_live ? "Offline accuracy" : "Accuracy", 3},
                        is_sine ? Column{"deviation", "SD", 3} : Column{"standard_error", "SE", 3},
                        {"plain_accuracy", "Unbalanced", 3},
                        {"live_accuracy", "Live accuracy", 3},
                        {"live_standard_error", "SE", 3},
                        {"tested_accuracy", "Tested, without a search", 3},
                        {"corrected_p", "Corrected p", 3},
                        {"significant", "Participants above chance", 0},
                        {"voxels", "Voxels", 0},
                        {"components", "PCs", 0},
                        {"support_percent", "Support vectors, %", 0},
                        {"train_s", "Training, s", 3},
                        {"test_ms", "Test, ms", 2}}));
  for (const pb::Candidate& c : sweep.candidates()) {
    const auto unless_accuracy = [&](double value) {
      return known_if(std::abs(value - c.accuracy()) > 1e-9, value);
    };
    const auto& ps = c.corrected_p_values();
    const auto significant = std::ranges::count_if(ps, [](double p) { return p < kSignificance; });
    figure.add_row(factor_cells(
        c, {c.accuracy(),
            known_if(!sweep.tests().empty() || c.deviation() > 0,
                     is_sine ? c.deviation() : c.standard_error()),
            unless_accuracy(c.plain_accuracy()), known_if(has_live, c.live_accuracy()),
            known_if(has_live && c.live_standard_error() > 0, c.live_standard_error()),
            unless_accuracy(c.has_tested_accuracy() ? c.tested_accuracy() : c.accuracy()),
            known_if(ps.size() == 1, ps.empty() ? 0 : ps[0]),
            known_if(is_group && !ps.empty(), static_cast<double>(significant)), c.voxels(),
            known_if(c.components() > 0, c.components()), 100 * c.support_share(), c.train_s(),
            1000 * c.test_s()}));
    if (c.name() == comparison.recommendation().name()) figure.mark_row("recommended");
  }
  const auto add_chart = [&](const std::string& y, const std::string& error) {
    Chart chart = layout_of(sweep, y);
    chart.error = error;
    chart.level = comparison.chance();
    figure.add_chart(chart);
  };
  if (has_live) add_chart("live_accuracy", "live_standard_error");
  add_chart("accuracy", is_sine ? "deviation" : "standard_error");
}

void add_individuals(const pb::Comparison& comparison, const pb::SweepResult& sweep,
                     const std::string& name, pb::Page& page) {
  if (comparison.participants_size() < 2) return;
  const Chart layout = layout_of(sweep, "accuracy");
  const bool is_drawn = layout.series.empty() && sweep.candidates_size() > 1;
  const bool is_tested = !sweep.candidates(0).corrected_p_values().empty();
  Figure figure(page, "",
                is_drawn && is_tested ? "Each participant. A filled point is above chance, at p < "
                                        "0.05 by permutation with Bonferroni's correction."
                                      : "");
  figure.begin_table(
      name + "_participants",
      factor_columns(
          sweep,
          {{"participant", "Participant"},
           {"accuracy", has_live_versions(comparison, sweep) ? "Offline accuracy" : "Accuracy", 3},
           {"corrected_p", "Corrected p", 3},
           {"significant", "Above chance"}}),
      "Each participant");
  for (const pb::Candidate& c : sweep.candidates()) {
    for (int i = 0; i < comparison.participants_size(); ++i) {
      const double p = i < c.corrected_p_values_size() ? c.corrected_p_values(i) : 1;
      const char* verdict = p < kSignificance ? "yes" : "no";
      figure.add_row(factor_cells(c, {comparison.participants(i).label(), c.accuracies(i),
                                      known_if(is_tested, p), is_tested ? verdict : ""}));
    }
  }
  if (is_drawn)
    figure.add_chart({.kind = "lines",
                      .x = layout.x,
                      .y = "accuracy",
                      .series = "participant",
                      .mark = is_tested ? "significant" : "",
                      .level = comparison.chance()});
}

std::string differing_pairs(const pb::RankTest& test) {
  std::vector<std::string> pairs;
  for (const auto& pair : test.pairs()) {
    if (!pair.has_nemenyi_p() || pair.nemenyi_p() >= kSignificance) continue;
    const bool is_ahead = pair.accuracy_difference() > 0;
    pairs.push_back((is_ahead ? pair.first() : pair.second()) + " > " +
                    (is_ahead ? pair.second() : pair.first()));
  }
  return pairs.empty() ? "none" : fmt::to_string(fmt::join(pairs, ", "));
}

void add_tests(const pb::Comparison& comparison, const pb::SweepResult& sweep,
               const std::string& name, pb::Page& page) {
  const std::vector<Column> friedman_columns{{"participant", "Participant"},
                                             {"key", "Effect of"},
                                             {"where", "With"},
                                             {"blocks", "N", 0},
                                             {"dof", "df", 0},
                                             {"chi2", "Friedman's χ²", 2},
                                             {"p", "p", 3},
                                             {"differing", "Nemenyi, p < 0.05"}};
  const std::vector<Column> pair_columns{{"key", "Effect of"},
                                         {"where", "With"},
                                         {"first", "First"},
                                         {"second", "Second"},
                                         {"difference", "Difference", 3},
                                         {"wilcoxon_z", "Wilcoxon's z", 2},
                                         {"wilcoxon_p", "p", 3},
                                         {"nemenyi_p", "Nemenyi's p", 3}};
  Figure friedman(
      page, "",
      fmt::format("Friedman's test over the {}, with its post-hoc test.", comparison.blocks()));
  friedman.begin_table(name + "_friedman", friedman_columns);
  Figure wilcoxon(
      page, "",
      fmt::format("Wilcoxon's signed-rank test over the {}; two-sided, and not corrected.",
                  comparison.blocks()));
  wilcoxon.begin_table(name + "_wilcoxon", pair_columns);
  Figure pairs(page, "", "");
  pairs.begin_table(name + "_pairs", pair_columns, "Every pair of levels");
  Figure within(page, "", "");
  within.begin_table(name + "_within", friedman_columns,
                     "Friedman's test over each participant's runs");
  for (const pb::RankTest& test : sweep.tests()) {
    if (test.has_friedman_p()) {
      (test.participant().empty() ? friedman : within)
          .add_row({test.participant(), test.key(), test.where(), test.blocks(), test.levels() - 1,
                    test.friedman_chi2(), test.friedman_p(), differing_pairs(test)});
    }
    if (!test.participant().empty()) continue;
    for (const auto& pair : test.pairs()) {
      (test.has_friedman_p() ? pairs : wilcoxon)
          .add_row({test.key(), test.where(), pair.first(), pair.second(),
                    pair.accuracy_difference(), pair.wilcoxon_z(), pair.wilcoxon_p(),
                    known_if(pair.has_nemenyi_p(), pair.nemenyi_p())});
    }
  }
}

std::string whose_first_fold(const pb::Comparison& comparison, const pb::Participant& shown) {
  return comparison.participants_size() > 1
             ? fmt::format("participant {}'s first fold", shown.label())
             : "the first fold";
}

std::string caption_of(const pb::Comparison& comparison, const std::string& candidate) {
  return candidate + (candidate == comparison.recommendation().name() ? " (recommended)" : "");
}

// From the highest live accuracy down.
std::vector<Candidate> best_first(const pb::Comparison& comparison) {
  std::vector<double> accuracies;
  for (const pb::SweepResult& sweep : comparison.sweeps()) {
    for (const pb::Candidate& each : sweep.candidates()) accuracies.push_back(each.live_accuracy());
  }
  const std::vector<Candidate> listed = candidates_of(comparison);
  std::vector<Candidate> candidates;
  for (const int i : ranked(accuracies)) candidates.push_back(listed[i]);
  return candidates;
}

void add_selections(const pb::Comparison& comparison, pb::Page& page) {
  const pb::Participant& shown = comparison.participants(illustrated_participant(comparison));
  Figure figure(
      page, "Selected voxels",
      fmt::format(
          "Orange, from the training runs of {}, for the best candidate with each way of "
          "selecting. Every slice that has any is shown, and the head's left is on the left. "
          "Any regions have a blue outline.",
          whose_first_fold(comparison, shown)));
  figure.begin_table("selections", {{"selection", "Candidate"}, {"voxels", "Voxels", 0}},
                     "Numbers");
  std::set<Assignments> ways;
  for (const Candidate& candidate : best_first(comparison)) {
    const auto picture =
        std::ranges::find(shown.selections(), candidate.name, &pb::SelectionPicture::name);
    if (picture == shown.selections().end() || !ways.insert(candidate.selection()).second) continue;
    figure.add_picture(fmt::format("{}: {}", caption_of(comparison, candidate.name),
                                   counted(picture->voxels(), "voxel")),
                       picture->png());
    figure.add_row({candidate.name, picture->voxels()});
  }
}

void add_scalings(const pb::Comparison& comparison, pb::Page& page) {
  const pb::Participant& shown = comparison.participants(illustrated_participant(comparison));
  const int pair_count = shown.classes_size() * (shown.classes_size() - 1) / 2;
  Figure figure(
      page, "What the SVM sees",
      fmt::format(
          "The training samples of {}, by multidimensional scaling{}. Filled points are the "
          "decoder's support vectors. "
          "The boundary is that of an SVM with the same kernel, fitted in the plane.",
          whose_first_fold(comparison, shown),
          pair_count > kMaxScaledPairs
              ? fmt::format(", for some of the {} pairs of classes", pair_count)
              : ""));
  figure.begin_table("scaling",
                     {{"candidate", "Candidate"},
                      {"pair", "Pair"},
                      {"class", "Class"},
                      {"x", "First axis", 2},
                      {"y", "Second axis", 2},
                      {"support_vector", "Support vector"}},
                     "Numbers; rows with no class are the ends of the boundary's pieces");
  std::vector<pb::Scaling> scalings(shown.scalings().begin(), shown.scalings().end());
  std::ranges::stable_partition(scalings, [&](const pb::Scaling& each) {
    return each.candidate() == comparison.recommendation().name();
  });
  for (const pb::Scaling& scaling : scalings) {
    const std::string name = caption_of(comparison, scaling.candidate());
    for (const auto& point : scaling.points())
      figure.add_row({name, scaling.pair(), point.class_name(), point.x(), point.y(),
                      point.is_support_vector() ? "yes" : "no"});
    for (int i = 0; i + 1 < scaling.boundary_size(); i += 2)
      figure.add_row({name, scaling.pair(), "", scaling.boundary(i), scaling.boundary(i + 1), ""});
  }
  figure.add_chart({.kind = "scaling",
                    .x = "x",
                    .y = "y",
                    .series = "class",
                    .panel = "pair",
                    .choice = "candidate",
                    .mark = "support_vector"});
}

// Motion blurs, and so can hide the effect of smoothing.
void add_participants(const pb::Comparison& comparison, pb::Page& page) {
  const bool is_measured = comparison.participants(0).max_displacement_mm() > 0;
  Figure figure(
      page, "Head motion",
      is_measured
          ? "Framewise displacement. Motion blurs the images, and can hide an effect of smoothing."
          : "It was not measured, since motion correction was off.");
  figure.begin_table("participants", {{"participant", "Participant"},
                                      {"runs", "Runs", 0},
                                      {"mean_displacement_mm", "Mean, mm", 2},
                                      {"max_displacement_mm", "Largest, mm", 2}});
  for (const pb::Participant& each : comparison.participants())
    figure.add_row({each.label(), each.runs(), known_if(is_measured, each.mean_displacement_mm()),
                    known_if(is_measured, each.max_displacement_mm())});
}

}  // namespace

std::string describe_recommendation(const pb::Comparison& comparison) {
  const pb::Recommendation& advice = comparison.recommendation();
  const std::string text = fmt::format(
      "Expect a balanced live accuracy of {:.3f}, where chance is {:.3f}. That is from choosing "
      "anew without the {} that each choice was tested on, "
      "whereas the winner's own {:.3f} is from the data that chose it. boldloop's default methods, "
      "with their own preprocessing, reach {:.3f} in the same folds",
      advice.accuracy(), comparison.chance(),
      comparison.participants_size() > 1 ? "participant" : "runs", advice.best_accuracy(),
      advice.default_accuracy());
  return text +
         (advice.default_accuracy() > advice.accuracy() ? ", so consider those first." : ".");
}

pb::Page comparison_page(const pb::Comparison& comparison) {
  const pb::Participant& first = comparison.participants(0);
  const Assignments recipe(comparison.recipe().begin(), comparison.recipe().end());
  const Settings settings = with({}, recipe);
  pb::Page page;
  if (comparison.has_sine_noise()) {
    page.set_title("Decoding simulated sine patterns");
    page.set_note(
        fmt::format("Two gratings of 0.1 cycles/mm in opposite phase, in noise of {:g} times their "
                    "amplitude. One of 40 samples is left out, in {} repetitions.",
                    comparison.sine_noise(), first.outcomes(0).folds_size()));
  } else {
    page.set_title(first.label().empty() ? "Decoders compared"
                                         : "Decoders compared for participant " + first.label());
    if (comparison.participants_size() > 1)
      page.set_title(
          fmt::format("Decoders compared in {} participants", comparison.participants_size()));
    page.set_note(fmt::format("Single {} of {}, decoded in {}.", settings.features.samples,
                              fmt::join(first.classes(), ", "),
                              settings.compare.split == "halves"
                                  ? "the second half of the runs after training on the first"
                                  : "each run after training on the others"));
    const Figure advice(page, "Recommended: " + comparison.recommendation().name(), "");
    advice->set_prose(describe_recommendation(comparison));
    for (const std::string& warning : comparison.warnings())
      *advice->mutable_prose() += " Warning: " + warning;
    advice->set_code(comparison.recommendation().config());
    advice->set_fold("Its config, for train and serve");
  }
  for (int number = 1; const pb::SweepResult& sweep : comparison.sweeps()) {
    const std::string name = fmt::format("sweep-{}", number++);
    for (const auto add : {add_candidates, add_individuals, add_tests})
      add(comparison, sweep, name, page);
  }
  if (!comparison.has_sine_noise()) {
    for (const auto add : {add_selections, add_scalings, add_participants}) add(comparison, page);
  }
  if (!first.run_names().empty() && comparison.participants_size() == 1)
    add_facts(
        {{"Runs", fmt::to_string(fmt::join(first.run_names(), ", "))}, {"Mask", first.mask_name()}},
        page);
  Figure figure(page, "Recipe", "All other settings have their defaults.");
  figure.begin_table("recipe", {{"key", "Key"}, {"value", "Value"}});
  for (const auto& [key, value] : recipe) figure.add_row({key, value});
  return page;
}

}  // namespace boldloop
