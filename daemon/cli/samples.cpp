#include <fmt/core.h>

#include "base/text.h"
#include "cli/shared/training_inputs.h"
#include "comparison/sampling.h"
#include "library/inputs.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

struct SamplesOptions {
  TrainingInputs inputs;
  Path output;
};

void run_samples(const SamplesOptions& options, const Settings& settings) {
  for (const Path& input : options.inputs.files(settings)) protect_files(options.output, {input});
  const auto prepared = prepare_for_comparison(options.inputs.read(settings), settings);
  const Samples samples = comparison_samples(*prepared);
  const Model& model = prepared->model;
  const Grid& grid = model.reference.volume.grid;
  NiftiWriter writer(options.output, {"", grid, static_cast<int>(samples.info.size()), model.tr_s},
                     {});
  Eigen::ArrayXf voxels = Eigen::ArrayXf::Zero(grid.voxel_count());
  std::string table = "run\ttime_s\tlabel\tflagged\n";
  for (const int sample : samples.all()) {
    voxels(model.mask) = samples.features[sample];
    writer.write(voxels);
    const SampleInfo& info = samples.info[sample];
    table += fmt::format("{}\t{:.10g}\t{}\t{}\n", info.run + 1, info.time_s,
                         tsv_cell(model.classes[info.class_index]), info.is_flagged);
  }
  writer.commit();
  print(table);
}

}  // namespace

void add_samples(CLI::App& program) {
  const Command command(program, "samples", "Write the volumes or trials that a comparison decodes",
                        "--bold run-*_bold.nii.gz --events run-*_events.tsv \\\n"
                        "    --config configs/misaki-2013.toml -o trials.nii.gz > trials.tsv");
  const auto options = std::make_shared<SamplesOptions>();
  options->inputs.add_options(command);
  command->add_option("-o,--output", options->output, "An image with a volume for each")
      ->type_name("IMAGE")
      ->required();
  command.on_run([options](const Assignments& user) { run_samples(*options, with({}, user)); });
}

}  // namespace boldloop
