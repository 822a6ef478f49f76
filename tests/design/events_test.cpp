#include "design/events.h"

#include "tests/support.h"

namespace boldloop {
namespace {

std::string events_read_from(std::string_view bytes) {
  return to_tsv(read_events({scratch_file("events.txt", bytes)}, 2, {}));
}

}  // namespace

TEST(Events, ReadAsPeopleSaveThem) {
  const std::string clean = "onset\tduration\ttrial_type\n1.5\t10\tface\n20\t10.25\thouse\n";
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& saved : std::vector<std::string>{
           clean, utf16, "\xef\xbb\xbf" + clean,
           "Onset;Duration;Trial Type\r\n1,5;10;face\r\n;;\r\n20;10,25;house",
           "Onset list\n\ntrial_type,onset,duration\n\"house\",20,10.25\n face ,\"1,5\",10\n",
           "onset  duration  trial_type\r1.5    10   face\r20   10.25  house\rn/a n/a missed\r"}) {
    EXPECT_EQ(events_read_from(saved), clean) << saved;
  }
}

TEST(Events, RefusalsNameTheLineAndCause) {
  for (const auto& [saved, words] : std::map<std::string, std::string>{
           {"onset,duration,trial_type\n\n1,5,10,face\n", "line 3 has 4 cells"},
           {"onset\tduration\ttrial_type\n1\tlong\tface\n", "line 2: the duration \"long\""},
           {"onset\tduration\ttrial_type\n1\t-2\tface\n", "negative"},
           {"onset\tduration\ttrial_type\n1\t2\tb\xe2timent\n", "UTF-8"},
           {"onset\tduration\n1\t2\n", "no \"trial_type\" column"},
           {"onset\tduration\ttrial_type\n", "no events"},
           {"", "no header"}}) {
    EXPECT_THAT([&] { events_read_from(saved); }, is_refused_with(words)) << saved;
  }
}

}  // namespace boldloop
