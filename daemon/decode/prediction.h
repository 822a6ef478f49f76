#pragma once

#include "decode/decoder.h"
#include "proto/feedback.pb.h"

namespace boldloop {

// Fills in all that the decoder knows of the volume that the prediction names. With a status of an
// aligned volume, that is the one which it has just decoded.
void describe_volume(const Decoder& decoder, Status status, pb::Prediction& prediction);

}  // namespace boldloop
