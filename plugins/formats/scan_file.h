#pragma once

#include "plugins/formats/dicom/parser_process.h"
#include "volume/run.h"

namespace boldloop {

enum class FileKind : std::uint8_t { kUnknown, kDicom, kNifti, kMgh, kPar, kAfniHead };

// By its first bytes. Analyze counts as NIfTI.
FileKind kind_of(const Path& path);

// The header that goes with a file of bare voxels (.img, .rec, .BRIK); any other path itself.
Path header_of(const Path& path);

// The file of bare voxels that goes with a header, if there is one.
std::optional<Path> voxels_of(const Path& header);

// A volume's file without its number: vol.nii for vol_0007.nii.
Path unnumbered(const Path& path);

// Hidden files, and those that a copying program has yet to rename.
bool is_temporary(const Path& path);

// A file's name without the patient's, which Siemens puts in front of it and of its folder.
std::string safe_name(const Path& path);

// Null unless the file is of a kind that holds whole volumes in order.
std::unique_ptr<RunReader> open_volume_file(const Path& path);

// Any scanner file. Refuses one that is not whole, and leaves it to the caller to name it.
Pieces read_scan_file(const Path& path, DicomParser& dicom, Depth depth);

}  // namespace boldloop
