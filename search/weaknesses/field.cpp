#include "search/weaknesses/field.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/rank_rows.hpp"
#include "oracle/scores/neighbours.hpp"
#include "search/evolution.hpp"
#include "search/weaknesses/settings.hpp"
#include "search/weaknesses/weaknesses.hpp"

namespace faultline::search {
namespace {

using gan::Camera;

/// A genome is a latent vector, the logarithm of a share, and a component.
constexpr Index kShareGene = Camera::kLatents;
constexpr Index kComponentGene = kShareGene + 1;

struct Losses {
  void add(const Losses& more) {
    count += more.count;
    sum += more.sum;
    changed += more.changed;
  }
  /// As if two more trials had gone each way, so that a few lucky ones say little.
  [[nodiscard]] double sure_drop() const {
    const double total = count + 4;
    return (sum - kField.caution * std::sqrt(changed + 2 - sum * sum / total)) / total;
  }

  double count = 0;
  double sum = 0;
  double changed = 0;
};

/// The draws of the camera that are nearest to one latent vector.
struct Part {
  std::vector<std::size_t> draws;
  std::vector<int> classes;
  double sure_drop = 0;
};

/// NSGA-II on parts of the field, for a great drop and a great share. Parts are judged on all the
/// trials so far, and new trials go to those on the front.
class PartSearch {
 public:
  PartSearch(Trials& trials, const FieldSearch& search, Random random)
      : trials_(trials),
        search_(search),
        random_(random),
        settings_(kField.draws, data::kSettingCount) {
    for (auto row : settings_.rowwise())
      std::ranges::copy(edits_.emplace_back(search.camera.draw(random_).camera).settings,
                        row.begin());
  }

  [[nodiscard]] Part whole() const { return {data::all_rows(edits_.size())}; }

  /// Runs so many trials, shared among the parts.
  void try_parts(std::span<const Part> parts, std::size_t count) {
    std::vector<Trial> more;
    for (const Part& part : parts) {
      const Rule rule{.classes = part.classes,
                      .field = std::make_shared<FieldCondition>(FieldCondition{{edits_[0]}})};
      std::ranges::move(trials_.draw(rule, count / parts.size(), random_),
                        std::back_inserter(more));
      for (std::size_t place = draws_.size() - done_.size(); place < more.size(); ++place)
        more[place].edits.camera =
            edits_[draws_.emplace_back(part.draws[random_.below(part.draws.size())])];
    }
    if (trials_.run(more)) std::ranges::move(more, std::back_inserter(done_));
    draws_.resize(done_.size());
  }

  /// Each component at its own share, and then random ones.
  [[nodiscard]] Matrix first_genomes(const Matrix& latents) {
    Matrix genomes(search_.evolves ? kField.population : Camera::kComponents, kComponentGene + 1);
    for (Index row = 0; row < genomes.rows(); ++row) {
      const Index component = row % Camera::kComponents;
      const double share = std::max<double>(kField.least_share, search_.camera.shares[component]);
      const bool is_first = row == component;
      genomes.row(row) << (is_first ? RowVector(latents.row(row))
                                    : gan::draw_camera_latent(random_)),
          static_cast<float>(is_first ? std::log2(share)
                                      : random_.uniform() * std::log2(kField.least_share)),
          static_cast<float>(component);
    }
    return genomes;
  }

  [[nodiscard]] std::vector<Part> parts_of(const Matrix& genomes, Comparison comparison,
                                           bool of_one_class) const {
    std::vector<Part> parts;
    for (const auto genome : genomes.rowwise())
      parts.push_back(part_of(genome, comparison, of_one_class));
    return parts;
  }

  /// The survivors, the best first.
  Matrix evolved(Matrix genomes, Comparison comparison, bool of_one_class) {
    Bounds bounds{std::vector<double>(Camera::kLatents, -1),
                  std::vector<double>(Camera::kLatents, 1)};
    bounds.lower.insert(bounds.lower.end(), {std::log2(kField.least_share), 0});
    bounds.upper.insert(bounds.upper.end(), {0, Camera::kComponents - 1});
    Breeding breeding = kField.breeding;
    breeding.whole_genes = 1;
    for (int left = search_.evolves ? kField.generations : 0; left > 0; --left) {
      append_rows(genomes, breed(genomes, bounds, breeding, kField.population, random_));
      Matrix objectives(genomes.rows(), 2);
      for (Index row = 0; const Part& part : parts_of(genomes, comparison, of_one_class))
        objectives.row(row++) << static_cast<float>(-part.sure_drop),
            -static_cast<float>(part.draws.size());
      ranks::take_from_first(objectives);
      genomes = genomes(best_rows(objectives, kField.population), Eigen::all).eval();
    }
    return genomes;
  }

