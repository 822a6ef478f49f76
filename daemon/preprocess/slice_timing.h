#pragma once

#include "preprocess/reference.h"

namespace boldloop {

// Brings every slice to the start of its volume's TR, by linear interpolation with the volume
// before.
class SliceTiming {
 public:
  SliceTiming(const Reference& reference, bool is_on, const std::vector<double>& given_s,
              double tr_s);

  void reset() { previous_index_ = kNone; }

  // Refuses a grid whose slices' times are not known.
  void check(const Grid& grid) const;

  // A volume that does not follow a sound one is left as it is.
  void correct(Volume& volume, int volume_index);

 private:
  static constexpr int kNone = -2;

  struct Stack {
    int axis;
    bool is_reversed;
  };
  [[nodiscard]] Stack stack_in(const Grid& grid) const;

  bool is_on_;
  Eigen::ArrayXf delays_;  // As shares of the TR.
  // Of the reference's slices; zero if the times were given for the third stored axis.
  Eigen::Vector3d normal_;
  Eigen::ArrayXf previous_, present_;
  int previous_index_ = kNone;
};

}  // namespace boldloop
