// From the messages of proto/library.proto to the library's own types, and back.
#pragma once

#include "library/training.h"
#include "python/native/calls.h"

namespace boldloop {

// Also loads the plugins that they name.
Assignments user_settings(const pb::LibraryRequest& request);

// An array with no affine must have the grid of `like`, which may be null. It gets its TR too.
ArrayImage array_of(const pb::LibraryImage& image, const RunInfo* like);
ImageSource source_of(const pb::LibraryImage& image, const RunInfo* like);
std::vector<ImageSource> sources_of(
    const google::protobuf::RepeatedPtrField<pb::LibraryImage>& images, const RunInfo* like);
EventsSource source_of(const pb::LibraryEvents& events);

// Hands bytes to Python, first axis fastest.
pb::LibraryImage& add_array(std::string bytes, VoxelType type,
                            const std::vector<std::int64_t>& shape, Result& result);
pb::LibraryImage& add_image(std::string bytes, VoxelType type, const Grid& grid, int volume_count,
                            Result& result);

}  // namespace boldloop
