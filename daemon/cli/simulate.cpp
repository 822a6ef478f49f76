#include <google/protobuf/struct.pb.h>
#include <spdlog/spdlog.h>
#include <tbb/parallel_for.h>

#include "base/error.h"
#include "base/json.h"
#include "cli/shared/simulated.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

struct SimulateOptions {
  Simulation::Options simulation;
  std::string folder;
  int runs = Simulation::kRunCount;
  int participants = 0;
};

// `start` is the path up to "run-N".
void write_runs(const Simulation::Options& options, int count, const std::string& start) {
  const auto path_of = [&](int run, std::string_view suffix) -> Path {
    return fmt::format("{}run-{}_{}", start, run + 1, suffix);
  };
  std::error_code ignored;  // Writing says what is wrong with the folder.
  create_directories(Path(start).parent_path(), ignored);
  // Real runs have these names too.
  for (int run = 0; run < count; ++run) {
    for (const Path& path : {path_of(run, "bold.nii.gz"), path_of(run, "events.tsv")}) {
      if (exists(path, ignored))
        throw InputError("{}: already exists. Choose another folder.", path.string());
    }
  }
  const Simulation simulation(options);
  tbb::parallel_for(0, count, [&](int run) {
    const auto reader = simulation.open(run);
    NiftiWriter writer(path_of(run, "bold.nii.gz"), reader->info,
                       {.grid = {}, .type = VoxelType::kInt16, .bytes = {}});
    for (int i = 0; i < reader->info.volume_count; ++i) writer.write(reader->next());
    writer.commit();
    write_file(path_of(run, "events.tsv"), to_tsv(simulation.events(run)));
  });
}

void write_group(const SimulateOptions& options) {
  const Path folder = options.folder;
  if (std::error_code ignored; exists(folder, ignored) && !is_empty(folder, ignored))
    throw InputError("{}: is not empty. Choose another folder.", options.folder);
  const std::string task = options.simulation.has_trials ? "eyes" : "objects";
  Simulation::Options own = options.simulation;
  for (int number = 1; number <= options.participants; ++number, ++own.seed)
    write_runs(own, options.runs,
               folder / fmt::format("sub-{0:02}/func/sub-{0:02}_task-{1}_", number, task));
  google::protobuf::Struct description, sidecar;
  (*description.mutable_fields())["Name"].set_string_value("Simulated by boldloop");
  (*description.mutable_fields())["BIDSVersion"].set_string_value("1.9.0");
  write_file(folder / "dataset_description.json", to_json_file(description));
  (*sidecar.mutable_fields())["TaskName"].set_string_value(task);
  (*sidecar.mutable_fields())["RepetitionTime"].set_number_value(
      Simulation(own).open(0)->info.tr_s);
  write_file(folder / fmt::format("task-{}_bold.json", task), to_json_file(sidecar));
}

void run_simulate(const SimulateOptions& options) {
  if (options.participants > 0) {
    write_group(options);
  } else {
    write_runs(options.simulation, options.runs, Path(options.folder) / "");
  }
  spdlog::info("wrote {} runs to {}", options.runs * std::max(1, options.participants),
               options.folder);
}

}  // namespace

void add_simulate(CLI::App& program) {
  const Command command(program, "simulate", "Write a synthetic session, or a group", "-o session");
  const auto options = std::make_shared<SimulateOptions>();
  command->add_option("-o,--output", options->folder, "Where the runs and events go")
      ->type_name("DIR")
      ->required();
  command->add_option("--runs", options->runs, "How many")
      ->capture_default_str()
      ->check(number_from(1, 100));
  command->add_option("--participants", options->participants, "Write a BIDS data set of this many")
      ->check(number_from(1, 99));
  command->add_flag("--trials", options->simulation.has_trials,
                    "Brief flashes to one eye, in place of blocks of categories");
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
