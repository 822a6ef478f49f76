#include "base/json.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/message_differencer.h>

#include "proto/feedback.pb.h"
#include "tests/support.h"

namespace boldloop {

TEST(Json, TheTypeComesBeforeTheBodysFields) {
  pb::Feedback message;
  message.mutable_notice()->set_status("a \"b\"");
  EXPECT_EQ(body_to_json(message), R"({"type":"notice","status":"a \"b\"","detail":""})");
}

TEST(Json, ATagMayStandAlone) {
  EXPECT_EQ(to_json({"found", false}, google::protobuf::Empty()), R"({"found":false})");
  EXPECT_EQ(to_json({"found", true}, google::protobuf::Empty()), R"({"found":true})");
}

TEST(Json, EachBodyIsReadBackAsItself) {
  std::array<pb::Feedback, 4> messages;
  (*messages[0].mutable_prediction()->mutable_probabilities())["face"] = 1.0 / 3;
  messages[0].mutable_prediction()->set_feedback(0);
  messages[1].mutable_summary()->mutable_latency_ms()->set_p99(2);
  messages[2].mutable_notice()->set_status("stalled");  // A prediction has these fields too.
  messages[3].mutable_model()->add_classes("face");
  pb::Feedback read;
  for (const pb::Feedback& message : messages) {
    ASSERT_TRUE(parse_body(body_to_json(message) + "\n", read));
    EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(read, message));
  }
}

TEST(Json, OtherLinesAreNoBody) {
  for (const char* line : {"", "{}", R"({"status":"a"})", R"({"type":"reply","error":"a"})",
                           R"({"type":"notice","volume":1})", R"({"type":"notice","status":)"}) {
    pb::Feedback read;
    EXPECT_FALSE(parse_body(line, read)) << line;
    EXPECT_EQ(read.body_case(), pb::Feedback::BODY_NOT_SET) << line;
  }
}

TEST(Json, AFileIsIndentedAndSorted) {
  google::protobuf::Struct object;
  parse_json(R"({"d": 0, "b": [0.1], "c": "\"", "a": 2})", object);
  EXPECT_EQ(to_json_file(object), R"({
 "a": 2,
 "b": [
  0.1
 ],
 "c": "\"",
 "d": 0
}
)");
}

}  // namespace boldloop
