#include "comparison/plan.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "comparison/score.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxCandidates = 512;

void add_sweep(const Sweep& sweep, std::size_t room, pb::SweepResult& result) {
  std::vector<std::vector<std::string>> combinations(1);
  std::vector<std::string> keys;
  for (const auto& [key, values] : sweep.factors) {
    if (std::ranges::contains(keys, key)) throw InputError("{} is swept twice. Remove one.", key);
    if (combinations.size() * values.size() > room)
      throw InputError("the sweeps have more than {} candidates. Sweep fewer values.",
                       kMaxCandidates);
    keys.push_back(key);
    pb::SweepResult::Factor& factor = *result.add_factors();
    factor.set_key(key);
    factor.mutable_values()->Assign(values.begin(), values.end());
    std::vector<std::vector<std::string>> longer;
    for (const auto& combination : combinations) {
      for (const std::string& value : values) longer.emplace_back(combination).push_back(value);
    }
    combinations = std::move(longer);
  }
  if (keys.empty()) throw InputError("a sweep has no keys. Give it one, as svm.c = [1, 10].");
  result.set_name(sweep.name.empty() ? fmt::to_string(fmt::join(keys, " by ")) : sweep.name);
  for (const auto& values : combinations) {
    pb::Candidate& candidate = *result.add_candidates();
    candidate.mutable_values()->Assign(values.begin(), values.end());
    for (std::size_t i = 0; i < keys.size(); ++i)
      *candidate.mutable_name() +=
          fmt::format("{}{} = {}", i > 0 ? ", " : "", keys[i], plain_value(values[i]));
  }
}

bool are_whole(const FoldScores& folds, int fold_count, int class_count) {
  return folds.size() == fold_count && std::ranges::all_of(folds, [&](const pb::FoldScore& fold) {
           return fold.tested_size() == class_count && fold.correct_size() == class_count &&
                  accuracy_of(fold) <= 1;
         });
}

}  // namespace

std::string plain_value(std::string toml) {
  std::erase_if(toml, [is_list = toml.contains(',')](char c) {
    return c == '"' || (!is_list && (c == '[' || c == ']'));
  });
  return toml.empty() ? "none" : toml;
}

pb::Comparison plan_comparison(const Assignments& recipe) {
  const std::vector<Sweep> sweeps = with({}, recipe).compare.sweeps;
  if (sweeps.empty())
    throw InputError(
        "there is nothing to compare. Give --sweep key=a,b, or a --config with sweeps, such as "
        "configs/song-2011.toml.");
  pb::Comparison comparison;
  comparison.mutable_recipe()->insert(recipe.begin(), recipe.end());
  std::size_t room = kMaxCandidates;
  for (const Sweep& sweep : sweeps) {
    add_sweep(sweep, room, *comparison.add_sweeps());
    room -= comparison.sweeps().rbegin()->candidates_size();
  }
  return comparison;
}

Assignments Candidate::live() const {
  Assignments kept = all;
  std::erase_if(kept, [](const auto& each) {
    return each.first.starts_with("offline.") || each.first.starts_with("compare.") ||
           each.first.starts_with("permute.");
  });
  if (settings().offline.unsmooth) kept["preprocess.fwhm_mm"] = "0";
  return kept;
}

Assignments Candidate::selection() const {
  Assignments kept = own;
  std::erase_if(kept, [](const auto& each) {
    return !each.first.starts_with("select.") && !each.first.starts_with("atlas.");
  });
  return kept;
}

std::vector<Candidate> candidates_of(const pb::Comparison& comparison) {
  std::vector<Candidate> candidates;
  for (const pb::SweepResult& sweep : comparison.sweeps()) {
    for (const pb::Candidate& planned : sweep.candidates()) {
      Candidate& candidate = candidates.emplace_back();
      candidate.name = planned.name();
      for (int i = 0; i < sweep.factors_size(); ++i)
        candidate.own[sweep.factors(i).key()] = planned.values(i);
      candidate.all = candidate.own;
      candidate.all.insert(comparison.recipe().begin(), comparison.recipe().end());
      candidate.all.erase("compare.sweeps");
      // So that one recipe can hold a grid of gamma for whichever kernel needs it.
      if (candidate.settings().svm.kernel == "linear") candidate.all.erase("svm.gamma");
    }
  }
  return candidates;
}

Settings default_methods(const pb::Comparison& comparison) {
  const Settings recipe = with({}, {comparison.recipe().begin(), comparison.recipe().end()});
  Settings settings;
  settings.run = recipe.run;
  settings.scanner = recipe.scanner;
  settings.events = recipe.events;
  settings.labels = recipe.labels;
  settings.atlas = recipe.atlas;
  settings.glm.shift_s = recipe.glm.shift_s;
  settings.features.samples = recipe.features.samples;
  settings.compare.split = recipe.compare.split;
  return settings;
}

pb::Comparison read_comparison(const Path& path) {
  constexpr std::size_t kMaxBytes = 1 << 28;
  return about(path.string(), [&] {
    pb::Comparison stored;
    parse_json(read_file(path, kMaxBytes), stored);
    pb::Comparison comparison = plan_comparison({stored.recipe().begin(), stored.recipe().end()});
    if (stored.has_sine_noise()) comparison.set_sine_noise(stored.sine_noise());
    comparison.mutable_participants()->Swap(stored.mutable_participants());
    const auto is_whole =
        [&, count = std::ssize(candidates_of(comparison))](const pb::Participant& each) {
          if (each.outcomes_size() != count || each.outcomes(0).folds().empty()) return false;
          const int folds = each.outcomes(0).folds_size(),
                    live_folds = comparison.has_sine_noise() ? 0 : folds;
          return are_whole(each.default_folds(), live_folds, each.classes_size()) &&
                 std::ranges::all_of(each.outcomes(), [&](const pb::Outcome& outcome) {
                   return are_whole(outcome.folds(), folds, each.classes_size()) &&
                          are_whole(outcome.live_folds(), live_folds, each.classes_size());
                 });
        };
    if (comparison.participants().empty() ||
        !std::ranges::all_of(comparison.participants(), is_whole))
      throw InputError("is not a whole comparison. Run compare again.");
    return comparison;
  });
}

}  // namespace boldloop
