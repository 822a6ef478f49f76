#include "library/model_maps.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "decode/maps.h"
#include "volume/mask.h"
#include "volume/nifti_writer.h"

namespace boldloop {

void for_each_map(const Model& model,
                  const std::function<void(const std::string& name, const Volume&)>& take) {
  const Grid& grid = model.reference.volume.grid;
  take("reference", model.reference.volume);
  for (const TrainedReadout& trained : model.readouts) {
    const std::string_view baseline = name_of(trained.baseline);
    take(fmt::format("{}_selected", baseline), mask_image(trained.voxels, grid));
    const auto take_all = [&](std::string_view kind, const Eigen::MatrixXf& maps,
                              const Mask& voxels) {
      for (int c = 0; c < maps.cols(); ++c) {
        Volume image{grid, Eigen::ArrayXf::Zero(grid.voxel_count())};
        image.voxels(voxels) = maps.col(c);
        take(fmt::format("{}_{}_{}-{}", baseline, kind, c + 1, file_name_part(map_names(model)[c])),
             image);
      }
    };
    take_all("weight", weight_maps(model, trained.weights), trained.voxels);
    take_all("pattern", trained.patterns, model.mask);
    take_all("t", trained.t_maps, model.mask);
  }
  if (!model.readouts.empty() && model.readouts.front().patterns.size() == 0)
    spdlog::warn("a model of format 1 holds no activation patterns. Train again to get them.");
}

void write_maps(const Model& model, const Path& folder) {
  std::error_code ignored;  // Writing says what is wrong with the folder.
  if (exists(folder / "reference.nii.gz", ignored))
    spdlog::warn(
        "{}: holds maps already. Those that this model does not replace are another model's.",
        folder.string());
  create_directories(folder, ignored);
  for_each_map(model, [&](const std::string& name, const Volume& map) {
    write_nifti(folder / (name + ".nii.gz"), map);
  });
}

}  // namespace boldloop
