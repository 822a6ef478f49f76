#pragma once

#include <google/protobuf/message_lite.h>

#include <string>

namespace boldloop {

// How boldloop and boldloop-dicom talk over a stream socket: a length, and then the message.
// `buffer` is kept between calls. False if the other end is gone.
bool send_message(int socket, const google::protobuf::MessageLite& message, std::string& buffer);
bool receive_message(int socket, google::protobuf::MessageLite& message, std::string& buffer);

}  // namespace boldloop
