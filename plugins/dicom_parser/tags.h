#pragma once

#include <gdcmDataSet.h>
#include <gdcmSequenceOfItems.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace boldloop {

// Looks attributes up in several data sets in turn: a frame's own, the shared ones, the file's.
// Implicit VR does not say what a private value is, so each caller names the type.
class Tags {
 public:
  explicit Tags(const gdcm::DataSet& file) : sets_{&file} {}

  // One Tags for each item of a sequence, which looks first in the item's functional groups.
  [[nodiscard]] std::vector<Tags> groups(std::uint32_t sequence) const;

  // Empty if absent.
  [[nodiscard]] std::string_view bytes(std::uint32_t tag) const;
  [[nodiscard]] std::vector<std::string> words(std::uint32_t tag) const;
  [[nodiscard]] std::string text(std::uint32_t tag) const;
  [[nodiscard]] std::vector<double> numbers(std::uint32_t tag) const;

  [[nodiscard]] double number(std::uint32_t tag, double otherwise = 0) const;
  [[nodiscard]] int integer(std::uint32_t tag, int otherwise = 0) const;

  template <typename T>
  [[nodiscard]] T binary(std::uint32_t tag) const {
    const std::string_view value = bytes(tag);
    return value.size() < sizeof(T) ? T{} : ByteReader(value).read<T>();
  }

 private:
  std::vector<const gdcm::DataSet*> sets_;
  std::vector<gdcm::SmartPointer<gdcm::SequenceOfItems>> owners_;
};

}  // namespace boldloop
