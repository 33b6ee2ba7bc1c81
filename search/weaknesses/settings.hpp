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

  // The scheduler. A task's gain is its chance to decide something, for each query that it costs.
  std::size_t fewest_batch = 24;        ///< Less would leave cores idle.
  std::size_t fewest_gpu_batch = 1536;  ///< A GPU waits while the first images of each are edited.
  std::size_t batches_in_spent = 32;  ///< Batches grow, so that choosing costs little beside them.
  double exploring_gain = 3;          ///< Doubling the exploration is worth so many sure leads.
  /// Each further condition, or a class, makes a lead worth so much less. A narrow one tells less,
  /// and there are more of them to look good by chance.
  double gain_of_another_part = 0.3;
  /// A conversion's allowance does not grow with the conditions, so one fault has many narrow
  /// signs.
  double gain_of_part_in_conversion = 0.12;
  double most_gain_of_size = 3;  ///< A drop far beyond its allowance goes first.
  double confirmable_surplus =
      0.02;  ///< A drop that is nearer to its allowance is seldom confirmed.
  std::size_t trials_per_range_before_leads = 12;  ///< Earlier leads are noise.
  double sweep_gain_in_diff = 0.5;  ///< `diff` passes nothing, so its open steps matter less.
  double sweep_gain_beside_stand_in = 0.2;  ///< Of that, since their queries cost more.
  double sweep_gain_beside_claim = 0.1;  ///< Only a pass needs them, which a likely claim forbids.
  double explored_share = 0.56;  ///< Of the planned queries. The rest is for what that turns up.
  double closing_share = 0.8;    ///< Of the time. From then on, open questions come first.
  /// A gate that has failed goes on to this share of its plan, since a first weakness is often only
  /// a part of the fault.
  double share_after_failure = 0.2;
  double times_first_weakness = 1.3;  ///< Or to this, of the queries that its first weakness took.

  // Stand-ins
  std::int64_t fewest_for_stand_in = 300;  ///< Fewer queries would not pay for making one.
  std::size_t stand_in_trials = 12;        ///< On which it must answer as its model does.

  // What the exploration consists of
  double unedited_share = 0.11;       ///< Enough to see a weak class, which costs a query an image.
  double stronger_half_share = 0.21;  ///< Most faults of one edit show there.
  double other_step_share = 0.035;    ///< For each other step. One that stays open gets more later.
  double mixed_share = 0.45;          ///< A mix tries many pairs of edits in one query.
  double varied_share = 0.125;        ///< For repeating the mixes on which the models differed.
  /// Steps and unedited images go to the models themselves, so beside a stand-in they are dear.
  double exact_beside_stand_in = 0.1;
  std::size_t fewest_exact = 8;  ///< They wait until there are so many, or cores would be idle.
  /// Single edits on the stand-in take their place: half of the mixes, after so many trials an
  /// edit.
  double lone_trials_per_range = 80;
  std::size_t most_mixed_edits = 5;  ///< Under more, both models fail.
  float weakest_mixed_edit = 0.3F;   ///< Of its range. A weaker one hardly acts.
  int varied_generations = 3;        ///< A difference that is due to chance dies out in so many.
  /// Of a model's median margin. A near miss within it counts in part.
  double width_per_usual_margin = 0.3;
  double width_in_conversion =
      0.6;  ///< Rounding moves margins evenly, so a wider one is no less true.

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
  std::size_t most_step_trials = 600;  ///< A step that then seems to lose too much is a claim.

  // Estimating a drop
  double soft_bias = 0.02;          ///< The soft loss may miss the drop by this,
  double soft_bias_share = 0.3;     ///< and by this share of itself, since it blunts a sharp fault.
  double bias_in_conversion = 0.4;  ///< Of both. Rounding moves margins evenly.
  double trials_of_prior = 4;       ///< A variance is steadied as if by so many usual trials.
  double same_picture_correlation = 0.4;  ///< So trials of one picture count for less.

  // Proposing claims
  double growth_between_minings = 1.3;  ///< Of the exploration. Less would bring few new leads.
  std::size_t trials_per_lead = 100;    ///< Of the exploration, for each lead that is mined.
  std::size_t fewest_leads = 10;        ///< The true rule is seldom the miner's first.
  std::size_t most_leads = 48;          ///< Later ones are noise.
  double trials_of_lead = 12;           ///< What the miner expected counts as so many.
  int fewest_claim_trials = 16;         ///< Fewer can look sure by chance.
  int most_lead_trials = 800;  ///< A lead that is still open then lies too near its allowance.
  int most_lead_trials_per_picture = 4;  ///< Likewise.
  double doubtful_z_score = 0.5;         ///< Such a lead is still claimed from here on.
  /// With a smaller plan, leads are tried at their strongest and mined by the soft loss.
  std::int64_t small_plan = 40'000;
  double times_explained = 1.5;     ///< A rule within a claim must lose so much more to be news,
  double share_of_remaining = 0.4;  ///< or so much of what the claim leaves right,
  double times_explained_in_classes = 3;  ///< and so much where it only picks classes out.
  double sharp_drop = 0.25;               ///< Such a claim is tried with each further edit.
  std::size_t most_claims = 8;  ///< Against one model. Each later one gets less of the risk.

  // Refining a claim. A unit is a sixth of the trials that tell a rule from a wider one.
  std::int64_t units_in_plan = 4000;  ///< So that cheap models get exact claims.
  double rule_deviations = 5;         ///< A rule's drop is measured to so many standard errors.
  double largest_unit = 50;
  double largest_dear_unit = 8;  ///< Beside a stand-in, the queries do more for the confirmation.
  std::size_t rule_units = 6;
  std::size_t class_units = 24;  ///< To tell the classes apart within a rule.
  std::size_t curve_units = 2;   ///< For a mild step of a curve, which only has to look low.
  int curve_steps = 4;           ///< A person reads a range in quarters.
  double nearly_all =
      0.8;            ///< A condition is needless when so much of the drop is there without it.
  double half = 0.5;  ///< Or so much, if that alone is a weakness.
  double min_surplus_share =
      0.25;  ///< A drop clearly counts when so much of it is beyond the allowance.
  double most_of_effect =
      0.7;  ///< A claim's range begins where the edit has so much of its effect.
  /// A rule is about all classes when the others clearly have this share of the worst ones' drop.
  double share_of_other_classes = 0.15;
  double least_added_drop = 0.06;       ///< A condition that adds less to a claim is needless.
  double least_share_of_others = 0.25;  ///< Or, for a second claim of all, this share of the loss.
  double clear_deviations = 2.5;        ///< Many classes are looked at, so two would be too few.

  // Confirming
  std::size_t most_held_out = 2000;      ///< For one claim, whose interval is then within 2 points.
  std::size_t most_draws = 4;            ///< Of one picture. More add little.
  std::size_t fewest_held_out = 48;      ///< Fewer would give a useless interval.
  std::size_t most_at_first_look = 250;  ///< The drop may be greater than the search thought.
  std::size_t look_ratio = 2;  ///< Each look at a claim costs some risk, so they are far apart.
  double claim_gain = 3;       ///< A claim is nearer to an answer than any lead is.
  double least_chance = 0.03;  ///< A claim that stands in the way of a pass counts as so likely.
  double kept_surplus =
      0.7;  ///< The search chose a claim for its drop, so that is mostly too high.
  double sharpening_gain =
      0.3;  ///< A closer interval or a curve is worth having, but decides nothing.
  std::size_t looks_in_budget = 6;  ///< A first look takes at most this part of the queries.
  std::size_t curve_trials = 32;    ///< Of a point that is measured after its claim is confirmed.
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
  double search_share = 0.7;  ///< Of the time after training. The rest describes the edits.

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

struct FieldSettings {
  /// It takes the place of learned edits, and so their share of the risk, twice over.
  double risk = 0.02;
  /// How far a gap through the camera may be from the field's own, in nearly all benchmarks.
  double camera_error = 0.04;
  std::int64_t fewest_queries = 200;
  std::int64_t named_queries_per_query = 5;
  /// So many draws stand for the field. The smallest part that is named has 16 of them.
  std::size_t draws = 512;
  double least_share = 1.0 / 32;
  double search_share = 0.5;  ///< Of the queries. The rest confirm.
  double first_share = 0.4;   ///< Of those, spread over the whole field.
  int rounds = 4;             ///< The rest go to the best parts so far, in so many rounds.
  std::size_t population = 24;
  int generations = 6;  ///< In each round. They cost no query.
  Breeding breeding{.mutation = 0.2, .mutation_index = 8};
  /// A part's drop is judged by so many standard errors less, since many parts are tried.
  double caution = 1.5;
  /// A larger part is named where it keeps this share of the best one's drop.
  double drop_when_larger = 0.85;
};

inline constexpr FieldSettings kField;

}  // namespace faultline::search
