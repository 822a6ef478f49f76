#include <spdlog/spdlog.h>

#include "atlas/atlas.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "library/inputs.h"
#include "plugins/formats/stored_run.h"
#include "preprocess/reference_finder.h"
#include "volume/mask.h"
#include "volume/nifti_writer.h"
#include "volume/picture.h"

namespace boldloop {
namespace {

struct RoiOptions {
  std::string bold, anat, output, picture;
  std::vector<std::string> regions;
  bool list = false;
};

std::string region_row(const std::string& name, const Mask& voxels, const Grid& grid,
                       std::string_view colour) {
  Eigen::Vector3d centre = Eigen::Vector3d::Zero();
  for (const int index : voxels) centre += grid.voxel_at(index).cast<double>().matrix();
  centre = grid.to_world * (centre / static_cast<double>(voxels.size()));
  return fmt::format("{}\t{}\t{:.1f}\t{:.1f}\t{:.1f}\t{}\n", tsv_cell(name), voxels.size(),
                     centre.x(), centre.y(), centre.z(), colour);
}

void run_roi(RoiOptions options, const Settings& settings) {
  const Atlas atlas(settings);
  if (options.list) {
    for (const auto& [number, name] : atlas.names())
      print(fmt::format("{}\t{}\n", number, tsv_cell(name)));
    return;
  }
  if (options.regions.empty()) options.regions = settings.atlas.regions;
  if (options.bold.empty() || options.output.empty() || options.regions.empty())
    throw InputError(
        "roi needs a run, regions and an output. Give --bold, --regions and -o, or --list.");
  for (const std::string& name : options.regions) static_cast<void>(atlas.numbers_of(name));
  if (options.picture.empty()) {
    Path picture = options.output;
    if (picture.extension() == ".gz") picture.replace_extension();
    options.picture = picture.replace_extension(".png");
  }
  protect_files(options.output, {options.bold, options.anat, options.picture, settings.atlas.brain,
                                 settings.atlas.labels});
  protect_scan(options.picture);

  const auto anat = options.anat.empty() ? std::nullopt : std::optional(read_mask(options.anat));
  const auto run = open_stored_run(options.bold, settings);
  const Reference reference = find_reference(*run, settings);
  const TemplateFit fit =
      about(options.bold, [&] { return fit_template(reference, anat, settings); });
  const Grid& grid = reference.volume.grid;
  std::vector<Overlay> overlays;
  std::string table = "region\tvoxels\tx_mm\ty_mm\tz_mm\tcolour\n";
  for (const std::string& name : options.regions) {
    const Mask voxels = about(options.bold, [&] { return atlas.place({name}, fit, reference); });
    const std::size_t colour = overlays.size() % kOverlayColours.size();
    overlays.push_back({0.55F * mask_image(voxels, grid).voxels, kOverlayColours.at(colour)});
    table += region_row(name, voxels, grid, kOverlayColourNames.at(colour));
  }
  overlays.push_back(
      {mask_image(mask_on_grid(fit.from_template(fit.brain), grid), grid).voxels, 0xFF3030U, true});
  const Mask all = atlas.place(options.regions, fit, reference);
  write_nifti(options.output, mask_image(all, grid));
  write_file(options.picture, draw_slices(reference.volume, overlays, all, 3), Audience::kOwner);
  print(table);
  spdlog::info(
      "the template overlaps the brain by {:.2f}. In {}, its red outline should follow the "
      "brain's; the head's left or back is on the left.",
      fit.overlap, options.picture);
}

}  // namespace

void add_roi(CLI::App& program) {
  const Command command(program, "roi", "Bring atlas regions into a run's grid, as a mask",
                        "--bold run-1.nii.gz --regions Fusiform,Occipital_Inf -o roi.nii.gz");
  const auto options = std::make_shared<RoiOptions>();
  command->add_option("--bold", options->bold, "The run")->type_name("RUN");
  command
      ->add_option("--regions", options->regions, "Names or numbers; without _L or _R, both sides")
      ->type_name("A,B")
      ->delimiter(',');
  command
      ->add_option("--anat", options->anat,
                   "An anatomical scan of the same session; a thin slab needs one")
      ->type_name("IMAGE");
  command->add_option("-o,--output", options->output, "The mask to write")->type_name("IMAGE");
  command
      ->add_option("--picture", options->picture,
                   "The picture of the fit (default: beside the mask)")
      ->type_name("PNG");
  command->add_flag("--list", options->list, "Name the atlas's regions");
  command.on_run([options](const Assignments& user) { run_roi(*options, with({}, user)); });
}

}  // namespace boldloop
