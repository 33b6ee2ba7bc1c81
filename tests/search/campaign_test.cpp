#include <atomic>

#include "data/parallel.hpp"
#include "oracle/scores/probabilities.hpp"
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

data::Findings searched(const std::string& name, const Flawed& second, std::int64_t queries,
                        std::uint64_t seed = 0, std::optional<int> population = {}) {
  static const data::ImageSet real = bars(900);
  const gan::GeneratorFile& file = bars_generator();
  const Flawed first(0);
  search::Campaign campaign({&first, &second}, file.referee, file.class_names, file.shape,
                            {queries});
  data::Monitor silent;
  search::run(*search::method_named(name, 2).make(
                  {&file.require_generator("gen.h5"), real, data::Random(seed), population}),
              campaign, silent);
  CHECK(campaign.funnel().queries == queries);
  CHECK(first.seen == queries);
  data::Findings findings = campaign.findings();
  for (data::Finding& finding : findings.records) finding.seconds = 0;
  return findings;
}

}  // namespace

TEST_SUITE_BEGIN("search");

TEST_CASE("a model that answers NaN is named") {
  const gan::GeneratorFile& file = bars_generator();
  const Scripted model(Matrix{{1, 0, 0}, {0, NAN, 0}});
  const search::Campaign campaign({&model}, file.referee, file.class_names, file.shape, {9});
  CHECK_HAS(error_of([&] { std::ignore = campaign.examine({bars(2).images, {{}, {}}}); }),
            "scripted: it answers NaN");
}

TEST_CASE("the referee's short cuts change no verdict on which a finding rests") {
  const gan::GeneratorFile& file = bars_generator();
  data::Images images = bars(200, file.shape, 3, 5).images;
  data::Random random(0);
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
  oracle::Referee referee = bars_generator().referee;
  referee.calibration.reach = {INFINITY, INFINITY};
  data::Images images = data::select(bars(1).images, std::vector<std::size_t>(2));
  for (std::size_t at = 0; at < images.shape.size(); at += 2) images.writable(1)[at] |= 64U;
  const std::vector<oracle::Verdict> verdicts = referee.assess(images);
  CHECK((verdicts[0].realistic && !verdicts[1].realistic));
}

TEST_CASE("the campaign applies the four tests in order") {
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
  const Scripted other(Matrix{{3, 0, 0}, {0, 2, 2}, {0, 2, 0}, {0, 2, 0}, {0, 2, 0}, {0, 0, 2}});
  search::Campaign campaign({&right, &other}, file.referee, file.class_names, file.shape, {12});
  search::Trial trial = campaign.examine(candidates);
  search::Trial at_the_same_time = campaign.examine(candidates);
  campaign.commit(trial);
  CHECK(trial.outcomes == std::vector{Outcome::not_failing, Outcome::not_failing,
                                      Outcome::unrealistic, Outcome::unlabelled, Outcome::finding,
                                      Outcome::near_copy});
  campaign.commit(at_the_same_time);
  const auto [queries, failing, realistic, labelled, distinct] = campaign.funnel();
  CHECK(std::vector{queries, failing, realistic, labelled, distinct} ==
        std::vector<std::int64_t>{12, 8, 6, 4, 1});
  const data::Finding& finding = campaign.findings().records.at(0);
  CHECK(finding.predictions == std::vector{0, 1});
  CHECK(finding.query == 5);
  CHECK(finding.probabilities.at(4) == doctest::Approx(std::exp(2) / (std::exp(2) + 2)));
  CHECK(campaign.spent() == 1);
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
          [](const data::Finding& found) { return found.origin.seed_index >= 0; });
      CHECK((real_starts > 0 && real_starts < std::ssize(findings.records)));
    }
    REQUIRE(findings.records.size() >= 3);
    const Matrix answers = second.log_probabilities(findings.images);
    const Matrix views = file.referee.likeness.views(findings.images);
    for (Index row = 0; row < answers.rows(); ++row) {
      const auto& [label, confidence, predictions, probabilities, query, seconds, origin] =
          findings.records[row];
      CHECK(predictions == std::vector{label, top_class(answers, row)});
      CHECK(predictions[1] != label);
      CHECK(((views.rowwise() - views.row(row)).rowwise().norm().array() <
             0.999F * file.referee.likeness.radius())
                .count() == 1);
      const data::Images source = origin.seed_index >= 0
                                      ? data::select(bars(origin.seed_index + 1).images,
                                                     std::vector<std::size_t>(1, origin.seed_index))
                                      : file.require_generator("").generate(
                                            Eigen::Map<const Matrix>(origin.latent.data(), 1, 8),
                                            std::vector{origin.asked_class});
      CHECK(std::ranges::equal(
          data::posed(source, std::vector{origin.pose}, std::vector{origin.bend}).pixels,
          findings.images[row].pixels, [](int a, int b) { return std::abs(a - b) <= 1; }));
    }
  }
}

TEST_CASE("a seed gives the same findings on any number of cores") {
  const int cores = data::thread_count();
  for (const char* method : kSeedless) {
    CAPTURE(method);
    const data::Findings findings = searched(method, Flawed(11), 1000);
    data::set_thread_count(cores == 1 ? 3 : 1);
    CHECK(findings == searched(method, Flawed(11), 1000));
    data::set_thread_count(cores);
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
  const search::Breeding breeding{.lower = {-10, -10}, .upper = {10, 10}, .mutation = 0.5};
  for (const float weight : {1.0F, 0.0F}) {
    const auto fitness = [&](const Matrix& genes) {
      Matrix scores(genes.rows(), 2);
      scores << genes.rowwise().squaredNorm(),
          weight * (genes.rowwise() - RowVector{{2, 0}}).rowwise().squaredNorm();
      return scores;
    };
    Matrix genes = Matrix::Random(search::valid_population(22), 2) * 10;
    for (int generation = 0; generation < 60; ++generation) {
      Matrix all = genes;
      const auto survivors =
          search::evolve(genes, fitness(genes), breeding, generation, [&](const Matrix& children) {
            append_rows(all, children);
            return fitness(children);
          });
      genes = all(survivors, Eigen::all);
    }
    // The front is the line from (0, 0) to (2, 0), or with one objective its first point.
    CHECK(genes.col(1).cwiseAbs().mean() < 0.3F);
    CHECK(std::abs(genes.col(0).minCoeff()) < 0.3F);
    CHECK(std::abs(genes.col(0).maxCoeff() - 2 * weight) < 0.3F);
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
