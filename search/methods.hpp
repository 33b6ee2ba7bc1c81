#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gan/editor.hpp"
#include "gan/generator.hpp"
#include "oracle/coverage/criteria.hpp"
#include "oracle/referee/cnn_referee.hpp"
#include "search/evaluator.hpp"
#include "search/weaknesses/rule.hpp"

namespace faultline::search {

/// The neurons of the one tested model, and when to stop covering them.
struct NeuronGoal {
  const oracle::Probe* probe = nullptr;  ///< Null for a black box.
  float threshold = 0;
  std::optional<double> share;
  std::optional<std::int64_t> most_findings;
};

/// Each seed-based fuzzer has its paper's defaults for these.
struct FuzzOptions {
  std::optional<float> epsilon;  ///< The distance limit, in the method's own measure.
  std::optional<float> step;
  std::optional<int> steps;
  std::optional<oracle::CoverageCriterion> criterion;
  std::optional<float> threshold;
  std::optional<float> novelty;
};

/// What a method may use. It keeps references to the generator, the real images, the referee
/// and the probe.
struct MethodSetup {
  const gan::Generator* generator = nullptr;
  /// It stands in for the generator on photographs, which no ACGAN of ours can draw.
  std::optional<gan::Editor> editor;
  data::ImageSource real;  ///< In the shape of the findings.
  data::Rows rows;         ///< Those of `real` to start from.
  Random random;
  std::optional<int> population;  ///< Each method has its own default.
  data::PoseRange poses = data::kWidePose;
  NeuronGoal neurons;
  std::optional<Index> wrong_model;  ///< Seek only this one's faults.
  std::string variant;
  const oracle::Referee* referee = nullptr;
  /// The same referee, if it has a proxy classifier and a pixel distance that a search may ask.
  const oracle::CnnReferee* cnn_referee = nullptr;
  std::string_view discriminator;         ///< As ONNX, or empty.
  std::span<const oracle::Graph> graphs;  ///< Of the models, for a method that needs them.
  std::vector<std::size_t> seeds;         ///< Rows of `real`, for a method that takes seeds.
  FuzzOptions fuzzing;
  data::EditRanges ranges;  ///< For the method `edits`.
  /// Whether a real image that fails as it is may be a finding, and so be stored.
  bool offers_unedited = false;
  std::vector<Rule> learned;  ///< Families of learned edits, which share the method's budget.

  /// Changes the random choices and the seeds' order, so that a resumed search repeats nothing.
  void go_on_from(const Evaluator& evaluator);
};

/// Those of the `rows` that the referee never saw, since its thresholds were set on such images. A
/// class that has none gives all of its own.
data::Rows fresh_rows(const oracle::Referee& referee, const data::ImageSource& real,
                      const data::Rows& rows);

/// What a method makes its images from. Real images and seeds are of the training split, so that
/// findings may be trained on.
enum class Source : std::uint8_t { generator, real_images, seeds, measuring_images };

struct MethodEntry {
  std::string name;
  std::unique_ptr<Method> (*make)(const MethodSetup&) = nullptr;
  Source source = Source::generator;
  std::size_t fewest_models = 1;
  std::size_t most_models = SIZE_MAX;
  std::string needs;                  ///< "gradients" or "neurons"; empty for a black-box method.
  std::vector<std::string> variants;  ///< The first is the default.

  [[nodiscard]] bool needs_generator() const { return source == Source::generator; }
};

const std::vector<MethodEntry>& methods();
std::vector<std::string> method_names(std::size_t model_count);
/// Throws when there is none of that name for so many models.
const MethodEntry& method_named(const std::string& name, std::size_t model_count);

inline constexpr const char* kEditsMethod = "edits";

/// The method, beside one that tries the setup's families of learned edits, if it has any.
std::unique_ptr<Method> with_learned_edits(std::unique_ptr<Method> method,
                                           const MethodSetup& setup);

std::unique_ptr<Method> make_edits(const MethodSetup& setup);
std::unique_ptr<Method> make_nsga2(const MethodSetup& setup);
std::unique_ptr<Method> make_fuzzgan(const MethodSetup& setup);
std::unique_ptr<Method> make_diffgan(const MethodSetup& setup);
std::unique_ptr<Method> make_random(const MethodSetup& setup);
std::unique_ptr<Method> make_augment(const MethodSetup& setup);
std::unique_ptr<Method> make_anchored(const MethodSetup& setup);
std::unique_ptr<Method> make_drfuzz(const MethodSetup& setup);
std::unique_ptr<Method> make_deepxplore(const MethodSetup& setup);
std::unique_ptr<Method> make_dlfuzz(const MethodSetup& setup);
std::unique_ptr<Method> make_deephunter(const MethodSetup& setup);
std::unique_ptr<Method> make_tensorfuzz(const MethodSetup& setup);
std::unique_ptr<Method> make_deepsmartfuzzer(const MethodSetup& setup);
std::unique_ptr<Method> make_deeptest(const MethodSetup& setup);
std::unique_ptr<Method> make_adapt(const MethodSetup& setup);
std::unique_ptr<Method> make_fol_fuzz(const MethodSetup& setup);
std::unique_ptr<Method> make_fgsm(const MethodSetup& setup);
std::unique_ptr<Method> make_pgd(const MethodSetup& setup);

}  // namespace faultline::search
