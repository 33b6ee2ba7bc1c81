#include <doctest/doctest.h>

#include "search/field/disputes.hpp"

namespace faultline::tests {
namespace {

/// Of so many `pictures`, the first model says 0 and the second 1 on the `disputed` ones.
struct Disputes {
  Disputes(int pictures, int disputed)
      : found{.pictures = pictures, .disputed = disputed, .allowance = {0.01, 0.01, 0.04}} {
    kept.records.assign(disputed, {.predictions = {0, 1}});
  }

  /// Labels each of the pictures that it is asked for, until it has decided.
  [[nodiscard]] FieldReview reviewed(const std::function<int()>& label) const {
    data::Review labels;
    for (;;) {
      const FieldReview review = search::review_of(found, kept, labels);
      if (review.more == 0) return review;
      for (int left = review.more; left > 0; --left) labels.emplace(labels.size(), label());
    }
  }

  Disagreement found;
  data::Findings kept;
};

}  // namespace

TEST_SUITE_BEGIN("search");

TEST_CASE("labels of some disputed pictures give the gap over the whole field") {
  const Disputes disputes(2000, 100);
  data::Review labels;
  for (std::size_t row = 0; row < 20; ++row) labels[row] = row < 17 ? 0 : row < 19 ? 1 : 2;
  const FieldReview review = search::review_of(disputes.found, disputes.kept, labels);
  CHECK(std::tuple(review.lost, review.gained, review.labelled) == std::tuple(17, 2, 20));
  // They disagree on 5%, and of those the second loses 15 in 20 on balance.
  CHECK(review.drop == doctest::Approx(0.05 * 15 / 20));
  CHECK(review.verdict == "fail");
}

TEST_CASE("a review that goes on until it decides is seldom wrong") {
  const Disputes disputes(4000, 400);
  Random random(0);
  const auto count = [&](float for_first, const char* verdict) {
    int times = 0;
    for (int left = 200; left > 0; --left)
      times +=
          disputes.reviewed([&] { return random.uniform() < for_first ? 0 : 1; }).verdict == verdict
              ? 1
              : 0;
    return times;
  };
  CHECK(count(0.55F, "fail") <= 10);  // A gap of just the allowed point.
  CHECK(count(0.65F, "pass") <= 2);
  CHECK(count(0.65F, "fail") >= 180);
  CHECK(count(0.45F, "pass") >= 190);
}

TEST_CASE("of three models, a review fails the middle one") {
  Disputes disputes(2000, 100);
  disputes.kept.model_names = {"a", "b", "c"};
  for (data::Finding& record : disputes.kept.records) record.predictions = {0, 1, 0};
  const FieldReview review = disputes.reviewed([] { return 0; });
  CHECK(review.model == 1);
  CHECK(review.verdict == "fail");
}

TEST_CASE("pictures that nobody can recognise pass nothing") {
  CHECK(Disputes(1000, 60).reviewed([] { return data::kUnrecognisable; }).verdict ==
        "inconclusive");
}

TEST_SUITE_END();

}  // namespace faultline::tests
