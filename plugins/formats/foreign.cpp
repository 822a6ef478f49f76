#include "plugins/formats/foreign.h"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>

#include "base/gzip.h"

namespace boldloop {
namespace {

using std::string_view_literals::operator""sv;

struct Foreign {
  std::string_view name, remedy;
  std::vector<std::string_view> signatures, endings;  // Any of them shows it.
  std::size_t offset = 0;                             // Of the signature.
};

constexpr std::string_view kConvert = "Convert it to NIfTI", kUnpack = "Unpack it first",
                           kGiveVolume = "Give the volume that it was made from, as NIfTI",
                           kGiveScan = "Give the scan itself, as DICOM or NIfTI";

// Endings decide only for formats that have no signature, or share one.
const std::vector<Foreign> foreign_formats{
    {"a MINC image", "Convert it with mnc2nii", {"CDF\1", "CDF\2"}, {".mnc"}},
    {"an NRRD image", "Save it as NIfTI in 3D Slicer", {"NRRD000"}, {}},
    {"an MRtrix image", "Convert it with mrconvert", {"mrtrix image"}, {}},
    {"a MetaImage", kConvert, {"ObjectType = "}, {".mha", ".mhd"}},
    {"an ECAT image", kConvert, {"MATRIX7"}, {}},
    {"a Philips XML/REC header", "Export as PAR/REC or DICOM", {"<PRIDE_"}, {}},
    {"a Bruker ParaVision file", kConvert, {"##TITLE="}, {"2dseq"}},
    {"a BrainVoyager file",
     "Export it from BrainVoyager as NIfTI",
     {},
     {".vmr", ".v16", ".vtc", ".voi", ".vmp", ".fmr", ".stc", ".msk"}},
    {"a GIFTI surface file", kGiveVolume, {}, {".gii"}},
    {"a FreeSurfer surface or label",
     "Make a volume of it with mri_label2vol or mri_surf2vol",
     {"\xff\xff\xfe", "#!ascii label"},
     {".annot"}},
    {"a MATLAB file", "Save the image as NIfTI", {"MATLAB "}, {}},
    {"a NumPy file", "Save the image as NIfTI", {"\x93NUMPY"}, {".npz"}},
    {"an HDF5 file", kConvert, {"\x89HDF"}, {}},
    {"an Excel workbook", kGiveScan, {}, {".xlsx", ".xls"}},
    {"a zip archive", kUnpack, {"PK\3\4"}, {}},
    {"a tar archive", kUnpack, {"ustar"}, {}, 257},
    {"a 7z or RAR archive", kUnpack, {"7z\xbc\xaf", "Rar!"}, {}},
    {"a bzip2, xz or zstd file", kUnpack, {"BZh", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd"}, {}},
    {"a PNG picture", kGiveScan, {"\x89PNG"}, {}},
    {"a JPEG picture", kGiveScan, {"\xff\xd8\xff"}, {}},
    {"a TIFF picture", kGiveScan, {"II*\0"sv, "MM\0*"sv}, {}},
    {"a GIF or BMP picture", kGiveScan, {"GIF8"}, {".bmp"}},
    {"a PDF document", kGiveScan, {"%PDF"}, {}},
    {"a pointer of Git LFS or git-annex",
     "Fetch the file's content",
     {"version https://git-lfs", "/annex/objects/"},
     {}},
};

}  // namespace

std::string foreign_format(const Path& path) {
  std::string first(512, '\0');
  first.resize(InputStream(path).read(first));
  const std::string name =
      boost::to_lower_copy((path.extension() == ".gz" ? path.stem() : path.filename()).string());
  for (const Foreign& format : foreign_formats) {
    const auto from = std::string_view(first).substr(std::min(format.offset, first.size()));
    const auto is_signature = [&](std::string_view bytes) { return from.starts_with(bytes); };
    const auto is_ending = [&](std::string_view ending) { return name.ends_with(ending); };
    if (std::ranges::any_of(format.signatures, is_signature) ||
        std::ranges::any_of(format.endings, is_ending)) {
      return fmt::format("is {}, which boldloop does not read as an image. {}.", format.name,
                         format.remedy);
    }
  }
  return "";
}

}  // namespace boldloop
