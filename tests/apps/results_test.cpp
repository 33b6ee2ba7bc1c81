

// Inputs on which a careless reading gives a wrong result, and no error.
#include <fmt/format.h>

#include "core/random.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/stream.hpp"
#include "data/formats/zip.hpp"
#include "data/images.hpp"
#include "data/results/json.hpp"
#include "data/sets.hpp"
#include "engine/engine.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/graph/graph.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

using oracle::Graph;
using oracle::Op;
using oracle::Value;

Json checked_against_original(const Path& model, const Words& more = {}) {
  return succeeded(
      with({"check", source_file("examples/original.onnx"), model, "--data", split_data()}, more));
}

/// By how many of the 2,000 images the second model is the less accurate.
double lost_images(const Json& result) {
  return std::round(2000 * (result["models"][0]["accuracy"].get<double>() -
                            result["models"][1]["accuracy"].get<double>()));
}

int net_flips(const Json& result) {
  return result["flips"][0]["only_second_wrong"].get<int>() -
         result["flips"][0]["only_first_wrong"].get<int>();
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("a model whose logits are capped loses by its ties") {
  const Path capped =
      changed_example([](Graph& graph, Value x) { return graph.apply(Op::clip, x, -1e9F, 0); });
  const Json result = checked_against_original(capped);
  CHECK(lost_images(result) > 100);
  CHECK(net_flips(result) == lost_images(result));
  CHECK(result["flips"][0]["ties"] >= lost_images(result));
  const Json ranked = succeeded({"select", capped, source_file("examples/original.onnx"), "--data",
                                 split_data(), "--samples", "100"});
  CHECK(ranked["sets"][0]["models"][0]["rank"] == 2);
  Words words = example_diff(scratch(), {"--queries", "500"});
  words[2] = capped;
  CHECK(succeeded(words)["findings"] > 0);
}

TEST_CASE("NaN is a wrong answer, and no reason for another scaling") {
  // The root of a negative number, for each image whose first logit is large.
  const Path broken = changed_example([](Graph& graph, Value x) {
    const Value root =
        graph.apply(Op::sqrt, graph.affine(oracle::sliced(graph, x, 0, 0, 1, 1), -1, 4));
    return graph.combine(Op::add, x, graph.affine(root, 0, 0));
  });
  const Json result = checked_against_original(broken);
  CHECK(result["models"][1]["preprocessing"] == "x/255");
  CHECK(result["models"][1]["not_a_number"] > 100);
  CHECK((net_flips(result) == lost_images(result) && result["flips"][0]["only_first_wrong"] == 0));
  CHECK_HAS(result["warnings"].dump(), "answers NaN");
  const Path run = scratch();
  Words words = example_diff(run, {"--queries", "500"});
  words[2] = broken;
  CHECK(succeeded(words)["kinds"][0]["predictions"][1] == -1);
  CHECK_HAS(contents(run / "report.html"), "no class");
  CHECK(succeeded({"replay", run})["passed"] == true);
}

TEST_CASE("swapped outputs are a difference between two models, until a user states them") {
  const Path cards = scratch();
  const Path model = changed_example(swapped);
  CHECK(lost_images(checked_against_original(model)) > 300);
  CHECK(lost_images(succeeded({"check", model, source_file("examples/original.onnx"), "--data",
                               split_data()})) < -300);
  const auto wrong_findings = [](const Path& other) {
    return faultline({"replay", example_run(), other, "--json"}).json()["models"][0]["wrong"];
  };
  CHECK(wrong_findings(model) > wrong_findings(changed_example({})));
  succeeded({"check", model, "--data", split_data(), "-o", cards / "guessed.ini"});
  CHECK(lost_images(checked_against_original(cards / "guessed.ini")) > 300);
  const std::string card = contents(cards / "guessed.ini");
  CHECK(lost_images(checked_against_original(
            written(cards / "stated.ini", card.substr(0, card.find("guessed ="))))) == 0);
}

TEST_CASE("an output that is no class of the data is a wrong answer, unless the card ignores it") {
  const Path data = scratch();
  std::vector<std::size_t> rows = example_images().rows_by_class(10)[0];
  std::ranges::copy(example_images().rows_by_class(10)[1], std::back_inserter(rows));
  saved(example_images().select(rows), data / "two.npz");
  const Path model = source_file("examples/original.onnx");
  succeeded({"predict", model, "--data", data / "two.npz", "--raw", "-o", data / "raw.npy"});
  const std::vector<float> raw = data::read_npy(*data::open_stream(data / "raw.npy")).floats();
  double right = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto scores = std::span(raw).subspan(10 * row, 10);
    right += std::ranges::max_element(scores) - scores.begin() == (row < 1000 ? 0 : 1) ? 1 : 0;
  }
  const auto accuracy = [&](const char* more) {
    const Path card = written(data / "card.ini",
                              fmt::format("path = {}\nlabels = 0, 1\n{}", model.native(), more));
    return succeeded({"check", card, "--data", data / "two.npz"})["models"][0]["accuracy"]
        .get<double>();
  };
  CHECK(accuracy("") == doctest::Approx(right / 2000));
  CHECK(accuracy("other_outputs = ignore") > right / 2000 + 0.03);
}

