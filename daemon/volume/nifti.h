#pragma once

#include "base/files.h"
#include "volume/run.h"

namespace boldloop {

inline constexpr std::size_t kNiftiHeaderBytes = 348;

// NIfTI-1, NIfTI-2 and Analyze 7.5, in either byte order.
struct NiftiHeader {
  RunInfo info;
  PackedVolume volume;  // Without voxels.
  bool is_swapped = false;
  bool is_pair = false;  // The voxels are in an .img file.
  std::int64_t voxel_offset = 0;
  int slice_dim = 0;  // The axis across the slices, from 1; 0 if it is not stated.
};

bool looks_like_nifti(std::string_view first_bytes);
NiftiHeader parse_nifti_header(std::string_view bytes);
NiftiHeader read_nifti_header(const Path& path);

// Gzipped or not. For a pair of files, give the header.
std::unique_ptr<RunReader> open_nifti(const Path& path);

}  // namespace boldloop
