#include "search/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kDroppedKept = 24;
constexpr std::size_t kMostUnvettedBytes = 400 << 20;

}  // namespace

bool is_failing(const std::vector<Matrix>& answers, Index row, int asked_class) {
  const int expected = answers.size() == 1 ? asked_class : oracle::answer_of(answers[0], row);
  return std::ranges::any_of(
             answers, [&](const Matrix& a) { return oracle::answer_of(a, row) != expected; }) &&
         std::ranges::none_of(answers,
                              [&](const Matrix& a) { return oracle::is_near_tie(a, row); });
}

void add_answer(const Matrix& answers, Index row, data::Finding& finding) {
  finding.predictions.push_back(oracle::answer_of(answers, row));
  for (const float value : answers.row(row)) finding.probabilities.push_back(std::exp(value));
}

Evaluator::Evaluator(std::vector<const oracle::Classifier*> models, oracle::FindingTests tests,
                     std::vector<std::string> class_names, data::ImageShape shape, Budget budget)
    : models_(std::move(models)),
      tests_(std::move(tests)),
      budget_(budget),
      ceiling_(budget.count),
      findings_{.class_names = std::move(class_names), .images = {shape, {}}},
      found_(findings_.class_names.size(), oracle::DuplicateIndex(tests_.radius)),
      class_queries_(findings_.class_names.size()) {
  for (const oracle::Classifier* model : models_) findings_.model_names.push_back(model->name());
  unvetted_ = findings_;
}

EvaluatedBatch Evaluator::ask_models(Candidates candidates) const {
  EvaluatedBatch evaluated{.candidates = std::move(candidates),
                           .findings_seen = findings_.records.size()};
  const data::Images& images = evaluated.candidates.images;
  evaluated.outcomes.assign(images.count(), Outcome::not_failing);
  if (images.count() == 0) return evaluated;
  for (const oracle::Classifier* model : models_)
    evaluated.log_probabilities.push_back(model->log_probabilities(images));
  return evaluated;
}

EvaluatedBatch Evaluator::evaluate(Candidates candidates) const {
  EvaluatedBatch evaluated = ask_models(std::move(candidates));
  const auto& [images, origins] = evaluated.candidates;
  std::vector<std::size_t> failing;
  for (std::size_t row = 0; row < images.count(); ++row) {
    if (is_failing(evaluated.log_probabilities, static_cast<Index>(row), origins[row].asked_class))
      failing.push_back(row);
  }
  ask_referee(evaluated, failing);
  return evaluated;
}

void Evaluator::ask_referee(EvaluatedBatch& evaluated, std::span<const std::size_t> failing) const {
  const auto& [images, origins] = evaluated.candidates;
  const std::vector<oracle::Verdict> verdicts =
      tests_.assess(data::select(images, failing), oracle::CnnReferee::Depth::until_refused);
  for (std::size_t i = 0; i < failing.size(); ++i) {
    const std::size_t row = failing[i];
    Outcome& outcome = evaluated.outcomes[row];
    if (!verdicts[i].realistic) {
      outcome = Outcome::unrealistic;
    } else if (!verdicts[i].sure || verdicts[i].label != origins[row].asked_class) {
      // The class that was asked for is no label, but a referee that contradicts it is in doubt.
      outcome = Outcome::unlabelled;
      if (verdicts[i].sure) evaluated.contradicted.push_back(row);
    } else {
      outcome = Outcome::near_duplicate;
      oracle::ShiftedCrops shifted = tests_.shifted_crops(images[row]);
      if (has_duplicate(shifted, verdicts[i].label)) continue;
      evaluated.accepted.push_back(
          {row, verdicts[i],
           shifted.crops.rows() == 1 ? std::move(shifted) : oracle::ShiftedCrops()});
    }
  }
}

bool Evaluator::has_duplicate(const oracle::ShiftedCrops& shifted, int label) const {
  const oracle::DuplicateIndex::CropOf crop_of = crop_of_finding();
  const oracle::DuplicateIndex& own = found_[label];
  return own.has_duplicate(shifted, crop_of) || std::ranges::any_of(found_, [&](const auto& other) {
           return &other != &own && other.has_duplicate(shifted, crop_of);
         });
}

oracle::DuplicateIndex::CropOf Evaluator::crop_of_finding() const {
  return [this](std::size_t row) { return tests_.crops(findings_.images[row]); };
}

