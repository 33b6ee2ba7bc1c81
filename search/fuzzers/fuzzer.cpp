#include "search/fuzzers/fuzzer.hpp"

#include <numeric>

#include "search/candidates.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kBatches = 8;
constexpr std::size_t kSeedBatches = 2;
constexpr std::size_t kSeedBatchSize = 48;
constexpr std::size_t kMostCorpusBytes = 128 << 20;
constexpr int kMostBarrenRounds = 50;

}  // namespace

struct Fuzzer::Batch {
  std::vector<Tested> tested;
  std::vector<std::size_t> brood_sizes;
  oracle::Activations neurons;
};

Fuzzer::Fuzzer(const MethodSetup& setup, std::size_t picks_per_batch, std::size_t mutants_per_pick)
    : real_(setup.real),
      options_(setup.fuzzing),
      rows_(setup.rows),
      seeds_(setup.seeds),
      keeps_failing_seeds_(setup.offers_unedited),
      picks_per_batch_(real_.shape().count_at_same_cost(picks_per_batch)),
      mutants_per_pick_(mutants_per_pick),
      random_(setup.random) {
  for (const oracle::Graph& graph : setup.graphs) models_.emplace_back(graph);
}

Candidates Fuzzer::candidates_of(std::vector<Brood> broods, std::size_t most, Batch& batch) const {
  Candidates candidates{{real_.shape(), {}}, {}};
  for (Brood& brood : broods) {
    std::size_t& size = batch.brood_sizes.emplace_back();
    for (Input& input : brood) {
      if (batch.tested.size() == most ||
          (input.parent != kNoParent && input.image == image_of(input.parent)))
        continue;
      const int label = real_.labels()[input.seed];
      candidates.images.append(input.image);
      candidates.origins.push_back(
          {.asked_class = label, .source_row = static_cast<int>(input.seed)});
      batch.tested.push_back(
          {.input = std::move(input), .label = label, .row = std::ssize(batch.tested)});
      ++size;
    }
  }
  for (const NeuronCover& cover : covers_) {
    oracle::Activations neurons = cover.probe().read(candidates.images);
    for (Tested& tested : batch.tested) {
      tested.cells.push_back(cover.cells(neurons, tested.row));
      tested.neurons = &batch.neurons;
    }
    if (&cover == covers_.data()) batch.neurons = std::move(neurons);
  }
  return candidates;
}

void Fuzzer::read_answers(const EvaluatedBatch& evaluated, Batch& batch) const {
  for (Tested& tested : batch.tested) {
    tested.failing = is_failing(evaluated.replies.answers, tested.row);
    for (const Matrix& scores : evaluated.replies.log_probabilities)
      append_rows(tested.probabilities, scores.row(tested.row).array().exp().matrix());
    for (const auto& answers : evaluated.replies.answers)
      tested.answers.push_back(answers[tested.row]);
  }
}

void Fuzzer::admit_seeds(Evaluator& evaluator) {
  const std::size_t left = seeds_.size() - admitted_;
  const std::size_t most = real_.shape().count_at_same_cost(kSeedBatchSize);
  std::vector<Batch> batches(std::min(kSeedBatches, (left + most - 1) / most));
  const auto seed_batch = [&](std::size_t i, std::size_t size) {
    Brood brood;
    for (std::size_t at = i * most; at < left && brood.size() < size; ++at) {
      const std::size_t row = seeds_[admitted_ + at];
      brood.push_back({.image = real_[row], .seed = row});
    }
    return candidates_of({std::move(brood)}, size, batches[i]);
  };
  const std::vector<EvaluatedBatch> results =
      test_batches(evaluator, batches.size(), most, seed_batch, keeps_failing_seeds_);
  for (std::size_t i = 0; i < results.size(); ++i) {
    read_answers(results[i], batches[i]);
    admitted_ += batches[i].tested.size();
    for (Tested& seed : batches[i].tested) admit(seed);
  }
}

void Fuzzer::test_mutants(Evaluator& evaluator) {
  const Random round = random_.fork("round", rounds_++);
  Random scheduling = round.fork("schedule");
  const std::size_t batch_size = picks_per_batch_ * mutants_per_pick_;
  const std::vector<Pick> picks =
      schedule(evaluator.batch_budgets(kBatches, batch_size).size() * picks_per_batch_, scheduling);
  const auto picks_of = [&](std::size_t i) {
    return std::span(picks).subspan(
        i * picks_per_batch_, std::min(picks_per_batch_, picks.size() - i * picks_per_batch_));
  };
  std::vector<Batch> batches((picks.size() + picks_per_batch_ - 1) / picks_per_batch_);
  const std::vector<EvaluatedBatch> results =
      test_batches(evaluator, batches.size(), batch_size, [&](std::size_t i, std::size_t size) {
        Random random = round.fork("batch", i);
        return candidates_of(mutate(picks_of(i), random), size, batches[i]);
      });
  for (std::size_t i = 0; i < results.size(); ++i) {
    read_answers(results[i], batches[i]);
    failures_ += std::ranges::count_if(batches[i].tested, &Tested::failing);
    std::span<Tested> rest = batches[i].tested;
    for (std::size_t pick = 0; pick < batches[i].brood_sizes.size(); ++pick) {
      feed_back(picks_of(i)[pick], rest.first(batches[i].brood_sizes[pick]));
      rest = rest.subspan(batches[i].brood_sizes[pick]);
    }
  }
}

