// Highway includes this once for each instruction set, so it has a toggle and no #pragma once.
#if defined(BOLDLOOP_AFFINE_SIMD_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOLDLOOP_AFFINE_SIMD_H
#undef BOLDLOOP_AFFINE_SIMD_H
#else
#define BOLDLOOP_AFFINE_SIMD_H
#endif

#include <hwy/highway.h>

#include "volume/spline.h"

HWY_BEFORE_NAMESPACE();
namespace boldloop::HWY_NAMESPACE {

// One coordinate of where `map` takes a vector of points, from point `first` on.
template <typename Tag>
HWY_INLINE auto mapped_position(Tag d, const Eigen::Affine3f& map, int axis, const Points& points,
                                std::size_t first) {
  namespace hn = hwy::HWY_NAMESPACE;
  auto position = hn::Set(d, map(axis, 3));
  for (int from = 0; from < 3; ++from) {
    position =
        hn::MulAdd(hn::LoadU(d, points.axis(from) + first), hn::Set(d, map(axis, from)), position);
  }
  return position;
}

}  // namespace boldloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