TEST_CASE("frames of a video count as their pictures, and that is said") {
  const Path video = saved(as_frames(data::sample_of(example_images(), 60, Random(3)), 30, 3),
                           scratch() / "video.npz");
  const Reply reply = faultline({"check", source_file("examples/original.onnx"),
                                 changed_example(leaning(6, 2.5F)), "--data", video});
  CHECK_HAS(reply.out, "Neither is clearly more accurate");
  CHECK_HAS(reply.out, "are near duplicates");
}

TEST_CASE("a generator with two classes in another order is refused") {
  data::ImageSet set = data::sample_of(example_images(), 1000, Random(0));
  for (int& label : set.labels) label = label < 2 ? 1 - label : label;
  CHECK_HAS(
      refusal({"judge", "--generator", source_file("examples/generator.h5"), "--data", split_data(),
               "--real", saved(set, scratch() / "swapped.npz"), "-o", scratch() / "v.csv"}),
      "classes in another order");
}

TEST_CASE("predict labels a test split that has no labels") {
  const data::ImageSet train = data::sample_of(example_images(), 200, Random(0));
  const data::ImageSet test = data::sample_of(example_images(), 30, Random(1));
  const Path data = written(scratch() / "data.npz",
                            data::encode_zip({{"x_train.npy", data::encode_npy(train.images)},
                                              {"y_train.npy", data::encode_npy(train.labels)},
                                              {"x_test.npy", data::encode_npy(test.images)}}));
  const Path model = changed_example({});
  const Json result = succeeded({"predict", model, "--data", data, "-o", scratch() / "p.npy"});
  CHECK((result["images"] == 30 && result["split"] == "test" && result["accuracy"].is_null()));
  CHECK_HAS(succeeded({"check", model, "--data", data})["notes"].dump(), "has no labels");
}

TEST_CASE("a title above a class list is named") {
  const Path names =
      written(scratch() / "names.txt", "Our garments\na\nb\nc\nd\ne\nf\ng\nh\ni\nj\n");
  CHECK_HAS(refusal({"check", source_file("examples/original.onnx"), "--data", split_data(),
                     "--class-names", names}),
            "\"Our garments\"");
}

TEST_CASE("a review overrules the referee wherever a run is read") {
  const Path run = copied_run();
  const std::size_t findings = summary_in(run)["findings"];
  succeeded({"review", run, "--answers", review_answers(run, 12, 8)});
  CHECK(summary_in(run)["reliable"] == false);
  CHECK_HAS(contents(run / "report.html"), "Unreliable");
  const Path model = source_file("examples/pruned.onnx");
  CHECK(succeeded({"predict", model, "--data", run, "-o", scratch() / "p.npy"})["images"] ==
        findings - 8);
  CHECK(read_faults(run).size() == findings - 8);
  CHECK_HAS(refusal(example_retrain(model, run, {"-o", scratch() / "new.onnx"})),
            "only the 12 findings");

  const Json extended = succeeded(example_diff(run, {"--queries", "4200", "--resume"}));
  CHECK((extended["review"]["reviewed"] == 20 && extended["reliable"] == false));
  CHECK_HAS(contents(run / "report.html"), "confirmed by a person");
  succeeded({"review", run, "--answers", review_answers(run, 40, 0)});
  CHECK(summary_in(run)["reliable"] == true);
}

TEST_CASE("preprocessing is never guessed from findings") {
  const Path run = scratch();
  std::filesystem::copy(example_run() / "findings.h5", run);
  const Path model = changed_example({});
  CHECK_HAS(refusal({"replay", run, model}), "--data");
  CHECK(faultline({"replay", run, model, "--data", split_data()}).status == 1);
}

TEST_CASE("a score is not lowered by a set's mix of classes") {
  const auto members = example_images().rows_by_class(10);
  std::vector<std::size_t> rows(members[1].end() - 300, members[1].end());
  rows.insert(rows.end(), members[8].end() - 100, members[8].end());
  const Json scores =
      succeeded({"score", saved(example_images().select(rows), scratch() / "set.npz"), "--real",
                 split_data(), "--generator", source_file("examples/generator.h5")});
  CHECK(scores["frechet"] < 2 * scores["real"]["frechet"].get<double>());
}

TEST_CASE("a short --time measures the models on a sample") {
  const Json summary = succeeded(example_diff(scratch(), {"--time", "0.01s", "--black-box"}));
  CHECK(summary["data"]["images"] < 10'000);
  CHECK_HAS(summary["notes"].dump(), "To keep within --time");
}

TEST_SUITE_END();

}  // namespace faultline::tests
