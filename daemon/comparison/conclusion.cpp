#include "comparison/conclusion.h"

#include <fmt/ranges.h>

#include <utility>

#include "comparison/plan.h"
#include "comparison/rank_tests.h"
#include "comparison/score.h"

namespace boldloop {
namespace {

// Both have a column for every candidate.
Eigen::ArrayXXd by_fold(const pb::Participant& participant, const auto& figure) {
  return Eigen::ArrayXXd::NullaryExpr(
      participant.outcomes(0).folds_size(), participant.outcomes_size(),
      [&](Eigen::Index fold, Eigen::Index candidate) {
        return figure(participant.outcomes(static_cast<int>(candidate)), static_cast<int>(fold));
      });
}
Eigen::ArrayXXd by_participant(const pb::Comparison& comparison, const auto& figure) {
  return Eigen::ArrayXXd::NullaryExpr(
      comparison.participants_size(), comparison.participants(0).outcomes_size(),
      [&](Eigen::Index row, Eigen::Index candidate) {
        return figure(
            comparison.participants(static_cast<int>(row)).outcomes(static_cast<int>(candidate)));
      });
}

using FoldsOf = const FoldScores& (pb::Outcome::*)() const;

Eigen::ArrayXXd fold_accuracies(const pb::Participant& participant,
                                FoldsOf folds = &pb::Outcome::folds) {
  return by_fold(participant, [&](const pb::Outcome& outcome, int fold) {
    return accuracy_of((outcome.*folds)()[fold]);
  });
}

// A row for each participant or, if there is one, for each fold.
Eigen::ArrayXXd block_accuracies(const pb::Comparison& comparison, FoldsOf folds) {
  if (comparison.participants_size() == 1)
    return fold_accuracies(comparison.participants(0), folds);
  return by_participant(comparison, [&](const pb::Outcome& outcome) {
    return accuracy_of(pooled((outcome.*folds)()));
  });
}

double deviation_of(const Eigen::ArrayXd& values) {
  return values.size() < 2 ? 0
                           : std::sqrt((values - values.mean()).square().sum() /
                                       static_cast<double>(values.size() - 1));
}

void summarise(const pb::Comparison& comparison, int place, const Eigen::ArrayXd& blocks,
               int family_size, pb::Candidate& candidate) {
  const double share = 1.0 / comparison.participants_size();
  for (const pb::Participant& participant : comparison.participants()) {
    const pb::Outcome& outcome = participant.outcomes(place);
    const pb::FoldScore all = pooled(outcome.folds());
    candidate.add_accuracies(accuracy_of(all));
    candidate.set_accuracy(candidate.accuracy() + (share * accuracy_of(all)));
    candidate.set_plain_accuracy(candidate.plain_accuracy() + (share * plain_accuracy_of(all)));
    candidate.set_voxels(candidate.voxels() + (share * all.voxels()));
    candidate.set_components(candidate.components() + (share * all.components()));
    candidate.set_support_share(candidate.support_share() + (share * all.support_share()));
    candidate.set_train_s(candidate.train_s() + (share * all.train_s()));
    candidate.set_test_s(candidate.test_s() + (share * all.test_s()));
    if (!outcome.live_folds().empty())
      candidate.set_live_accuracy(candidate.live_accuracy() +
                                  (share * accuracy_of(pooled(outcome.live_folds()))));
    if (!outcome.has_permutation()) continue;
    candidate.add_corrected_p_values(std::min(1.0, family_size * outcome.permutation().p_value()));
    candidate.set_tested_accuracy(candidate.tested_accuracy() +
                                  (share * outcome.permutation().balanced_accuracy()));
  }
  candidate.set_deviation(deviation_of(blocks));
  candidate.set_standard_error(candidate.deviation() / std::sqrt(blocks.size()));
}

pb::RankTest test_levels(const pb::SweepResult::Factor& factor, const Eigen::ArrayXXd& scores) {
  pb::RankTest test;
  test.set_key(factor.key());
  test.set_blocks(scores.rows());
  test.set_levels(scores.cols());
  const Friedman friedman = friedman_test(scores);
  if (scores.cols() > 2) {
    test.set_friedman_chi2(friedman.chi2);
    test.set_friedman_p(friedman.p);
  }
  for (int a = 0; a < scores.cols(); ++a) {
    for (int b = a + 1; b < scores.cols(); ++b) {
      pb::RankTest::Pair& pair = *test.add_pairs();
      pair.set_first(plain_value(factor.values(a)));
      pair.set_second(plain_value(factor.values(b)));
      const Eigen::ArrayXd differences = scores.col(a) - scores.col(b);
      pair.set_accuracy_difference(differences.mean());
      const auto [z, p] = wilcoxon_test(differences);
      pair.set_wilcoxon_z(z);
      pair.set_wilcoxon_p(p);
      if (scores.cols() > 2)
        pair.set_nemenyi_p(nemenyi_p(friedman.mean_ranks[a] - friedman.mean_ranks[b], scores.cols(),
                                     scores.rows()));
    }
  }
  return test;
}

// The values of the other factors that vary.
std::string held_fixed(const pb::SweepResult& sweep, int factor, int candidate) {
  std::vector<std::string> parts;
  for (int f = 0; f < sweep.factors_size(); ++f) {
    if (f != factor && sweep.factors(f).values_size() > 1)
      parts.push_back(sweep.factors(f).key() + " = " +
                      plain_value(sweep.candidates(candidate).values(f)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

// `scores` is blocks by the sweep's candidates.
void add_tests(const Eigen::ArrayXXd& scores, const std::string& participant,
               pb::SweepResult& sweep) {
  if (scores.rows() < 2) return;
  for (int f = 0, stride = sweep.candidates_size(); f < sweep.factors_size(); ++f) {
    const int level_count = sweep.factors(f).values_size();
    stride /= level_count;
    for (int first = 0; level_count > 1 && first < sweep.candidates_size(); ++first) {
      if (first / stride % level_count != 0) continue;
      pb::RankTest& test = *sweep.add_tests() = test_levels(
          sweep.factors(f), scores(Eigen::all, Eigen::seqN(first, level_count, stride)));
      test.set_where(held_fixed(sweep, f, first));
      test.set_participant(participant);
    }
  }
}

void add_warnings(const pb::SweepResult& sweep, int permutations, pb::Comparison& comparison) {
  const auto figures = [&](int i) {
    const pb::Candidate& c = sweep.candidates(i);
    return std::tuple(c.accuracy(), c.voxels(), c.components(), c.support_share());
  };
  for (int f = 0, stride = sweep.candidates_size(); f < sweep.factors_size(); ++f) {
    const int level_count = sweep.factors(f).values_size();
    stride /= level_count;
    bool matters = level_count == 1;
    for (int i = 0; i < sweep.candidates_size(); ++i)
      matters = matters || (i / stride % level_count > 0 && figures(i) != figures(i - stride));
    if (!matters)
      comparison.add_warnings(fmt::format("{} changed nothing. Other settings may leave it unused.",
                                          sweep.factors(f).key()));
  }
  if (const int needed = 20 * sweep.candidates_size(); permutations > 0 && permutations < needed)
    comparison.add_warnings(fmt::format(
        "with {} permutations, no corrected p of \"{}\" can be under 0.05. That takes {}.",
        permutations, sweep.name(), needed));
}

Eigen::Index best_of(const Eigen::ArrayXd& scores) {
  return ranked({scores.begin(), scores.end()}).front();
}

// The choice is made anew without the participant, or the runs, that it is then tested on.
double accuracy_of_choosing(const pb::Comparison& comparison, const Eigen::ArrayXXd& live) {
  if (live.rows() > 1) {
    double sum = 0;
    for (int row = 0; row < live.rows(); ++row)
      sum += live(row, best_of(live.colwise().sum() - live.row(row)));
    return sum / static_cast<double>(live.rows());
  }
  const pb::Participant& participant = comparison.participants(0);
  const Eigen::ArrayXXd inner = by_fold(participant, [](const pb::Outcome& outcome, int fold) {
    return outcome.live_folds(fold).inner_accuracy();
  });
  FoldScores chosen;
  for (int fold = 0; fold < inner.rows(); ++fold)
    *chosen.Add() =
        participant.outcomes(static_cast<int>(best_of(inner.row(fold)))).live_folds(fold);
  return accuracy_of(pooled(chosen));
}

std::string as_config(const Assignments& assignments) {
  std::string text, section;
  for (const auto& [key, value] : assignments) {
    const std::size_t dot = key.find('.');
    if (std::exchange(section, key.substr(0, dot)) != key.substr(0, dot))
      text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", section);
    text += fmt::format("{} = {}\n", key.substr(dot + 1), value);
  }
  return text;
}

pb::Recommendation recommend(const pb::Comparison& comparison) {
  const Eigen::ArrayXXd live = by_participant(comparison, [](const pb::Outcome& outcome) {
    return accuracy_of(pooled(outcome.live_folds()));
  });
  const Eigen::Index best = best_of(live.colwise().mean());
  const Candidate candidate = candidates_of(comparison)[best];
  pb::Recommendation recommendation;
  recommendation.set_name(candidate.name);
  recommendation.set_config(as_config(candidate.live()));
  recommendation.set_best_accuracy(live.col(best).mean());
  recommendation.set_accuracy(accuracy_of_choosing(comparison, live));
  for (const pb::Participant& participant : comparison.participants())
    recommendation.set_default_accuracy(
        recommendation.default_accuracy() +
        (accuracy_of(pooled(participant.default_folds())) / comparison.participants_size()));
  return recommendation;
}

}  // namespace

int illustrated_participant(const pb::Comparison& comparison) {
  for (int i = 0; i < comparison.participants_size(); ++i) {
    if (std::ranges::contains(comparison.participants(i).scalings(),
                              comparison.recommendation().name(), &pb::Scaling::candidate))
      return i;
  }
  return 0;
}

pb::Comparison conclude(pb::Comparison comparison) {
  const bool is_group = comparison.participants_size() > 1;
  const Eigen::ArrayXXd blocks = block_accuracies(comparison, &pb::Outcome::folds);
  const Eigen::ArrayXXd live_blocks = comparison.has_sine_noise()
                                          ? Eigen::ArrayXXd()
                                          : block_accuracies(comparison, &pb::Outcome::live_folds);
  comparison.set_blocks(is_group ? "participants" : "runs");
  if (comparison.has_sine_noise()) comparison.set_blocks("repetitions");
  comparison.set_chance(1.0 / comparison.participants(0).classes_size());
  const std::vector<Candidate> candidates = candidates_of(comparison);
  int first = 0;
  for (pb::SweepResult& sweep : *comparison.mutable_sweeps()) {
    const int count = sweep.candidates_size();
    for (int i = 0; i < count; ++i) {
      pb::Candidate& candidate = *sweep.mutable_candidates(i);
      summarise(comparison, first + i, blocks.col(first + i), count, candidate);
      candidate.set_is_offline(!offline_settings(candidates[first + i].settings()).empty());
      if (live_blocks.size() > 0)
        candidate.set_live_standard_error(deviation_of(live_blocks.col(first + i)) /
                                          std::sqrt(live_blocks.rows()));
    }
    add_tests(blocks.middleCols(first, count), "", sweep);
    for (const pb::Participant& participant : comparison.participants()) {
      if (is_group)
        add_tests(fold_accuracies(participant).middleCols(first, count), participant.label(),
                  sweep);
    }
    add_warnings(sweep, candidates[first].settings().compare.permutations, comparison);
    first += count;
  }
  if (!comparison.has_sine_noise()) *comparison.mutable_recommendation() = recommend(comparison);
  return comparison;
}

}  // namespace boldloop
