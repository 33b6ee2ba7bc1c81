#include "search/weaknesses/held_out.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <set>
#include <stdexcept>

#include "search/weaknesses/settings.hpp"

namespace faultline::search {
namespace {

/// A fault shows first in the class that it harms most. So a confirmed claim of some classes is
/// also made of all: with the edit that it needs most, at its strongest.
std::optional<Claim> widened(const MeasuredClaim& claim) {
  const Rule& rule = claim.rule;
  if (!claim.decision.is_confirmed() || rule.classes.empty() || rule.edits.empty()) return {};
  const auto without_edit = [](const std::vector<CurvePoint>& curve) {
    return curve.empty() ? 1 : curve[0].counts.drop();
  };
  const auto [range, low, high] = rule.edits.at(
      std::ranges::min_element(claim.curves, {}, without_edit) - claim.curves.begin());
  return Claim{.comparison = claim.comparison,
               .rule = {.edits = {{range, std::max(low, high - kNamed.strongest_part), high}}},
               .z_score = Claim::kLikely,
               .widened_from = rule.classes};
}

std::optional<int> usual_answer(std::span<const Trial> trials, Comparison comparison, int lost) {
  std::map<int, int> counts;
  for (const Trial& trial : trials) {
    const int answer = trial.answers[comparison.weaker];
    if (comparison.loss(trial) > 0 && 2 * ++counts[answer] > lost) return answer;
  }
  return {};
}

}  // namespace

HeldOut::HeldOut(const WeaknessSetup& setup) {
  const std::vector<int>& labels = setup.images().labels;
  const data::DuplicateGroups groups = setup.runner.real().duplicates(setup.rows);
  search_set_.has_row.resize(labels.size());
  search_set_.pictures.resize(labels.size(), -1);
  search_set_.class_sizes.resize(std::ranges::max(labels) + 1);
  for (const int label : labels) ++search_set_.class_sizes[label];
  std::vector<data::Rows> members(groups.count);
  std::vector<double> used(search_set_.class_sizes.size());
  for (std::size_t place = 0; const std::size_t row : setup.rows) {
    search_set_.pictures[row] = groups.of_row[place++];
    members[search_set_.pictures[row]].push_back(row);
    ++used[labels[row]];
  }
  for (std::size_t label = 0; setup.rows.size() < labels.size() && label < used.size(); ++label)
    kept_shares_.push_back(used[label] > 0 ? search_set_.class_sizes[label] / used[label] : 0);

  data::Rows order = Random(setup.seed).fork("held out").choose(members.size(), members.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t group) { return labels[members[group][0]]; });
  for (std::size_t turn = 0; turn < order.size(); ++turn) {
    const bool is_searched = turn % kNamed.pictures_per_searched == 0;
    picture_count_ += is_searched ? 0 : 1;
    for (const std::size_t row : members[order[turn]]) {
      (is_searched ? search_set_.rows : rows_)[labels[row]].push_back(row);
      search_set_.has_row[row] = is_searched;
    }
  }
}

std::vector<Trial> HeldOut::draw(const WeaknessSetup& setup, const Rule& rule, std::size_t count,
                                 Random& random) const {
  const std::vector<int>& pictures = search_set_.pictures;
  std::set<int> used;
  const auto one_of_each_picture = [&](const std::vector<std::size_t>& rows) {
    std::map<int, std::size_t> by_picture;
    for (const std::size_t pick : random.choose(rows.size(), rows.size())) {
      if (!used.contains(pictures[rows[pick]]))
        by_picture.emplace(pictures[rows[pick]], rows[pick]);
    }
    const std::vector<std::pair<int, std::size_t>> all(by_picture.begin(), by_picture.end());
    std::vector<std::size_t> chosen = random.choose(count, all.size());
    for (std::size_t& row : chosen) {
      used.insert(all[row].first);
      row = all[row].second;
    }
    return chosen;
  };
  std::vector<Trial> trials;
  std::vector<std::size_t> pool = rows_.taken_by(rule, setup.images());
  const auto kept_share = [&](std::size_t row) { return kept_shares_[setup.images().labels[row]]; };
  if (!kept_shares_.empty() && !pool.empty()) {
    const double most = kept_share(std::ranges::max(pool, {}, kept_share));
    std::erase_if(pool, [&](std::size_t row) { return most * random.uniform() > kept_share(row); });
  }
  const std::vector<std::size_t> rows = one_of_each_picture(pool);
  for (data::Edits& edits : rule.draw_edits(setup.ranges, setup.runner.real(), rows, random))
    trials.push_back({rows[trials.size()], std::move(edits)});
  if (setup.runner.model_count() > 1 || rule.has_edits()) return trials;
  const std::vector<std::size_t> others = one_of_each_picture(rows_.outside(rule, setup.images()));
  trials.resize(std::min(trials.size(), others.size()));
  for (std::size_t i = 0; i < trials.size(); ++i) trials[i].baseline_row = others[i];
  return trials;
}

