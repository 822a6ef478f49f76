#include <fmt/ranges.h>

#include <map>

#include "base/text.h"
#include "review/pages/pages.h"

namespace boldloop {

pb::Page permutation_page(const pb::PermutationTest& test) {
  pb::Page page;
  page.set_title(test.is_offline() ? "Permutation test of an offline analysis"
                                   : "Permutation test");
  page.set_note(fmt::format("Whether {} can be told apart better than by chance.",
                            in_prose({test.classes().begin(), test.classes().end()})));
  Figure figure(
      page,
      fmt::format("Balanced accuracy {:.3f}, p = {:.2g}", test.balanced_accuracy(), test.p_value()),
      fmt::format("With permuted labels it averages {:.3f}, and stays within {:.3f} in "
                  "95% of cases. The dashed line is the accuracy with the true labels.",
                  test.null_mean(), test.null_95th_percentile()));
  figure.begin_table("null", {{"accuracy", "Balanced accuracy", 3}, {"count", "Permutations", 0}},
                     "Numbers");
  for (const auto& [correct, count] :
       std::map<unsigned, unsigned>(test.null_counts().begin(), test.null_counts().end()))
    figure.add_row({1.0 * correct / test.samples(), count});
  figure.add_chart(
      {.kind = "histogram", .x = "accuracy", .y = "count", .level = test.balanced_accuracy()});
  add_facts({{"Runs", fmt::to_string(fmt::join(test.runs(), ", "))},
             {"Classes", fmt::to_string(fmt::join(test.classes(), ", "))},
             {"Where", test.mask()},
             {"Cross-validation",
              fmt::format("{} samples, in held-out {}", test.samples(), test.held_out())},
             {"Permutations", fmt::format("{}, of the labels of {} {} within their runs",
                                          test.count(), test.units(), test.unit())},
             {"Settings", describe_changes({test.recipe().begin(), test.recipe().end()})}},
            page);
  return page;
}

}  // namespace boldloop
