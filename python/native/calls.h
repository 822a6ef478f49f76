#pragma once

#include <list>

#include "library/decoding.h"
#include "proto/library.pb.h"

namespace boldloop {

struct HeldModel {
  Model model;
  std::string name;
};

// A run that takes one volume at a time.
struct HeldRun {
  HeldRun(DecodingInputs its_inputs, DecoderOptions options)
      : inputs(std::move(its_inputs)), decoder(inputs.make_decoder(options)) {}

  DecodingInputs inputs;
  Decoder decoder;
  int next_volume = 0;
  std::string room;  // For a volume whose voxels are not in order.
};

// What a call gives. Python holds on to it for as long as it uses the object or the images in it.
struct Result {
  pb::LibraryReply reply;
  std::string json;
  std::unique_ptr<HeldModel> model;
  std::unique_ptr<HeldRun> run;
  std::list<std::string> buffers;
};

// `subject` is the result of an earlier call, for a call that is about its model or run.
void carry_out(const pb::LibraryRequest& request, Result* subject, Result& result);

}  // namespace boldloop