void HeldOut::decide(const WeaknessSetup& setup, const oracle::PairedCounts& counts,
                     const oracle::Allowance& allowance, double risk, MeasuredClaim& claim) const {
  claim.decision = oracle::decide(counts, allowance, risk);
  const std::optional<double> wanted =
      claim.decision.matters ? oracle::pictures_to_decide(counts, allowance, risk) : std::nullopt;
  if (!wanted) return;
  const auto pictures_among = [&](const RowsByClass& side) {
    std::set<int> pictures;
    for (const std::size_t row : side.taken_by(claim.rule, setup.images()))
      pictures.insert(search_set_.pictures[row]);
    return static_cast<double>(pictures.size());
  };
  const double searched = pictures_among(search_set_.rows);
  const double held_out = pictures_among(rows_);
  if (*wanted <= std::min<double>(held_out, kNamed.most_held_out)) {
    claim.needs.times_the_budget = std::clamp(*wanted / std::max(1.0, counts.total), 1.5, 20.0);
  } else if (*wanted <= kNamed.most_held_out) {
    claim.needs.more_pictures =
        std::llround(std::ceil((*wanted - held_out) * (1 + searched / std::max(1.0, held_out))));
  }
}

std::vector<MeasuredClaim> HeldOut::confirm(Trials& trials, std::span<const Claim> claims,
                                            Random& random, const ExtraAllowance& extra_allowance) {
  const WeaknessSetup& setup = trials.setup;
  risk_left_ -= setup.risk;
  if (risk_left_ < -1e-9)
    throw std::logic_error("the searches together risk more than 5% of false claims");
  // Bonferroni's correction.
  const double risk = setup.risk / static_cast<double>(claims.size());
  const auto decide_with = [&](double extra, MeasuredClaim& claim) {
    const double allowed =
        allowance_of(setup, claim.rule, claim.held_out.empty() ? 1 : claim.counts.other_accuracy())
            .drop;
    decide(setup, claim.counts.paired(), oracle::Allowances::of_group(allowed + extra), risk,
           claim);
  };
  std::vector<MeasuredClaim> measured;
  const auto weight = [](const Claim& claim) {
    return claim.is_likely() ? kNamed.likely_weight : 1;
  };
  for (std::deque<Claim> waiting(claims.begin(), claims.end()); !waiting.empty();
       waiting.pop_front()) {
    const Claim& claim = waiting.front();
    const std::int64_t share =
        (trials.budget() - trials.spent()) * weight(claim) /
        std::transform_reduce(waiting.begin(), waiting.end(), 0, std::plus{}, weight) /
        (trials.has_lone_model() ? 2 : 1);
    std::vector<Trial> held_out =
        draw(setup, claim.rule, std::clamp<std::int64_t>(share, 0, kNamed.most_held_out), random);
    trials.answer(held_out, Runner::Pixels::exact);
    const TrialCounts counts(held_out, claim.comparison);
    measured.push_back(
        {claim, held_out, counts, {}, usual_answer(held_out, claim.comparison, counts.lost)});
    decide_with(0, measured.back());
    // A confirmed claim hands its share of the risk on to the wider one.
    if (const auto wide = trials.has_lone_model() ? std::nullopt : widened(measured.back())) {
      const auto same = std::ranges::find_if(
          waiting, [&](const Claim& other) { return other.asks_the_same(*wide); });
      if (same == waiting.end()) {
        waiting.push_back(*wide);
      } else {
        same->z_score = std::max(same->z_score, wide->z_score);
      }
    }
  }
  if (extra_allowance) {
    for (MeasuredClaim& claim : measured) decide_with(extra_allowance(claim, measured), claim);
  }
  return measured;
}

double HeldOut::unedited_drop(Trials& trials, const MeasuredClaim& claim) {
  std::vector<Trial> plain = claim.held_out;
  for (Trial& trial : plain) trial.edits = {};
  trials.answer(plain, Runner::Pixels::exact);
  return TrialCounts(plain, claim.comparison).drop();
}

}  // namespace faultline::search
