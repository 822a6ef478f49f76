#include "atlas/atlas.h"

#include <fmt/ranges.h>

#include <set>
#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace boldloop {

Atlas::Atlas(const Settings& settings)
    : path_(settings.atlas.labels), labels_(read_atlas_image(path_)) {
  Path list = path_;
  if (list.extension() == ".gz") list.replace_extension();
  list += ".txt";
  if (std::error_code ignored; !exists(list, ignored)) return;
  std::istringstream lines(about(list.string(), [&] { return read_text(list); }));
  for (std::string line, name; std::getline(lines, line);) {
    if (int number = 0; std::istringstream(line) >> number >> name) names_[number] = name;
  }
}

std::vector<int> Atlas::numbers_of(const std::string& name) const {
  const std::string key = fold_case(trim(name));
  std::vector<int> numbers;
  std::vector<std::string> similar;
  for (const auto& [number, each] : names_) {
    const std::string folded = fold_case(each);
    if (folded == key || folded == key + "_l" || folded == key + "_r") numbers.push_back(number);
    if (folded.contains(key.substr(0, 4))) similar.push_back(each);
  }
  const double number = parse_number(key).value_or(0);
  if (number > 0 && (labels_.voxels == static_cast<float>(number)).any())
    numbers.push_back(static_cast<int>(number));
  if (!numbers.empty()) return numbers;
  throw InputError("{}: has no region \"{}\". boldloop roi --list names them all{}{}.",
                   path_.string(), name, similar.empty() ? "" : "; among them are ",
                   fmt::join(similar, ", "));
}

Mask Atlas::place(const std::vector<std::string>& regions, const TemplateFit& fit,
                  const Reference& reference) const {
  const Grid& grid = reference.volume.grid;
  std::set<float> wanted;
  for (const std::string& name : regions) {
    for (const int number : numbers_of(name)) wanted.insert(static_cast<float>(number));
  }
  const Eigen::Affine3d map = labels_.grid.to_world.inverse() * fit.to_template * grid.to_world;
  Mask mask;
  for (const int i : reference.brain) {
    const Eigen::Array3i voxel = nearest_voxel(map, grid.voxel_at(i));
    if (labels_.grid.contains(voxel) &&
        wanted.contains(labels_.voxels[labels_.grid.index_of(voxel)]))
      mask.push_back(i);
  }
  if (mask.empty())
    throw InputError("no voxel of the scanned brain lies in {}. Choose other regions.",
                     fmt::join(regions, ", "));
  return mask;
}

}  // namespace boldloop
