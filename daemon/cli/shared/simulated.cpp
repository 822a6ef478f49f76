#include "cli/shared/simulated.h"

namespace boldloop {

void add_simulation_options(const Command& command, Simulation::Options& options) {
  command->add_option("--size", options.size, "Voxels in a simulated volume (default 64x64x32)")
      ->type_name("XxYxZ")
      ->delimiter('x')
      ->check(number_from(4, 256));
  command->add_option("--seed", options.seed,
                      "Chooses the texture, responses and noise of the one simulated head");
}

TrainingData first_runs(const Simulation& simulation, int count) {
  TrainingData data;
  for (int run = 0; run < count; ++run) {
    data.runs.emplace_back([&simulation, run] { return simulation.open(run); });
    data.events.push_back(simulation.events(run));
  }
  return data;
}

}  // namespace boldloop
