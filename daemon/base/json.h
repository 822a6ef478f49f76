#pragma once

#include <string>
#include <variant>

namespace google::protobuf {
class Message;
class Struct;
}  // namespace google::protobuf

namespace boldloop {

// Refuses text that is not one JSON object with the fields of `object`.
void parse_json(const std::string& text, google::protobuf::Message& object);

// One line, with fields spelt as in the .proto file and zeros kept.
std::string to_json(const google::protobuf::Message& message);

// A field that a message's JSON has in front of its own.
struct JsonTag {
  std::string key;
  std::variant<bool, std::string> value;
};
std::string to_json(const JsonTag& tag, const google::protobuf::Message& message);

// Indented, with its keys in order and a line break at its end.
std::string to_json_file(const google::protobuf::Struct& object);

// The reverse of body_to_json(). False if the text is no such line.
bool parse_body(const std::string& text, google::protobuf::Message& envelope);

// The body of a message that is a single oneof, with the body's name added as "type".
std::string body_to_json(const google::protobuf::Message& envelope);

}  // namespace boldloop
