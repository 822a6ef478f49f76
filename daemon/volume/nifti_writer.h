#pragma once

#include "base/gzip.h"
#include "volume/run.h"

namespace boldloop {

// All that comes before the voxels, which are of the type and scaling of `like`. It is NIfTI-1, or
// NIfTI-2 if the run is too long for that.
std::string nifti_header(const RunInfo& info, const PackedVolume& like);

// The file appears under its name at commit().
class NiftiWriter {
 public:
  NiftiWriter(const Path& path, const RunInfo& info, const PackedVolume& like);

  // Volumes must be stored like the one given above.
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