void Evaluator::index(const oracle::EmbeddingTable::Embedding& embedding, int label) {
  found_[label].add(embedding, findings_.records.size());
}

void Evaluator::charge(const SearchState& other) {
  std::ranges::transform(space_queries_, other.space_queries, space_queries_.begin(), std::plus{});
  const std::vector<std::int64_t>& class_queries = other.class_queries;
  for (std::size_t label = 0; label < std::min(class_queries.size(), class_queries_.size());
       ++label)
    class_queries_[label] += class_queries[label];
}

void Evaluator::commit(EvaluatedBatch& evaluated) {
  // Only what was found since the batch was evaluated is left to compare with.
  const std::size_t first = evaluated.findings_seen;
  std::set<int> labels;
  for (const data::Finding& finding : std::span(findings_.records).subspan(first))
    labels.insert(finding.label);
  for (EvaluatedBatch::Accepted& accepted_row : evaluated.accepted) {
    const oracle::ShiftedCrops shifted =
        accepted_row.shifted.crops.size() > 0
            ? std::move(accepted_row.shifted)
            : tests_.shifted_crops(evaluated.candidates.images[accepted_row.row]);
    if (std::ranges::any_of(labels, [&](int label) {
          return found_[label].has_duplicate(shifted, crop_of_finding(), first);
        })) {
      continue;
    }
    evaluated.outcomes[accepted_row.row] = Outcome::finding;
    index(shifted.embeddings.row(0), accepted_row.verdict.label);
    store(evaluated, accepted_row.row, accepted_row.verdict, findings_);
    labels.insert(accepted_row.verdict.label);
    ++funnel_.distinct;
  }
  for (std::size_t row = 0; row < evaluated.outcomes.size(); ++row) {
    const Outcome outcome = evaluated.outcomes[row];
    ++class_queries_.at(evaluated.candidates.origins[row].asked_class);
    ++space_queries_.at(static_cast<std::size_t>(evaluated.candidates.origins[row].space()));
    funnel_.failing += outcome > Outcome::not_failing ? 1 : 0;
    funnel_.realistic += outcome > Outcome::unrealistic ? 1 : 0;
    funnel_.labelled += outcome > Outcome::unlabelled ? 1 : 0;
    if (outcome == Outcome::not_failing || outcome == Outcome::finding) continue;
    data::Images& kept = dropped_.at(static_cast<std::size_t>(outcome));
    if (kept.count() < kDroppedKept) kept.append(evaluated.candidates.images[row]);
    if (keeps_unvetted_ && outcome != Outcome::near_duplicate &&
        !std::ranges::binary_search(evaluated.contradicted, row) &&
        unvetted_.images.pixels.size() < kMostUnvettedBytes)
      store(evaluated, row, {.label = evaluated.candidates.origins[row].asked_class}, unvetted_);
  }
  funnel_.queries += std::ssize(evaluated.outcomes);
}

void Evaluator::store(const EvaluatedBatch& evaluated, std::size_t row,
                      const oracle::Verdict& verdict, data::Findings& findings) const {
  const auto at = static_cast<Index>(row);
  data::Finding finding{.label = verdict.label,
                        .confidence = verdict.confidence,
                        .query = funnel_.queries + at + 1,
                        .seconds = static_cast<float>(seconds()),
                        .origin = evaluated.candidates.origins[row]};
  if (!source_names_.empty()) finding.origin.source = source_names_.at(finding.origin.seed_index);
  for (const Matrix& answers : evaluated.log_probabilities) add_answer(answers, at, finding);
  findings.images.append(evaluated.candidates.images[row]);
  findings.records.push_back(std::move(finding));
}

