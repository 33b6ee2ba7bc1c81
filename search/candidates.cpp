#include "search/candidates.hpp"

#include "core/parallel.hpp"
#include "oracle/graph/runtime.hpp"

namespace faultline::search {

Candidates selected(const Candidates& candidates, std::span<const std::size_t> rows) {
  Candidates some{data::select(candidates.images, rows), {}};
  for (const std::size_t row : rows) some.origins.push_back(candidates.origins[row]);
  return some;
}

Candidates joined(std::span<const Candidates> parts) {
  Candidates all;
  for (const Candidates& part : parts) {
    all.images.append(part.images);
    all.origins.insert(all.origins.end(), part.origins.begin(), part.origins.end());
  }
  return all;
}

Candidates edited_candidates(const data::ImageSource& sources, std::span<const std::size_t> rows,
                             const std::vector<data::Edits>& edits) {
  Candidates candidates{data::edited(sources.read(rows), edits), {}};
  for (std::size_t i = 0; i < rows.size(); ++i)
    candidates.origins.push_back({.asked_class = sources.labels()[rows[i]],
                                  .source_row = static_cast<int>(rows[i]),
                                  .edits = edits[i]});
  return candidates;
}

std::size_t batches_per_round(std::size_t usual) {
  return oracle::is_on_gpu() ? 16 * usual : usual;
}

std::vector<EvaluatedBatch> test_batches(
    Evaluator& evaluator, std::size_t batches, std::size_t size,
    const std::function<Candidates(std::size_t, std::size_t)>& make, bool keeps_findings) {
  const std::vector<std::size_t> budgets = evaluator.batch_budgets(batches, size);
  std::vector<EvaluatedBatch> results(budgets.size());
  parallel_for(results.size(), [&](std::size_t i) {
    // A round on a large model can outlast a short time budget.
    if (evaluator.must_stop()) return;
    Candidates candidates = make(i, budgets[i]);
    results[i] = keeps_findings ? evaluator.evaluate(std::move(candidates))
                                : evaluator.ask_models(std::move(candidates));
  });
  for (EvaluatedBatch& evaluated : results) evaluator.commit(evaluated);
  return results;
}

}  // namespace faultline::search
