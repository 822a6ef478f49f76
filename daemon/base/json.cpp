#include "base/json.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/type.pb.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <algorithm>

#include "base/error.h"

namespace boldloop {
namespace {

namespace protobuf = google::protobuf;

constexpr std::string_view kTypeHost = "type.googleapis.com";

protobuf::util::TypeResolver& compiled_types() {
  // Never deleted, since a sink's thread may still write while the program ends.
  static auto* const types = protobuf::util::NewTypeResolverForDescriptorPool(
      std::string(kTypeHost), protobuf::DescriptorPool::generated_pool());
  return *types;
}

std::string type_url(const protobuf::Message& message) {
  return fmt::format("{}/{}", kTypeHost, message.GetDescriptor()->full_name());
}

// A message's type with a tag as one more field. The library then reads and writes both in one
// pass and in order; going through a Struct would take three, and lose the order.
class TaggedType final : public protobuf::util::TypeResolver {
 public:
  TaggedType(const JsonTag& tag, const protobuf::Message& message) : url(type_url(message)) {
    constexpr int kUnusedNumber = protobuf::FieldDescriptor::kMaxNumber;
    field_.set_name(tag.key);
    field_.set_json_name(tag.key);
    field_.set_number(kUnusedNumber);
    field_.set_cardinality(protobuf::Field::CARDINALITY_OPTIONAL);
    protobuf::UnknownFieldSet value;
    if (const auto* text = std::get_if<std::string>(&tag.value)) {
      field_.set_kind(protobuf::Field::TYPE_STRING);
      value.AddLengthDelimited(kUnusedNumber, *text);
    } else {
      field_.set_kind(protobuf::Field::TYPE_BOOL);
      value.AddVarint(kUnusedNumber, static_cast<std::uint64_t>(std::get<bool>(tag.value)));
    }
    value.SerializeToString(&tag_bytes);
  }

  protobuf::util::Status ResolveMessageType(const std::string& wanted,
                                            protobuf::Type* type) override {
    auto status = compiled_types().ResolveMessageType(wanted, type);
    if (wanted == url) {
      auto& fields = *type->mutable_fields();
      *fields.Add() = field_;
      std::rotate(fields.pointer_begin(), fields.pointer_end() - 1, fields.pointer_end());
    }
    return status;
  }

  protobuf::util::Status ResolveEnumType(const std::string& wanted, protobuf::Enum* type) override {
    return compiled_types().ResolveEnumType(wanted, type);
  }

  std::string url;
  std::string tag_bytes;  // In front of the message's own, they make one of this type.

 private:
  protobuf::Field field_;
};

protobuf::util::JsonPrintOptions print_options() {
  protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  return options;
}

std::string bytes_to_json(protobuf::util::TypeResolver& types, const std::string& url,
                          const std::string& bytes,
                          const protobuf::util::JsonPrintOptions& options = print_options()) {
  std::string json;
  const auto status = protobuf::util::BinaryToJsonString(&types, url, bytes, &json, options);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return json;
}

// Otherwise a map's keys come in another order each time.
std::string bytes_with_sorted_keys(const protobuf::Message& message) {
  std::string bytes;
  {
    protobuf::io::StringOutputStream stream(&bytes);
    protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&coded);
  }
  return bytes;
}

}  // namespace

void parse_json(const std::string& text, protobuf::Message& object) {
  if (!protobuf::util::JsonStringToMessage(text, &object).ok()) {
    throw InputError("is not a valid JSON object. Correct it.");
  }
}

std::string to_json(const protobuf::Message& message) {
  return bytes_to_json(compiled_types(), type_url(message), message.SerializeAsString());
}

std::string to_json(const JsonTag& tag, const protobuf::Message& message) {
  TaggedType type(tag, message);
  return bytes_to_json(type, type.url, type.tag_bytes + message.SerializeAsString());
}

std::string to_json_file(const protobuf::Struct& object) {
  auto options = print_options();
  options.add_whitespace = true;
  return bytes_to_json(compiled_types(), type_url(object), bytes_with_sorted_keys(object), options);
}

bool parse_body(const std::string& text, protobuf::Message& envelope) {
  const auto* bodies = envelope.GetDescriptor()->oneof_decl(0);
  for (int i = 0; i < bodies->field_count(); ++i) {
    auto& body = *envelope.GetReflection()->MutableMessage(&envelope, bodies->field(i));
    TaggedType type({"type", bodies->field(i)->name()}, body);
    std::string bytes;
    if (protobuf::util::JsonToBinaryString(&type, type.url, text, &bytes).ok() &&
        bytes.starts_with(type.tag_bytes) &&
        body.ParseFromString(bytes.substr(type.tag_bytes.size())))
      return true;
  }
  envelope.Clear();
  return false;
}

std::string body_to_json(const protobuf::Message& envelope) {
  const auto* reflection = envelope.GetReflection();
  const auto* body =
      reflection->GetOneofFieldDescriptor(envelope, envelope.GetDescriptor()->oneof_decl(0));
  return to_json({"type", body->name()}, reflection->GetMessage(envelope, body));
}

}  // namespace boldloop
