#include "tests/fixtures.hpp"

#include "gan/training.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/training/architectures.hpp"
#include "oracle/training/fit.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

data::Dataset dataset_of(data::ImageSet set, int classes) {
  return {.path = "bars",
          .class_names = data::numbered_classes(classes),
          .splits = {{data::Split::whole, std::move(set)}}};
}

oracle::Graph trained_on(const data::ImageSet& set, int classes, std::int64_t steps,
                         std::uint64_t seed) {
  data::Monitor silent;
  return oracle::fit(
             oracle::make_classifier("lenet4", set.images.shape, classes, data::Random(seed)), set,
             {.budget = {steps}}, data::Random(seed), silent)
      .graph;
}

Path saved(const oracle::Graph& graph, const std::string& name) {
  return written(scratch() / name, oracle::to_onnx(graph));
}

const gan::GeneratorFile& bars_generator() {
  static const gan::GeneratorFile file = [] {
    data::Monitor silent;
    return gan::train(dataset_of(bars(900)), {.budget = {1000}, .latent = 8, .width = 48}, silent,
                      [](const auto&) {});
  }();
  return file;
}

}  // namespace faultline::tests
