#include "search/weaknesses/trials.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "core/parallel.hpp"
#include "core/rank_rows.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "data/duplicates.hpp"
#include "data/transforms.hpp"
#include "oracle/graph/runtime.hpp"

namespace faultline::search {
namespace {

/// The search uses each image many times, and the confirmation only once, so that gets more.
constexpr std::size_t kPicturesPerSearched = 3;
/// A batch holds about so many pixel values, so that a stop need not wait long for large images.
constexpr std::size_t kBatchValues = 600'000;
constexpr std::size_t kBatchesPerReport = 4;
constexpr std::size_t kQueriesPerBaseline = 10;

std::size_t batch_size(data::ImageShape shape) {
  return (oracle::is_on_gpu() ? 4 : 1) *
         std::clamp<std::size_t>(kBatchValues / shape.size(), 1, 64);
}

}  // namespace

oracle::Allowance allowance_of(const WeaknessSetup& setup, const Rule& rule,
                               double other_accuracy) {
  // A learned edit has many more ways to fit a model than one named edit has, and two trainings
  // differ most at an edit's very limit.
  const bool is_narrow = rule.learned || std::ranges::any_of(rule.edits, &EditCondition::is_limit);
  return setup.allowances.on_group(rule.classes.empty(),
                                   std::max(is_narrow ? 2 : 0, rule.condition_count()),
                                   1 - other_accuracy);
}

data::Images images_of(std::span<const Trial> trials, data::ImageView real,
                       data::ImageShape shape) {
  std::vector<std::size_t> rows;
  std::vector<data::Edits> edits;
  for (const Trial& trial : trials) {
    rows.push_back(trial.row);
    edits.push_back(trial.edits);
  }
  return data::edited(data::converted(data::select(real, rows), shape), edits);
}

Trials::Trials(const WeaknessSetup& setup, Monitor& monitor)
    : setup(setup),
      monitor_(monitor),
      queries_(setup.models, setup.images, setup.shape, setup.edits_on_device),
      is_held_out_(setup.images.count()),
      budget_(setup.budget.count.value_or(0)),
      journal_(setup.journal, setup.images, setup.models.size()) {
  const std::vector<int>& labels = setup.images.labels;
  const data::DuplicateGroups groups = data::DuplicateGroups::of(setup.images);
  const auto members = groups.members();
  pictures_ = groups.of_row;
  std::vector<double> held(std::ranges::max(labels) + 1);
  for (const int label : labels) ++held[label];
  class_sizes_ = setup.class_sizes.empty() ? held : setup.class_sizes;
  for (std::size_t label = 0; label < held.size(); ++label)
    kept_shares_.push_back(held[label] > 0 ? class_sizes_.at(label) / held[label] : 0);
  std::vector<std::size_t> order =
      Random(setup.seed).fork("held out").choose(members.size(), members.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t group) { return labels[members[group][0]]; });
  for (std::size_t turn = 0; turn < order.size(); ++turn) {
    const bool is_searched = turn % kPicturesPerSearched == 0;
    held_out_pictures_ += is_searched ? 0 : 1;
    for (const std::size_t row : members[order[turn]]) {
      (is_searched ? searched_ : held_out_)[labels[row]].push_back(row);
      is_held_out_[row] = !is_searched;
    }
  }
  if (setup.budget.seconds) fit_budget_to_time(*setup.budget.seconds - journal_.seconds());
  if (!has_lone_model()) return;
  // Each image costs a query for its baseline, so a small budget must use few of them often.
  const std::size_t each =
      std::max<std::size_t>(1, budget_ / kQueriesPerBaseline / searched_.size());
  for (auto& [label, rows] : searched_) rows.resize(std::min(each, rows.size()));
}

void Trials::fit_budget_to_time(double seconds) {
  Rule some;
  if (!setup.ranges.empty()) some.edits = {{0}, {static_cast<int>(setup.ranges.size()) - 1}};
  Random random(0);
  const auto workers = static_cast<std::size_t>(ranks::greatest(thread_count())) * ranks::count();
  double rate = 0;
  // A GPU's first batches are far slower than the rest.
  for (int left = oracle::is_on_gpu() ? 3 : 1; left > 0; --left) {
    std::vector<Trial> timed = draw(some, 2 * batch_size(setup.shape) * workers, random);
    for (Trial& trial : timed)
      trial.edits[data::Edit::exposure] += 0.01F;  // So that none is known.
    const Stopwatch clock;
    run(timed);
    rate = static_cast<double>(timed.size()) / std::max(1e-6, clock.seconds());
  }
  set_budget([&] { return std::min(static_cast<double>(budget_), rate * seconds); });
}