  [[nodiscard]] Rule rule_of(const Part& part) const {
    FieldCondition condition{.share = static_cast<double>(part.draws.size()) /
                                      static_cast<double>(edits_.size())};
    for (const std::size_t draw : part.draws) condition.edits.push_back(edits_[draw]);
    return {.classes = part.classes,
            .field = std::make_shared<FieldCondition>(std::move(condition))};
  }

  [[nodiscard]] double other_accuracy(Comparison comparison) const {
    return TrialCounts(done_, comparison).other_accuracy();
  }

 private:
  [[nodiscard]] Part part_of(const RowVector& genome, Comparison comparison,
                             bool of_one_class) const {
    const data::CameraEdit middle = search_.camera.edit(static_cast<int>(genome[kComponentGene]),
                                                        genome.head(Camera::kLatents));
    const Vector distances = (settings_.rowwise() -
                              Eigen::Map<const RowVector>(middle.settings.data(), settings_.cols()))
                                 .rowwise()
                                 .squaredNorm();
    const double share = std::exp2(genome[kShareGene]);
    const float radius = share > 0.9 ? INFINITY : oracle::quantile(distances, share);
    Part part;
    for (Index draw = 0; draw < distances.size(); ++draw) {
      if (distances[draw] <= radius) part.draws.push_back(draw);
    }
    std::map<int, Losses> by_class;
    for (std::size_t place = 0; place < done_.size(); ++place) {
      if (distances[static_cast<Index>(draws_[place])] > radius) continue;
      const double loss = comparison.loss(done_[place]);
      by_class[of_one_class ? trials_.label_of(done_[place]) : 0].add({1, loss, std::abs(loss)});
    }
    part.sure_drop = -1;
    for (const auto& [label, losses] : by_class) {
      if (losses.sure_drop() <= part.sure_drop) continue;
      part.sure_drop = losses.sure_drop();
      if (of_one_class) part.classes = {label};
    }
    return part;
  }

