#include "session/script/script_line.h"

#include <google/protobuf/util/message_differencer.h>

#include "base/json.h"
#include "tests/support.h"

namespace boldloop {
namespace {

TEST(ScriptLine, HasEveryFieldOfAVolumeAsTheSchemaSpellsIt) {
  pb::ScriptRequest request, read;
  ASSERT_TRUE(parse_body(R"({"type": "volume", "volume": 7, "time_s": 1e-7, "event": "a\"\n\\",
      "target": "é", "regions": [-0.1, 1e30], "probabilities": {"{}": 0.25, "b": 0.75},
      "value": 0, "label_value": 3, "voxel_count": 9, "calls": true, "is_replay": true})",
                         request));
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  pb::ScriptVolume::GetReflection()->ListFields(request.volume(), &fields);
  EXPECT_EQ(std::ssize(fields), pb::ScriptVolume::descriptor()->field_count());
  ASSERT_TRUE(parse_body(line_of(request), read));
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(request, read));
  request.mutable_volume()->Clear();
  EXPECT_EQ(line_of(request), body_to_json(request));
}

}  // namespace
}  // namespace boldloop
