#include "library/sources.h"

#include <spdlog/spdlog.h>

#include <cstring>

#include "base/error.h"
#include "plugins/formats/stored_run.h"
#include "volume/voxel_types.h"

namespace boldloop {
namespace {

class ArrayReader final : public RunReader {
 public:
  ArrayReader(ArrayImage array, const Settings& settings) : array_(std::move(array)) {
    info = array_.info;
    info.grid = configured_grid(info.grid, settings);
    if (settings.run.tr_s > 0) info.tr_s = settings.run.tr_s;
    volume_.grid = info.grid;
    volume_.type = array_.type;
  }

  const PackedVolume& next() override {
    const std::string_view bytes = array_.volume(index_++, volume_.bytes).bytes;
    if (bytes.data() != volume_.bytes.data()) volume_.bytes = bytes;
    return volume_;
  }

 private:
  ArrayImage array_;
  PackedVolume volume_;
  int index_ = 0;
};

}  // namespace

VolumeView ArrayImage::volume(int index, std::string& room) const {
  const Eigen::Array3i& size = info.grid.size;
  const auto step = static_cast<std::int64_t>(voxel_bytes(type));
  const char* const first = data + (index * strides_bytes[3]);
  const std::size_t size_bytes = step * size.prod();
  const Eigen::Array<std::int64_t, 3, 1> in_order(step, step * size.x(),
                                                  step * size.x() * size.y());
  if ((strides_bytes.head<3>() == in_order || size == 1).all())
    return {info.grid, type, {first, size_bytes}};
  room.resize(size_bytes);
  visit_voxel_type(static_cast<int>(type), [&]<typename Stored>(Stored) {
    char* next = room.data();
    const std::int64_t across = strides_bytes[0];
    for (int z = 0; z < size.z(); ++z) {
      for (int y = 0; y < size.y(); ++y) {
        const char* const row = first + (y * strides_bytes[1]) + (z * strides_bytes[2]);
        for (int x = 0, count = size.x(); x < count; ++x, next += sizeof(Stored))
          std::memcpy(next, row + (x * across), sizeof(Stored));
      }
    }
  });
  return {info.grid, type, room};
}

std::string ImageSource::name() const {
  const auto* array = std::get_if<ArrayImage>(&source_);
  return array != nullptr ? array->info.name : std::get<Path>(source_).string();
}

std::unique_ptr<RunReader> ImageSource::open_run(const Settings& settings) const {
  const auto* array = std::get_if<ArrayImage>(&source_);
  auto run = array != nullptr ? std::make_unique<ArrayReader>(*array, settings)
                              : open_stored_run(std::get<Path>(source_), settings);
  about(name(), [&] { checked_tr_s(run->info.tr_s, 0); });
  if (!run->info.damage.empty()) spdlog::warn("{}: {}", name(), run->info.damage);
  return run;
}

NamedImage ImageSource::read_mask() const {
  const auto* array = std::get_if<ArrayImage>(&source_);
  const auto image = array != nullptr ? std::make_unique<ArrayReader>(*array, Settings())
                                      : open_stored_image(std::get<Path>(source_));
  if (image->info.volume_count != 1)
    throw InputError("{}: has {} volumes, and a mask has one. Give a 3D image.", name(),
                     image->info.volume_count);
  return {name(), unpacked(first_kept_volume(*image, 0)), image->info.space};
}

Events EventsSource::read(double tr_s, const Settings& settings, const RunPlace& place) const {
  return table.empty() ? read_events(files, tr_s, settings, place)
                       : parse_events(name, table, tr_s, settings);
}

}  // namespace boldloop
