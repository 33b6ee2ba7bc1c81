#include <atomic>

#include "core/parallel.hpp"
#include "core/ranks.hpp"
#include "data/sets.hpp"
#include "oracle/scores/probabilities.hpp"
#include "search/by_yield.hpp"
#include "search/evolution.hpp"
#include "search/methods.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

using search::Outcome;

constexpr std::array kSeedless{"nsga2", "anchored", "diffgan", "random", "augment"};

/// Gives the next of a list of answers to each image.
struct Scripted final : oracle::Classifier {
  explicit Scripted(const Matrix& logits) : answers(oracle::log_softmax(logits)) {}
  [[nodiscard]] std::string name() const override { return "scripted"; }
  [[nodiscard]] Matrix log_probabilities(data::ImageView images) const override {
    return answers.topRows(static_cast<Index>(images.count()));
  }
  Matrix answers;
};

/// The referee's judge, which leans towards the next class where the top half is the brighter.
struct Flawed final : oracle::Classifier {
  explicit Flawed(float lean) : strength(lean) {}
  [[nodiscard]] std::string name() const override { return "flawed"; }
  [[nodiscard]] Matrix log_probabilities(data::ImageView images) const override {
    seen += static_cast<int>(images.count());
    const Matrix judged = bars_generator().referee.judge.look(images).log_probabilities;
    const Matrix pixels = data::to_planar(images);
    Matrix logits = Matrix::Zero(judged.rows(), 3);
    for (Index row = 0; row < logits.rows(); ++row) {
      logits(row, top_class(judged, row)) = 8;
      logits(row, (top_class(judged, row) + 1) % 3) =
          strength * pixels.row(row).head(96).sum() / (pixels.row(row).sum() + 1e-3F);
    }
    return oracle::log_softmax(logits);
  }
  float strength;
  mutable std::atomic<int> seen = 0;
};

search::MethodSetup setup_on(const data::ImageSet& real, const oracle::CnnReferee& referee,
                             const Random& random, std::optional<int> population = {}) {
  return {.generator = &bars_generator().require_generator(""),
          .real = real,
          .rows = search::fresh_rows(referee, real, data::all_rows(real.count())),
          .random = random,
          .population = population,
          .referee = &referee,
          .cnn_referee = &referee};
}

data::Findings searched(const std::string& name, const Flawed& second, std::int64_t queries,
                        std::uint64_t seed = 0, std::optional<int> population = {}) {
  static const data::ImageSet real = bars(900);
  const gan::GeneratorFile& file = bars_generator();
  const Flawed first(0);
  const search::Runner runner({&first, &second}, real);
  search::Evaluator evaluator(runner, file.referee, file.class_names, {queries});
  Monitor silent;
  search::run(
      *search::method_named(name, 2).make(setup_on(real, file.referee, Random(seed), population)),
      evaluator, silent);
  CHECK(evaluator.funnel().queries == queries);
  CHECK(first.seen == queries);
  data::Findings findings = evaluator.findings().slice();
  for (data::Finding& finding : findings.records) finding.seconds = 0;
  return findings;
}

}  // namespace

TEST_SUITE_BEGIN("search");

TEST_CASE("a model that answers NaN on a realistic image is found wrong, and that is stored") {
  const gan::GeneratorFile& file = bars_generator();
  const data::ImageSet real = bars(30, file.shape, 3, 5);
  const std::vector<std::size_t> row{file.referee.confirmed_rows(real).at(0)};
  Scripted model(Matrix::Zero(1, 3));
  model.answers.fill(oracle::kNotANumberScore);
  const search::Runner runner({&model}, real);
  search::Evaluator evaluator(runner, file.referee, file.class_names, {9});
  search::EvaluatedBatch evaluated =
      evaluator.evaluate({real.select(row).images, {{.asked_class = real.labels[row[0]]}}});
  evaluator.commit(evaluated);
  const data::Findings stored = data::decode_findings(
      data::encode_findings(evaluator.findings().slice(), Packing::quick), "");
  CHECK(stored.records.at(0).predictions == std::vector{kNoAnswer});
}

TEST_CASE("a small budget reaches every class, whatever the population") {
  const gan::GeneratorFile& file = bars_generator();
  const data::ImageSet real = bars(900);
  const Flawed model(11);
  const search::Runner runner({&model}, real);
  search::Evaluator evaluator(runner, file.referee, file.class_names, {200});
  Monitor silent;
  search::run(*search::make_nsga2(setup_on(real, file.referee, Random(0), 200)), evaluator, silent);
  CHECK(std::ranges::min(evaluator.class_queries()) >= 30);
}

