#include <spdlog/spdlog.h>

#include "base/error.h"
#include "cli/command.h"
#include "library/inputs.h"
#include "preprocess/cleaner.h"
#include "preprocess/measurer.h"
#include "preprocess/reference_finder.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

struct PreprocessOptions {
  std::string bold, output, motion;
  std::vector<std::string> events, tissues;
  bool clean = false;
};

// Of the whole grid, volume by volume, under the baseline that the events allow.
class WholeCleaner {
 public:
  WholeCleaner(const std::optional<Events>& events, const Reference& reference,
               const Settings& settings, double tr_s)
      : cleaner_({settings, best_baseline(settings, tr_s, events, false)}, reference, tr_s,
                 reference.volume.voxels.size()) {
    if (events)
      schedule_.emplace(*events, std::span<const std::string>(), tr_s, labelling_of(settings));
  }

  Eigen::ArrayXf per_cent(const Measurement& measurement, int volume_index) {
    if (has_prediction(cleaner_.push(measurement, measurement.values, volume_index,
                                     schedule_ ? &*schedule_ : nullptr)))
      return 100 * cleaner_.features();
    return Eigen::ArrayXf::Zero(measurement.values.size());
  }

 private:
  Cleaner cleaner_;
  std::optional<Schedule> schedule_;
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

void run_preprocess(const PreprocessOptions& options, Settings settings) {
  settings.features.samples = "volumes";
  protect_files(options.output, {options.bold, options.motion});
  protect_files(options.output, options.tissues);
  protect_files(options.motion, options.events);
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
  std::vector<PackedVolume> first;
  Reference reference = find_reference(*run, settings, &first, &first_index);
  for (const std::string& path : options.tissues) add_tissue(read_mask(path), reference);
  RunInfo kept = run->info;
  kept.volume_count -= first_index;

  Measurer measurer(reference, settings, kept.tr_s, whole_grid(kept.grid));
  about(options.bold,
        [&] { measurer.spatial().check_protocol(kept.grid, kept.tr_s, "its first volume"); });
  std::optional<WholeCleaner> cleaner;
  if (options.clean)
    cleaner.emplace(options.events.empty()
                        ? std::nullopt
                        : std::optional(read_events(options.events, kept.tr_s, settings)),
                    reference, settings, kept.tr_s);
  NiftiWriter writer(options.output, kept, {});
  std::vector<std::optional<Motion>> motions(kept.volume_count);
  for (int i = 0; i < kept.volume_count; ++i) {
    Stopwatch stopwatch;
    const Measurement& measurement =
        measurer.push(i < std::ssize(first) ? first[i] : run->next(), first_index + i, stopwatch);
    if (has_prediction(measurement.status)) {
      motions[i] = to_motion(measurer.spatial().pose(), kept.grid);
    } else {
      spdlog::warn("{}: volume {} is {}, and is written as {}.", options.bold, first_index + i,
                   name_of(measurement.status), cleaner ? "zeros" : "well as it could be placed");
    }
    if (cleaner) {
      writer.write(cleaner->per_cent(measurement, first_index + i));
    } else {
      writer.write(measurer.spatial().values());
    }
  }
  if (motion_file) motion_file->write(motion_tsv(motions));
  writer.commit();
  if (motion_file) motion_file->commit();
}

}  // namespace

void add_preprocess(CLI::App& program) {
  const Command command(program, "preprocess",
                        "Correct motion and smooth, aligning to the first sound volume",
                        "--bold run-1.nii.gz -o aligned.nii.gz --motion motion.tsv");
  const auto options = std::make_shared<PreprocessOptions>();
  command->add_option("--bold", options->bold, "The run")->type_name("RUN")->required();
  command->add_option("-o,--output", options->output, "The kept volumes, as NIfTI")
      ->type_name("IMAGE")
      ->required();
  command->add_option("--motion", options->motion, "Each kept volume's movement")->type_name("TSV");
  auto* clean = command->add_flag("--clean", options->clean,
                                  "Go on through the temporal stages, and write per cent change");
  command->add_option("--events", options->events, "The run's schedule, for the rest baseline")
      ->type_name("FILE")
      ->needs(clean);
  command->add_option("--tissue", options->tissues, "Masks whose means are regressed out")
      ->type_name("IMAGE")
      ->needs(clean);
  command.on_run([options](const Assignments& user) { run_preprocess(*options, with({}, user)); });
}

}  // namespace boldloop
