#pragma once

#include "cli/command.h"
#include "simulation/simulation.h"
#include "train/train.h"

namespace boldloop {

void add_simulation_options(const Command& command, Simulation::Options& options);

TrainingData first_runs(const Simulation& simulation, int count);

}  // namespace boldloop
