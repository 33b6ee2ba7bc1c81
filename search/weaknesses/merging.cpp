#include "search/weaknesses/merging.hpp"

#include <algorithm>

#include "search/weaknesses/settings.hpp"

namespace faultline::search {
namespace {

/// What shows in the data as it is comes first, and then large drops under few conditions. A drop
/// in all classes counts three times.
std::pair<bool, double> importance(const MeasuredClaim& claim) {
  // A name tells more than a learned edit does.
  const int conditions = claim.rule.learned ? 2 : claim.rule.condition_count();
  return {!claim.rule.has_edits(),
          claim.decision.interval.low * (claim.rule.classes.empty() ? 3 : 1) / (1 + conditions)};
}

/// Whether a claim with one more condition than the `wider` one shows that this condition matters.
bool sharpens(const MeasuredClaim& claim, const MeasuredClaim& wider) {
  const auto kept_share = [](const TrialCounts& counts) {
    return counts.accuracy() / std::max(1e-6, counts.other_accuracy());
  };
  const bool begins_milder =
      std::ranges::any_of(wider.rule.edits, [&](const EditCondition& theirs) {
        const auto own = std::ranges::find(claim.rule.edits, theirs.range, &EditCondition::range);
        return own != claim.rule.edits.end() && own->low < theirs.low;
      });
  const double times = claim.counts.drop() / wider.counts.drop();
  return times > kNamed.times_explained ||
         (times > 1 &&
          (begins_milder || kept_share(claim.counts) < kNamed.half * kept_share(wider.counts)));
}

/// True when `claim` adds little to what `other` says.
bool repeats(const MeasuredClaim& claim, const MeasuredClaim& other) {
  if (&claim == &other || claim.comparison != other.comparison) return false;
  const Rule& narrow = claim.rule;
  const Rule& wide = other.rule;
  if (narrow == Rule{wide.classes} && !wide.look_alikes.empty())
    return other.counts.drop() > 1.5 * claim.counts.drop();
  const bool is_within = wide.has_classes_of(narrow) &&
                         std::ranges::includes(narrow.edits, wide.edits, {}, &EditCondition::range,
                                               &EditCondition::range) &&
                         (!wide.column || wide.column == narrow.column) && wide.look_alikes.empty();
  const bool has_more_conditions = narrow.condition_count() > wide.condition_count();
  if (!is_within || (!has_more_conditions && narrow.classes == wide.classes)) return false;
  if (!has_more_conditions)
    return claim.counts.drop() <= kNamed.times_explained_in_classes * other.counts.drop();
  return !sharpens(claim, other);
}

/// Whether the two are of the same images and the same one edit, at strengths that meet.
bool overlaps(const MeasuredClaim& claim, const MeasuredClaim& other) {
  const Rule& own = claim.rule;
  const Rule& theirs = other.rule;
  return claim.comparison == other.comparison && own.classes == theirs.classes &&
         own.edits.size() == 1 && own.condition_count() == 1 && theirs.condition_count() == 1 &&
         theirs.has_edit(own.edits[0].range) && own.edits[0].low <= theirs.edits[0].high &&
         theirs.edits[0].low <= own.edits[0].high;
}

/// One fault shows under similar edits too, as one of blur does at low resolution: with the same
/// wrong answer in the same classes, but less often or only with more conditions.
bool is_lesser_sign(const MeasuredClaim& claim, const MeasuredClaim& of) {
  const int more = claim.rule.condition_count() - of.rule.condition_count();
  return claim.comparison == of.comparison && claim.answer && claim.answer == of.answer &&
         claim.rule.classes == of.rule.classes && !claim.rule.edits.empty() && more >= 0 &&
         (more == 0 || !sharpens(claim, of)) &&
         claim.counts.drop() < (more > 0 ? 1.15 : 0.8) * of.counts.drop();
}

bool explains(const MeasuredClaim& other, const MeasuredClaim& claim, double share) {
  const bool is_wider = other.rule.classes.empty() && !claim.rule.classes.empty();
  return other.comparison == claim.comparison && other.rule.has_classes_of(claim.rule) &&
         other.counts.drop() * (is_wider ? kLearned.class_beside_all : 1 / share) >=
             claim.counts.drop();
}

}  // namespace

void sort_by_importance(std::vector<MeasuredClaim>& claims) {
  std::ranges::stable_sort(claims, std::greater{}, importance);
}

std::vector<MeasuredClaim> merged(std::vector<MeasuredClaim> claims) {
  sort_by_importance(claims);
  std::vector<MeasuredClaim> kept;
  for (const MeasuredClaim& claim : claims) {
    if (std::ranges::any_of(claims, [&](const auto& other) { return repeats(claim, other); }) ||
        std::ranges::any_of(kept, [&](const auto& other) { return overlaps(claim, other); }))
      continue;
    const auto main =
        std::ranges::find_if(kept, [&](const auto& other) { return is_lesser_sign(claim, other); });
    if (main == kept.end()) {
      kept.push_back(claim);
    } else {
      main->related.push_back(claim.rule);
    }
  }
  return kept;
}

void merge_learned(std::vector<MeasuredClaim> learned, std::vector<MeasuredClaim>& named) {
  std::ranges::stable_sort(learned, std::greater{}, [](const MeasuredClaim& claim) {
    return std::pair(claim.rule.classes.empty(), claim.counts.drop());
  });
  std::vector<MeasuredClaim> distinct;
  for (const MeasuredClaim& claim : learned) {
    if (std::ranges::none_of(distinct,
                             [&](const auto& other) { return explains(other, claim, 1); }))
      distinct.push_back(claim);
  }
  for (const MeasuredClaim& claim : distinct) {
    const auto main = std::ranges::find_if(named, [&](const MeasuredClaim& other) {
      return !other.rule.edits.empty() && explains(other, claim, kLearned.explaining_drop);
    });
    if (main == named.end()) {
      named.push_back(claim);
    } else if (main->related.empty() || !main->related.back().learned) {
      main->related.push_back(claim.rule);
    }
  }
  sort_by_importance(named);
}

}  // namespace faultline::search
