#include <doctest/doctest.h>

#include <atomic>
#include <cstdlib>

#include "core/random.hpp"
#include "data/row_cache.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/graph/stand_in.hpp"
#include "oracle/models/model.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// Its output is the mean of its input, and an offset that stands for another CPU's rounding.
struct CountingNetwork final : oracle::Network {
  CountingNetwork(const Path& file, float own_offset) : offset(own_offset) {
    facts = {.files = {file}, .is_defined_by_files = true};
  }
  [[nodiscard]] std::vector<Matrix> run(const Matrix& rows,
                                        const oracle::Shape& /*shape*/) const override {
    passes += static_cast<int>(rows.rows());
    return {Matrix(rows.rowwise().mean().array() + offset)};
  }
  [[nodiscard]] oracle::Graph graph(const oracle::Shape& /*shape*/) const override {
    throw oracle::GraphError("none");
  }

  float offset;
  mutable std::atomic<int> passes = 0;
};

}  // namespace

TEST_SUITE_BEGIN("oracle");

TEST_CASE("outputs are remembered for the same file, runtime, preprocessing and pixels alone") {
  const Path cache = scratch();
  const Path model = written(scratch() / "model", "weights");
  const char* outer = std::getenv("FAULTLINE_CACHE");
  const std::string before = outer == nullptr ? "" : outer;
  setenv("FAULTLINE_CACHE", cache.c_str(), 1);
  const data::Images images = bars(6, {168, 168, 3}).images;
  const auto form = oracle::InputForm::of(oracle::Layout::nchw, images.shape);
  const auto passes_of = [&](float offset, const oracle::Scaling& scaling, std::size_t count) {
    const CountingNetwork network(model, offset);
    const data::ImageView some = images.view().slice(0, count);
    const Matrix outputs = oracle::run_network(network, some, form, scaling).at(0);
    const Matrix expected =
        oracle::preprocess(some, form, scaling).rowwise().mean().array() + offset;
    CHECK(outputs.isApprox(expected, 1e-3F));
    return network.passes - 1;  // One pass tells the runtime.
  };
  CHECK(passes_of(0, {}, 4) == 4);
  CHECK(passes_of(0, {}, 6) == 2);
  CHECK(passes_of(0, {}, 6) == 0);
  CHECK(passes_of(0, {.range = 255}, 6) == 6);
  CHECK(passes_of(1, {}, 6) == 6);
  for (const auto& file : std::filesystem::directory_iterator(cache / "outputs"))
    written(file, "damaged");
  CHECK(passes_of(0, {}, 6) == 6);
  written(model, "other weights");
  CHECK(passes_of(0, {}, 6) == 6);
  setenv("FAULTLINE_CACHE", before.c_str(), 1);
}

TEST_CASE("a full cache gives up only rows that this process has not used") {
  const Path file = scratch() / "rows.h5";
  const RowVector row = RowVector::Ones(4 << 20);  // A quarter of what it holds.
  {
    data::RowCache first(file);
    for (const char* key : {"a", "b", "c", "d", "e"}) first.add(key, row);
    CHECK_FALSE(first.find("e"));
  }
  data::RowCache second(file);
  CHECK(second.find("a") == row);
  for (const char* key : {"f", "g", "h", "i"}) second.add(key, row);
  CHECK((second.find("a") && second.find("h") && !second.find("b") && !second.find("i")));
}

TEST_CASE(
    "a stand-in answers nearly as ONNX Runtime does, and none is made where NaN could arise") {
  if (!oracle::cpu_has_bfloat16()) return skip("this CPU has no bfloat16");
  const oracle::Shape input{3, 96, 96};
  Random random(0);
  oracle::Weight kernel = oracle::Weight::filled({10, oracle::size_of(input)}, 0);
  for (float& value : kernel.values) value = random.uniform(-1, 1);
  const auto ending_in = [&](oracle::Op op) {
    oracle::Graph graph(input);
    graph.add_output(
        "y", graph.apply(op, oracle::weighted(graph,
                                              {.op = oracle::Op::dense,
                                               .inputs = {graph.flatten(oracle::Graph::kInput)}},
                                              kernel, {})));
    return oracle::to_onnx(graph);
  };
  const std::string bytes = ending_in(oracle::Op::relu);
  const oracle::Forward quick = oracle::stand_in_for(bytes, input, {"y"}, false);
  REQUIRE(quick);
  const Matrix rows = Matrix::Random(7, oracle::size_of(input));
  CHECK(quick(rows).at(0).isApprox(oracle::Session(bytes, "model").run(rows).at(0), 0.02F));
  CHECK_FALSE(oracle::stand_in_for(ending_in(oracle::Op::sqrt), input, {"y"}, false));
  CHECK_FALSE(oracle::stand_in_for(ending_in(oracle::Op::log), input, {"y"}, false));
}

TEST_SUITE_END();

}  // namespace faultline::tests
