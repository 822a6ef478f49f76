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

// AFNI's GAM, t^8.6 exp(-t / 0.547) (Cohen 1997).
double gamma_step_response(double time_s) {
  return time_s <= 0 ? 0 : boost::math::gamma_p(9.6, time_s / 0.547);
}

}  // namespace

double modelled_response(const Event& event, double time_s, const decltype(Settings::glm)& glm) {
  constexpr double kBriefSeconds = 0.1, kOverSeconds = 32;
  const double since_s = time_s - event.onset_s - glm.shift_s;
  const double duration_s = std::max(event.duration_s, kBriefSeconds);
  if (since_s <= 0 || since_s > duration_s + kOverSeconds) return 0;
  const auto step = glm.response == "gamma" ? gamma_step_response : step_response;
  return step(since_s) - step(since_s - duration_s);
}

double block_response(const Event& block, double time_s) {
  return step_response(time_s - block.onset_s) -
         step_response(time_s - block.onset_s - block.duration_s);
}

}  // namespace boldloop
