#include "base/json.h"

#include <google/protobuf/message.h>

#include <google/protobuf/util/json_util.h>

#include "base/error.h"

namespace boldloop {

void parse_json(const std::string& text, google::protobuf::Message& object) {
  if (!google::protobuf::util::JsonStringToMessage(text, &object).ok()) {
    throw InputError("is not a valid JSON object. Correct it.");
  }
}

std::string to_json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return json;
}

bool parse_body(const std::string& text, google::protobuf::Message& envelope) {
  constexpr std::string_view kStart = R"({"type":)";
  const std::size_t comma = text.find(',');
  if (!text.starts_with(kStart) || comma == std::string::npos) return false;
  envelope.Clear();
  const std::string nested = fmt::format(
      "{{{}:{{{}}}", text.substr(kStart.size(), comma - kStart.size()), text.substr(comma + 1));
  return google::protobuf::util::JsonStringToMessage(nested, &envelope).ok();
}

std::string body_to_json(const google::protobuf::Message& envelope) {
  const auto* reflection = envelope.GetReflection();
  const auto* body =
      reflection->GetOneofFieldDescriptor(envelope, envelope.GetDescriptor()->oneof_decl(0));
  return fmt::format(R"({{"type":"{}",{})", body->name(),
                     to_json(reflection->GetMessage(envelope, body)).substr(1));
}

}  // namespace boldloop
