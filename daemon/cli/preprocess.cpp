#include <spdlog/spdlog.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/shared/inputs.h"
#include "preprocess/motion.h"
#include "preprocess/spatial.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

struct PreprocessOptions {
  std::string bold, output, motion;
};

// fMRIPrep's columns. A volume that could not be aligned has none, nor has the next a displacement.
std::string motion_tsv(const std::vector<std::optional<Motion>>& motions) {
  std::string text = "trans_x\ttrans_y\ttrans_z\trot_x\trot_y\trot_z\tframewise_displacement\n";
  std::optional<Motion> before;
  for (const auto& motion : motions) {
    text += motion ? fmt::format("{:.6f}\t{:.8f}\t", fmt::join(motion->translation_mm, "\t"),
                                 fmt::join(motion->rotation_rad, "\t"))
                   : "n/a\tn/a\tn/a\tn/a\tn/a\tn/a\t";
    text += motion && before ? fmt::format("{:.6f}\n", framewise_displacement_mm(*before, *motion))
                             : "n/a\n";
    before = motion;
  }
  return text;
}

void run_preprocess(const PreprocessOptions& options, const Settings& settings) {
  protect_files(options.output, {options.bold, options.motion});
  std::optional<AtomicFile> motion_file;
  if (!options.motion.empty()) {
    if (!settings.preprocess.motion) {
      throw InputError(
          "--motion needs motion correction. Leave it out, or set preprocess.motion = true.");
    }
    protect_scan(options.motion);
    motion_file.emplace(options.motion);
  }
  const auto run = open_run(options.bold, settings);
  refuse_damage(*run);
  int first_index = 0;
  const PackedVolume first = first_kept_volume(*run, settings.run.discard_volumes, &first_index);
  const Reference reference = about(options.bold, [&] { return make_reference(first, settings); });
  RunInfo kept = run->info;
  kept.volume_count -= first_index;

  NiftiWriter writer(options.output, kept, {});
  SpatialStages stages(reference, settings, whole_grid(kept.grid));
  std::vector<std::optional<Motion>> motions(kept.volume_count);
  Volume volume;
  for (int i = 0; i < kept.volume_count; ++i) {
    unpack(i == 0 ? first : run->next(), volume);
    Stopwatch stopwatch;
    const Status status = stages.push(volume, stopwatch);
    if (status == Status::kOk) {
      motions[i] = to_motion(stages.pose(), kept.grid);
    } else {
      spdlog::warn("{}: volume {} is {}, and is written as well as it could be placed.",
                   options.bold, first_index + i, name_of(status));
    }
    writer.write(stages.values());
  }
  if (motion_file) motion_file->write(motion_tsv(motions));
  writer.commit();
  if (motion_file) motion_file->commit();
}

}  // namespace

void add_preprocess(CLI::App& program) {
  const Command command(program, "preprocess",
                        "Correct motion and smooth, aligning to the first kept volume",
                        "--bold run-1.nii.gz -o aligned.nii.gz --motion motion.tsv");
  const auto options = std::make_shared<PreprocessOptions>();
  command->add_option("--bold", options->bold, "The run")->type_name("RUN")->required();
  command->add_option("-o,--output", options->output, "The kept volumes, as NIfTI")
      ->type_name("IMAGE")
      ->required();
  command->add_option("--motion", options->motion, "Each kept volume's movement")->type_name("TSV");
  command.on_run([options](const Assignments& user) { run_preprocess(*options, with({}, user)); });
}

}  // namespace boldloop
