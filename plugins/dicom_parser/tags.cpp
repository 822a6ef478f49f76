#include "plugins/dicom_parser/tags.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "base/text.h"

namespace boldloop {
namespace {

// The functional groups that hold something of use: timing, echo, frame type, frame content,
// position, orientation, pixel measures, rescaling, and Siemens' and Philips' private ones.
constexpr std::array<std::uint32_t, 11> kFunctionalGroups{
    0x0018'9112, 0x0018'9114, 0x0018'9226, 0x0020'9111, 0x0020'9113, 0x0020'9116,
    0x0028'9110, 0x0028'9145, 0x0021'10fe, 0x0021'11fe, 0x2005'140f};

gdcm::SmartPointer<gdcm::SequenceOfItems> sequence_in(const gdcm::DataSet& set, std::uint32_t tag) {
  if (!set.FindDataElement(gdcm::Tag(tag)) || set.GetDataElement(gdcm::Tag(tag)).IsEmpty())
    return nullptr;
  return set.GetDataElement(gdcm::Tag(tag)).GetValueAsSQ();
}

}  // namespace

std::vector<Tags> Tags::groups(std::uint32_t sequence) const {
  const auto items = sequence_in(*sets_.back(), sequence);
  std::vector<Tags> all;
  for (std::size_t i = 1; items != nullptr && i <= items->GetNumberOfItems(); ++i) {
    Tags& tags = all.emplace_back(*this);
    auto place = tags.sets_.begin();
    for (const std::uint32_t tag : kFunctionalGroups) {
      const auto group = sequence_in(items->GetItem(i).GetNestedDataSet(), tag);
      if (group == nullptr || group->GetNumberOfItems() == 0) continue;
      tags.owners_.push_back(group);
      place = tags.sets_.insert(place, &group->GetItem(1).GetNestedDataSet()) + 1;
    }
  }
  return all;
}

std::string_view Tags::bytes(std::uint32_t tag) const {
  for (const gdcm::DataSet* set : sets_) {
    if (!set->FindDataElement(gdcm::Tag(tag))) continue;
    const gdcm::ByteValue* value = set->GetDataElement(gdcm::Tag(tag)).GetByteValue();
    if (value != nullptr && value->GetLength() > 0)
      return {value->GetPointer(), value->GetLength()};
  }
  return {};
}

std::string Tags::text(std::uint32_t tag) const {
  return boost::trim_copy_if(std::string(bytes(tag)), [](char c) { return c == ' ' || c == '\0'; });
}

std::vector<std::string> Tags::words(std::uint32_t tag) const {
  std::vector<std::string> values;
  boost::split(values, text(tag), [](char c) { return c == '\\'; });
  for (std::string& value : values) std::erase(value, ' ');
  return values;
}

std::vector<double> Tags::numbers(std::uint32_t tag) const {
  std::vector<double> values;
  for (const std::string& word : words(tag)) {
    const auto value = parse_number(word);
    if (!value) return {};
    values.push_back(*value);
  }
  return values;
}

double Tags::number(std::uint32_t tag, double otherwise) const {
  const auto values = numbers(tag);
  return values.empty() ? otherwise : values.front();
}

int Tags::integer(std::uint32_t tag, int otherwise) const {
  return static_cast<int>(std::clamp(number(tag, otherwise), -1e9, 1e9));
}

}  // namespace boldloop
