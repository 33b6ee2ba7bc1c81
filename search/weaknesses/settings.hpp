#pragma once

#include <cstddef>
#include <cstdint>

#include "search/evolution.hpp"

/// The constants of the searches for weaknesses. docs/benchmarks.md measures them together.
namespace faultline::search {

/// Of the search under named edits.
struct NamedSettings {
  // The split
  /// The search uses each image many times, and the confirmation only once, so that gets more.
  std::size_t pictures_per_searched = 3;
  /// A lone model's image costs a query for its baseline, so a small budget uses few of them often.
  std::size_t queries_per_baseline = 10;

  // Exploring, in shares of the budget. About half is left for what it turns up.
  double unedited_share = 0.06;       ///< Enough to see a weak class, which costs a query an image.
  double stronger_half_share = 0.12;  ///< Most faults of one edit show there.
  double other_step_share = 0.02;     ///< For each other step. One that stays open gets more later.
  double mixed_share = 0.25;          ///< A mix tries many pairs of edits in one query.
  double varied_share = 0.07;         ///< For repeating the mixes on which the models differed.
  std::size_t most_mixed_edits = 5;   ///< Under more, both models fail.
  float weakest_mixed_edit = 0.3F;    ///< Of its range. A weaker one hardly acts.
  std::size_t varied_generations = 3;  ///< A difference that is due to chance dies out in so many.
  /// Of a model's median margin. A near miss within it counts in part.
  double width_per_usual_margin = 0.3;

  // Mining rules
  float strong_edit = 0.4F;  ///< From this share of its range on, an edit is a trial's condition.
  /// As if each rule had so many more trials without a loss, which holds back those with very few.
  double trials_without_loss = 3;
  /// Or so many more with the loss that its class and each of its edits have apart.
  double trials_of_parts = 16;

  // Look-alike groups
  std::size_t look_alike_classes = 3;  ///< Each must be embedded, which is expensive.
  int fewest_look_alike_losses = 4;    ///< Fewer cannot point at a cluster.
  int images_per_cluster = 30;         ///< A smaller one could not be confirmed.
  int most_clusters = 12;              ///< More would have too few trials each.

  // The sweep of each edit alone
  std::size_t fewest_added_trials = 8;       ///< Fewer would not move an interval.
  std::int64_t most_trials_per_picture = 2;  ///< Further trials of the same pictures add little.
  double least_lead_loss = 2.5;              ///< Lost less gained. A smaller sum is mostly chance.
  double share_in_stronger_half = 0.5;       ///< Of a step's drop. With more, the miner finds it.
  std::size_t most_step_leads = 4;           ///< So that they do not crowd the miner's out.
  std::size_t most_step_claims = 3;          ///< Each claim widens the others' intervals.
  double settling_share = 0.1;               ///< The most that is kept back for the open steps.
  std::int64_t settling_rounds = 3;          ///< An open step often needs its trials doubled twice.

  // Proposing claims. A unit is the size of the smallest measurement.
  std::int64_t units_in_budget = 2000;  ///< For one comparison, so that measurements grow with it.
  double fewest_racers = 12;            ///< The true rule is seldom the miner's first.
  double most_racers = 48;              ///< Later leads are noise.
  double units_per_racer = 5.5;         ///< Then a race takes about half of what is left.
  double trials_of_lead = 12;           ///< In a race, what the miner expected counts as so many.
  /// A lead on unedited images has been measured nearly as a race would, so a poor one is left out.
  double least_unedited_score = -0.2;
  int most_unedited_claims = 3;  ///< So that some are left for edits.
  std::size_t most_claims = 6;   ///< Each claim widens the others' intervals.
  int most_misses = 3;           ///< After so many races without a claim, more seldom help.
  std::size_t rule_units = 6;    ///< To tell one rule's drop from a wider one's.
  std::size_t class_units = 24;  ///< To tell the classes apart within a rule.
  std::size_t curve_units = 3;   ///< For a mild step of a curve, which only has to look low.
  int curve_steps = 4;           ///< A person reads a range in quarters.
  double nearly_all =
      0.8;            ///< A condition is needless when so much of the drop is there without it.
  double half = 0.5;  ///< Or so much, if that alone is a weakness.
  double min_surplus_share =
      0.25;  ///< A drop clearly counts when so much of it is beyond the allowance.
  double most_of_effect =
      0.7;  ///< A claim's range begins where the edit has so much of its effect.
  /// Two trainings of one recipe differ most at the end of a range, so more is asked there.
  double surplus_at_strongest = 0.35;
  /// A rule is about all classes when the others clearly have this share of the worst ones' drop.
  double share_of_other_classes = 0.15;
  double clear_deviations = 2.5;  ///< Many classes are looked at, so two would be too few.

