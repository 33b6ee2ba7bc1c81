

// What is written, what is replaced, and what a written file gives away.
#include <cmath>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "data/array.hpp"
#include "data/dataset.hpp"
#include "data/formats/hdf5.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/stream.hpp"
#include "data/images.hpp"
#include "data/results/findings.hpp"
#include "data/results/json.hpp"
#include "data/sets.hpp"
#include "engine/report/render.hpp"
#include "gan/generator_file.hpp"
#include "oracle/referee/pixel_distance.hpp"
#include "oracle/scores/neighbours.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

namespace fs = std::filesystem;

/// The example's models, generator and some of its data, in a folder of their own.
Path own_examples() {
  Path folder = scratch() / "alice";
  fs::create_directory(folder);
  for (const char* name : {"original.onnx", "pruned.onnx", "generator.h5"})
    fs::copy(source_file("examples") / name, folder);
  fs::copy(split_data(), folder / "data");
  return folder;
}

Words diff_in(const Path& folder, const Words& more) {
  return with({"diff", folder / "original.onnx", folder / "pruned.onnx", "--data", folder / "data",
               "--generator", folder / "generator.h5", "-o", folder / "run"},
              more);
}

/// A run of the release that had format version 1, with its models.
Path released_run() {
  Path run = scratch();
  fs::copy(source_file("tests/stored/v1/run"), run);
  for (const char* name : {"original.onnx", "pruned.onnx"})
    fs::copy(source_file("examples") / name, run);
  return run;
}

/// How many of the images can be read back from a generator file.
std::ptrdiff_t images_in(const Path& generator, data::ImageView images) {
  const oracle::PixelDistance pixel_distance =
      gan::load_generator_file(generator).referee.pixel_distance;
  const Vector gaps =
      oracle::kth_distances(pixel_distance.embeddings(pixel_distance.crops(images)),
                            data::Hdf5Reader(generator).read_matrix("referee/real_sketches"), 1);
  return (gaps.array() < 0.1F * pixel_distance.radius()).count();
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("--resume replaces only what Faultline wrote") {
  for (const char* name : {"report.html", "summary.json", "model-1.ini", "unvetted.h5"}) {
    const Path run = scratch();
    const Path mine = written(run / name, "{\"verdict\": \"mine\"}");
    CHECK(refusal(example_diff(run, {})).find("--resume") == std::string::npos);
    CHECK_HAS(refusal(example_diff(run, {"--resume"})), name);
    CHECK_HAS(contents(mine), "mine");
  }
  const Path grid = written(scratch() / "gen.samples.png", "mine");
  CHECK_HAS(
      refusal({"train", "--data", split_data(), "--resume", "-o", grid.parent_path() / "gen.h5"}),
      "exists already");
}

TEST_CASE("a killed training is not started afresh unasked") {
  const Path file = scratch() / "gen.h5";
  const Path journal = Path(file).concat(".training");
  const Words words{"train", "--data", split_data(), "--time", "1h", "-o", file};
  Process first(with({located("program")}, words));
  REQUIRE(first.runs_until([&] { return exists(journal); }));
  first.send(SIGKILL);
  first.finish();
  const std::string before = contents(journal);
  CHECK_HAS(refusal({"train", "--data", split_data(), "--steps", "2", "-o", file}), "--resume");
  CHECK((contents(journal) == before));
}

TEST_CASE("results never land on the data") {
  const Path folder = own_examples();
  Words words = diff_in(folder, {"--force", "--queries", "10"});
  for (const Path& output : {folder / "data", folder / "data/", folder / "data/val"}) {
    words[8] = output;
    CHECK_HAS(refusal(words), "part of the data");
  }
  const Path data = folder / "data/train.npz";
  CHECK_HAS(refusal({"seeds", "--data", data, "-o", data, "--force"}), "also given as --data");
}

TEST_CASE("a run with a changed test split, or damaged findings, is not finished already") {
  const Path folder = own_examples();
  const Words words = diff_in(folder, {"--queries", "300", "--resume"});
  succeeded(words);
  const std::string findings = contents(folder / "run/findings.h5");
  written(folder / "run/findings.h5", findings.substr(0, findings.size() / 2));
  CHECK_HAS(refusal(words), "findings.h5");
  written(folder / "run/findings.h5", findings);
  saved(data::sample_of(example_images(), 500, Random(5)), folder / "data/test.npz");
  CHECK_HAS(refusal(words), "measures the models has changed");
}

TEST_CASE("a fuzzer stores no seed as it is, unless sources may be shown") {
  const data::Images training = data::load_dataset(split_data()).training().images;
  const auto stored_seeds = [&](const Words& more) {
    const Path run = scratch();
    succeeded(with({"fuzz", source_file("examples/sparse.onnx"), "--data", split_data(),
                    "--generator", source_file("examples/generator.h5"), "--method", "deeptest",
                    "--seed-count", "1000", "--queries", "2000", "-o", run},
                   more));
    const data::Images found = data::load_findings(run / "findings.h5").images;
    CHECK(found.count() > 0);
    return found.count() - data::rows_absent_from(found, training).size();
  };
  CHECK(stored_seeds({}) == 0);
  CHECK(stored_seeds({"--show-sources"}) > 0);
}

TEST_CASE("no result names its owner's folder or shows a training image, and a moved run replays") {
  const Path folder = own_examples();
  const Path run = folder / "run";
  const Path twin = written(folder / "new/original.onnx", contents(folder / "pruned.onnx"));
  const Words inputs{"--data", folder / "data", "--generator", folder / "generator.h5"};
  succeeded(diff_in(folder, {"--queries", "2500"}));
  succeeded({"check", twin, "--data", folder / "data", "-o", folder / "cards"});
  faultline(with({"gate", folder / "original.onnx", twin, "--suite", run, "--queries", "100", "-o",
                  folder / "gate"},
                 inputs));
  succeeded(with({"compare", twin, "--methods", "augment", "--repeats", "1", "--queries", "100",
                  "-o", folder / "methods"},
                 inputs));
  succeeded({"select", folder / "original.onnx", twin, "--data", folder / "data", "--train", run,
             "--samples", "100", "--features", "outputs", "--learn", "model", "-o",
             folder / "selector"});
  succeeded({"retrain", twin, "--data", folder / "data", "--add", run, "--steps", "10", "--rounds",
             "1", "--queries", "50", "-o", folder / "repaired.onnx"});
  int files = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    ++files;
    CHECK_MESSAGE(contents(entry).find("alice") == std::string::npos, entry.path());
  }
  CHECK(files > 50);
  for (const auto& [name, version] : {std::pair("gate/gate.json", 2),
                                      {"methods/compare.json", 1},
                                      {"repaired-report/retrain.json", 1}})
    CHECK(Json::parse(contents(folder / name))["format_version"] == version);

  const data::Images training = data::load_dataset(folder / "data").training().images;
  const auto shown = [&] {
    const std::string report = contents(run / "report.html");
    int count = 0;
    for (std::size_t row = 0; row < training.count(); ++row) {
      const std::string png = image_view(training[row], "")["base64"];
      count += report.find(png.substr(0, 200)) == std::string::npos ? 0 : 1;
    }
    return count;
  };
  CHECK(shown() == 0);
  succeeded(diff_in(folder, {"--queries", "500", "--show-sources", "--force"}));
  CHECK(shown() > 0);

  const Path moved = scratch() / "bob";
  fs::rename(folder, moved);
  CHECK(succeeded({"replay", moved / "run"})["passed"] == true);
  succeeded({"check", moved / "selector/selector.h5", moved / "cards/original.ini", "--data",
             moved / "data"});
  fs::rename(moved / "pruned.onnx", moved / "renamed.onnx");
  CHECK_HAS(refusal({"replay", moved / "run"}), "--model FILE");
  CHECK(succeeded({"replay", moved / "run", "--model", moved / "renamed.onnx"})["passed"] == true);
}

