#include "plugins/formats/anatomy.h"

#include <algorithm>

#include "base/error.h"

namespace boldloop {
namespace {

[[noreturn]] void refuse_part_of_series(const std::string& evidence) {
  throw InputError(
      "is only a part of an anatomical series: {}. Copy all its files or, if it is whole, convert "
      "it to NIfTI with another program.",
      evidence);
}

}  // namespace

void refuse_uncopied_slices(const Pieces& pieces, int slice_count, bool has_other_images) {
  const bool counts_more = has_other_images || std::ssize(pieces) > slice_count ||
                           std::ranges::max(pieces, {}, &Piece::echo).echo() > 1;
  if (const int count = pieces.front().image_count();
      count > slice_count && !(counts_more && count % slice_count == 0)) {
    refuse_part_of_series(
        fmt::format("it has {} slices, but its header counts {}", slice_count, count));
  }
  // Some exports number their files on from an earlier series, but then the header's count fits.
  const auto [first, last] = std::ranges::minmax(pieces, {}, &Piece::instance);
  if (!counts_more && first.image_count() != slice_count && first.instance() > 1 &&
      last.instance() - first.instance() + 1 == slice_count) {
    refuse_part_of_series(fmt::format("its images are numbered from {} to {}, and not from 1",
                                      first.instance(), last.instance()));
  }
}

// Only from ear to ear, since other stacks may rightly end in the neck or the face. A slab is cut
// at both ends.
void refuse_half_head(const Volume& volume) {
  constexpr double kSagittalCosine = 0.9;
  const Grid& grid = volume.grid;
  if (std::abs(grid.to_world.linear().col(2).normalized().x()) < kSagittalCosine) return;
  const auto slices = volume.voxels.reshaped(grid.size.x() * grid.size.y(), grid.size.z());
  const Eigen::ArrayXi areas = (slices > volume.voxels.mean()).cast<int>().colwise().sum();
  const auto [narrow, wide] = std::minmax(areas[0], areas[areas.size() - 1]);
  if (3 * wide > 2 * areas.maxCoeff() && 3 * narrow < areas.maxCoeff()) {
    refuse_part_of_series(
        fmt::format("its {} slices begin beside the head and end inside it", grid.size.z()));
  }
}

}  // namespace boldloop
