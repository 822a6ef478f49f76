// What most sources of a quick build parse. Each still includes what it uses. None of the project's
// headers is here, so that no edit makes this compile again.
#pragma once

#include <fmt/ranges.h>
#include <google/protobuf/generated_message_reflection.h>
#include <google/protobuf/map_field_inl.h>
#include <google/protobuf/struct.pb.h>
#include <spdlog/spdlog.h>
#include <tbb/parallel_for.h>

#include <Eigen/Dense>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <filesystem>
#include <fstream>
#include <future>
#include <random>
#include <ranges>
#include <regex>
#include <span>
#include <variant>

// Never called. Templates that it uses are instantiated here, and not again in every source.
inline void instantiate_common_templates(const std::string& text, const Eigen::Affine3d& map,
                                         const Eigen::Array3i& size, const Eigen::MatrixXi& counts,
                                         Eigen::ArrayXf& voxels, Eigen::MatrixXf& matrix) {
  spdlog::warn("{} {} {} {}", text, 1, 1.0, fmt::join(std::vector{text}, ""));
  std::smatch parts;
  std::regex_match(text, parts, std::regex(text));
  const Eigen::Array3d lengths = map.linear().colwise().norm();
  const Eigen::Vector3d centre = map * ((size - 1).cast<double>() / 2).matrix();
  const Eigen::Array3i nearest =
      (map * size.cast<double>().matrix()).array().round().min(1.0).max(0.0).cast<int>();
  const Eigen::VectorXi sums = counts.rowwise().sum();
  voxels = Eigen::ArrayXf::Zero((size >= 0 && size < nearest).all() ? size.prod() : sums.sum());
  matrix = Eigen::MatrixXf::Zero(counts.trace(), std::lround(lengths.sum() + centre.norm()));
}