void Trials::refit_budget() {
  if (!setup.budget.seconds) return;
  set_budget([&] {
    if (asked_ == 0) return static_cast<double>(budget_);
    const double rate = static_cast<double>(asked_) / std::max(1e-6, query_seconds_);
    return std::min(static_cast<double>(setup.budget.count.value_or(0)),
                    static_cast<double>(spent_) +
                        rate * std::max(0.0, *setup.budget.seconds - journal_.seconds()));
  });
}

void Trials::set_budget(const std::function<double()>& decide) {
  if (const auto earlier = journal_.recall_budget()) {
    budget_ = *earlier;
    return;
  }
  budget_ = std::llround(std::max(0.0, -ranks::greatest(-decide())));
  if (!monitor_.stop_requested()) journal_.add_budget(budget_);
}

Matrix Trials::answers_to(std::span<Trial* const> trials) const {
  Matrix answers(trials.size(), 2 * setup.models.size());
  const std::size_t batch = std::clamp<std::size_t>(
      (trials.size() + thread_count() - 1) / thread_count(), 1, batch_size(setup.shape));
  parallel_chunks(trials.size(), batch, [&](std::size_t first, std::size_t size) {
    const auto some = trials.subspan(first, size);
    const bool confirms =
        std::ranges::any_of(some, [&](const Trial* trial) { return is_held_out_[trial->row]; });
    const Queries::Answers all = confirms ? queries_.exact(some) : queries_.quick(some);
    for (Index model = 0; model < std::ssize(all); ++model) {
      auto row = static_cast<Index>(first);
      for (const auto& [label, margin] : all[model])
        answers.row(row++).segment(2 * model, 2) << static_cast<float>(label), margin;
    }
  });
  return answers;
}

void Trials::ask(std::vector<Trial*> trials) {
  const std::size_t models = setup.models.size();
  const std::size_t step = kBatchesPerReport * batch_size(setup.shape) * ranks::count() *
                           static_cast<std::size_t>(ranks::greatest(thread_count()));
  const Stopwatch clock;
  for (Trial* trial : trials) {
    trial->answers.assign(models, kNoAnswer);
    trial->margins.assign(models, 0);
  }
  spent_ += static_cast<std::int64_t>(
      std::erase_if(trials, [&](Trial* trial) { return journal_.recall(*trial); }));
  for (std::size_t done = 0; done < trials.size() && !monitor_.stop_requested(); done += step) {
    journal_.save_if_due();
    const auto part = std::span(trials).subspan(done, std::min(step, trials.size() - done));
    const auto start_of = [&](int rank) { return part.size() * rank / ranks::count(); };
    const std::size_t first = start_of(ranks::index());
    const Matrix all =
        ranks::joined_rows(answers_to(part.subspan(first, start_of(ranks::index() + 1) - first)));
    for (Index row = 0; row < all.rows(); ++row) {
      for (Index model = 0; std::cmp_less(model, models); ++model) {
        part[row]->answers[model] = static_cast<int>(all(row, 2 * model));
        part[row]->margins[model] = all(row, 2 * model + 1);
      }
      journal_.add(*part[row]);
    }
    spent_ += std::ssize(part);
    asked_ += std::ssize(part);
    monitor_.progress(setup.stage, std::min(0.99, Budget{budget_}.spent(spent_, 0)),
                      fmt::format("{} queries", with_commas(spent_)));
  }
  query_seconds_ += clock.seconds();
}

