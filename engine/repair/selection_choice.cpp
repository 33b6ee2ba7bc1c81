#include "engine/repair/selection_choice.hpp"

#include <cmath>

#include "engine/options/option.hpp"
#include "oracle/gradients/attacks.hpp"

namespace faultline {

SelectionChoice::SelectionChoice(const SelectionOptions& options)
    : selection_(chosen<oracle::Selection>(options.select, oracle::kSelectionNames)),
      measure_(chosen<oracle::Measure>(options.measure, oracle::kMeasureNames)),
      budget_(options.budget),
      epsilon_(options.epsilon) {
  if (needs_measures() && !budget_)
    throw InputError("--select", "it needs a budget",
                     "Add one, such as --budget 1000 or --budget 5%.");
  const bool takes_measure =
      selection_ == oracle::Selection::be_st || selection_ == oracle::Selection::km_st;
  if (options.measure != SelectionOptions().measure && !takes_measure)
    throw InputError("--measure", "only be-st and km-st go by it", "Add --select be-st or km-st.");
  if (selection_ == oracle::Selection::deepgini) measure_ = oracle::Measure::deepgini;
}

float SelectionChoice::epsilon(data::ImageShape shape) const {
  return epsilon_.value_or(oracle::usual_epsilon(shape));
}

Matrix SelectionChoice::measures(const oracle::Gradients& model,
                                 const repair::FindingPool& pool) const {
  return oracle::measures_of(model, pool.set, pool.seeds, epsilon(pool.set.images.shape));
}

std::vector<std::size_t> SelectionChoice::rows(const Matrix& measures, std::size_t real_images,
                                               const Random& random) const {
  const auto [amount, is_percent] = budget_.value_or(Amount{static_cast<double>(measures.rows())});
  const std::int64_t count =
      is_percent ? std::max(1LL, std::llround(amount / 100 * static_cast<double>(real_images)))
                 : std::llround(amount);
  const Vector values = needs_measures() ? Vector(measures.col(static_cast<Index>(measure_)))
                                         : Vector::Zero(measures.rows());
  return oracle::selected_rows(values, selection_, count, random.fork("selection"));
}

SelectionInfo SelectionChoice::info() const {
  SelectionInfo result{
      std::string(oracle::kSelectionNames.at(static_cast<std::size_t>(selection_)))};
  if (needs_measures())
    result.measure = oracle::kMeasureNames.at(static_cast<std::size_t>(measure_));
  return result;
}

}  // namespace faultline
