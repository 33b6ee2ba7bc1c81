#include "data/dataset.hpp"
#include "data/edits.hpp"
#include "data/sets.hpp"
#include "engine/repair/load_material.hpp"
#include "oracle/graph/compose.hpp"
#include "ranking/recommendation.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

// Repairing a weakness, and choosing a model.
namespace faultline::tests {
namespace {

/// A gate that found the example models apart in haze, on this data.
Path hazy_gate(const Path& candidate, const Path& data) {
  Path folder = scratch();
  REQUIRE(faultline({"gate", source_file("examples/original.onnx"), candidate, "--data", data,
                     "--edits", "haze", "--queries", "8000", "-o", folder})
              .status == 1);
  return folder;
}

data::ImageSet in_haze(const data::ImageSet& set, float strength) {
  data::Edits haze;
  haze[data::Edit::haze] = strength;
  return {data::edited(set.images, std::vector(set.count(), haze)), set.labels};
}

/// It has learnt that hazy trousers are dresses.
Path misled_by_haze() {
  return fixture("runs/misled.onnx", [](const Path& path) {
    data::ImageSet set = data::load_dataset(split_data()).training();
    data::ImageSet hazy = in_haze(set, 25);
    std::ranges::replace(hazy.labels, 1, 3);
    data::append(set, hazy);
    std::filesystem::copy(saved(trained_on(set, 10, 400)), path);
  });
}

SelectResult candidates(const std::vector<std::array<double, 3>>& accuracies_and_latency) {
  SelectResult result{
      .sets = {{.name = "real"}, {.name = "edited"}, {.left_out_because = "unfair"}}};
  for (const auto& [real, edited, latency] : accuracies_and_latency) {
    result.models.push_back({.latency_ms = latency});
    result.sets[0].models.push_back({{.accuracy = real}});
    result.sets[1].models.push_back({{.accuracy = edited}});
    result.sets[2].models.push_back({{.accuracy = 1 - edited}});
  }
  return result;
}

SelectResult recommended(SelectResult result, double margin,
                         std::optional<double> max_latency = {}) {
  ranking::recommend(
      [&](std::size_t set, int first, int second) {
        const double lead =
            result.sets[set].models[first].accuracy - result.sets[set].models[second].accuracy;
        return oracle::Interval{lead, lead - margin, lead + margin};
      },
      max_latency, result);
  return result;
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("retrain closes a named weakness that its control leaves open") {
  const Path faulty = misled_by_haze();
  const Path run = hazy_gate(faulty, split_data());
  const Path model = scratch() / "new.onnx";
  const Json result =
      succeeded(example_retrain(faulty, run, {"--steps", "250", "--queries", "2000", "-o", model}));
  const Json& all = result["weaknesses"];
  const auto hazy = std::ranges::find_if(all, [](const Json& one) {
    return one["group"].get<std::string>().starts_with("\"1\" when hazy");
  });
  REQUIRE_MESSAGE(hazy != all.end(), all.dump());
  const Json& weakness = *hazy;
  CHECK(weakness["before"]["status"] == "open");
  CHECK(weakness["gap_closed"] > 0.8);
  CHECK(weakness["against_control"]["outcome"] == "gain");
  CHECK(result["new_weaknesses"].is_array());
  const Json replayed = faultline({"replay", run, result["card"], "--json"}).json();
  CHECK(replayed["models"][0]["weaknesses"][weakness["after"]["weakness"].get<int>() - 1]
                ["accuracy"] == weakness["after"]["accuracy"]);
}

TEST_CASE("retrain takes any labelled set, and says when it did harm") {
  data::ImageSet wrong = in_haze(data::load_dataset(split_data()).training(), 20);
  std::ranges::fill(wrong.labels, 0);
  const Path original = misled_by_haze();
  const Json result = succeeded(example_retrain(
      original, saved(wrong, scratch() / "set.npz"),
      {"--steps", "150", "--queries", "4000", "--no-control", "-o", scratch() / "new.onnx"}));
  CHECK(result["findings"]["added"] == wrong.count());
  CHECK(result["outcome"] == "harm");
  CHECK(result["verdict"].get<std::string>().starts_with("The repair did harm."));
  CHECK_HAS(result["new_weaknesses"].dump(), "hazy");
}

TEST_CASE("nothing that confirms a weakness is learnt from, also in data of one split") {
  const Path whole = saved(example_images(), scratch() / "whole.npz");
  const Path run = hazy_gate(blind_to_hazy_trousers(), whole);
  const Context context;
  Job job("test", context);
  const auto material = load_material({run}, {.path = whole}, {}, false, job);
  std::vector<std::uint32_t> confirming;
  for (const auto& stored : RunFolder{run}.read_weakness_images(RunFolder{run}.read_summary()))
    confirming.insert(confirming.end(), stored.checksums.begin(), stored.checksums.end());
  REQUIRE(confirming.size() > 50);
  const repair::FindingPool drawn = material->draw(material->training, 500, Random(0));
  for (const data::Images& used :
       {material->training.images, drawn.seeds, material->findings.seeds}) {
    const std::vector<std::uint32_t> checksums = data::checksums_of(used);
    CHECK(std::ranges::find_first_of(checksums, confirming) == checksums.end());
  }
  CHECK(drawn.set.present_classes().size() == 10);

  const Path held_out = scratch() / "held-out.npz";
  succeeded({"export", run, "--weakness", "1", "-o", held_out});
  CHECK_HAS(error_of([&] { load_material({run, held_out}, {.path = whole}, {}, false, job); }),
            "measure the result");
  CHECK(succeeded({"export", run, "--for", "training", "-o", scratch() / "t.npz"})["images"] >=
        2000);
}

TEST_CASE("the recommendation goes by the sets that count, and marks what no other beats") {
  const SelectResult all = candidates({{0.92, 0.60, 1}, {0.91, 0.80, 5}, {0.90, 0.70, 5}});
  const SelectResult clear = recommended(all, 0.01);
  CHECK(clear.ranking == std::vector{1, 2, 0});
  CHECK(clear.recommended == 1);
  CHECK(clear.models[1].score == doctest::Approx(0.855));
  CHECK(clear.lead.value_or(std::array<double, 2>())[0] == doctest::Approx(0.045));
  CHECK(
      (clear.models[0].is_unbeaten && clear.models[1].is_unbeaten && !clear.models[2].is_unbeaten));
  const SelectResult close = recommended(all, 0.06);
  CHECK((!close.recommended && close.tied == std::vector{2}));
  CHECK(recommended(all, 0.01, 2).recommended == 0);
  CHECK_FALSE(recommended(all, 0.01, 0.5).recommended);
}

TEST_CASE("select parts models that tie on real images, and leaves out a run of its candidates") {
  const Path faulty = blind_to_hazy_trousers();
  const Path original = source_file("examples/original.onnx");
  const Path fog =
      saved(in_haze(data::load_dataset(split_data()).measuring(), 15), scratch() / "fog.npz");
  const Words select{"select", faulty, original, "--data", split_data(), "--samples", "2000"};
  const Json result =
      succeeded(with(select, {"--set", "hard=" + hazy_gate(faulty, split_data()).native(), "--set",
                              "fog=" + fog.native(), "--expect", "haze,fog,hard"}));
  CHECK(result["models"][0]["accuracy"] == result["models"][1]["accuracy"]);
  CHECK((result["ranking"] == Json{1, 0} && result["recommended"] == 1));
  CHECK(result["models"][0]["weaknesses"]["edits"][0]["edit"] == "hazy");
  CHECK(result["models"][1]["bytes"] == file_size(original));
  for (const Json& set : result["sets"]) {
    CHECK(set.contains("left_out_because") == (set["name"] == "hard" || set["name"] == "posed"));
    if (set["name"] == "hard")
      CHECK_HAS(set["left_out_because"], "searched for the mistakes of changed.onnx");
  }
  CHECK_HAS(succeeded(with(select, {"--expect", "real"}))["verdict"], "the data cannot tell");
  CHECK_HAS(refusal(with(select, {"--expect", "rain"})), "rain");
  CHECK_HAS(refusal(with(select, {"--set", "night"})), "night=night-photos");
}

TEST_SUITE_END();

}  // namespace faultline::tests
