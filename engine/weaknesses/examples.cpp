#include "engine/weaknesses/examples.hpp"
#include "search/candidates.hpp"

namespace faultline {
namespace {

constexpr std::size_t kSearchExamples = 6;
/// Failing candidates for each example, since the referee turns some away.
constexpr double kCandidatesPerExample = 5;

bool shows(const data::Finding& finding, const search::MeasuredClaim& claim,
           const search::Rule& rule, const data::ImageSet& training,
           const data::EditRanges& ranges) {
  const auto is_right = [&](int model) {
    return model >= std::ssize(finding.predictions) || finding.predictions[model] == finding.label;
  };
  const int seed = finding.origin.seed_index;
  return seed >= 0 && rule.takes(training, seed) && rule.holds_for(finding.origin.edits, ranges) &&
         !is_right(claim.comparison.weaker) && is_right(claim.comparison.other);
}

}  // namespace

void add_examples(const data::ImageSet& training, std::span<const std::size_t> rows,
                  const Random& random, search::Evaluator& evaluator, FoundWeaknesses& found,
                  const std::function<bool()>& must_stop) {
  // Blur is the one edit that is measured in pixels, and findings may be smaller.
  data::EditRanges ranges = found.ranges;
  for (data::EditRange& range : ranges) {
    if (range.edit == data::Edit::blur)
      range.limit *=
          static_cast<float>(training.images.shape.width) / static_cast<float>(found.shape.width);
  }
  for (std::size_t number = 0; number < found.claims.size(); ++number) {
    const search::MeasuredClaim& claim = found.claims[number];
    search::Rule rule = claim.rule;
    rule.look_alikes.clear();  // They are rows of another split.
    std::vector<std::int64_t>& examples = found.list[number].examples;
    // The search's own learned edits may be of another family.
    const std::size_t first = rule.learned ? evaluator.findings().records.size() : 0;
    const auto collect = [&] {
      examples.clear();
      const std::vector<data::Finding>& records = evaluator.findings().records;
      for (std::size_t row = first; row < records.size() && examples.size() < kSearchExamples;
           ++row) {
        if (shows(records[row], claim, rule, training, ranges))
          examples.push_back(static_cast<std::int64_t>(row));
      }
    };
    collect();
    std::vector<std::size_t> sources;
    std::ranges::copy_if(rows, std::back_inserter(sources),
                         [&](std::size_t row) { return rule.takes(training, row); });
    // An unedited training image must not be stored, so there the search's own findings must do.
    if (!examples.empty() || !rule.has_edits() || sources.empty() || (must_stop && must_stop()))
      continue;

    Random own = random.fork("examples", number);
    const auto count = static_cast<std::size_t>(kSearchExamples * kCandidatesPerExample /
                                                std::max(0.1, claim.counts.drop()));
    std::vector<std::size_t> chosen = own.choose(count, sources.size());
    for (std::size_t& row : chosen) row = sources[row];
    evaluator.add_examples(
        search::edited_candidates(training, chosen, rule.draw_edits(ranges, training, chosen, own)),
        claim.comparison.weaker, claim.comparison.other, kSearchExamples);
    collect();
  }
}

}  // namespace faultline
