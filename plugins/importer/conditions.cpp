#include <matio.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/error.h"
#include "plugins/importer/importer.h"

namespace boldloop {
namespace {

using Variable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

template <typename T>
std::span<const T> values_of(const matvar_t& variable) {
  if (variable.data == nullptr) return {};
  return {static_cast<const T*>(variable.data), variable.nbytes / sizeof(T)};
}

std::vector<double> numbers_of(const matvar_t& cell) {
  const auto as = [&]<typename T>(T) {
    const auto values = values_of<T>(cell);
    return std::vector<double>(values.begin(), values.end());
  };
  if (cell.class_type == MAT_C_EMPTY) return {};
  if (cell.isComplex == 0) {
    if (cell.class_type == MAT_C_DOUBLE) return as(double{});
    if (cell.class_type == MAT_C_SINGLE) return as(float{});
    if (cell.class_type == MAT_C_INT32) return as(std::int32_t{});
    if (cell.class_type == MAT_C_INT64) return as(std::int64_t{});
  }
  throw InputError("its onsets or durations are not plain numbers. Save them as double.");
}

std::string name_of(const matvar_t& cell) {
  if (cell.class_type != MAT_C_CHAR)
    throw InputError("its names are not all text. Write each in single quotes, as 'face'.");
  if (cell.data_size == 1) return {values_of<char>(cell).begin(), values_of<char>(cell).end()};
  const auto units = values_of<char16_t>(cell);
  std::string name;
  return icu::UnicodeString(units.data(), static_cast<int>(units.size())).toUTF8String(name);
}

Variable read_cells(mat_t* file, const char* name) {
  Variable cells(Mat_VarRead(file, name), Mat_VarFree);
  if (cells && cells->class_type == MAT_C_CELL &&
      !std::ranges::contains(values_of<matvar_t*>(*cells), nullptr))
    return cells;
  throw InputError(
      "has no cell array \"{}\". Give SPM's file of multiple conditions, with names, onsets and "
      "durations.",
      name);
}

}  // namespace

std::string conditions_as_text(const std::string& path) {
  const std::unique_ptr<mat_t, decltype(&Mat_Close)> file(Mat_Open(path.c_str(), MAT_ACC_RDONLY),
                                                          Mat_Close);
  if (!file) throw std::runtime_error("not a MAT file");
  const std::array variables{read_cells(file.get(), "names"), read_cells(file.get(), "onsets"),
                             read_cells(file.get(), "durations")};
  const auto names = values_of<matvar_t*>(*variables[0]),
             onsets = values_of<matvar_t*>(*variables[1]),
             durations = values_of<matvar_t*>(*variables[2]);
  if (onsets.size() != names.size() || durations.size() != names.size()) {
    throw InputError("has {} names, {} onsets and {} durations. Give each condition all three.",
                     names.size(), onsets.size(), durations.size());
  }
  std::string table = "onset\tduration\ttrial_type\n";
  for (std::size_t c = 0; c < names.size(); ++c) {
    const auto starts = numbers_of(*onsets[c]), lengths = numbers_of(*durations[c]);
    if (!starts.empty() && lengths.size() != 1 && lengths.size() != starts.size()) {
      throw InputError("condition {} has {} onsets but {} durations. Give one, or one for each.",
                       c + 1, starts.size(), lengths.size());
    }
    const std::string name = quoted_cell(name_of(*names[c]));
    for (std::size_t i = 0; i < starts.size(); ++i)
      table += fmt::format("{}\t{}\t{}\n", starts[i], lengths[i % lengths.size()], name);
  }
  return table;
}

}  // namespace boldloop