void Trials::run(std::span<Trial> trials) {
  std::vector<Trial*> asked;
  const auto need_unedited = [&](std::size_t row) {
    if (const auto [known, is_new] = unedited_.try_emplace(row, Trial{row}); is_new)
      asked.push_back(&known->second);
  };
  for (Trial& trial : trials) {
    if (trial.edits.is_empty()) {
      need_unedited(trial.row);
    } else {
      asked.push_back(&trial);
    }
    if (has_lone_model()) need_unedited(trial.baseline_row);
  }
  ask(asked);

  for (Trial& trial : trials) {
    if (trial.edits.is_empty()) {
      trial.answers = unedited_.at(trial.row).answers;
      trial.margins = unedited_.at(trial.row).margins;
    }
    const int label = label_of(trial);
    const bool any_is_right = std::ranges::count(trial.answers, label) > 0;
    trial.is_right.clear();
    for (const int answer : trial.answers)
      trial.is_right.push_back(answer == label ||
                               (any_is_right && setup.is_waived && setup.is_waived(trial, answer)));
    if (!has_lone_model()) continue;
    const Trial& baseline = unedited_.at(trial.baseline_row);
    trial.is_right.push_back(baseline.answers[0] == label_of(baseline));
    trial.margins.push_back(baseline.margins[0]);
  }
}

std::vector<std::size_t> Trials::rows_of(const Rule& rule, const RowsByClass& side) const {
  std::vector<std::size_t> rows;
  for (const auto& [label, members] : side) {
    if (rule.classes.empty() || std::ranges::binary_search(rule.classes, label))
      std::ranges::copy_if(members, std::back_inserter(rows),
                           [&](std::size_t row) { return rule.takes(setup.images, row); });
  }
  return rows;
}

/// The same classes without the conditions, or else the other classes.
std::vector<std::size_t> Trials::rows_outside(const Rule& rule, const RowsByClass& side) const {
  std::vector<std::size_t> rows =
      rows_of(rule.condition_count() > 0 ? Rule{rule.classes} : Rule(), side);
  std::erase_if(rows, [&](std::size_t row) { return rule.takes(setup.images, row); });
  return rows;
}

std::vector<Trial> Trials::draw(const Rule& rule, std::size_t count, Random& random) const {
  const std::vector<std::size_t> rows = rows_of(rule, searched_);
  if (rule.edits.empty() || rows.empty()) count = std::min(count, rows.size());
  std::vector<Trial> trials;
  while (trials.size() < count) {
    for (const std::size_t pick : random.choose(count - trials.size(), rows.size()))
      trials.push_back({rows[pick], rule.draw_edits(setup.ranges, random)});
  }
  if (!has_lone_model() || !rule.edits.empty()) return trials;
  const std::vector<std::size_t> others = rows_outside(rule, searched_);
  for (Trial& trial : trials)
    trial.baseline_row = others.empty() ? trial.row : others[random.below(others.size())];
  return trials;
}

std::vector<Trial> Trials::draw_held_out(const Rule& rule, std::size_t count,
                                         Random& random) const {
  std::set<int> used;
  const auto one_of_each_picture = [&](const std::vector<std::size_t>& rows) {
    std::map<int, std::size_t> by_picture;
    for (const std::size_t pick : random.choose(rows.size(), rows.size())) {
      if (!used.contains(pictures_[rows[pick]]))
        by_picture.emplace(pictures_[rows[pick]], rows[pick]);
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
  std::vector<std::size_t> pool = rows_of(rule, held_out_);
  const auto kept_share = [&](std::size_t row) { return kept_shares_[setup.images.labels[row]]; };
  if (!setup.class_sizes.empty() && !pool.empty()) {
    const double most = kept_share(std::ranges::max(pool, {}, kept_share));
    std::erase_if(pool, [&](std::size_t row) { return most * random.uniform() > kept_share(row); });
  }
  const std::vector<std::size_t> rows = one_of_each_picture(pool);
  for (data::Edits& edits : rule.draw_edits(setup.ranges, setup.images, rows, random))
    trials.push_back({rows[trials.size()], std::move(edits)});
  if (!has_lone_model() || rule.has_edits()) return trials;
  const std::vector<std::size_t> others = one_of_each_picture(rows_outside(rule, held_out_));
  trials.resize(std::min(trials.size(), others.size()));
  for (std::size_t i = 0; i < trials.size(); ++i) trials[i].baseline_row = others[i];
  return trials;
}

std::int64_t Trials::pictures_of(const Rule& rule, bool held_out) const {
  std::set<int> pictures;
  for (const std::size_t row : rows_of(rule, held_out ? held_out_ : searched_))
    pictures.insert(pictures_[row]);
  return std::ssize(pictures);
}

std::int64_t Trials::searched_count() const {
  std::int64_t count = 0;
  for (const auto& [label, rows] : searched_) count += std::ssize(rows);
  return count;
}

}  // namespace faultline::search
