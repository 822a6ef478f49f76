// What a script is told.
#pragma once

#include "decode/decoder.h"
#include "session/record/run_history.h"
#include "session/script/script_process.h"

namespace boldloop {

ScriptMessage begin_message(const RunHistory& run, const Model& model, bool is_replay);
// Of the volume that the decoder has just decoded.
ScriptMessage volume_message(const Decoder& decoder, const pb::Prediction& prediction);
ScriptMessage end_message(bool is_replay);

void describe_voxels(const Model& model, pb::ScriptRun& run);

// Has the program keep the message, and not call the script.
void withhold_call(ScriptMessage& message);

// The last line of an error, which is the one that names it.
std::string gist_of(const std::string& error);

}  // namespace boldloop