void Fuzzer::step(Evaluator& evaluator) {
  const std::int64_t queries = evaluator.funnel().queries;
  admit_seeds(evaluator);
  if (!corpus_.empty()) test_mutants(evaluator);
  barren_rounds_ = evaluator.funnel().queries == queries ? barren_rounds_ + 1 : 0;
}

bool Fuzzer::reached_goal() const { return barren_rounds_ >= kMostBarrenRounds; }

std::int64_t Fuzzer::gradient_passes() const { return models_.empty() ? 0 : models_[0].passes(); }

void Fuzzer::admit(Tested& seed) {
  add_cells(seed);
  if (seed.all_right()) queue(std::move(seed.input));
}

void Fuzzer::cover(oracle::NeuronScaling scaling, float threshold,
                   oracle::CoverageCriterion criterion) {
  for (const oracle::Gradients& model : models_) {
    covers_.emplace_back(
        model.network(), criterion,
        oracle::CoverageOptions{.scaling = scaling,
                                .threshold = options_.threshold.value_or(threshold)},
        real_, rows_);
  }
}

Index Fuzzer::add_cells(const Tested& tested) {
  Index gain = 0;
  for (std::size_t model = 0; model < covers_.size(); ++model)
    gain += covers_[model].add(tested.cells[model]);
  return gain;
}

std::size_t Fuzzer::queue(Input input) {
  if (input.parent == kNoParent) {
    roots_.push_back(corpus_.size());
    input.image = data::Images();
  } else {
    with_pixels_.push_back(corpus_.size());
  }
  if (with_pixels_.size() * real_.shape().size() > kMostCorpusBytes) {
    Input& oldest = corpus_[with_pixels_.front()];
    oldest.image = data::Images();
    oldest.reference = data::Images();
    with_pixels_.pop_front();
  }
  live_.push_back(corpus_.size());
  corpus_.push_back(std::move(input));
  return corpus_.size() - 1;
}

std::size_t Fuzzer::next_in_turn() {
  if (waiting_.empty()) {
    if (next_root_ == roots_.size()) next_root_ = 0;
    return roots_[next_root_++];
  }
  const std::size_t input = waiting_.front();
  waiting_.pop_front();
  return input;
}

std::optional<std::size_t> Fuzzer::draw(Random& random,
                                        const std::function<double(std::size_t)>& weight) {
  while (!live_.empty()) {
    std::size_t& input = live_[random.below(live_.size())];
    const double chance = weight(input);
    if (random.uniform() < chance) {
      ++corpus_[input].picks;
      return input;
    }
    if (chance > 0) continue;
    input = live_.back();
    live_.pop_back();
  }
  return {};
}

void Fuzzer::revive_seeds() {
  live_ = roots_;
  for (const std::size_t root : roots_) corpus_[root].picks = 0;
}

Input Fuzzer::child_of(std::size_t parent, data::Images image) const {
  const Input& source = corpus_[parent];
  return {.image = std::move(image),
          .seed = source.seed,
          .parent = parent,
          .depth = source.depth + 1,
          .reference = source.reference};
}

data::ImageSet Fuzzer::inputs_of(std::span<const Pick> picks) const {
  data::ImageSet set{{real_.shape(), {}}, {}};
  for (const Pick& pick : picks) {
    set.images.append(image_of(pick.input));
    set.labels.push_back(label_of(pick));
  }
  return set;
}

std::vector<Brood> Fuzzer::climb(
    std::span<const Pick> picks, int steps, float limit,
    const std::function<Move(const Matrix&, std::span<const std::size_t>)>& move) const {
  std::vector<Brood> broods(picks.size());
  std::vector<std::size_t> rows(picks.size());
  std::iota(rows.begin(), rows.end(), 0);
  Matrix pixels = data::to_planar(inputs_of(picks).images);
  for (int taken = 0; taken < steps && !rows.empty(); ++taken) {
    const auto [change, arrived] = move(pixels, rows);
    pixels = (pixels + change).cwiseMax(0).cwiseMin(1);
    std::vector<Index> going;
    std::vector<std::size_t> going_rows;
    for (Index i = 0; i < pixels.rows(); ++i) {
      Input mutant =
          child_of(picks[rows[i]].input, data::from_planar(pixels.row(i), real_.shape()));
      if (arrived[i] || Change(mutant.image, seed_of(mutant)).relative > limit) continue;
      Brood& brood = broods[rows[i]];
      if (brood.empty() || brood.back().image != mutant.image) brood.push_back(std::move(mutant));
      going.push_back(i);
      going_rows.push_back(rows[i]);
    }
    pixels = pixels(going, Eigen::all).eval();
    rows = std::move(going_rows);
  }
  return broods;
}

}  // namespace faultline::search
