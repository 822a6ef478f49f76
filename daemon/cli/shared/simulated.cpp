#include "cli/shared/simulated.h"
#include <regex>
#include "base/error.h"

namespace boldloop {

void add_simulation_options(const Command& command, Simulation::Options& options) {
  const auto set_size = [&size = options.size](const std::string& text) {
    static const std::regex form(R"((\d{1,3})(?:[xX,]|×)(\d{1,3})(?:[xX,]|×)(\d{1,3}))");
    std::smatch parts;
    const bool is_size = std::regex_match(text, parts, form);
    for (std::size_t axis = 0; axis < size.size(); ++axis) {
      size.at(axis) = is_size ? std::stoi(parts[axis + 1]) : 0;
      if (size.at(axis) < 4 || size.at(axis) > 256)
        throw InputError("--size is {}. Give three numbers from 4 to 256, as 64x64x32.", text);
    }
  };
  command
      ->add_option_function<std::string>("--size", set_size,
                                         "Voxels in a simulated volume (default 64x64x32)")
      ->type_name("XxYxZ");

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
