#include "volume/nifti_writer.h"

#include <nifti2_io.h>

#include "base/error.h"

namespace boldloop {
namespace {

// A copy must not pass for the participant's own, or gain a position that was only made up.
int space_code(const RunInfo& info) {
  if (info.space == StatedSpace::kTemplate) return NIFTI_XFORM_MNI_152;
  const Eigen::Matrix3d axes = info.grid.to_world.linear().colwise().normalized();
  const bool is_as_analyze = axes.isApprox(Eigen::Vector3d(-1, 1, 1).asDiagonal().toDenseMatrix());
  return info.space == StatedSpace::kNone && is_as_analyze && info.grid.centre_mm().isZero(1e-3)
             ? NIFTI_XFORM_UNKNOWN
             : NIFTI_XFORM_SCANNER_ANAT;
}

}  // namespace

std::string nifti_header(const RunInfo& info, const PackedVolume& like) {
  constexpr int kMaxNifti1Volumes = 32'767;
  const Grid& grid = info.grid;
  const bool is_series = info.volume_count > 1 || info.tr_s > 0;
  const std::array<std::int64_t, 8> dims{
      is_series ? 4 : 3, grid.size.x(), grid.size.y(), grid.size.z(), info.volume_count, 1, 1, 1};
  const std::unique_ptr<nifti_image, decltype(&nifti_image_free)> image(
      nifti_make_new_nim(dims.data(), static_cast<int>(like.type), 0), nifti_image_free);
  nifti_image& n = *image;
  Eigen::Matrix<double, 4, 4, Eigen::RowMajor>::Map(&n.sto_xyz.m[0][0]) = grid.to_world.matrix();
  nifti_dmat44_to_quatern(n.sto_xyz, &n.quatern_b, &n.quatern_c, &n.quatern_d, &n.qoffset_x,
                          &n.qoffset_y, &n.qoffset_z, &n.dx, &n.dy, &n.dz, &n.qfac);
  n.sform_code = n.qform_code = space_code(info);
  n.dt = info.tr_s;
  n.xyz_units = NIFTI_UNITS_MM;
  n.time_units = NIFTI_UNITS_SEC;
  n.nt = info.volume_count;
  n.nu = n.nv = n.nw = 1;
  n.scl_slope = like.slope;
  n.scl_inter = like.intercept;

  const auto serialise = [&]<typename Header>(int type,
                                              int (*to_header)(const nifti_image*, Header*)) {
    const std::string no_extensions(4, '\0');
    n.nifti_type = type;
    n.iname_offset = static_cast<std::int64_t>(sizeof(Header) + no_extensions.size());
    Header header{};
    if (to_header(&n, &header) != 0) throw std::logic_error("the NIfTI header could not be made");
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + no_extensions;
  };
  return info.volume_count <= kMaxNifti1Volumes
             ? serialise(NIFTI_FTYPE_NIFTI1_1, nifti_convert_nim2n1hdr)
             : serialise(NIFTI_FTYPE_NIFTI2_1, nifti_convert_nim2n2hdr);
}

NiftiWriter::NiftiWriter(const Path& path, const RunInfo& info, const PackedVolume& like)
    : stream_(path) {
  if (!path.string().ends_with(".nii") && !path.string().ends_with(".nii.gz")) {
    throw InputError("{}: images are written as NIfTI. End the name in .nii or .nii.gz.",
                     path.string());
  }
  stream_.write(nifti_header(info, like));
}

void write_nifti(const Path& path, const Volume& volume) {
  NiftiWriter writer(path, {path.string(), volume.grid, 1}, {});
  writer.write(volume.voxels);
  writer.commit();
}

}  // namespace boldloop
