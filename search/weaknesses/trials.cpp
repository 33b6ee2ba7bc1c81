#include "search/weaknesses/trials.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/parallel.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "oracle/graph/runtime.hpp"
#include "search/weaknesses/settings.hpp"

namespace faultline::search {

oracle::Allowance allowance_of(const WeaknessSetup& setup, const Rule& rule,
                               double other_accuracy) {
  // A learned edit has many more ways to fit a model than one named edit has, and two trainings
  // differ most at an edit's very limit.
  const bool is_narrow = rule.learned || std::ranges::any_of(rule.edits, &EditCondition::is_limit);
  return setup.allowances.on_group(rule.classes.empty(),
                                   std::max(is_narrow ? 2 : 0, rule.condition_count()),
                                   1 - other_accuracy);
}

data::Images images_of(std::span<const Trial> trials, const data::ImageSource& real) {
  data::Rows rows;
  std::vector<data::Edits> edits;
  for (const Trial& trial : trials) {
    rows.push_back(trial.row);
    edits.push_back(trial.edits);
  }
  return data::edited(real.read(rows), edits);
}

data::Rows RowsByClass::taken_by(const Rule& rule, const data::ImageSet& images) const {
  data::Rows rows;
  for (const auto& [label, members] : *this) {
    if (rule.classes.empty() || std::ranges::binary_search(rule.classes, label))
      std::ranges::copy_if(members, std::back_inserter(rows),
                           [&](std::size_t row) { return rule.takes(images, row); });
  }
  return rows;
}

data::Rows RowsByClass::outside(const Rule& rule, const data::ImageSet& images) const {
  data::Rows rows = taken_by(rule.condition_count() > 0 ? Rule{rule.classes} : Rule(), images);
  std::erase_if(rows, [&](std::size_t row) { return rule.takes(images, row); });
  return rows;
}

Trials::Trials(const WeaknessSetup& setup, const SearchSet& set, Monitor& monitor)
    : setup(setup),
      set_(set),
      monitor_(monitor),
      searched_(set.rows),
      budget_(setup.budget.count.value_or(0)),
      clock_(setup.journal.number("seconds").value_or(0)),
      runner_queries_(setup.runner.queries_made()),
      runner_seconds_(setup.runner.seconds()) {
  if (setup.budget.seconds) fit_budget_to_time(*setup.budget.seconds - seconds());
  if (!has_lone_model()) return;
  const std::size_t each =
      std::max<std::size_t>(1, budget_ / kNamed.queries_per_baseline / searched_.size());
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
    std::vector<Trial> timed = draw(some, 2 * setup.runner.batch_size() * workers, random);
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
    const auto made = static_cast<double>(setup.runner.queries_made() - runner_queries_);
    if (made == 0) return static_cast<double>(budget_);
    const double rate = made / std::max(1e-6, setup.runner.seconds() - runner_seconds_);
    return std::min(
        static_cast<double>(setup.budget.count.value_or(0)),
        static_cast<double>(spent_) + rate * std::max(0.0, *setup.budget.seconds - seconds()));
  });
}

void Trials::set_budget(const std::function<double()>& decide) {
  const std::string name = "budget " + std::to_string(budgets_set_++);
  const std::optional<double> earlier = setup.journal.number(name);
  budget_ = std::llround(earlier ? *earlier : std::max(0.0, -ranks::greatest(-decide())));
  if (!monitor_.stop_requested()) setup.journal.put(name, static_cast<double>(budget_));
}

void Trials::finish() {
  setup.runner.save_journal();
  monitor_.progress(setup.stage, 1, with_commas(spent_) + " queries");
}

void Trials::run(std::span<Trial> trials) {
  for (const Trial& trial : trials) {
    if (!set_.has_row[trial.row]) throw std::logic_error("a search asked for a held-out image");
  }
  answer(trials, Runner::Pixels::quick);
}

void Trials::answer(std::span<Trial> trials, Runner::Pixels pixels) {
  // The runner is asked twice: for what is new to this search, and for the unedited images again.
  std::vector<Query> new_queries;
  std::vector<Query> unedited;
  const auto add_unedited = [&](std::size_t row) {
    if (counted_.insert(row).second) new_queries.push_back({row});
    unedited.push_back({row});
  };
  for (const Trial& trial : trials) {
    if (!trial.edits.is_empty()) new_queries.push_back({trial.row, trial.edits});
  }
  for (const Trial& trial : trials) {
    if (trial.edits.is_empty()) add_unedited(trial.row);
    if (has_lone_model()) add_unedited(trial.baseline_row);
  }
  const ModelAnswers on_edited =
      setup.runner.run(new_queries, pixels, monitor_, [&](std::size_t done) {
        spent_ += static_cast<std::int64_t>(done);
        setup.journal.put("seconds", seconds());
        monitor_.progress(setup.stage, std::min(0.99, Budget{budget_}.spent(spent_, 0)),
                          with_commas(spent_) + " queries");
      });
  const ModelAnswers on_unedited = setup.runner.run(unedited, pixels, monitor_);

  std::size_t next_edited = 0;
  std::size_t next_unedited = 0;
  for (Trial& trial : trials) {
    const bool is_edited = !trial.edits.is_empty();
    const std::size_t place = is_edited ? next_edited++ : next_unedited++;
    std::vector<oracle::Answer> answers;
    for (const auto& own : is_edited ? on_edited : on_unedited) answers.push_back(own[place]);
    trial.take(answers, setup.is_waived);
    if (!has_lone_model()) continue;
    const oracle::Answer& baseline = on_unedited[0][next_unedited++];
    trial.is_right.push_back(baseline.is_right);
    trial.margins.push_back(baseline.margin);
  }
}

std::vector<Trial> Trials::draw(const Rule& rule, std::size_t count, Random& random) const {
  const std::vector<std::size_t> rows = searched_.taken_by(rule, setup.images());
  if (rule.edits.empty() || rows.empty()) count = std::min(count, rows.size());
  std::vector<Trial> trials;
  while (trials.size() < count) {
    for (const std::size_t pick : random.choose(count - trials.size(), rows.size()))
      trials.push_back({rows[pick], rule.draw_edits(setup.ranges, random)});
  }
  if (!has_lone_model() || !rule.edits.empty()) return trials;
  const std::vector<std::size_t> others = searched_.outside(rule, setup.images());
  for (Trial& trial : trials)
    trial.baseline_row = others.empty() ? trial.row : others[random.below(others.size())];
  return trials;
}

std::int64_t Trials::searched_count() const {
  std::int64_t count = 0;
  for (const auto& [label, rows] : searched_) count += std::ssize(rows);
  return count;
}

}  // namespace faultline::search
