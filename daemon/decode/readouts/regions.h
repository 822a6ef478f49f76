#pragma once

#include "decode/readout.h"

namespace boldloop {

// The name of a region's value, from 0.
inline std::string region_value_name(std::size_t index) {
  return "region." + std::to_string(index + 1);
}

// The per cent change of each region's mean. Those of the control regions follow, and are for the
// control arm alone: they have no names, so nothing publishes them.
class RegionReadout final : public Readout {
 public:
  static bool applies(const ReadoutContext& context) {
    return !context.model.reference.regions.empty() ||
           !context.model.reference.control_regions.empty();
  }

  explicit RegionReadout(const ReadoutContext& context)
      : Readout(context.channels.add(plan_for(context)), names_of(context.model.reference)) {}

 private:
  static ChannelPlan plan_for(const ReadoutContext& context) {
    ChannelPlan plan{context.model.reference.regions, true, {context.settings, context.baseline}};
    plan.masks.append_range(context.model.reference.control_regions);
    // A region's mean is so quiet that the start of a response would pass for a spike.
    plan.cleaning.temporal.despikes = false;
    plan.cleaning.trials.reset();
    return plan;
  }

  static std::vector<std::string> names_of(const Reference& reference) {
    std::vector<std::string> names(reference.regions.size() + reference.control_regions.size());
    for (std::size_t i = 0; i < reference.regions.size(); ++i) names[i] = region_value_name(i);
    return names;
  }

  void read(const Eigen::ArrayXf& features, Eigen::ArrayXd& values) override {
    values = 100 * features.cast<double>();
  }
};

}  // namespace boldloop
