#include "volume/nifti.h"

#include <nifti2_io.h>

#include <cstring>

#include "base/error.h"

namespace boldloop {
namespace {

constexpr std::int64_t kMaxHeaderBytes = 64 << 20;
constexpr int kMaxNifti1Volumes = 32'767;

using NiftiImage = std::unique_ptr<nifti_image, decltype(&nifti_image_free)>;
using NiftiMatrix = Eigen::Matrix<double, 4, 4, Eigen::RowMajor>;

// nifti_clib parses the header, but does not read the voxels: it fills a short file with zeros.
class NiftiReader final : public RunReader {
 public:
  explicit NiftiReader(const Path& path) : stream_(path) {
    const NiftiImage image = read_header();
    info = {path.string(), grid_of(*image), volume_count_of(*image), tr_s_of(*image)};
    volume_.grid = info.grid;
    volume_.type = checked_voxel_type(image->datatype);
    volume_.set_scaling(image->scl_slope, image->scl_inter);
    is_swapped_ = image->byteorder != nifti_short_order() && image->nbyper > 1;
  }

  const PackedVolume& next() override {
    about(info.name, [&] {
      const std::size_t size = voxel_bytes(volume_.type);
      if (!fill(volume_.bytes, info.grid.voxel_count() * size)) {
        throw InputError("is truncated: it holds {} whole volumes of {}. Copy the file again.",
                         read_count_, info.volume_count);
      }
      if (++read_count_ == info.volume_count) stream_.verify_end();
      if (is_swapped_) {
        nifti_swap_Nbytes(info.grid.voxel_count(), static_cast<int>(size), volume_.bytes.data());
      }
    });
    return volume_;
  }

 private:
  // Grows with the data, so that a header's claim alone allocates nothing.
  bool fill(std::string& bytes, std::size_t size, std::size_t filled = 0) {
    while (filled < size) {
      const std::size_t end = std::min(size, filled + (4 << 20));
      if (bytes.size() < end) bytes.resize(end);
      filled += stream_.read({bytes.data() + filled, end - filled});
      if (filled < end) return false;
    }
    return true;
  }

  template <typename Header>
  NiftiImage convert(std::string& bytes, nifti_image* (*to_image)(Header, const char*)) {
    Header header{};
    if (!fill(bytes, sizeof header, bytes.size())) return {nullptr, nifti_image_free};
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.magic[1] != '+') return {nullptr, nifti_image_free};
    // nifti_clib turns a time step of 0 into 1, which would pass for a TR.
    has_time_step_ = header.pixdim[4] != 0 && !std::isnan(header.pixdim[4]);
    return {to_image(header, nullptr), nifti_image_free};
  }

  NiftiImage read_header() {
    std::string bytes;
    const bool is_whole = fill(bytes, sizeof(nifti_1_header));
    const int version = is_whole ? nifti_header_version(bytes.data(), bytes.size()) : -1;
    NiftiImage image(nullptr, nifti_image_free);
    if (version == 1) image = convert(bytes, nifti_convert_n1hdr2nim);
    if (version == 2) image = convert(bytes, nifti_convert_n2hdr2nim);
    if (!image || image->iname_offset > kMaxHeaderBytes ||
        !fill(bytes, image->iname_offset, bytes.size())) {
      throw InputError(
          "is not a NIfTI image, or its header is truncated or damaged. Give a whole .nii or "
          ".nii.gz file.");
    }
    return image;
  }

  static Grid grid_of(const nifti_image& image) {
    const nifti_dmat44& matrix = image.sform_code > 0 ? image.sto_xyz : image.qto_xyz;
    Eigen::Affine3d to_world(NiftiMatrix::Map(&matrix.m[0][0]));
    if (image.xyz_units == NIFTI_UNITS_METER) to_world.prescale(1e3);
    if (image.xyz_units == NIFTI_UNITS_MICRON) to_world.prescale(1e-3);
    return checked_grid({image.nx, image.ndim > 1 ? image.ny : 1, image.ndim > 2 ? image.nz : 1},
                        to_world);
  }

