#include "apps/options/selection_options.hpp"

#include "data/error.hpp"
#include "data/text.hpp"
#include "oracle/gradients/attacks.hpp"

namespace faultline::apps {

Options selection_options() {
  return {
      {"budget", "N|P%", "Use only so many findings, or this share of the training images."},
      {"select", "HOW", "Which ones: random, be-st, km-st or deepgini (random)."},
      {"measure", "NAME",
       "What be-st and km-st go by: fol-linf, fol-l2, zol or deepgini (fol-linf)."},
      {"epsilon", "E", "The reach of FOL and of attacks (0.3 for grey images, 0.01 for colour)."}};
}

SelectionChoice::SelectionChoice(const Arguments& arguments)
    : selection_(arguments.chosen<oracle::Selection>("select", oracle::kSelectionNames)),
      measure_(arguments.chosen<oracle::Measure>("measure", oracle::kMeasureNames)),
      epsilon_(arguments.number("epsilon", 0, 1)) {
  if (const std::string budget = arguments.text("budget").value_or(""); budget.ends_with('%')) {
    share_ = data::parse_number(budget.substr(0, budget.size() - 1)).value_or(0) / 100;
    if (*share_ <= 0 || *share_ > 1000)
      arguments.reject("budget", "a number, or a share such as 5%");
  } else {
    count_ = arguments.count("budget");
  }
  if (arguments.has("select") && !arguments.has("budget"))
    throw InputError("--select", "it needs a budget",
                     "Add one, such as --budget 1000 or --budget 5%.");
  const bool takes_measure =
      selection_ == oracle::Selection::be_st || selection_ == oracle::Selection::km_st;
  if (arguments.has("measure") && !takes_measure)
    throw InputError("--measure", "only be-st and km-st go by it", "Add --select be-st or km-st.");
  if (selection_ == oracle::Selection::deepgini) measure_ = oracle::Measure::deepgini;
}

float SelectionChoice::epsilon(data::ImageShape shape) const {
  return epsilon_.value_or(oracle::usual_epsilon(shape));
}

Matrix SelectionChoice::measures(const oracle::Gradients& model, const FindingPool& pool) const {
  return oracle::measures_of(model, pool.set, pool.seeds, epsilon(pool.set.images.shape));
}

std::vector<std::size_t> SelectionChoice::rows(const Matrix& measures, std::size_t real_images,
                                               const data::Random& random) const {
  const std::int64_t count =
      share_ ? std::max(1LL, std::llround(*share_ * static_cast<double>(real_images)))
             : count_.value_or(measures.rows());
  const Vector values = needs_measures() ? Vector(measures.col(static_cast<Index>(measure_)))
                                         : Vector::Zero(measures.rows());
  return oracle::selected_rows(values, selection_, count, random.fork("selection"));
}

Json SelectionChoice::json() const {
  return {{"select", oracle::kSelectionNames.at(static_cast<std::size_t>(selection_))},
          {"measure", needs_measures()
                          ? Json(oracle::kMeasureNames.at(static_cast<std::size_t>(measure_)))
                          : Json()}};
}

}  // namespace faultline::apps
