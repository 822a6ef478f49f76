#include "library/inputs.h"

#include <google/protobuf/stubs/logging.h>
#include <nifti2_io.h>

#include "base/error.h"
#include "plugins/formats/scan_file.h"

namespace boldloop {

std::unique_ptr<RunReader> open_run(const Path& path, const Settings& settings) {
  return ImageSource(path).open_run(settings);
}

void refuse_damage(const RunReader& run) {
  if (!run.info.damage.empty()) throw InputError("{}: {}", run.info.name, run.info.damage);
}

bool is_scan(const Path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored) &&
         about(path.string(), [&] { return kind_of(header_of(path)); }) != FileKind::kUnknown;
}

void protect_scan(const Path& output) {
  if (is_scan(output)) {
    throw InputError("{}: is a scan, and this command would overwrite it. Choose another name.",
                     output.string());
  }
}

NamedImage read_mask(const Path& path) { return ImageSource(path).read_mask(); }

void protect_files(const Path& output, const std::vector<std::string>& others) {
  std::error_code ignored;
  const auto resolved = [&](const Path& path) {
    return weakly_canonical(absolute(path, ignored), ignored);
  };
  for (const std::string& other : others) {
    if (!other.empty() && resolved(output) == resolved(other)) {
      throw InputError(
          "{}: this command also uses that file, and would overwrite it. Choose another name.",
          output.string());
    }
  }
}

void silence_libraries() {
  google::protobuf::SetLogHandler(nullptr);
  nifti_set_debug_level(0);
}

}  // namespace boldloop
