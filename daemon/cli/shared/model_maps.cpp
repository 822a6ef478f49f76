#include "cli/shared/model_maps.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "decode/maps.h"
#include "volume/mask.h"
#include "volume/nifti_writer.h"

namespace boldloop {

void write_maps(const Model& model, const Path& folder) {
  std::error_code ignored;  // Writing says what is wrong with the folder.
  if (exists(folder / "reference.nii.gz", ignored))
    spdlog::warn(
        "{}: holds maps already. Those that this model does not replace are another model's.",
        folder.string());
  create_directories(folder, ignored);
  const Grid& grid = model.reference.volume.grid;
  write_nifti(folder / "reference.nii.gz", model.reference.volume);
  for (const TrainedReadout& trained : model.readouts) {
    const std::string_view baseline = name_of(trained.baseline);
    write_nifti(folder / fmt::format("{}_selected.nii.gz", baseline),
                mask_image(trained.voxels, grid));
    const auto write = [&](std::string_view kind, const Eigen::MatrixXf& maps, const Mask& voxels) {
      for (int c = 0; c < maps.cols(); ++c) {
        Volume image{grid, Eigen::ArrayXf::Zero(grid.voxel_count())};
        image.voxels(voxels) = maps.col(c);
        write_nifti(folder / fmt::format("{}_{}_{}-{}.nii.gz", baseline, kind, c + 1,
                                         file_name_part(model.classes[c])),
                    image);
      }
    };
    write("weight", class_weight_maps(trained.weights, static_cast<int>(model.classes.size())),
          trained.voxels);
    write("pattern", trained.patterns, model.mask);
    write("t", trained.t_maps, model.mask);
  }
  if (!model.readouts.empty() && model.readouts.front().patterns.size() == 0)
    spdlog::warn("a model of format 1 holds no activation patterns. Train again to get them.");
}

}  // namespace boldloop
