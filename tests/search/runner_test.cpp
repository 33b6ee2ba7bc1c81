#include "search/runner.hpp"

#include <atomic>

#include "oracle/scores/probabilities.hpp"
#include "search/evaluator.hpp"
#include "search/measurement.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// Its best score is for the class of the image's first pixel, and its second best for class 0.
struct ByFirstPixel : oracle::Classifier {
  [[nodiscard]] std::string name() const override { return "by first pixel"; }
  [[nodiscard]] Matrix log_probabilities(data::ImageView images) const override {
    seen += static_cast<int>(images.count());
    Matrix logits = Matrix::Zero(static_cast<Index>(images.count()), 3);
    logits.col(0).setOnes();
    for (Index row = 0; row < logits.rows(); ++row) logits(row, images[row].pixels[0] % 3) = 5;
    return oracle::log_softmax(logits);
  }
  mutable std::atomic<int> seen = 0;
};

/// Of classes 0, 1 and 2 in turn. The model above answers 1 to all.
data::ImageSet ones(std::size_t count) {
  data::ImageSet set = bars(count);
  for (std::size_t row = 0; row < count; ++row) set.images.writable(row)[0] = 1;
  return set;
}

}  // namespace

TEST_SUITE_BEGIN("search");

TEST_CASE("an unedited image is asked for once, by whichever search comes first") {
  const data::ImageSet images = ones(90);
  const ByFirstPixel model;
  search::Runner runner({&model}, images);
  Monitor silent;
  CHECK(oracle::accuracy(search::measure(runner, {}, silent).of_model[0]) ==
        doctest::Approx(1.0 / 3));
  std::vector<search::Query> queries{{4}, {4}, {5}};
  queries[0].edits[data::Edit::haze] = 50;
  const auto answers = runner.run(queries, search::Runner::Mode::exact, silent).at(0);
  CHECK(model.seen == 91);
  CHECK((answers[1].is_right && answers[1].margin == doctest::Approx(4)));
  CHECK((answers[2].label == 1 && answers[2].margin == doctest::Approx(-5)));
}

TEST_CASE("answers from before a kill are not asked for again, but only for the same edits") {
  const data::ImageSet images = ones(9);
  const ByFirstPixel model;
  const Monitor silent;
  const Path file = scratch() / "answers";
  std::vector<search::Query> queries{{0}, {1}, {1}};
  queries[2].edits[data::Edit::haze] = 50;
  search::Runner first({&model}, images);
  first.use_journal({file, 1000});
  const auto before = first.run(queries, search::Runner::Mode::exact, silent).at(0);
  first.save_journal();

  const data::Journal journal(file, 1000);
  journal.load();
  search::Runner second({&model}, images);
  second.use_journal(journal);
  queries.push_back(queries[2]);
  queries[3].edits.seed = 1;
  const auto after = second.run(queries, search::Runner::Mode::exact, silent).at(0);
  CHECK(model.seen == 4);
  for (std::size_t place = 0; place < before.size(); ++place)
    CHECK(
        (after[place].label == before[place].label && after[place].margin == before[place].margin));
}

TEST_CASE("a model's own criterion decides what is right, in measuring and in a search") {
  struct TopTwo final : oracle::Criterion {
    [[nodiscard]] oracle::Answer judge(const Matrix& scores, Index row, int label) const override {
      const bool is_right = (scores.row(row).array() > scores(row, label)).count() < 2;
      return {.label = is_right ? label : top_class(scores, row), .is_right = is_right};
    }
  };
  struct Lenient final : ByFirstPixel {
    [[nodiscard]] const oracle::Criterion& criterion() const override { return top_two; }
    TopTwo top_two;
  };
  const data::ImageSet images = ones(9);
  const Lenient model;
  search::Runner runner({&model}, images);
  Monitor silent;
  CHECK(oracle::accuracy(search::measure(runner, {}, silent).of_model[0]) ==
        doctest::Approx(2.0 / 3));
  const search::ModelAnswers answers = runner.ask(images.images, images.labels).answers;
  CHECK((!search::is_failing(answers, 0) && search::is_failing(answers, 2)));
}

TEST_SUITE_END();

}  // namespace faultline::tests