  Trials& trials_;
  const FieldSearch& search_;
  Random random_;
  std::vector<data::CameraEdit> edits_;
  Matrix settings_;
  std::vector<Trial> done_;
  std::vector<std::size_t> draws_;  ///< Of each trial.
};

/// The largest part with nearly the greatest drop.
Part best_of(const std::vector<Part>& parts) {
  const double most = std::ranges::max(parts, {}, &Part::sure_drop).sure_drop;
  return std::ranges::max(parts, {}, [&](const Part& part) {
    return std::pair(part.sure_drop >= std::min(most, kField.drop_when_larger * most),
                     part.draws.size());
  });
}

std::vector<Claim> claims_of(Trials& trials, const FieldSearch& search, const Random& random) {
  struct Population {
    Comparison comparison;
    bool is_of_one_class = false;
    Matrix genomes;
  };
  const WeaknessSetup& setup = trials.setup;
  PartSearch parts(trials, search, random);
  std::vector<Population> populations;
  std::vector<Part> first{parts.whole()};
  const Rule whole = parts.rule_of(parts.whole());
  std::vector<Claim> claims;
  for (const Comparison comparison :
       comparisons_of(setup.runner.model_count(), setup.tests_only_last)) {
    const Matrix genomes =
        parts.first_genomes(search.aim ? search.aim(comparison.weaker)
                                       : Matrix::Zero(Camera::kComponents, Camera::kLatents));
    populations.insert(populations.end(),
                       {{comparison, false, genomes}, {comparison, true, genomes}});
    if (search.aim) {
      Matrix aimed = genomes.topRows(Camera::kComponents);
      aimed.col(kShareGene).setConstant(static_cast<float>(std::log2(kField.least_share)));
      std::ranges::move(parts.parts_of(aimed, comparison, false), std::back_inserter(first));
      first.insert(first.end(), Camera::kComponents, parts.whole());
    }
    claims.push_back({comparison, whole});
  }
  const double queries = kField.search_share * static_cast<double>(setup.queries);
  parts.try_parts(first, static_cast<std::size_t>(kField.first_share * queries));
  std::vector<Part> best;
  for (int round = 0; round <= kField.rounds; ++round) {
    if (round > 0)
      parts.try_parts(best,
                      static_cast<std::size_t>((1 - kField.first_share) * queries / kField.rounds));
    best.clear();
    for (auto& [comparison, is_of_one_class, genomes] : populations) {
      genomes = parts.evolved(genomes, comparison, is_of_one_class);
      best.push_back(best_of(parts.parts_of(genomes, comparison, is_of_one_class)));
    }
  }
  for (std::size_t place = 0; place < best.size(); ++place) {
    const Claim claim{populations[place].comparison, parts.rule_of(best[place])};
    const double allowed =
        allowance_of(setup, claim.rule, parts.other_accuracy(claim.comparison)).drop;
    const bool is_whole = claim.rule.classes.empty() && claim.rule.field->share == 1;
    if (!is_whole && best[place].sure_drop > allowed / 2) claims.push_back(claim);
  }
  return claims;
}

/// Whether a wider claim that was confirmed says as much.
bool adds_nothing(const MeasuredClaim& claim, const std::vector<MeasuredClaim>& confirmed) {
  return std::ranges::any_of(confirmed, [&](const MeasuredClaim& wider) {
    return wider.comparison == claim.comparison && wider.rule.classes.empty() &&
           claim.decision.interval.low <= wider.counts.drop();
  });
}

/// Whether a claim of all classes owes its drop to one class that was confirmed too.
bool comes_from_one_class(const MeasuredClaim& claim, const std::vector<MeasuredClaim>& confirmed,
                          const Trials& trials) {
  return claim.rule.classes.empty() &&
         std::ranges::any_of(confirmed, [&](const MeasuredClaim& own) {
           if (own.comparison != claim.comparison || own.rule.classes.empty()) return false;
           std::vector<Trial> others = claim.held_out;
           std::erase_if(others, [&](const Trial& trial) {
             return trials.label_of(trial) == own.rule.classes[0];
           });
           return TrialCounts(others, claim.comparison).drop() < claim.decision.allowed;
         });
}

void add_words(MeasuredClaim& claim, const data::ImageSource& real) {
  std::vector<data::CameraEdit> edits;
  data::Rows rows;
  for (const Trial& trial :
       std::span(claim.held_out).first(std::min(data::kDescribedPictures, claim.held_out.size()))) {
    edits.push_back(trial.edits.camera);
    rows.push_back(trial.row);
  }
  if (rows.empty()) return;
  FieldCondition condition = *claim.rule.field;
  condition.words = data::describe(edits, real.read(rows));
  claim.rule.field = std::make_shared<FieldCondition>(std::move(condition));
}

}  // namespace

FieldWeaknesses find_field_weaknesses(Trials& trials, HeldOut& held_out,
                                      const FieldSearch& search) {
  Random random = Random(trials.setup.seed).fork("field");
  std::vector<Claim> claims = claims_of(trials, search, random.fork("parts"));
  std::vector<MeasuredClaim> measured = held_out.confirm(trials, claims, random);
  FieldWeaknesses found;
  const std::vector<Trial>& whole = measured[0].held_out;
  for (int model = 0; !whole.empty() && std::cmp_less(model, trials.setup.runner.model_count());
       ++model)
    found.accuracies.push_back(TrialCounts(whole, {model, model}).accuracy());
  for (MeasuredClaim& claim : measured) {
    if (adds_nothing(claim, found.confirmed)) continue;
    if (claim.decision.interval.low > 0 || claim.decision.matters)
      add_words(claim, trials.setup.runner.real());
    found.add(claim);
  }
  const std::vector<MeasuredClaim> confirmed = found.confirmed;
  std::erase_if(found.confirmed, [&](const MeasuredClaim& claim) {
    return comes_from_one_class(claim, confirmed, trials);
  });
  trials.finish();
  found.queries = trials.spent();
  return found;
}

}  // namespace faultline::search
