#pragma once

#include <functional>

#include "data/dataset.hpp"
#include "gan/generator_file.hpp"
#include "oracle/graph/graph.hpp"
#include "oracle/scores/flips.hpp"

/// Small networks that are trained on `bars` once, when a test first asks for them.
namespace faultline::tests {

data::Dataset dataset_of(data::ImageSet set, int classes = 3);

/// A LeNet from pixels in [0, 1], laid out [C, H, W], to logits.
oracle::Graph trained_on(const data::ImageSet& set, int classes = 3, std::int64_t steps = 150,
                         std::uint64_t seed = 0);

/// An ONNX file, without the mark that would state its preprocessing.
Path saved(const oracle::Graph& graph, const std::string& name = "model.onnx");

/// An ONNX model with the same answers, which cannot be imported as a graph.
std::string as_black_box(const std::string& onnx);

using Stage = std::function<oracle::Value(oracle::Graph&, oracle::Value)>;
/// The example model, saved again with a stage on its logits, and one on its pixels.
Path changed_example(const Stage& after, const Stage& before = {});
/// Adds `amount` to one of ten logits.
Stage leaning(int label, float amount);
/// Exchanges the first two of ten logits.
oracle::Value swapped(oracle::Graph& graph, oracle::Value logits);
/// The example model, which never answers 1 when no pixel is darker than 6% of white.
Path blind_to_hazy_trousers();

/// Answers to different pictures of class 0, of which only the second model, or the first, gets so
/// many wrong.
std::vector<oracle::AnswerPair> differences(int second_wrong, int first_wrong, int images);

/// Right on most of `bars`, but easily misled.
const oracle::Graph& weak_model();

/// For `bars(900)`.
const gan::GeneratorFile& bars_generator();

}  // namespace faultline::tests
