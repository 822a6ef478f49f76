#pragma once

#include "base/gzip.h"
#include "volume/run.h"

namespace boldloop {

// A single-file NIfTI-1 or NIfTI-2 image, gzipped or not, in either byte order.
std::unique_ptr<RunReader> open_nifti(const Path& path);

// Writes NIfTI-1 (NIfTI-2 if the run is too long for that), which appears under its name at
// commit().
class NiftiWriter {
 public:
  NiftiWriter(const Path& path, const RunInfo& info, VoxelType type);

  // Volumes must be of the type given above.
  void write(const PackedVolume& volume) { stream_.write(volume.bytes); }
  void write(const Eigen::Ref<const Eigen::ArrayXf>& voxels) {
    stream_.write({reinterpret_cast<const char*>(voxels.data()), voxels.size() * sizeof(float)});
  }
  void commit() { stream_.commit(); }

 private:
  OutputStream stream_;
};

void write_nifti(const Path& path, const Volume& volume);

}  // namespace boldloop
