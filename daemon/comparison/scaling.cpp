#include "comparison/scaling.h"

#include "decode/probability.h"
#include "train/feature_map.h"
#include "train/svm.h"

namespace boldloop {
namespace {

constexpr int kMaxPoints = 300, kCells = 20;

// Classical scaling of Euclidean distances is PCA. The unit is the points' root mean square radius.
Eigen::MatrixXf in_plane(Eigen::MatrixXf inputs) {
  inputs.colwise() -= inputs.rowwise().mean().eval();
  const Eigen::MatrixXf axes = principal_axes(inputs, 1);
  Eigen::MatrixXf points = Eigen::MatrixXf::Zero(2, inputs.cols());
  const Eigen::Index count = std::min<Eigen::Index>(2, axes.cols());
  points.topRows(count) = axes.leftCols(count).transpose() * inputs;
  return points.normalized() * std::sqrt(static_cast<float>(points.cols()));
}

Eigen::MatrixXf kernel_between(const Eigen::MatrixXf& a, const Eigen::MatrixXf& b, double gamma) {
  return kernel_matrix(a.transpose() * b, a.colwise().squaredNorm(), b.colwise().squaredNorm(),
                       gamma);
}

// By marching squares.
void add_boundary(const Eigen::MatrixXf& points, const std::vector<int>& sides, bool is_rbf,
                  pb::Scaling& scaling) {
  const double gamma = is_rbf ? 1 : 0;
  const SvmSolution solution = SvmProblem(kernel_between(points, points, gamma), sides, 2).solve(1);
  const Eigen::Array2f low = points.rowwise().minCoeff();
  const Eigen::Array2f step = (points.rowwise().maxCoeff().array() - low) / kCells;
  const Eigen::Array<float, 2, 4> square{{0, 1, 1, 0}, {0, 0, 1, 1}};
  for (int cell = 0; cell < kCells * kCells; ++cell) {
    const Eigen::Array2f place = Eigen::Array2i(cell % kCells, cell / kCells).cast<float>();
    const Eigen::MatrixXf corners = ((square.colwise() + place).colwise() * step).colwise() + low;
    const Eigen::MatrixXf values = solution.decide(kernel_between(points, corners, gamma));
    for (int a = 0; a < 4; ++a) {
      const int b = (a + 1) % 4;
      if ((values(a) > 0) == (values(b) > 0)) continue;
      for (int axis = 0; axis < 2; ++axis)
        scaling.add_boundary(
            std::lerp(corners(axis, a), corners(axis, b), values(a) / (values(a) - values(b))));
    }
  }
}

}  // namespace

std::vector<pb::Scaling> scale_to_plane(const Eigen::MatrixXf& inputs,
                                        const std::vector<int>& labels, const SvmChoice& choice,
                                        const std::vector<std::string>& classes) {
  const auto class_count = static_cast<int>(classes.size());
  const SvmSolution solution =
      SvmProblem(kernel_between(inputs, inputs, choice.gamma), labels, class_count).solve(choice.c);
  const Eigen::ArrayXi sizes = class_sizes(labels, class_count);
  std::vector<pb::Scaling> scalings;
  for_each_pair(class_count, [&](int pair, int first, int second) {
    // Of many pairs, those that between them have the most classes.
    const bool is_chosen = pair_count(class_count) <= kMaxScaledPairs ||
                           (second == first + 1 && (first % 2 == 0 || second + 1 == class_count));
    if (!is_chosen || std::ssize(scalings) == kMaxScaledPairs) return;
    const int stride = 1 + ((sizes[first] + sizes[second] - 1) / kMaxPoints);
    std::vector<int> members, sides, met(class_count);
    for (int i = 0; i < std::ssize(labels); ++i) {
      if ((labels[i] != first && labels[i] != second) || met[labels[i]]++ % stride != 0) continue;
      members.push_back(i);
      sides.push_back(labels[i] == first ? 0 : 1);
    }
    const Eigen::MatrixXf points = in_plane(inputs(Eigen::all, members));
    pb::Scaling& scaling = scalings.emplace_back();
    scaling.set_pair(classes[first] + " and " + classes[second]);
    for (int i = 0; const int member : members) {
      pb::Scaling::Point& point = *scaling.add_points();
      point.set_x(points(0, i));
      point.set_y(points(1, i++));
      point.set_class_name(classes[labels[member]]);
      point.set_is_support_vector(solution.coefficients(member, pair) != 0);
    }
    add_boundary(points, sides, choice.gamma > 0, scaling);
  });
  return scalings;
}

}  // namespace boldloop
