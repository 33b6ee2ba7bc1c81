#include "search/field/disputes.hpp"

#include <algorithm>
#include <map>

#include "core/parallel.hpp"
#include "search/evaluator.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kMostDisputed = 1000;
/// A review is judged after so many labels, and after each doubling.
constexpr int kFirstLabels = 20;

/// The commonest answer of one model makes a group, and then the commonest of the rest.
std::vector<DisputeGroup> groups_of(const data::Findings& disputed) {
  std::vector<DisputeGroup> groups;
  for (data::Rows left = data::all_rows(disputed.records.size()); !left.empty();) {
    std::map<std::pair<int, int>, std::vector<std::int64_t>> by_answer;
    for (const std::size_t row : left) {
      for (int model = 0; const int answer : disputed.records[row].predictions)
        by_answer[{model++, answer}].push_back(static_cast<std::int64_t>(row));
    }
    const auto& [key, rows] = *std::ranges::max_element(by_answer, {}, [](const auto& entry) {
      return std::pair(entry.second.size(), entry.first.first);
    });
    groups.push_back({key.first, key.second, rows});
    std::erase_if(left, [&](std::size_t row) {
      return std::ranges::binary_search(groups.back().rows, static_cast<std::int64_t>(row));
    });
  }
  return groups;
}

FieldReview review_of_model(int model, const Disagreement& disagreement,
                            const data::Findings& disputed, const data::Review& labels,
                            double risk) {
  FieldReview review{model};
  for (const auto& [row, label] : labels) {
    const std::vector<int>& answers = disputed.records[row].predictions;
    ++(label == data::kUnrecognisable ? review.unrecognisable : review.labelled);
    if (label == data::kUnrecognisable || answers.front() == answers[model]) continue;
    review.lost += answers.front() == label ? 1 : 0;
    review.gained += answers[model] == label ? 1 : 0;
  }
  const auto kept = static_cast<int>(disputed.records.size());
  const auto seen = static_cast<int>(labels.size());
  int looks = 1;
  int next = kept;
  for (int planned = kFirstLabels; planned < kept; planned *= 2, ++looks) {
    if (planned > seen) next = std::min(next, planned);
  }

  // The models agree on the rest, so these labels say what so many random ones would.
  const double pictures =
      static_cast<double>(disagreement.pictures) *
      (kept > 0 ? review.labelled / static_cast<double>(disagreement.disputed) : 1);
  const auto [drop, usual, broken] = disagreement.allowance;
  const oracle::Decision decision = oracle::decide(
      {1.0 * review.lost, 1.0 * review.gained, pictures}, {drop, usual, broken}, risk / looks);
  review.drop = decision.interval.value;
  review.interval = {decision.interval.low, decision.interval.high};
  // While more labels can be had, an early look passes only what it rules out.
  const bool passes = seen == kept ? decision.may_pass() : decision.interval.high <= usual;
  review.verdict = decision.is_confirmed()                              ? "fail"
                   : passes && review.labelled >= review.unrecognisable ? "pass"
                                                                        : "inconclusive";
  review.more = review.verdict == "inconclusive" ? next - seen : 0;
  return review;
}

}  // namespace

bool FieldAnswers::is_disputed(std::size_t place) const {
  return std::ranges::any_of(replies.answers, [&](const auto& own) {
    return own[place].label != replies.answers[0][place].label;
  });
}

FieldAnswers answers_to_field(const std::vector<const oracle::Classifier*>& models,
                              const data::ImageSource& field, std::size_t most, const Pace& pace,
                              Monitor& monitor) {
  const Runner runner(models, field);
  const data::Rows order = Random(0).choose(most, field.count());
  FieldAnswers all;
  std::vector<Replies> each;
  in_pieces(order.size(), pace, monitor, [&](std::size_t first, std::size_t size) {
    const data::Rows rows = field.readable(std::span(order).subspan(first, size));
    const std::size_t known = each.size();
    all.rows.insert(all.rows.end(), rows.begin(), rows.end());
    each.resize(all.rows.size());
    parallel_chunks(rows.size(), runner.batch_size(), [&](std::size_t start, std::size_t count) {
      const auto ask = [&](data::ImageView images, std::size_t place) {
        const Replies replies = runner.ask(images, std::vector(images.count(), 0));
        for (std::size_t row = 0; row < images.count(); ++row)
          each[known + start + place + row] = replies.slice(static_cast<Index>(row), 1);
      };
      field.read_originals(std::span(rows).subspan(start, count), ask, oracle::needed_side(models));
    });
  });
  field.warn_of_damage(monitor);
  FieldAnswers different;
  for (const std::size_t place : field.duplicates(all.rows).first_rows()) {
    different.rows.push_back(all.rows[place]);
    different.replies.append(each[place]);
  }
  return different;
}

data::Findings disputed_pictures(const FieldAnswers& answers, const data::ImageSource& field,
                                 std::vector<std::string> class_names,
                                 std::vector<std::string> model_names) {
  data::Findings disputed{std::move(class_names), std::move(model_names)};
  data::Rows rows;
  for (std::size_t place = 0; place < answers.rows.size() && rows.size() < kMostDisputed; ++place) {
    if (!answers.is_disputed(place)) continue;
    const std::size_t row = rows.emplace_back(answers.rows[place]);
    add_answers(answers.replies, place,
                disputed.records.emplace_back(data::Finding{
                    .origin = {.source_row = static_cast<int>(row), .source = field.name(row)}}));
  }
  disputed.images = field.read(rows);
  return disputed;
}

Disagreement disagreement_of(const FieldAnswers& answers, const data::Findings& disputed,
                             const oracle::Allowance& allowance) {
  const std::int64_t pictures = std::ssize(answers.rows);
  const std::int64_t count = std::ranges::count_if(
      data::all_rows(pictures), [&](std::size_t place) { return answers.is_disputed(place); });
  const auto [share, low, high] =
      oracle::share_interval(static_cast<double>(count), static_cast<double>(pictures));
  return {pictures,
          count,
          share,
          {low, high},
          {allowance.drop, allowance.usual, allowance.broken},
          groups_of(disputed)};
}

FieldReview review_of(const Disagreement& disagreement, const data::Findings& disputed,
                      const data::Review& labels) {
  const int later = std::max(1, static_cast<int>(disputed.model_names.size()) - 1);
  std::vector<FieldReview> reviews;
  for (int model = 1; model <= later; ++model)
    reviews.push_back(
        review_of_model(model, disagreement, disputed, labels, oracle::kSignificance / later));
  return std::ranges::max(reviews, {}, [](const FieldReview& review) {
    return std::tuple(review.verdict == "fail", review.verdict != "pass", review.drop);
  });
}

}  // namespace faultline::search
