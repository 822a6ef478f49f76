#include "base/settings.h"

#include "base/text.h"
#include "tests/support.h"

namespace boldloop {

TEST(Settings, PrintedConfigurationReadsBack) {
  const Settings changed =
      with({}, {parse_assignment("svm.kernel=RBF"), parse_assignment("svm.c=[4, 0.5]"),
                parse_assignment("preprocess.motion = False")});
  const Settings read = with({}, read_config(scratch_file("a.toml", describe_settings(changed))));
  EXPECT_EQ(read.svm.kernel, "rbf");
  EXPECT_THAT(read.svm.c, testing::ElementsAre(4, 0.5));
  EXPECT_FALSE(read.preprocess.motion);
  EXPECT_EQ(model_settings(read), model_settings(changed));
}

TEST(Settings, RefusesWhatItCannotUse) {
  for (const auto& [text, words] :
       std::map<std::string, std::string>{{"labels.lags=4", "labels.lag_s"},
                                          {"labels.lag_s", "key=value"},
                                          {"labels.lag_s=4,5", "decimal point"},
                                          {"labels.lag_s=nan", "from 0 to 30"},
                                          {"labels.lag_s=true", "from 0 to 30"},
                                          {"run.discard_volumes=1.5", "whole number"},
                                          {"preprocess.motion=2", "true or false"},
                                          {"svm.kernel=poly", "linear, rbf, auto"}}) {
    EXPECT_THAT([&] { parse_assignment(text); }, is_refused_with(words)) << text;
  }
  EXPECT_THAT([] { read_config(scratch_file("b.toml", "[svm]\n\nkernal = 'rbf'")); },
              is_refused_with("b.toml: line 3: there is no key \"svm.kernal\""));
}

TEST(Settings, AModelKeepsWhatTrainingFixed) {
  const Settings trained = with({}, {{"preprocess.fwhm_mm", "6"}, {"labels.lag_s", "5"}});
  EXPECT_EQ(over_model(trained, {}).labels.lag_s, 5);
  EXPECT_EQ(over_model(trained, {parse_assignment("labels.lag_s=2")}).labels.lag_s, 2);
  EXPECT_EQ(over_model(trained, {parse_assignment("preprocess.fwhm_mm=6.0")}).preprocess.fwhm_mm,
            6);
  EXPECT_THAT([&] { over_model(trained, {parse_assignment("preprocess.fwhm_mm=8")}); },
              is_refused_with("trained with preprocess.fwhm_mm = 6"));
}

TEST(Text, ACellIsNeverAFormula) {
  EXPECT_EQ(tsv_cell("=SUM(A1)"), "'=SUM(A1)");
  EXPECT_EQ(tsv_cell("\"=1\""), "\"\"\"=1\"\"\"");
  EXPECT_EQ(tsv_cell("-1"), "-1");
}

TEST(AtomicFile, LeavesTheOldFileUntilCommitted) {
  const Path path = scratch_file("kept", "old");
  AtomicFile(path).write("abandoned");
  AtomicFile file(path);
  file.write("new");
  EXPECT_EQ(read_file(path, 9), "old");
  file.commit();
  EXPECT_EQ(read_file(path, 9), "new");
}

}  // namespace boldloop
