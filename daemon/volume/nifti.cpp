#include "volume/nifti.h"

#include <nifti2_io.h>

#include "base/bytes.h"
#include "base/gzip.h"

namespace boldloop {
namespace {

constexpr std::int64_t kMaxHeaderBytes = 64 << 20;

using NiftiMatrix = Eigen::Matrix<double, 4, 4, Eigen::RowMajor>;

[[noreturn]] void refuse_header() {
  throw InputError("its NIfTI header is truncated or damaged. Copy the file again.");
}

// The size that a header states for itself; 0 if that is none of NIfTI's.
std::size_t stated_size(std::string_view bytes, bool is_big_endian) {
  const std::size_t size =
      bytes.size() < 4 ? 0 : ByteReader(bytes, is_big_endian).read<std::uint32_t>();
  return size == sizeof(nifti_1_header) || size == sizeof(nifti_2_header) ? size : 0;
}

std::size_t stated_size(std::string_view bytes) {
  return stated_size(bytes, false) + stated_size(bytes, true);
}

Grid grid_of(const nifti_image& image) {
  const Eigen::Array<std::int64_t, 3, 1> size(image.nx, image.ndim > 1 ? image.ny : 1,
                                              image.ndim > 2 ? image.nz : 1);
  const nifti_dmat44& matrix = image.sform_code > 0 ? image.sto_xyz : image.qto_xyz;
  Eigen::Affine3d to_world(NiftiMatrix::Map(&matrix.m[0][0]));
  if (image.sform_code <= 0 && image.qform_code <= 0) {
    // With no orientation stored, take Analyze's convention, as nibabel and SPM do.
    to_world = Eigen::Scaling(-std::abs(image.dx), std::abs(image.dy), std::abs(image.dz)) *
               Eigen::Translation3d((1 - size.cast<double>()) / 2);
  }
  if (image.xyz_units == NIFTI_UNITS_METER) to_world.prescale(1e3);
  if (image.xyz_units == NIFTI_UNITS_MICRON) to_world.prescale(1e-3);
  return checked_grid(size, to_world);
}

StatedSpace space_of(const nifti_image& image) {
  const int code = image.sform_code > 0 ? image.sform_code : image.qform_code;
  if (code <= 0) return StatedSpace::kNone;
  return code >= NIFTI_XFORM_TALAIRACH ? StatedSpace::kTemplate : StatedSpace::kAny;
}

double time_unit_s(const nifti_image& image) {
  if (image.time_units == NIFTI_UNITS_MSEC) return 1e-3;
  return image.time_units == NIFTI_UNITS_USEC ? 1e-6 : 1;
}

double tr_s_of(const nifti_image& image) {
  // Libraries write a step of 1 for want of a better, and anything in a 3D image with no unit.
  const bool is_3d = image.ndim < 4, has_unit = image.time_units != 0;
  if ((image.dt == 1 && (is_3d || !has_unit)) || (is_3d && !has_unit)) return 0;
  // Undoes the header's single precision, which would move volumes across an event's edge.
  return std::round(image.dt * time_unit_s(image) * 1e6) / 1e6;
}

std::vector<double> slice_times_of(const nifti_image& image) {
  const int code = image.slice_code;
  if (image.slice_dim != 3 || !(image.slice_duration > 0) || code < NIFTI_SLICE_SEQ_INC ||
      code > NIFTI_SLICE_ALT_DEC2)
    return {};
  const bool descends = code % 2 == 0;
  const int step = code >= NIFTI_SLICE_ALT_INC ? 2 : 1;
  const int first = code >= NIFTI_SLICE_ALT_INC2 ? 1 : 0;
  // The order runs over these slices. Any others are padding, and keep a time of 0.
  const std::int64_t low = image.slice_start;
  const std::int64_t high = image.slice_end == 0 ? image.nz - 1 : image.slice_end;
  if (low < 0 || high <= low || high >= image.nz) return {};
  std::vector<double> times(image.nz);
  for (int turn = 0, pass = 0; pass < step; ++pass) {
    for (std::int64_t k = (first + pass) % step; k <= high - low; k += step) {
      times[descends ? high - k : low + k] = turn++ * image.slice_duration * time_unit_s(image);
    }
  }
  return times;
}

template <typename Header>
NiftiHeader convert_header(std::string_view bytes, nifti_image* (*to_image)(Header, const char*)) {
  if (bytes.size() < sizeof(Header)) refuse_header();
  const auto raw = ByteReader(bytes).read<Header>();
  const auto in_order = [&]<typename Field>(Field stored) {
    return ByteReader(to_bytes(false, stored), stated_size(bytes, true) > 0).read<Field>();
  };
  // For NIfTI-2, nifti_clib indexes its arrays by this unchecked.
  if (in_order(raw.dim[0]) < 0 || in_order(raw.dim[0]) > 7) refuse_header();
  const std::unique_ptr<nifti_image, decltype(&nifti_image_free)> image(to_image(raw, nullptr),
                                                                        nifti_image_free);
  if (!image || image->iname_offset < 0 || image->iname_offset > kMaxHeaderBytes) refuse_header();
  if (image->intent_code >= 3000 && image->intent_code < 3100) {
    throw InputError(
        "is a CIFTI file, which boldloop does not read. Give the NIfTI volume that it was made "
        "from.");
  }
  for (int axis = 5; axis <= image->ndim; ++axis) {
    if (image->dim[axis] > 1) throw InputError("has more than four dimensions. Split it.");
  }
  NiftiHeader header{
      .info = {"", grid_of(*image),
               checked_volume_count(image->ndim > 3 ? static_cast<double>(image->nt) : 1)},
      .volume = {},
      .is_swapped = stated_size(bytes, true) > 0,
      .is_pair = raw.magic[1] != '+',
      .voxel_offset = image->iname_offset,
      .slice_dim = image->slice_dim};
  // nifti_clib turns a time step of 0 into 1, which would pass for a TR.
  if (raw.pixdim[4] != 0 && !std::isnan(in_order(raw.pixdim[4])))
    header.info.tr_s = tr_s_of(*image);
  header.info.slice_times_s = slice_times_of(*image);
  header.info.space = space_of(*image);
  header.info.format = raw.magic[0] == 'n' ? "NIfTI" : "Analyze";
  header.volume.grid = header.info.grid;
  header.volume.type = checked_voxel_type(image->datatype);
  header.volume.set_scaling(image->scl_slope, image->scl_inter);
  if (raw.magic[0] != 'n') {  // SPM keeps Analyze's scale where NIfTI later put it.
    const auto slope =
        ByteReader(bytes.substr(offsetof(nifti_1_header, scl_slope)), header.is_swapped)
            .read<float>();
    header.volume.set_scaling(std::isfinite(slope) ? slope : 0, 0);
  }
  return header;
}

std::string header_bytes(InputStream& stream) {
  std::string bytes;
  if (!stream.fill(bytes, kNiftiHeaderBytes) ||
      !stream.fill(bytes, stated_size(bytes), bytes.size()))
    refuse_header();
  return bytes;
}

// nifti_clib parses the header, but does not read the voxels: it fills a short file with zeros.
class NiftiReader final : public RunReader {
 public:
  explicit NiftiReader(const Path& path) : stream_(std::make_unique<InputStream>(path)) {
    std::string bytes = header_bytes(*stream_);
    header_ = parse_nifti_header(bytes);
    info = header_.info;
    info.name = path.string();
    if (header_.is_pair) {
      stream_ = std::make_unique<InputStream>(companion(path, {".img", ".img.gz"}));
      bytes.clear();
    }
    if (!stream_->fill(bytes, header_.voxel_offset, bytes.size())) refuse_header();
  }

