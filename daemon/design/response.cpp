#include "design/response.h"

#include <boost/math/special_functions/gamma.hpp>

namespace boldloop {
namespace {

double step_response(double time_s) {
  constexpr double kPeakShape = 6, kUndershootShape = 16, kUndershootShare = 1.0 / 6;
  if (time_s <= 0) return 0;
  return (boost::math::gamma_p(kPeakShape, time_s) -
          (kUndershootShare * boost::math::gamma_p(kUndershootShape, time_s))) /
         (1 - kUndershootShare);
}

}  // namespace

double block_response(const Event& block, double time_s) {
  return step_response(time_s - block.onset_s) -
         step_response(time_s - block.onset_s - block.duration_s);
}

}  // namespace boldloop
