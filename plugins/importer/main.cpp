// boldloop-import prints a workbook's sheets, or SPM's conditions, as text for boldloop to read. It
// alone links orcus and matio. With status 2, what it prints is the cause and the remedy.

#include <fmt/format.h>
#include <matio.h>
#include <unicode/unistr.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <iostream>
#include <orcus/orcus_ods.hpp>
#include <orcus/orcus_xlsx.hpp>
#include <orcus/spreadsheet/document.hpp>
#include <orcus/spreadsheet/factory.hpp>
#include <orcus/spreadsheet/sheet.hpp>
#include <span>

#include "base/error.h"
#include "base/files.h"
#include "base/memory.h"

namespace boldloop {
namespace {

// Each sheet's name and its cells as CSV, with a NUL after either.
void print_workbook(const std::string& path) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  const std::string bytes = read_file(path, kMaxBytes);
  orcus::spreadsheet::document book({1 << 20, 1 << 14});
  orcus::spreadsheet::import_factory factory(book);
  // A formula counts as the value that the spreadsheet saved for it.
  factory.set_formula_error_policy(orcus::spreadsheet::formula_error_policy_t::skip);
  if (bytes.substr(0, 100).find("opendocument.spreadsheet") != std::string::npos) {
    orcus::orcus_ods(&factory).read_stream(bytes);
  } else {
    orcus::orcus_xlsx(&factory).read_stream(bytes);
  }
  for (int i = 0; std::cmp_less(i, book.get_sheet_count()); ++i) {
    std::cout << book.get_sheet_name(i) << '\0';
    book.get_sheet(i)->dump_csv(std::cout);
    std::cout << '\0';
  }
}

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
      std::ranges::count(values_of<matvar_t*>(*cells), nullptr) == 0)
    return cells;
  throw InputError(
      "has no cell array \"{}\". Give SPM's file of multiple conditions, with names, onsets and "
      "durations.",
      name);
}

// As a BIDS table.
void print_conditions(const std::string& path) {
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
    const std::string name = boost::replace_all_copy(name_of(*names[c]), "\"", "\"\"");
    for (std::size_t i = 0; i < starts.size(); ++i)
      table += fmt::format("{}\t{}\t\"{}\"\n", starts[i], lengths[i % lengths.size()], name);
  }
  std::cout << table;
}

}  // namespace
}  // namespace boldloop

int main(int count, char** arguments) {
  constexpr unsigned kPatienceSeconds = 4;
  if (count != 3) return 1;
  alarm(kPatienceSeconds);
  boldloop::limit_memory(256 << 20);
  try {
    if (std::string_view(arguments[1]) == "workbook") {
      boldloop::print_workbook(arguments[2]);
    } else {
      boldloop::print_conditions(arguments[2]);
    }
    return 0;
  } catch (const boldloop::InputError& error) {
    std::cout << error.what();
    return 2;
  } catch (...) {
    return 1;
  }
}
