#include "cli/shared/comparison_output.h"

#include <fmt/core.h>

#include "base/json.h"
#include "comparison/plan.h"
#include "review/pages/pages.h"

namespace boldloop {
namespace {

std::string candidates_as_text(const pb::SweepResult& sweep) {
  std::vector<std::vector<std::string>> rows(1);
  const pb::Candidate& first = sweep.candidates(0);
  const bool shows_live = first.has_live_accuracy() &&
                          std::ranges::any_of(sweep.candidates(), &pb::Candidate::is_offline);
  const bool shows_p = first.corrected_p_values_size() == 1;
  for (const auto& factor : sweep.factors()) rows[0].push_back(factor.key());
  rows[0].insert(rows[0].end(),
                 {shows_live ? "offline" : "accuracy", shows_live ? "live" : "",
                  shows_p ? "corrected p" : "", "voxels", "PCs", "SVs", "train, s", "test, ms"});
  for (const pb::Candidate& c : sweep.candidates()) {
    auto& row = rows.emplace_back();
    std::ranges::transform(c.values(), std::back_inserter(row), plain_value);
    row.insert(row.end(),
               {fmt::format("{:.3f}", c.accuracy()),
                shows_live ? fmt::format("{:.3f}", c.live_accuracy()) : "",
                shows_p ? fmt::format("{:.2g}", c.corrected_p_values(0)) : "",
                fmt::format("{:.0f}", c.voxels()), fmt::format("{:.0f}", c.components()),
                fmt::format("{:.0f}%", 100 * c.support_share()), fmt::format("{:.3f}", c.train_s()),
                fmt::format("{:.2f}", 1000 * c.test_s())});
  }
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], row[i].empty() ? 0 : row[i].size() + 2);
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("{:>{}}", row[i], widths[i]);
    text += "\n";
  }
  return text;
}

}  // namespace

void open_comparison_folder(const Path& folder) {
  std::error_code ignored;  // Writing says what is wrong with the folder.
  create_directories(folder, ignored);
  static_cast<void>(AtomicFile(folder / kComparisonFile));
}

void write_comparison(const pb::Comparison& comparison, const Path& folder) {
  // An earlier comparison's would pass for this one's.
  std::error_code ignored;
  remove(folder / kRecommendedFile, ignored);
  write_page(comparison_page(comparison), folder / "report.html");
  if (comparison.has_recommendation())
    write_file(folder / kRecommendedFile, comparison.recommendation().config());
  write_file(folder / kComparisonFile, to_json(comparison) + "\n", Audience::kOwner);
}

std::string comparison_as_text(const pb::Comparison& comparison) {
  std::string text;
  for (const pb::SweepResult& sweep : comparison.sweeps()) {
    text += sweep.name() + "\n" + candidates_as_text(sweep);
    for (const pb::RankTest& test : sweep.tests()) {
      if (!test.participant().empty()) continue;
      text += fmt::format("  {}{}{}: {} p = {:.2g} over {} {}\n", test.key(),
                          test.where().empty() ? "" : " with ", test.where(),
                          test.has_friedman_p() ? "Friedman's" : "Wilcoxon's",
                          test.has_friedman_p() ? test.friedman_p() : test.pairs(0).wilcoxon_p(),
                          test.blocks(), comparison.blocks());
    }
    text += "\n";
  }
  for (const std::string& warning : comparison.warnings())
    text += fmt::format("Warning: {}\n", warning);
  if (!comparison.has_recommendation()) return text;
  return text + fmt::format("Recommended: {}\n{}\n\n{}", comparison.recommendation().name(),
                            describe_recommendation(comparison),
                            comparison.recommendation().config());
}

std::string comparison_as_json(pb::Comparison comparison) {
  for (pb::Participant& participant : *comparison.mutable_participants()) {
    participant.clear_scalings();
    participant.clear_selections();
  }
  return to_json(comparison) + "\n";
}

}  // namespace boldloop
