// What tests/bench/speed.py times of the engine. Each prints one JSON object.
#include <fmt/format.h>

#include <cstdio>

#include "apps/launch.hpp"
#include "core/text.hpp"
#include "data/formats/npy.hpp"
#include "gan/adversaries.hpp"
#include "gan/generator_file.hpp"
#include "gan/variety_loss.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/models/own_network.hpp"
#include "search/methods.hpp"

namespace faultline {
namespace {

constexpr const char* kUsage = R"(usage: rates export GENERATOR DATA MODEL_A MODEL_B FOLDER
       rates search GENERATOR DATA MODEL_A MODEL_B METHOD[:VARIANT] QUERIES
       rates train GENERATOR DATA LATENT WIDTH STEPS)";

struct Bench {
  std::vector<std::string> words;
  gan::GeneratorFile file = gan::load_generator_file(words.at(1));
  const gan::Generator& generator = file.require_generator(words[1]);
  data::Dataset dataset = data::load_dataset(words.at(2));

  [[nodiscard]] std::vector<oracle::Model> models() const {
    return oracle::load_models({oracle::card_for(words.at(3)), oracle::card_for(words.at(4))},
                               dataset);
  }

  /// Every network as ONNX, and the training images as NumPy's.
  void export_all() const {
    const Path folder = words.at(5);
    write_file(folder / "generator.onnx", generator.onnx());
    write_file(folder / "guide.onnx", file.referee.proxy.onnx());
    write_file(folder / "judge.onnx", file.referee.judge.onnx());
    int number = 0;
    for (const oracle::Model& model : models()) {
      write_file(folder / fmt::format("model{}.onnx", ++number),
                 oracle::to_onnx(model.network->graph(model.form.tensor)));
      write_file(folder / fmt::format("model{}-from-pixels.onnx", number),
                 oracle::to_onnx(model.graph(file.shape)));
    }
    write_file(folder / "images.npy", data::encode_npy(dataset.training().images));
    write_file(folder / "labels.npy", data::encode_npy(dataset.training().labels));
    fmt::println("{{}}");
  }

  void search() const {
    const std::vector<oracle::Model> tested = models();
    const std::vector<std::string> choice = split(words.at(5), ":");
    const auto passes = [&] {
      return Eigen::Array<std::int64_t, 3, 1>(generator.session().passes(),
                                              file.referee.proxy.session().passes(),
                                              file.referee.judge.session().passes());
    };
    const auto before = passes();
    const auto method =
        search::method_named(choice.at(0), 2)
            .make({.generator = &generator,
                   .real = dataset.training(),
                   .rows = search::fresh_rows(file.referee, dataset.training(),
                                              data::all_rows(dataset.training().count())),
                   .random = Random(0),
                   .variant = choice.back(),
                   .referee = &file.referee,
                   .cnn_referee = &file.referee,
                   .discriminator = file.discriminator,
                   .seeds = Random(0).choose(5000, dataset.training().count())});
    const search::Runner runner({&tested.front(), &tested.back()}, dataset.training());
    search::Evaluator evaluator(runner, file.referee, file.class_names,
                                {.count = std::stoll(words.at(6))});
    Monitor silent;
    search::run(*method, evaluator, silent);
    const auto made = (passes() - before).eval();
    fmt::println(R"({{"seconds": {}, "findings": {}, "passes": {{"generator": {}, "guide": {}, )"
                 R"("judge": {}, "model1": {}, "model2": {}}}}})",
                 evaluator.seconds(), evaluator.funnel().distinct, made[0], made[1], made[2],
                 evaluator.funnel().queries, evaluator.funnel().queries);
  }

  void train() const {
    const Random random(0);
    const data::ImageSet& real = dataset.training();
    const gan::NetworkSizes sizes{file.shape, file.class_count(), std::stoi(words.at(3)),
                                  std::stoi(words.at(4))};
    const bool reduced = oracle::has_fast_bfloat16();
    const oracle::TorchGraph proxy(
        oracle::graph_of_own_network(file.referee.proxy.onnx(), words[1]), reduced);
    const std::vector<gan::WeightedTerm> terms{
        {"variety", 5, std::make_shared<gan::VarietyLoss>(proxy, real, sizes.class_count, random)}};
    gan::Adversaries networks(
        {gan::make_generator(sizes, random), gan::make_discriminator(sizes, random)}, real,
        sizes.class_count, gan::noise_to_image(sizes.class_count), {.reduced_precision = reduced},
        random);
    const int steps = std::stoi(words.at(5));
    Stopwatch clock;
    for (int step = -10; step < steps; ++step) {
      if (step == 0) clock = {};
      networks.step(terms, 1);
      networks.update_average(0.002);
    }
    fmt::println(R"({{"steps_per_second": {}, "bfloat16": {}}})", steps / clock.seconds(), reduced);
  }
};

}  // namespace
}  // namespace faultline

int main(int argc, char** argv) {
  faultline::apps::own_the_process();
  try {
    const faultline::Bench bench{{argv + 1, argv + argc}};
    if (bench.words[0] == "export") {
      bench.export_all();
    } else if (bench.words[0] == "search") {
      bench.search();
    } else {
      bench.train();
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n%s\n", error.what(), faultline::kUsage);
    return 2;
  }
}
