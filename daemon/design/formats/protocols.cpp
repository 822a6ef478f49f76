#include <google/protobuf/struct.pb.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "design/formats/formats.h"
#include "design/formats/lines.h"

namespace boldloop {
namespace {

// Both count volumes from 1, and include the last.
Event volume_block(double first, double last, const EventsFile& file, const std::string& name) {
  const double tr_s = required_tr_s(file, "counts in volumes");
  return {(first - 1) * tr_s, (last - first + 1) * tr_s, name};
}

}  // namespace

std::optional<Events> parse_brainvoyager_events(const std::string& text, const EventsFile& file) {
  const auto lines = lines_with_text(text);
  const auto find_field = [&](std::string_view key) {
    return std::ranges::find_if(
        lines, [&](const TextLine& line) { return boost::istarts_with(line.text, key); });
  };
  const auto value_of = [](const TextLine& line) {
    return fold_case(trim(line.text.substr(line.text.find(':') + 1)));
  };
  auto line = find_field("NrOfConditions");
  const auto resolution = find_field("ResolutionOfTime");
  if (line == lines.end() && resolution == lines.end()) return std::nullopt;
  if (line == lines.end()) throw InputError("is truncated before NrOfConditions. Copy it again.");
  const std::string unit = resolution == lines.end() ? "volumes" : value_of(*resolution);
  if (!unit.starts_with("vol") && !unit.starts_with("ms") && !unit.starts_with("sec")) {
    throw InputError("line {}: the resolution of time is unknown. Write Volumes or msec.",
                     resolution->number);
  }
  const auto next = [&]() -> const TextLine& {
    if (++line == lines.end())
      throw InputError("ends before its last condition does. Copy it again.");
    return *line;
  };
  const auto next_numbers = [&](std::size_t count) {
    auto numbers = numbers_on(next().text);
    if (numbers.size() < count)
      throw InputError("line {} should hold {} numbers. Check the condition's count of intervals.",
                       line->number, count);
    return numbers;
  };

  std::vector<Event> events;
  for (auto left = std::llround(parse_number(value_of(*line)).value_or(0)); left > 0; --left) {
    const std::string name = next().text;
    for (auto count = std::llround(next_numbers(1)[0]); count > 0; --count) {
      const auto span = next_numbers(2);
      const double per_second = unit.starts_with("ms") ? 1000 : 1;
      events.push_back(unit.starts_with("vol")
                           ? volume_block(span[0], span[1], file, name)
                           : Event{span[0] / per_second, (span[1] - span[0]) / per_second, name});
      about(fmt::format("line {}", line->number), [&] { check_event(events.back()); });
    }
    const bool has_colour =
        line + 1 != lines.end() && boost::istarts_with((line + 1)->text, "Color");
    if (has_colour) ++line;
  }
  if (line + 1 != lines.end() && !(line + 1)->text.starts_with('#')) {
    throw InputError(
        "line {} comes after the last condition. Check NrOfConditions and the counts of intervals.",
        (line + 1)->number);
  }
  return Events{{}, events};
}

std::optional<Events> parse_opennft_events(const std::string& text, const EventsFile& file) {
  if (!trim(text).starts_with('{')) return std::nullopt;
  google::protobuf::Struct protocol;
  parse_json(text, protocol);
  const auto field = [](const google::protobuf::Struct& object, std::string_view name) {
    for (const auto& [key, value] : object.fields()) {
      if (boost::iequals(key, name)) return value;
    }
    throw InputError("is not an OpenNFT protocol: \"{}\" is missing. Give the run's events.", name);
  };
  // MATLAB writes a list of one as the item itself.
  const auto items = [](const google::protobuf::Value& value, bool is_one) {
    return is_one ? std::vector{value}
                  : std::vector(value.list_value().values().begin(),
                                value.list_value().values().end());
  };
  const int discard_volumes = file.settings->run.discard_volumes;
  std::vector<Event> events;
  const auto conditions = field(protocol, "ConditionIndex");
  for (const auto& condition : items(conditions, conditions.has_struct_value())) {
    std::string name = trim(field(condition.struct_value(), "ConditionName").string_value());
    if (boost::iequals(name, "BAS")) name = kRestName;
    const auto blocks = field(condition.struct_value(), "OnOffsets");
    const auto& list = blocks.list_value();
    for (const auto& block :
         items(blocks, list.values_size() == 0 ? !blocks.has_list_value()
                                               : list.values(0).has_number_value())) {
      const auto& ends = block.list_value().values();
      if (ends.size() != 2 || !ends[0].has_number_value() || !ends[1].has_number_value()) {
        throw InputError(
            "the OnOffsets of \"{:.40}\" are not pairs of numbers. Write [[first, last], ...].",
            name);
      }
      // OpenNFT counts from the end of the volumes that it skips.
      events.push_back(volume_block(ends[0].number_value() + discard_volumes,
                                    ends[1].number_value() + discard_volumes, file, name));
      check_event(events.back());
    }
  }
  return Events{{}, events};
}

}  // namespace boldloop