  const PackedVolume& next() override {
    PackedVolume& volume = header_.volume;
    about(info.name, [&] {
      if (!stream_->fill(volume.bytes, volume.size_bytes())) {
        throw InputError("is truncated: it holds {} whole volumes of {}. Copy the file again.",
                         read_count_, info.volume_count);
      }
      if (++read_count_ == info.volume_count) stream_->verify_end();
    });
    if (header_.is_swapped) volume.swap_bytes();
    return volume;
  }

 private:
  std::unique_ptr<InputStream> stream_;
  NiftiHeader header_;
  int read_count_ = 0;
};

}  // namespace

bool looks_like_nifti(std::string_view first_bytes) { return stated_size(first_bytes) > 0; }

NiftiHeader parse_nifti_header(std::string_view bytes) {
  if (!looks_like_nifti(bytes)) refuse_header();
  return stated_size(bytes) == sizeof(nifti_1_header)
             ? convert_header(bytes, nifti_convert_n1hdr2nim)
             : convert_header(bytes, nifti_convert_n2hdr2nim);
}

NiftiHeader read_nifti_header(const Path& path) {
  InputStream stream(path);
  return parse_nifti_header(header_bytes(stream));
}

std::unique_ptr<RunReader> open_nifti(const Path& path) {
  return about(path.string(), [&] { return std::make_unique<NiftiReader>(path); });
}

}  // namespace boldloop