  static int volume_count_of(const nifti_image& image) {
    for (int axis = 5; axis <= image.ndim; ++axis) {
      if (image.dim[axis] > 1) throw InputError("has more than four dimensions. Split it.");
    }
    const std::int64_t count = image.ndim > 3 ? image.nt : 1;
    if (count < 1 || count > kMaxRunVolumes) {
      throw InputError("claims {} volumes, but the limit is {}. Check its header.", count,
                       kMaxRunVolumes);
    }
    return static_cast<int>(count);
  }

  [[nodiscard]] double tr_s_of(const nifti_image& image) const {
    // Libraries write a step of 1 with no unit when they were told nothing.
    if (image.ndim < 4 || !has_time_step_ || (image.dt == 1 && image.time_units == 0)) return 0;
    double unit_s = 1;
    if (image.time_units == NIFTI_UNITS_MSEC) unit_s = 1e-3;
    if (image.time_units == NIFTI_UNITS_USEC) unit_s = 1e-6;
    // Undoes the header's single precision, which would move volumes across an event's edge.
    return std::round(image.dt * unit_s * 1e6) / 1e6;
  }

  InputStream stream_;
  PackedVolume volume_;
  bool is_swapped_ = false;
  bool has_time_step_ = false;
  int read_count_ = 0;
};

}  // namespace

std::unique_ptr<RunReader> open_nifti(const Path& path) {
  return about(path.string(), [&] { return std::make_unique<NiftiReader>(path); });
}

NiftiWriter::NiftiWriter(const Path& path, const RunInfo& info, VoxelType type) : stream_(path) {
  if (!path.string().ends_with(".nii") && !path.string().ends_with(".nii.gz")) {
    throw InputError("{}: images are written as NIfTI. End the name in .nii or .nii.gz.",
                     path.string());
  }
  const Grid& grid = info.grid;
  const bool is_series = info.volume_count > 1 || info.tr_s > 0;
  const std::array<std::int64_t, 8> dims{
      is_series ? 4 : 3, grid.size.x(), grid.size.y(), grid.size.z(), info.volume_count, 1, 1, 1};
  const NiftiImage image(nifti_make_new_nim(dims.data(), static_cast<int>(type), 0),
                         nifti_image_free);
  nifti_image& n = *image;
  NiftiMatrix::Map(&n.sto_xyz.m[0][0]) = grid.to_world.matrix();
  nifti_dmat44_to_quatern(n.sto_xyz, &n.quatern_b, &n.quatern_c, &n.quatern_d, &n.qoffset_x,
                          &n.qoffset_y, &n.qoffset_z, &n.dx, &n.dy, &n.dz, &n.qfac);
  n.sform_code = n.qform_code = NIFTI_XFORM_SCANNER_ANAT;
  n.dt = info.tr_s;
  n.xyz_units = NIFTI_UNITS_MM;
  n.time_units = NIFTI_UNITS_SEC;
  n.nt = info.volume_count;
  n.nu = n.nv = n.nw = 1;

  const auto write_header = [&]<typename Header>(int (*to_header)(const nifti_image*, Header*)) {
    const std::string no_extensions(4, '\0');
    n.iname_offset = static_cast<std::int64_t>(sizeof(Header) + no_extensions.size());
    Header header{};
    if (to_header(&n, &header) != 0) throw std::logic_error("the NIfTI header could not be made");
    stream_.write({reinterpret_cast<const char*>(&header), sizeof header});
    stream_.write(no_extensions);
  };
  if (info.volume_count <= kMaxNifti1Volumes) {
    n.nifti_type = NIFTI_FTYPE_NIFTI1_1;
    write_header(nifti_convert_nim2n1hdr);
  } else {
    n.nifti_type = NIFTI_FTYPE_NIFTI2_1;
    write_header(nifti_convert_nim2n2hdr);
  }
}

void write_nifti(const Path& path, const Volume& volume) {
  NiftiWriter writer(path, {path.string(), volume.grid, 1}, VoxelType::kFloat32);
  writer.write(volume.voxels);
  writer.commit();
}

}  // namespace boldloop
