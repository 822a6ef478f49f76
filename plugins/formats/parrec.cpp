#include "plugins/formats/parrec.h"

#include <numbers>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"

namespace boldloop {
namespace {

// Columns of an image's line.
enum ParColumn : std::uint8_t {
  kParSlice = 0,
  kParEcho = 1,
  kParDynamic = 2,
  kParType = 4,
  kParRecIndex = 6,
  kParBits = 7,
  kParSize = 9,
  kParIntercept = 11,
  kParSlope = 12,
  kParAngles = 16,
  kParCentre = 19,
  kParThickness = 22,
  kParGap = 23,
  kParPlane = 25,
  kParSpacing = 28,
  kParEchoTime = 30,
  kParStartTime = 31,
  kParColumnCount = 32,
};

using ParRow = std::vector<double>;

int whole(const ParRow& row, int column) {
  return static_cast<int>(std::clamp(row[column], -1e9, 1e9));
}

struct ParHeader {
  double acquisition = 0, tr_ms = 0, slice_count = 0, echo_count = 0;
  std::vector<ParRow> rows;
};

ParHeader read_par_header(const Path& path) {
  const std::string text = read_file(path, 64 << 20);
  if (!text.contains("END OF DATA DESCRIPTION")) {
    throw InputError("is truncated: it lacks its closing line. Export it again.");
  }
  ParHeader header;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    for (const auto& [name, value] : {std::pair("Acquisition nr", &header.acquisition),
                                      {"Repetition time", &header.tr_ms},
                                      {"number of slices", &header.slice_count},
                                      {"number of echoes", &header.echo_count}}) {
      const auto numbers = numbers_in(line.substr(line.find(':') + 1));
      if (line.starts_with('.') && line.find(name) < line.find(':') && !numbers.empty())
        *value = std::clamp(numbers[0], 0.0, 1e9);
    }
    const ParRow row = numbers_in(line);
    if (row.empty()) continue;
    if (row.size() < kParColumnCount) {
      throw InputError("an image's line has only {} numbers. Export as PAR version 4 or later.",
                       row.size());
    }
    header.rows.push_back(row);
  }
  return header;
}

// Philips counts anterior to posterior, foot to head, and right to left.
Grid par_slice_grid(const ParRow& row, bool has_positions) {
  Eigen::Matrix3d plane;
  switch (whole(row, kParPlane)) {
    case 2:
      plane << 1, 0, 0, 0, -1, 0, 0, 0, -1;  // Sagittal.
      break;
    case 3:
      plane << 0, 0, 1, 0, -1, 0, 1, 0, 0;  // Coronal.
      break;
    default:
      plane << 0, 1, 0, 0, 0, 1, 1, 0, 0;
  }
  const auto turn = [&](int axis) {
    return Eigen::AngleAxisd(row[kParAngles + axis] * std::numbers::pi / 180,
                             Eigen::Vector3d::Unit(axis));
  };
  const Eigen::Vector3d spacing_mm(row[kParSpacing], row[kParSpacing + 1],
                                   row[kParThickness] + row[kParGap]);
  const Eigen::Vector3d from_centre((1 - row[kParSize]) / 2, (1 - row[kParSize + 1]) / 2,
                                    has_positions ? 0 : row[kParSlice] - 1);
  Eigen::Matrix3d to_ras;
  to_ras << 0, 0, -1, -1, 0, 0, 0, 1, 0;
  Eigen::Affine3d to_world(to_ras);
  to_world.translate(Eigen::Vector3d(&row[kParCentre]))
      .rotate(turn(2) * turn(0) * turn(1))
      .rotate(plane)
      .scale(spacing_mm)
      .translate(from_centre);
  return checked_grid({whole(row, kParSize), whole(row, kParSize + 1), 1}, to_world);
}

}  // namespace

bool looks_like_par(std::string_view first_bytes) {
  return first_bytes.starts_with("# === DATA DESCRIPTION FILE");
}

Pieces read_parrec(const Path& par, Depth depth) {
  const ParHeader header = read_par_header(par);
  const std::string rec = read_file(companion(par, {".rec"}), kMaxScanFileBytes);
  std::set<double> dynamics;
  std::set<std::array<double, 3>> centres;
  for (const ParRow& row : header.rows) {
    dynamics.insert(row[kParDynamic]);
    centres.insert({row[kParCentre], row[kParCentre + 1], row[kParCentre + 2]});
  }
  // The real-time export writes a pair for each volume, and numbers them as acquisitions.
  const bool is_one_volume = dynamics.size() == 1;

  Piece common;
  common.set_vendor("Philips");
  common.set_format("PAR/REC");
  common.set_series(series_key((is_one_volume ? par.parent_path() : par).string()));
  common.set_key_recurs(true);
  common.set_is_slice(true);
  common.set_slice_count(static_cast<int>(header.slice_count));
  common.set_echo_count(static_cast<int>(header.echo_count));
  // A whole run's volumes come together, so waiting for its clock costs nothing.
  if (!is_one_volume || header.tr_ms / 1000 < kLongestShotSeconds)
    common.set_tr_kind(Piece::DOUBTFUL);
  if (header.tr_ms / 1000 < kMinTrSeconds) common.set_tr_kind(Piece::UNUSABLE);
  Pieces pieces;
  std::size_t used_bytes = 0;
  for (const ParRow& row : header.rows) {
    constexpr int kMagnitude = 0, kExportedMagnitude = 16;
    if (row[kParType] != kMagnitude && row[kParType] != kExportedMagnitude) continue;
    PackedVolume image{par_slice_grid(row, centres.size() > 1 || header.slice_count <= 1),
                       row[kParBits] == 8 ? VoxelType::kUint8 : VoxelType::kUint16,
                       row[kParSlope],
                       row[kParIntercept],
                       {}};
    const std::size_t size = image.grid.voxel_count() * voxel_bytes(image.type);
    used_bytes += size;
    if (row[kParRecIndex] < 0 || used_bytes > rec.size() ||
        (row[kParRecIndex] + 1) * static_cast<double>(size) > static_cast<double>(rec.size())) {
      throw InputError("its REC file is truncated. Export it again.");
    }
    if (depth == Depth::kVoxels) image.bytes = rec.substr(whole(row, kParRecIndex) * size, size);

    Piece& piece = pieces.emplace_back(common);
    to_proto(std::move(image), *piece.mutable_image());
    const int dynamic = whole(row, kParDynamic);
    const int index =
        std::max(1,
                 is_one_volume && dynamic == 1 ? static_cast<int>(header.acquisition) : dynamic) -
        1;
    piece.mutable_image()->set_index(index);
    piece.set_echo(whole(row, kParEcho));
    piece.set_echo_time_ms(row[kParEchoTime]);
    piece.mutable_image()->set_tr_s(header.tr_ms / 1000);
    piece.set_timer_s(row[kParStartTime]);
  }
  common.set_skip_reason("it has no magnitude image");
  return pieces.empty() ? Pieces{common} : pieces;
}

}  // namespace boldloop
