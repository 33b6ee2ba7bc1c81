#pragma once

#include <deque>

#include "oracle/gradients/gradients.hpp"
#include "search/fuzzers/neuron_cover.hpp"
#include "search/fuzzers/rules.hpp"
#include "search/methods.hpp"

namespace faultline::search {

inline constexpr std::size_t kNoParent = SIZE_MAX;

/// A seed or a mutant.
struct Input {
  data::Images image;
  std::size_t seed = 0;            ///< Its ancestor's row among the real images.
  std::size_t parent = kNoParent;  ///< In the corpus.
  int depth = 0;
  int picks = 0;
  float score = 0;         ///< What its mutator measured.
  data::Images reference;  ///< What its distance is taken from, when that is not the seed.
};

/// What to mutate next, and how.
struct Pick {
  std::size_t input = 0;
  std::vector<Index> choices;  ///< Rules or neurons.
  std::size_t slot = 0;        ///< For a scheduler that runs several searches side by side.
};

/// The mutants of one pick.
using Brood = std::vector<Input>;

/// An input with the models' answers.
struct Tested {
  Input input;
  int label = 0;
  Matrix probabilities;  ///< A row per model.
  std::vector<oracle::Answer> answers;
  bool failing = false;
  std::vector<Cells> cells;                      ///< Per model, when the fuzzer has covers.
  const oracle::Activations* neurons = nullptr;  ///< Of the first model, at `row`.
  Index row = 0;

  [[nodiscard]] bool all_right() const {
    return std::ranges::all_of(answers, &oracle::Answer::is_right);
  }
};

/// The loop that the seed-based fuzzers share. A round tests a few more seeds, schedules picks,
/// mutates and tests them in batches on all cores, and then feeds the results back in order.
class Fuzzer : public Method {
 public:
  void step(Evaluator& evaluator) final;
  /// True once nothing within the distance limit can be made any more.
  [[nodiscard]] bool reached_goal() const final;
  [[nodiscard]] Counts paper_counts() const override { return {{"failures", failures_}}; }
  [[nodiscard]] std::int64_t gradient_passes() const final;

 protected:
  Fuzzer(const MethodSetup& setup, std::size_t picks_per_batch, std::size_t mutants_per_pick);

  /// Up to `count` picks. The corpus is never empty.
  virtual std::vector<Pick> schedule(std::size_t count, Random& random) = 0;
  /// A brood for each pick, within the method's distance limit. Runs on several threads at once.
  [[nodiscard]] virtual std::vector<Brood> mutate(std::span<const Pick> picks,
                                                  Random& random) const = 0;
  virtual void feed_back(const Pick& pick, std::span<Tested> mutants) = 0;
  /// Queues a seed that every model gets right.
  virtual void admit(Tested& seed);

  /// Gives each model a cover, whose cells every tested input then has. Options override these.
  void cover(oracle::NeuronScaling scaling, float threshold,
             oracle::CoverageCriterion criterion = oracle::CoverageCriterion::nc);
  /// Adds to the covers, and returns how many cells were new.
  Index add_cells(const Tested& tested);

  std::size_t queue(Input input);
  /// What was queued by `requeue`, and otherwise the next seed in turn.
  std::size_t next_in_turn();
  void requeue(Input input) { waiting_.push_back(queue(std::move(input))); }
  /// An input, with a chance in proportion to `weight(input)`, which is at most 1. Those of weight
  /// zero are dropped for good. Nothing when all are.
  std::optional<std::size_t> draw(Random& random, const std::function<double(std::size_t)>& weight);
  /// Lets `draw` give the seeds again.
  void revive_seeds();

  [[nodiscard]] Input child_of(std::size_t parent, data::Images image) const;
  [[nodiscard]] data::Images seed_of(const Input& input) const { return real_[input.seed]; }
  /// The corpus holds the pixels of the latest mutants alone. An older one is its seed again.
  [[nodiscard]] data::Images image_of(std::size_t input) const {
    return corpus_[input].image.count() > 0 ? corpus_[input].image : seed_of(corpus_[input]);
  }
  [[nodiscard]] int label_of(const Pick& pick) const {
    return real_.labels()[corpus_[pick.input].seed];
  }
  [[nodiscard]] data::ImageSet inputs_of(std::span<const Pick> picks) const;

  /// One step of gradient ascent for the picks at `rows`.
  struct Move {
    Matrix change;
    std::vector<bool> arrived;  ///< The image before the change was what the ascent sought.
  };
  /// Every image on the way of each pick's ascent, until it arrives or leaves the relative `limit`.
  [[nodiscard]] std::vector<Brood> climb(
      std::span<const Pick> picks, int steps, float limit,
      const std::function<Move(const Matrix& pixels, std::span<const std::size_t> rows)>& move)
      const;

  data::ImageSource real_;
  FuzzOptions options_;
  std::deque<Input> corpus_;
  std::deque<oracle::Gradients> models_;  ///< Empty for black boxes.
  std::vector<NeuronCover> covers_;

 private:
  struct Batch;
  [[nodiscard]] Candidates candidates_of(std::vector<Brood> broods, std::size_t most,
                                         Batch& batch) const;
  void read_answers(const EvaluatedBatch& evaluated, Batch& batch) const;
  void admit_seeds(Evaluator& evaluator);
  void test_mutants(Evaluator& evaluator);

  data::Rows rows_;
  std::vector<std::size_t> seeds_;
  bool keeps_failing_seeds_;  ///< They are training images, which may be private.
  std::size_t picks_per_batch_;
  std::size_t mutants_per_pick_;
  Random random_;
  std::uint64_t rounds_ = 0;
  int barren_rounds_ = 0;
  std::size_t admitted_ = 0;
  std::vector<std::size_t> roots_;  ///< The seeds in the corpus.
  std::size_t next_root_ = 0;
  std::deque<std::size_t> waiting_;
  std::vector<std::size_t> live_;
  std::deque<std::size_t> with_pixels_;  ///< The oldest first.
  std::int64_t failures_ = 0;
};

}  // namespace faultline::search
