#include <fmt/format.h>

#include <cmath>

#include "data/dataset.hpp"
#include "data/formats/csv.hpp"
#include "data/formats/stream.hpp"
#include "data/images.hpp"
#include "data/results/findings.hpp"
#include "data/results/json.hpp"
#include "data/results/review.hpp"
#include "data/transforms.hpp"
#include "oracle/scores/distribution.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// Confirms findings 0 and 1, gives finding 2 another label, and rejects 3.
Path answers_for(const data::Findings& findings) {
  const auto label = [&](int row) { return findings.records.at(row).label; };
  return written(
      scratch() / "answers.csv",
      data::review_text(
          {{0, label(0)}, {1, label(1)}, {2, (label(2) + 1) % 10}, {3, data::kUnrecognisable}},
          findings));
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("replay repeats a run, names what changed, and tests other models") {
  const Path run = copied_run();
  const Json summary = summary_in(run);
  const Json again = succeeded({"replay", run});
  const int wrong = summary["faults"]["only"][1].get<int>() + summary["faults"]["both"].get<int>();
  CHECK(again["models"][1]["wrong"] == wrong);
  CHECK(again["models"][1]["differences"].empty());

  const Reply other = faultline({"replay", run, source_file("examples/pruned.onnx"), "--json"});
  CHECK((other.status == 1 && other.json()["models"][0]["wrong"] == wrong));

  written(run / "model-2.ini", contents(run / "model-1.ini"));
  const Reply changed = faultline({"replay", run});
  CHECK(changed.status == 1);
  CHECK_HAS(changed.out, "Changed since then: the file");
  written(run / "model-2.ini", "command = touch ran");
  CHECK_HAS(refusal({"replay", run}), "it runs a command");
  CHECK_FALSE(std::filesystem::exists(run / "ran"));
  CHECK_HAS(refusal({"replay", scratch()}), "not a run");
}

TEST_CASE("a person's answers override the referee in the report and in exports") {
  const Path run = copied_run();
  const data::Findings findings = data::load_findings(run / "findings.h5");
  const std::size_t count = findings.records.size();
  for (int twice = 0; twice < 2; ++twice)
    CHECK(succeeded({"review", run, "--answers", answers_for(findings)})["confirmed_share"] == 0.5);
  const std::string report = contents(run / "report.html");
  CHECK_HAS(report, "50% ± 35 of findings confirmed by a person");
  CHECK(report.find("by a person (") == report.rfind("by a person ("));
  CHECK(succeeded({"replay", run})["usable"] == count - 1);

  const Path out = scratch();
  succeeded({"export", run, "-o", out / "all.npz"});
  const data::ImageSet all = data::load_dataset(out / "all.npz").measuring();
  REQUIRE(all.count() == count - 1);
  CHECK(all.labels[2] == (findings.records[2].label + 1) % 10);
  CHECK(std::ranges::equal(all.images[3].pixels, findings.images[4].pixels));

  succeeded({"export", run, "-o", out / "png"});
  CHECK_HAS(refusal({"export", run, "-o", out / "png"}), "--force");
  const Path mine = written(out / "png/notes.txt", "mine");
  succeeded({"export", run, "-o", out / "png", "--force", "--verdict", "relabelled"});
  const data::Dataset pictures = data::load_dataset(out / "png");
  CHECK(pictures.class_names == findings.class_names);
  CHECK(pictures.measuring().labels == std::vector{all.labels[2]});
  CHECK(std::ranges::equal(pictures.measuring().images.pixels, findings.images[2].pixels));
  CHECK(contents(mine) == "mine");

  CHECK_HAS(refusal({"review", run, "--answers",
                     written(out / "a.csv", "finding,image,answer\n0,h123,1")}),
            "line 2: this run has no finding");
  succeeded(example_diff(run, {"--queries", "100", "--force"}));
  CHECK((std::filesystem::exists(run / "review-1.old.csv") &&
         !std::filesystem::exists(run / "review.csv")));
}

TEST_CASE("export filters by kind and by model") {
  const Path run = copied_run();
  const Json summary = summary_in(run);
  const Json& kind = summary["kinds"][0];
  const auto exported = [&](const char* option, const std::string& value) {
    return succeeded({"export", run, "-o", scratch() / "a.npz", option, value})["images"];
  };
  CHECK(exported(
            "--kind",
            fmt::format("{}:{}:{}",
                        summary["data"]["class_names"][kind["label"].get<int>()].get<std::string>(),
                        kind["predictions"][0].dump(), kind["predictions"][1].dump())) ==
        kind["count"]);
  CHECK(exported("--wrong", "1") ==
        summary["faults"]["only"][0].get<int>() + summary["faults"]["both"].get<int>());
  CHECK_HAS(refusal({"export", run, "-o", scratch() / "a.npz", "--kind", "Hat"}),
            "no class \"Hat\"");
  CHECK(data::csv_cell("=1+\"2\"") == "\"'=1+\"\"2\"\"\"");
}

TEST_CASE("judge agrees with a run, and follows its strictness and a user's referee") {
  const Path run = copied_run();
  const Words words = example_diff(run, {});
  const Path csv = scratch() / "v.csv";
  const Words judge{"judge", "--generator", words[6], "--data", run, "-o", csv, "--force"};
  const data::Findings findings = data::load_findings(run / "findings.h5");
  CHECK(succeeded(judge)["accepted"] == findings.records.size());
  const auto labels = [&] { return data::read_columns(data::open_stream(csv), {"label"}); };
  CHECK(std::ranges::equal(labels(), findings.records, [](const auto& row, const auto& finding) {
    return row.cells[0] == std::to_string(finding.label);
  }));
  CHECK(succeeded(with(judge, {"--strictness", "3"}))["accepted"] < findings.records.size());

  succeeded(with(judge, {"--referee", words[2], "--real", words[4]}));
  CHECK(std::ranges::equal(labels(), findings.records, [](const auto& row, const auto& finding) {
    return row.cells[0] == std::to_string(finding.predictions[1]);
  }));
  CHECK_HAS(refusal(example_diff(scratch(), {"--referee", words[1]})),
            "answers as the tested model");
  const Json own = succeeded(
      example_fuzz(scratch(), {"--referee", words[1], "--method", "augment", "--queries", "500"}));
  CHECK(own["referee"]["model"] == "original.onnx");
  CHECK(own["referee"]["accuracy"] != summary_in(run)["referee"]["accuracy"]);
}

TEST_CASE("score compares a set with real images, and those with each other") {
  const Path folder = scratch();
  const Path real = saved(bars(600), folder / "real.npz");
  const data::ImageSet fresh = bars(150, {12, 16, 1}, 3, 5);
  const Json scores = succeeded({"score", saved(fresh, folder / "fresh.npz"), "--real", real});
  CHECK(scores["frechet"].get<double>() ==
        doctest::Approx(oracle::frechet_distance(data::to_planar(fresh.images),
                                                 data::to_planar(bars(600).images))));
  CHECK(scores["real"]["images"] == 150);
  CHECK(std::abs(scores["precision"].get<double>() - scores["real"]["precision"].get<double>()) <
        0.15);
  CHECK(scores["classes"].size() == 3);
  CHECK_FALSE(scores.contains("fid"));

  const Json copied = succeeded({"score", saved(bars(30), folder / "copied.npz"), "--real", real,
                                 "--features", saved(trained_on(bars(300))), "--layer", "2"});
  CHECK((copied["copies"] == 1 && copied["ssim"] > 0.999999 && scores["copies"] < 0.6));
  CHECK_HAS(copied["features"], "layer 2 pool");
  CHECK_HAS(refusal({"score", saved(bars(1), folder / "one.npz"), "--real", real}), "at least two");
  CHECK_HAS(refusal({"score", real, "--real", real, "--inception"}), "not 2,048 features");
}

TEST_SUITE_END();

}  // namespace faultline::tests
