#include <spdlog/spdlog.h>
#include <tbb/parallel_for.h>

#include "base/error.h"
#include "cli/shared/simulated.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

struct SimulateOptions {
  Simulation::Options simulation;
  std::string folder;
  int runs = Simulation::kRunCount;
};

void run_simulate(const SimulateOptions& options) {
  const auto path_of = [&](int run, std::string_view suffix) {
    return Path(options.folder) / fmt::format("run-{}_{}", run + 1, suffix);
  };
  std::error_code ignored;  // Writing says what is wrong with the folder.
  std::filesystem::create_directories(options.folder, ignored);
  // Real runs have these names too.
  for (int run = 0; run < options.runs; ++run) {
    for (const Path& path : {path_of(run, "bold.nii.gz"), path_of(run, "events.tsv")}) {
      if (exists(path, ignored))
        throw InputError("{}: already exists. Choose another folder.", path.string());
    }
  }
  const Simulation simulation(options.simulation);
  tbb::parallel_for(0, options.runs, [&](int run) {
    const auto reader = simulation.open(run);
    NiftiWriter writer(path_of(run, "bold.nii.gz"), reader->info,
                       {.grid = {}, .type = VoxelType::kInt16, .bytes = {}});
    for (int i = 0; i < reader->info.volume_count; ++i) writer.write(reader->next());
    writer.commit();
    write_file(path_of(run, "events.tsv"), to_tsv(Simulation::events(run)));
  });
  spdlog::info("wrote {} runs to {}", options.runs, options.folder);
}

}  // namespace

void add_simulate(CLI::App& program) {
  const Command command(program, "simulate", "Write a synthetic session of four visual categories",
                        "-o session");
  const auto options = std::make_shared<SimulateOptions>();
  command->add_option("-o,--output", options->folder, "Where the runs and events go")
      ->type_name("DIR")
      ->required();
  command->add_option("--runs", options->runs, "How many")
      ->capture_default_str()
      ->check(number_from(1, 100));
  add_simulation_options(command, options->simulation);
  command
      ->add_option("--signal", options->simulation.signal,
                   "Scales the brain's response; 0 leaves pure noise")
      ->capture_default_str()
      ->check(number_from(0, 10));
  command
      ->add_option("--task-motion-mm", options->simulation.task_motion_mm,
                   "Each category moves the head this far, in its own direction")
      ->check(number_from(0, 10));
  command.on_run([options](const Assignments&) { run_simulate(*options); });
}

}  // namespace boldloop
