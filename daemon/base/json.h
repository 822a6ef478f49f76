#pragma once

#include <string>

namespace google::protobuf {
class Message;
}

namespace boldloop {

// One line, with fields spelt as in the .proto file and zeros kept.
std::string to_json(const google::protobuf::Message& message);

// The body of a message that is a single oneof, with the body's name added as "type".
std::string body_to_json(const google::protobuf::Message& envelope);

}  // namespace boldloop