void Evaluator::add_examples(Candidates candidates, int wrong, int right, std::size_t most) {
  EvaluatedBatch batch{.candidates = std::move(candidates)};
  const auto& [images, origins] = batch.candidates;
  for (const oracle::Classifier* model : models_)
    batch.log_probabilities.push_back(model->log_probabilities(images));
  std::vector<std::size_t> rows;
  for (Index row = 0; row < std::ssize(origins); ++row) {
    const int label = origins[row].asked_class;
    const auto is_right = [&](int model) {
      return model >= std::ssize(models_) ||
             oracle::answer_of(batch.log_probabilities[model], row) == label;
    };
    if (is_failing(batch.log_probabilities, row, label) && !is_right(wrong) && is_right(right))
      rows.push_back(row);
  }
  const std::vector<oracle::Verdict> verdicts =
      tests_.assess(data::select(images, rows), oracle::CnnReferee::Depth::until_refused);
  std::size_t added = 0;
  for (std::size_t i = 0; i < rows.size() && added < most; ++i) {
    const oracle::Verdict& verdict = verdicts[i];
    if (!verdict.accepted() || verdict.label != origins[rows[i]].asked_class) continue;
    const oracle::ShiftedCrops shifted = tests_.shifted_crops(images[rows[i]]);
    if (has_duplicate(shifted, verdict.label)) continue;
    index(shifted.embeddings.row(0), verdict.label);
    store(batch, rows[i], verdict, findings_);
    findings_.records.back().query = funnel_.queries;
    for (std::int64_t* count :
         {&funnel_.failing, &funnel_.realistic, &funnel_.labelled, &funnel_.distinct})
      ++*count;
    ++added;
  }
}

void Evaluator::resume(SearchState earlier, double seconds) {
  constexpr std::size_t kAtOnce = 1024;
  funnel_ = earlier.funnel;
  charge(earlier);
  findings_.images = std::move(earlier.findings.images);
  findings_.records = std::move(earlier.findings.records);
  unvetted_.images.pixels = std::move(earlier.unvetted.images.pixels);
  unvetted_.records = std::move(earlier.unvetted.records);
  const data::ImageView images = findings_.images;
  for (std::size_t first = 0; first < images.count(); first += kAtOnce) {
    const Matrix embeddings =
        tests_.embeddings(images.slice(first, std::min(kAtOnce, images.count() - first)));
    for (Index i = 0; i < embeddings.rows(); ++i)
      found_[findings_.records[first + i].label].add(embeddings.row(i), first + i);
  }
  clock_ = Stopwatch(seconds);
}

void Evaluator::absorb(const SearchState& other) {
  const auto take = [&](const data::Findings& source, std::size_t row, data::Findings& target) {
    target.images.append(source.images[row]);
    data::Finding& finding = target.records.emplace_back(source.records[row]);
    finding.query += funnel_.queries;
    finding.seconds = static_cast<float>(seconds());
  };
  // One rank's findings are no near duplicates of each other, so they can be tested side by side.
  std::vector<RowVector> distinct(other.findings.records.size());
  parallel_for(distinct.size(), [&](std::size_t row) {
    const oracle::ShiftedCrops shifted = tests_.shifted_crops(other.findings.images[row]);
    if (!has_duplicate(shifted, other.findings.records[row].label))
      distinct[row] = shifted.embeddings.row(0);
  });
  for (std::size_t row = 0; row < distinct.size(); ++row) {
    if (distinct[row].size() == 0) continue;
    index(distinct[row], other.findings.records[row].label);
    take(other.findings, row, findings_);
    ++funnel_.distinct;
  }
  for (std::size_t row = 0;
       row < other.unvetted.records.size() && unvetted_.images.pixels.size() < kMostUnvettedBytes;
       ++row)
    take(other.unvetted, row, unvetted_);
  funnel_.queries += other.funnel.queries;
  charge(other);
  funnel_.failing += other.funnel.failing;
  funnel_.realistic += other.funnel.realistic;
  funnel_.labelled += other.funnel.labelled;
}

std::vector<std::size_t> Evaluator::allowances(std::size_t batches, std::size_t size) const {
  std::size_t left = queries_left();
  std::vector<std::size_t> shares;
  for (; left > 0 && shares.size() < batches; left -= shares.back())
    shares.push_back(std::min(size, left));
  return shares;
}

void run(Method& method, Evaluator& evaluator, Monitor& monitor,
         const std::function<void()>& between_rounds) {
  evaluator.heed(&monitor);
  const std::shared_ptr<void> release(nullptr, [&](void*) { evaluator.heed(nullptr); });
  for (;; method.step(evaluator)) {
    const bool is_over = method.is_over(evaluator);
    monitor.progress("search", is_over ? 1 : std::min(0.99, evaluator.spent()),
                     fmt::format("{} queries, {} findings", with_commas(evaluator.funnel().queries),
                                 with_commas(evaluator.funnel().distinct)));
    if (is_over || monitor.stop_requested()) return;
    if (between_rounds) between_rounds();
  }
}

}  // namespace faultline::search
