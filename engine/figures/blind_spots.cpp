#include "engine/figures/blind_spots.hpp"

#include "data/transforms.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline {

std::vector<std::vector<std::size_t>> mistakes_of(const Answers& answers, std::size_t most) {
  const std::vector<std::size_t> order = Random(0).choose(answers.rows.size(), answers.rows.size());
  std::vector<std::vector<std::size_t>> mistakes;
  for (const Matrix& scores : answers.log_probabilities) {
    std::vector<std::size_t>& rows = mistakes.emplace_back();
    for (const std::size_t at : order) {
      if (rows.size() < most &&
          oracle::answer_of(scores, static_cast<Index>(at)) != answers.labels[at])
        rows.push_back(answers.rows[at]);
    }
  }
  return mistakes;
}

std::optional<Share> share_seen(const data::ImageSet& mistakes,
                                const oracle::FindingTests& referee) {
  if (mistakes.count() == 0) return {};
  const std::vector<oracle::Verdict> verdicts =
      referee.assess(mistakes.images, oracle::CnnReferee::Depth::until_refused);
  std::int64_t seen = 0;
  for (std::size_t row = 0; row < verdicts.size(); ++row)
    seen += verdicts[row].accepted() && verdicts[row].label == mistakes.labels[row] ? 1 : 0;
  return share_of(seen, std::ssize(verdicts));
}

std::optional<Share> share_seen(const data::ImageSet& mistakes, const oracle::CnnReferee& referee) {
  const data::ImageSet scaled{data::converted(mistakes.images, referee.shape()), mistakes.labels};
  return share_seen(scaled.select(referee.unseen_rows(scaled.images)),
                    oracle::FindingTests::of(referee));
}

}  // namespace faultline