  // Confirming
  double confirming_share = 0.15;        ///< Of the budget. It is kept back from the start.
  std::int64_t most_held_out = 2000;     ///< For one claim, whose interval is then within 2 points.
  std::int64_t queries_per_claim = 150;  ///< Fewer confirm nothing, so fewer claims are measured.
  std::int64_t fewest_claims = 3;        ///< The likeliest is not always the true one.
  int likely_weight = 3;         ///< A likely claim gets so many times the queries of another.
  float strongest_part = 0.25F;  ///< Of a range. A claim is widened to all classes there.
  /// A claim that was widened to all classes needs this share of its loss in the added ones.
  double least_share_of_others = 1.0 / 3;
};

inline constexpr NamedSettings kNamed;

/// Of the search under learned edits.
struct LearnedSettings {
  // The budget
  double risk =
      0.01;  ///< Its part of the 5% of false claims. Named edits tell more, and keep the rest.
  std::int64_t fewest_named_queries =
      20'000;  ///< After a smaller search, it runs only when asked for.
  std::int64_t named_queries_per_learned = 5;  ///< Gradients do most of its work, so it needs few.
  std::int64_t fewest_queries = 2500;          ///< With fewer, its races are decided by noise.
  double search_share = 0.8;  ///< Of the time after training. The rest describes the edits.

  // Training the editor
  std::size_t most_editor_images = 4000;      ///< A few hundred steps see no more.
  std::int64_t named_queries_per_step = 150;  ///< So that the training grows with the budget.
  std::int64_t fewest_aimed_steps = 60;       ///< A shorter training is no better than none.
  std::int64_t plain_editor_steps = 100;      ///< Without models it has little to learn.
  std::int64_t queries_per_gradient = 5;      ///< The cost of an image's pass with gradients.
  double aiming_share = 0.6;                  ///< Of the time, since aiming is the expensive part.
  double plain_training_share =
      0.15;  ///< Likewise without models, where the race must do the work.

  // Racing latent vectors
  double racing_share = 0.8;  ///< Of the queries. The rest confirms.
  int race_rounds = 4;        ///< With this ratio, enough for each kind of field in ten classes.
  std::size_t race_ratio = 3;
  std::size_t class_claims = 2;  ///< Each claim widens the others' intervals.
  /// Populations of all classes are few, but their differences are small and need more trials.
  double all_classes_share = 0.3;
  double trimming_share = 0.1;          ///< For leaving out the fields that add little.
  double coarse_share = 0.2;            ///< For breeding a winner without its finer waves.
  std::size_t largest_generation = 32;  ///< Beyond it, more generations gain more.
  std::size_t smallest_generation = 8;  ///< A third survive, and breeding needs two.
  /// Each image costs a query unedited too, so a small budget uses few of them often.
  std::int64_t queries_per_source = 6;
  double gene_bound = 4;  ///< In deviations of the prior, beyond which the editor was not trained.
  /// Wide steps, since a race has only a few generations.
  Breeding latent_breeding{
      .crossover_index = 3, .mutation = 0.15, .mutation_index = 8, .uses_twins = false};
  double effect_without_field = 0.9;  ///< A field is left out when so much is there without it.
  /// Likewise the finer waves. They add a little against any model, and hide what the fault is.
  double effect_when_coarse = 0.8;

  // Judging claims
  /// Between two trainings of one recipe, one way's drop is often so many times the other's.
  double times_opposite = 2;
  /// A larger drop the other way is a fault of that model, which must not excuse one of this.
  double most_for_opposite = 0.2;
  double drop_without_edit =
      0.5;  ///< An edit is needless when so much of the drop is there without it.
  double explaining_drop =
      0.8;  ///< A named weakness with so much of a learned one's drop explains it.
  /// A weakness of one class stands beside one of all when its drop is so many times as large.
  double class_beside_all = 3;
  double promising_drop = 0.05;  ///< The edits of such a claim are worth trying for findings.
};

inline constexpr LearnedSettings kLearned;

}  // namespace faultline::search
