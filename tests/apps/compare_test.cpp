#include "data/formats/csv.hpp"
#include "data/formats/stream.hpp"
#include "data/results/findings.hpp"
#include "data/results/json.hpp"
#include "gan/generator_file.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("apps");

TEST_CASE("compare gives each method the same budget, and the runs that diff would make") {
  const Path folder = scratch();
  const Path preset = written(scratch() / "=<b>.ini", "[diff]\nmethod = drfuzz\ntime = 1h\n");
  Words words = example_diff(folder, {"--limit", "1500", "--queries", "700"});
  words[0] = "compare";
  const Json methods = succeeded(with(words, {"--methods", "augment:pose=mild,default", "--methods",
                                              preset, "--repeats", "2"}))["methods"];
  REQUIRE(methods.size() == 3);
  CHECK(methods[2]["runs"][0]["method"] == "drfuzz");
  const auto found = [&](int method, int run) {
    return methods[method]["runs"][run]["findings"].get<double>();
  };
  for (const Json& method : methods) CHECK(method["mean"]["queries"]["value"] == 700);
  CHECK(methods[1]["effect"]["ratio"].get<double>() ==
        doctest::Approx((found(1, 0) + found(1, 1)) / (found(0, 0) + found(0, 1))));
  CHECK(methods[1]["mean"]["kmnc"]["value"] > 0);
  const Path alone = scratch();
  succeeded(example_diff(alone, {"--limit", "1500", "--queries", "700", "--seed", "1"}));
  CHECK(data::load_findings(alone / "findings.h5").images ==
        data::load_findings(folder / "default-1/findings.h5").images);

  const auto rows =
      data::read_columns(data::open_stream(folder / "runs.csv"), {"name", "findings"});
  CHECK(std::stod(rows.at(3).cells[1]) == found(1, 1));
  CHECK(rows.at(5).cells[0] == "'=<b>.ini");
  CHECK(contents(folder / "report.html").find("<b>") == std::string::npos);

  words.emplace_back("--force");
  succeeded(with(words, {"--methods", written(scratch() / "own.ini",
                                              "[diff]\nmethod = nsga2\nvariant = latent\n")}));
  CHECK(Json::parse(contents(folder / "own.ini-0/summary.json"))["settings"]["variant"] ==
        "latent");
  CHECK_HAS(refusal(with(words, {"--methods", "augment:queries=9"})), "cannot set \"queries\"");
  CHECK_HAS(refusal(with(words, {"--methods", "augment,pgd"})), "pgd tests one model");
}

TEST_CASE("a fuzzer needs no generator, takes a saved queue, and keeps what the referee rejects") {
  const Path folder = scratch();
  const Path data = saved(bars(300), folder / "bars.npz");
  const Path queue = folder / "seeds.npz";
  const Json rows = succeeded(
      {"seeds", "--data", data, "--strategy", "dfuzzer-ib", "-n", "20", "-o", queue})["rows"];
  const Path model = saved(weak_model());
  const Words words{
      "fuzz",      model,         "--data",        data,  "--method",        "pgd",
      "--queries", "200",         "--train-steps", "100", "--keep-unvetted", "--force",
      "-o",        folder / "run"};
  const Json summary = succeeded(with(words, {"--seeds", queue}));
  CHECK_FALSE(gan::load_generator_file(folder / "run/generator.h5").generator);
  const data::Findings kept = data::load_findings(folder / "run/unvetted.h5");
  CHECK(summary["funnel"]["failing"].get<int>() - summary["funnel"]["labelled"].get<int>() >=
        kept.records.size());
  CHECK(std::ranges::all_of(kept.records, [&](const data::Finding& failure) {
    return std::ranges::count(rows, Json(failure.origin.source_row)) == 1;
  }));
  CHECK_HAS(contents(folder / "run/report.html"), "paper");

  succeeded({"export", folder / "run", "--unvetted", "--select", "deepgini", "--budget", "2%",
             "--model", model, "--data", data, "-o", folder / "top.npz"});
  succeeded({"export", folder / "run", "--unvetted", "--model", model, "--data", data, "-o",
             folder / "all.npz"});
  std::vector<float> all = npz_entry(folder / "all.npz", "deepgini").floats();
  std::ranges::sort(all, std::greater{});
  REQUIRE(all.size() > 6);
  all.resize(6);
  CHECK(std::ranges::is_permutation(all, npz_entry(folder / "top.npz", "deepgini").floats()));

  CHECK_HAS(
      refusal(with(words, {"--seeds", saved(bars(9, {12, 16, 1}, 3, 5), folder / "other.npz")})),
      "not one of the data's training images");
  written(model, as_black_box(contents(model)));
  CHECK_HAS(refusal(words), "none of the gradients that pgd needs");
}

TEST_CASE("deepxplore tests three models, and its run replays") {
  const Path run = scratch();
  const Path third = scratch() / "third.onnx";
  std::filesystem::copy(source_file("examples/pruned.onnx"), third);
  const Json summary = succeeded(
      example_diff(run, {third, "--method", "deepxplore", "--queries", "3000", "--limit", "1000"}));
  REQUIRE(summary["findings"] > 0);
  CHECK(summary["kinds"][0]["predictions"].size() == 3);
  CHECK(succeeded({"replay", run})["models"].size() == 3);
  CHECK_HAS(contents(run / "report.html"), ">C wrong");
}

TEST_SUITE_END();

}  // namespace faultline::tests