TEST_CASE("a generator, a run, a selector and a card of the first release open whole") {
  const Path run = released_run();
  const Words data{"--data", source_file("examples/fashion-mnist"), "--limit", "100"};
  const Json replayed = succeeded({"replay", run});
  CHECK((replayed["passed"] == true && replayed["findings"] == summary_in(run)["findings"]));
  CHECK(succeeded({"check", run / "card.ini", "--data", data[1]})["models"][0]["accuracy"] ==
        0.9033);

  const Path out = scratch();
  const auto are_near = [](const data::Array& a, const data::Array& b, float gap) {
    return std::ranges::equal(a.floats(), b.floats(),
                              [&](float x, float y) { return std::abs(x - y) <= gap; });
  };
  succeeded(with({"predict", run / "selector.h5", "-o", out / "p.npy"}, data));
  CHECK(are_near(data::read_npy(*data::open_stream(out / "p.npy")),
                 data::read_npy(*data::open_stream(run / "selector.npy")), 1e-4F));
  succeeded({"sample", run / "generator.h5", "-n", "10", "-o", out / "s.npz"});
  CHECK(are_near(npz_entry(out / "s.npz", "x"), npz_entry(run / "samples.npz", "x"), 1));
  CHECK(succeeded(with({"judge", "--generator", run / "generator.h5", "-o", out / "v.csv"},
                       data))["accepted"] == 50);

  CHECK_HAS(refusal(example_retrain(run / "pruned.onnx", run, {"-o", out / "new.onnx"})),
            "it is unreliable");
  succeeded({"review", run, "--answers", review_answers(run, 33, 0)});
  CHECK_HAS(contents(run / "report.html"), "The models disagree on 33 distinct");
}

TEST_CASE("an early generator's training images are taken out of every copy that is written") {
  const Path run = released_run();
  const Path old = run / "generator.h5";
  const Words data{"--data", source_file("examples/fashion-mnist"), "--limit", "1000"};
  const data::ImageView images = example_images().images.view().slice(0, 1000);
  CHECK(images_in(old, images) > 700);
  const Path out = scratch();
  succeeded(with({"train", "--from", old, "-o", out / "new.h5"}, data));
  CHECK(images_in(out / "new.h5", images) == 0);
  CHECK(succeeded(with({"judge", "--generator", out / "new.h5", "-o", out / "v.csv"},
                       data))["realistic"] > 930);
  succeeded(with({"fuzz", run / "pruned.onnx", "--generator", old, "--method", "nsga2",
                  "--tune-steps", "3", "--queries", "50", "-o", out / "run"},
                 data));
  CHECK(images_in(out / "run/generator.h5", images) == 0);
}

TEST_SUITE_END();

}  // namespace faultline::tests
