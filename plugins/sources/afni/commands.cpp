#include "plugins/sources/afni/commands.h"

#include <boost/algorithm/string.hpp>
#include <iterator>
#include <map>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "plugins/formats/piece.h"

namespace boldloop {
namespace {

class AfniCommands {
 public:
  explicit AfniCommands(std::string_view block) {
    std::istringstream lines{std::string(block)};
    for (std::string name; lines >> name;) {
      std::string rest;
      std::getline(lines, rest);
      arguments_[name] = boost::trim_copy(rest);
    }
  }

  [[nodiscard]] std::string text(const std::string& name, const std::string& otherwise = "") const {
    return arguments_.contains(name) ? arguments_.at(name) : otherwise;
  }

  [[nodiscard]] double number(const std::string& name, std::size_t place = 0) const {
    const auto values = numbers_in(text(name));
    return place < values.size() ? std::clamp(values[place], -1e9, 1e9) : 0;
  }

  [[nodiscard]] std::vector<std::string> words(const std::string& name) const {
    std::istringstream stream(text(name));
    return {std::istream_iterator<std::string>(stream), {}};
  }

 private:
  std::map<std::string, std::string> arguments_;
};

// The direction towards a side, in AFNI's LPS axes; zero for any other letter.
Eigen::Vector3d towards(char side) {
  const auto at = static_cast<int>(std::string_view("LRPASI").find(
      static_cast<char>(std::toupper(static_cast<unsigned char>(side)))));
  return at < 0 ? Eigen::Vector3d::Zero().eval()
                : Eigen::Vector3d::Unit(at / 2) * (at % 2 == 0 ? 1 : -1);
}

Eigen::Affine3d plain_placement(const AfniCommands& commands, const Eigen::Array3d& size) {
  Eigen::Affine3d to_lps = Eigen::Affine3d::Identity();

  Eigen::Array3d voxel_mm = Eigen::Array3d(commands.number("XYFOV"), commands.number("XYFOV", 1),
                                           commands.number("XYFOV", 2));
  if (voxel_mm.y() == 0) voxel_mm.y() = voxel_mm.x();
  voxel_mm /= size;
  voxel_mm.z() =
      voxel_mm.z() > 0 ? voxel_mm.z() + commands.number("ZGAP") : commands.number("ZDELTA");
  const auto axes = commands.words("XYZAXES");
  if (axes.size() != 3) throw InputError("its commands lack XYZAXES. Send it, or OBLIQUE_XFORM.");
  auto firsts = commands.words("XYZFIRST");
  firsts.resize(3);
  if (!commands.text("ZFIRST").empty()) firsts[2] = commands.text("ZFIRST");

  for (int axis = 0; axis < 3; ++axis) {
    const Eigen::Vector3d start_side = towards(axes[axis].front());
    to_lps.linear().col(axis) = -start_side * voxel_mm[axis];
    // A distance towards the side that its letter names, or else where the axis starts.
    std::string first = firsts[axis];
    const bool has_letter = !first.empty() && !towards(first.back()).isZero();
    const Eigen::Vector3d side = has_letter ? towards(first.back()) : start_side;
    if (has_letter) first.pop_back();
    to_lps.translation() +=
        side * parse_number(first).value_or(((size[axis] - 1) / 2 * voxel_mm[axis]) +
                                            commands.number("XYZOFF", axis));
  }
  return to_lps;
}

Eigen::Affine3d afni_placement(const AfniCommands& commands, const Eigen::Array3d& size) {
  const auto numbers = numbers_in(commands.text("OBLIQUE_XFORM"));
  if (numbers.size() != 16) return plain_placement(commands, size);
  Eigen::Affine3d oblique = Eigen::Affine3d::Identity();
  oblique.affine() = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>::Map(numbers.data());
  if (commands.words("XYZAXES").size() != 3) return oblique;

  // Dimon repeats its first run's matrix for every run, where the other commands are each run's
  // own.
  Eigen::Affine3d plain = plain_placement(commands, size);
  for (int axis = 0; axis < 3; ++axis) {
    const Eigen::Vector3d own = plain.linear().col(axis), turned = oblique.linear().col(axis);
    if (!own.isZero() && (std::abs(turned.norm() - own.norm()) > 0.05 * own.norm() ||
                          turned.normalized().dot(own.normalized()) < 0.5))
      return plain;
  }
  return oblique;
}

}  // namespace

AfniRun parse_afni_commands(std::string_view block) {
  constexpr int kMaxChannels = 32;
  static const std::map<std::string, VoxelType> types{{"byte", VoxelType::kUint8},
                                                      {"short", VoxelType::kInt16},
                                                      {"int", VoxelType::kInt32},
                                                      {"float", VoxelType::kFloat32}};
  const AfniCommands commands(block);
  const Eigen::Array3d size(commands.number("XYMATRIX"), commands.number("XYMATRIX", 1),
                            std::max(commands.number("XYMATRIX", 2), commands.number("ZNUM")));
  if ((size < 1).any()) throw InputError("its commands lack XYMATRIX or ZNUM. Send both.");
  const std::string datum = commands.text("DATUM", "short");
  if (!types.contains(datum))
    throw InputError("its DATUM is not byte, short, int or float. Send magnitude images.");

  AfniRun run;
  run.volume.grid =
      checked_grid(size.cast<std::int64_t>(), flip_lps_ras(afni_placement(commands, size)));
  run.volume.type = types.at(datum);
  run.tr_s = commands.number("TR");
  run.volume_count = static_cast<int>(commands.number("NUMVOL"));
  run.is_big_endian = commands.text("BYTEORDER") == "MSB_FIRST";
  run.channel_count = std::max(1, static_cast<int>(commands.number("NUM_CHAN")));
  if (run.channel_count > kMaxChannels)
    throw InputError("has over {} channels. Send combined images.", kMaxChannels);
  run.echo_times_ms = numbers_in(commands.text("ECHO_TIMES"));
  run.echo_times_ms.resize(run.channel_count,
                           run.echo_times_ms.empty() ? 0 : run.echo_times_ms.back());
  if (commands.text("ACQUISITION_TYPE", "2D+zt").starts_with("2D")) {
    const std::string order = commands.text("ZORDER", "alt");
    if (!order.starts_with("alt") && !order.starts_with("seq"))
      throw InputError("its ZORDER is not alt or seq. Send whole volumes.");
    const int step = order.starts_with("alt") ? 2 : 1;
    for (int first = 0; first < step; ++first) {
      for (int z = first; z < size.z(); z += step) run.slice_order.push_back(z);
    }
  }
  return run;
}

}  // namespace boldloop