TEST_CASE("a search asks in batches that mix classes and spaces, and a time limit only ends it") {
  struct Recorder final : oracle::Classifier {
    [[nodiscard]] std::string name() const override { return "recorder"; }
    [[nodiscard]] Matrix log_probabilities(data::ImageView images) const override {
      largest = std::max<std::size_t>(largest, images.count());
      return model.log_probabilities(images);
    }
    Flawed model{11};
    mutable std::atomic<std::size_t> largest = 0;
  };
  struct StopsAfterRounds final : Monitor {
    void progress(const std::string& /*stage*/, double /*done*/,
                  const std::string& /*detail*/) override {
      ++rounds;
    }
    [[nodiscard]] bool stop_requested() const override { return rounds > 5; }
    int rounds = 0;
  };
  const gan::GeneratorFile& file = bars_generator();
  const data::ImageSet real = bars(900);
  const auto found = [&](Budget budget, int population) {
    const Recorder recorder;
    const search::Runner runner({&recorder}, real);
    search::Evaluator evaluator(runner, file.referee, file.class_names, budget);
    StopsAfterRounds monitor;
    search::run(*search::make_nsga2(setup_on(real, file.referee, Random(0), population)), evaluator,
                monitor);
    CHECK(std::cmp_greater(recorder.largest.load(), population));
    return evaluator.findings().slice().images;
  };
  const data::Images timed = found({.seconds = 600}, 8);
  CHECK(timed.count() > 0);
  CHECK((timed == found({.count = 100'000}, 8)));
}

TEST_CASE("ranks share out their queries by the yields of them all") {
  struct Barren final : search::Method {
    explicit Barren(int& counter) : steps(counter) {}
    void step(search::Evaluator& evaluator) override {
      ++steps;
      evaluator.absorb({.funnel = {.queries = 100}});
    }
    int& steps;
  };
  // It has done as this rank has, but with 90 findings from the second method.
  struct OtherRank final : ranks::Transport {
    [[nodiscard]] int index() const override { return 0; }
    [[nodiscard]] int count() const override { return 2; }
    std::vector<std::string> gather(std::string_view own) override {
      return std::vector(2, std::string(own));
    }
    void add_up(std::span<float> values) override {
      for (float& value : values) value *= 2;
      if (++calls == 2) values[1] += 90;
    }
    int calls = 0;
  };
  const gan::GeneratorFile& file = bars_generator();
  const data::ImageSet real = bars(3);
  const search::Runner runner({}, real);
  search::Evaluator evaluator(runner, file.referee, file.class_names, {});
  std::array<int, 2> steps{};
  std::vector<std::unique_ptr<search::Method>> parts;
  parts.reserve(steps.size());
  for (int& counter : steps) parts.push_back(std::make_unique<Barren>(counter));
  const auto method = search::shared_by_yield(std::move(parts));
  for (int round = 0; round < 2; ++round) method->step(evaluator);
  REQUIRE(steps == std::array{1, 1});

  ranks::join(std::make_unique<OtherRank>());
  method->agree_with_ranks();
  ranks::leave();
  // The first keeps the least share, which is a turn for each 25 of the second.
  for (int round = 0; round < 50; ++round) method->step(evaluator);
  CHECK(steps == std::array{3, 49});
}

TEST_CASE("a stop ends a round before its next batch") {
  struct StopsAfter : Monitor {
    explicit StopsAfter(const Flawed& watched) : model(watched) {}
    [[nodiscard]] bool stop_requested() const override { return model.seen >= 500; }
    const Flawed& model;
  };
  const gan::GeneratorFile& file = bars_generator();
  const data::ImageSet real = bars(900);
  const Flawed model(11);
  StopsAfter monitor(model);
  const search::Runner runner({&model}, real);
  search::Evaluator evaluator(runner, file.referee, file.class_names, {.seconds = 600});
  search::run(*search::make_anchored(setup_on(real, file.referee, Random(0))), evaluator, monitor);
  CHECK(evaluator.funnel().queries < 500 + 32 * thread_count());
}

TEST_CASE("real images breed without the referee's verdicts") {
  const gan::GeneratorFile& file = bars_generator();
  const data::ImageSet real = bars(900);
  const Flawed first(0);
  const Flawed second(8.6F);
  oracle::CnnReferee refusing = file.referee;
  refusing.calibration.most_roughness = 0;
  const auto failing = [&](const char* method) {
    const search::Runner runner({&first, &second}, real);
    search::Evaluator evaluator(runner, refusing, file.class_names, {8000});
    Monitor silent;
    search::run(*search::method_named(method, 2).make(setup_on(real, refusing, Random(0))),
                evaluator, silent);
    CHECK(evaluator.funnel().realistic == 0);
    return evaluator.funnel().failing;
  };
  CHECK(failing("anchored") > 2 * failing("augment"));
}

TEST_CASE("searches start from images that the referee never saw") {
  const gan::GeneratorFile& file = bars_generator();
  const data::ImageSet real = bars(900);
  const data::ImageSet trained = data::hold_out(real, 3, Random(0).fork("held out")).train;
  const std::vector<std::size_t> unseen = data::rows_absent_from(real.images, trained.images);
  const Flawed model(11);
  for (const char* method : {"anchored", "augment"}) {
    const search::Runner runner({&model}, real);
    search::Evaluator evaluator(runner, file.referee, file.class_names, {1000});
    Monitor silent;
    search::run(*search::method_named(method, 1).make(setup_on(real, file.referee, Random(0))),
                evaluator, silent);
    REQUIRE(evaluator.findings().slice().records.size() > 10);
    const data::Findings found = evaluator.findings().slice();
    for (const data::Finding& finding : found.records)
      CHECK(
          std::ranges::binary_search(unseen, static_cast<std::size_t>(finding.origin.source_row)));
  }
}

TEST_CASE("the referee's short cuts change no verdict on which a finding rests") {
  const gan::GeneratorFile& file = bars_generator();
  data::Images images = bars(200, file.shape, 3, 5).images;
  Random random(0);
  for (std::size_t i = 0; i < images.pixels.size(); ++i) {
    if (random.below(10 * images.pixels.size()) < i) images.pixels[i] = random.below(256);
  }
  const auto whole = file.referee.assess(images);
  const auto quick = file.referee.assess(images, oracle::Referee::Depth::until_refused);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    CHECK(whole[i].realistic == quick[i].realistic);
    CHECK(whole[i].accepted() == quick[i].accepted());
    if (whole[i].accepted()) CHECK(whole[i].label == quick[i].label);
  }
  const auto accepted = std::ranges::count_if(whole, &oracle::Verdict::accepted);
  CHECK((accepted > 0 && accepted < 200));
}

TEST_CASE("an image that is rougher than real ones is not realistic, however near it lies") {
  // Down: 0.2 and 0.8. Across: 1 and 0.
  CHECK(oracle::roughness(data::Images{{2, 2, 1}, {0, 255, 51, 51}}) == doctest::Approx(0.5));
  CHECK(oracle::roughness(data::Images{{1, 2, 3}, {0, 255, 0, 0, 255, 255}}) ==
        doctest::Approx(1.0 / 6));
  oracle::CnnReferee referee = bars_generator().referee;
  referee.calibration.max_distance = {INFINITY, INFINITY};
  data::Images images = data::select(bars(1).images, std::vector<std::size_t>(2));
  for (std::size_t at = 0; at < images.shape.size(); at += 2) images.writable(1)[at] |= 64U;
  const std::vector<oracle::Verdict> verdicts = referee.assess(images);
  CHECK((verdicts[0].realistic && !verdicts[1].realistic));
}

TEST_CASE("the evaluator applies the four tests in order") {
  const gan::GeneratorFile& file = bars_generator();
  const data::ImageSet real = bars(30);
  const auto verdicts = file.referee.assess(real.images);
  const std::size_t good =
      std::ranges::find_if(
          verdicts, [](const auto& verdict) { return verdict.accepted() && verdict.label == 0; }) -
      verdicts.begin();
  search::Candidates candidates{data::select(real.images, std::vector(6, good)),
                                std::vector<data::Origin>(6)};
  std::ranges::fill(candidates.images.writable(2), 255);
  candidates.origins[3].asked_class = 2;
  const Scripted right(Matrix{{5, 0, 0}, {5, 0, 0}, {5, 0, 0}, {5, 0, 0}, {5, 0, 0}, {5, 0, 0}});
  const Scripted other(
      Matrix{{3, 0, 0}, {0, 2, 2.00001F}, {0, 2, 0}, {0, 2, 0}, {0, 2, 0}, {0, 0, 2}});
  const search::Runner runner({&right, &other}, real);
  search::Evaluator evaluator(runner, file.referee, file.class_names, {12});
  search::EvaluatedBatch evaluated = evaluator.evaluate(candidates);
  search::EvaluatedBatch at_the_same_time = evaluator.evaluate(candidates);
  evaluator.commit(evaluated);
  CHECK(evaluated.outcomes == std::vector{Outcome::not_failing, Outcome::not_failing,
                                          Outcome::unrealistic, Outcome::unlabelled,
                                          Outcome::finding, Outcome::near_duplicate});
  evaluator.commit(at_the_same_time);
  const auto [queries, failing, realistic, labelled, distinct] = evaluator.funnel();
  CHECK(std::vector{queries, failing, realistic, labelled, distinct} ==
        std::vector<std::int64_t>{12, 8, 6, 4, 1});
  const data::Finding finding = evaluator.findings().slice().records.at(0);
  CHECK(finding.predictions == std::vector{0, 1});
  CHECK(finding.query == 5);
  CHECK(finding.probabilities.at(4) == doctest::Approx(std::exp(2) / (std::exp(2) + 2)));
  CHECK(evaluator.spent() == 1);
}

TEST_CASE(
    "each method spends its budget exactly, and its findings replay from pixels and origins") {
  const gan::GeneratorFile& file = bars_generator();
  const Flawed second(11);
  for (const char* method : kSeedless) {
    CAPTURE(method);
    const data::Findings findings = searched(method, second, 1501, 0, 50);
    if (std::string_view(method) == "nsga2") {
      const auto real_starts = std::ranges::count_if(
          findings.records,
          [](const data::Finding& found) { return found.origin.source_row >= 0; });
      CHECK((real_starts > 0 && real_starts < std::ssize(findings.records)));
    }
    REQUIRE(findings.records.size() >= 3);
    const Matrix answers = second.log_probabilities(findings.images);
    const Matrix crops = file.referee.pixel_distance.crops(findings.images);
    for (Index row = 0; row < answers.rows(); ++row) {
      const auto& [label, confidence, predictions, probabilities, query, seconds, origin] =
          findings.records[row];
      CHECK(predictions == std::vector{label, top_class(answers, row)});
      CHECK(predictions[1] != label);
      CHECK(((crops.rowwise() - crops.row(row)).rowwise().norm().array() <
             0.999F * file.referee.pixel_distance.radius())
                .count() == 1);
      const data::Images source = origin.source_row >= 0
                                      ? data::select(bars(origin.source_row + 1).images,
                                                     std::vector<std::size_t>(1, origin.source_row))
                                      : file.require_generator("").generate(
                                            Eigen::Map<const Matrix>(origin.latent.data(), 1, 8),
                                            std::vector{origin.asked_class});
      CHECK(std::ranges::equal(
          data::posed(source, std::vector{origin.pose}, std::vector{origin.warp}).pixels,
          findings.images[row].pixels, [](int a, int b) { return std::abs(a - b) <= 1; }));
    }
  }
}

TEST_CASE("a seed gives the same findings on any number of cores") {
  const int cores = thread_count();
  for (const char* method : kSeedless) {
    CAPTURE(method);
    const data::Findings findings = searched(method, Flawed(11), 1000);
    set_thread_count(cores == 1 ? 3 : 1);
    CHECK(findings == searched(method, Flawed(11), 1000));
    set_thread_count(cores);
    CHECK(findings != searched(method, Flawed(11), 1000, 1));
  }
}

TEST_CASE(
    "the search finds far more of a rare fault than plain samples do, and nothing between equals") {
  CHECK(searched("nsga2", Flawed(8.6F), 4000).records.size() >
        3 * searched("random", Flawed(8.6F), 4000).records.size() + 10);
  CHECK(searched("anchored", Flawed(8.6F), 4000).records.size() >
        2 * searched("augment", Flawed(8.6F), 4000).records.size());
  CHECK(searched("nsga2", Flawed(0), 1000).records.empty());
}

TEST_CASE("NSGA-II reaches a known front, also when one objective is constant") {
  const search::Bounds bounds{{-10, -10}, {10, 10}};
  Random random(0);
  for (const float weight : {1.0F, 0.0F}) {
    const auto fitness = [&](const Matrix& genes) {
      Matrix scores(genes.rows(), 2);
      scores << genes.rowwise().squaredNorm(),
          weight * (genes.rowwise() - RowVector{{2, 0}}).rowwise().squaredNorm();
      return scores;
    };
    Matrix genes = Matrix::Random(22, 2) * 10;
    for (int generation = 0; generation < 60; ++generation) {
      append_rows(genes, search::breed(genes, bounds, {.mutation = 0.5}, 22, random));
      genes = genes(search::best_rows(fitness(genes), 22), Eigen::all).eval();
    }
    // The front is the line from (0, 0) to (2, 0), or with one objective its first point.
    CHECK(genes.col(1).cwiseAbs().mean() < 0.3F);
    CHECK(std::abs(genes.col(0).minCoeff()) < 0.3F);
    CHECK(std::abs(genes.col(0).maxCoeff() - 2 * weight) < 0.3F);
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
