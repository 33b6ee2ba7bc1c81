#include "search/runner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "core/budget.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "core/ranks.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/models/output_mapping.hpp"

namespace faultline::search {
namespace {

/// A batch holds about so many pixel values, so that a stop need not wait long for large images.
constexpr std::size_t kBatchValues = 600'000;
constexpr std::size_t kBatchesPerReport = 4;

struct Batch {
  Batch(std::span<const Query> queries, const data::ImageSource& real) {
    for (const Query& query : queries) {
      rows.push_back(query.row);
      edits.push_back(query.edits);
      labels.push_back(real.labels()[query.row]);
    }
  }

  data::Rows rows;
  std::vector<data::Edits> edits;
  std::vector<int> labels;
};

void append_answers(ModelAnswers& answers, const ModelAnswers& more) {
  answers.resize(more.size());
  for (std::size_t model = 0; model < more.size(); ++model)
    answers[model].insert(answers[model].end(), more[model].begin(), more[model].end());
}

bool is_unedited(const Query& query) { return query.edits.is_empty(); }

/// Whether a stand-in's margins are near enough to steer by. Int8 kernels round differently.
bool answer_alike(std::span<const oracle::Answer> own, std::span<const oracle::Answer> stand_in) {
  constexpr double kMostGap = 0.25;  // Of the margins' own size.
  double squared_gaps = 0;
  double squares = 0;
  for (std::size_t place = 0; place < own.size(); ++place) {
    if (own[place].is_nan || stand_in[place].is_nan) return false;
    if (own[place].margin == oracle::kNoOutputLogit) continue;
    squared_gaps += std::pow(own[place].margin - stand_in[place].margin, 2);
    squares += std::pow(own[place].margin, 2);
  }
  return squared_gaps <= kMostGap * kMostGap * squares;
}

}  // namespace

void Replies::append(const Replies& more) {
  log_probabilities.resize(more.log_probabilities.size());
  for (std::size_t model = 0; model < log_probabilities.size(); ++model)
    append_rows(log_probabilities[model], more.log_probabilities[model]);
  append_answers(answers, more.answers);
}

Replies Replies::slice(Index first, Index size) const {
  Replies part;
  for (const Matrix& own : log_probabilities)
    part.log_probabilities.emplace_back(own.middleRows(first, size));
  for (const auto& own : answers)
    part.answers.emplace_back(own.begin() + first, own.begin() + first + size);
  return part;
}

Runner::Runner(std::vector<const oracle::Classifier*> models, data::ImageSource real)
    : models_(std::move(models)), real_(std::move(real)), unedited_(real_.count()) {}

std::vector<std::string> Runner::model_names() const {
  std::vector<std::string> names(models_.size());
  std::ranges::transform(models_, names.begin(), &oracle::Classifier::name);
  return names;
}

std::size_t Runner::batch_size() const {
  const std::size_t size = std::clamp<std::size_t>(kBatchValues / real_.shape().size(), 1, 64);
  // A power of two fills the batches of a GPU evenly.
  return oracle::is_on_gpu() ? std::bit_floor(6 * size) : size;
}

double Runner::time_one_query(data::Edits edits) const {
  const data::Rows rows =
      real_.readable(Random(0).choose(2 * batch_size() * thread_count(), real_.count()));
  // A new noise each time, so that no cache knows the answer.
  edits.seed = std::random_device()();
  edits[data::Edit::noise] = 1;
  std::vector<Query> queries;
  for (const std::size_t row : rows) queries.push_back({row, edits});
  double seconds = 0;
  // A first batch is slower, above all on a GPU.
  for (int left = 2; left > 0; --left) {
    for (Query& query : queries) ++query.edits.seed;
    const Stopwatch clock;
    parallel_chunks(queries.size(), batch_size(), [&](std::size_t first, std::size_t size) {
      std::ignore = answers_to(std::span(queries).subspan(first, size), Mode::exact);
    });
    seconds = clock.seconds();
  }
  return seconds / static_cast<double>(std::max(1UL, queries.size()) * ranks::count());
}

Replies Runner::ask(data::ImageView images, std::span<const int> labels) const {
  Replies replies;
  for (const oracle::Classifier* model : models_) {
    const Matrix& scores = replies.log_probabilities.emplace_back(model->log_probabilities(images));
    replies.answers.push_back(model->criterion().judge_all(scores, labels));
  }
  return replies;
}

Replies Runner::ask_all(data::ImageView images, std::span<const int> labels) const {
  std::vector<Replies> parts((images.count() + batch_size() - 1) / batch_size());
  parallel_chunks(images.count(), batch_size(), [&](std::size_t first, std::size_t size) {
    parts[first / batch_size()] = ask(images.slice(first, size), labels.subspan(first, size));
  });
  Replies all;
  for (const Replies& part : parts) all.append(part);
  return all;
}

void Runner::use_stand_ins(std::span<const Query> sample, Monitor& monitor) {
  if (has_stand_in() || sample.empty()) return;
  std::vector<std::shared_ptr<const oracle::Classifier>> chosen(models_.size());
  parallel_for(chosen.size(),
               [&](std::size_t model) { chosen[model] = models_[model]->stand_in(); });
  if (std::ranges::count(chosen, nullptr) == std::ssize(chosen)) return;
  const auto [rows, edits, labels] = Batch(sample, real_);
  const data::Images images = data::edited(real_.read(rows), edits);
  bool has_any = false;
  for (std::size_t model = 0; model < chosen.size(); ++model) {
    const oracle::Classifier& own = *models_[model];
    const bool exists = chosen[model] != nullptr;
    const bool agrees =
        exists && answer_alike(own.answers(images, labels), chosen[model]->answers(images, labels));
    if (ranks::greatest(agrees ? 0 : 1) == 0) {
      has_any = true;
      continue;
    }
    if (exists)
      monitor.note(
          fmt::format("A quicker runtime answers otherwise than {}, so the search does without it.",
                      own.name()));
    chosen[model] = {std::shared_ptr<void>(), &own};
  }
  if (has_any) stand_ins_ = std::move(chosen);
}

ModelAnswers Runner::estimated(std::span<const Query> batch) const {
  const auto [rows, edits, labels] = Batch(batch, real_);
  const data::Images images = data::edited(real_.read(rows), edits);
  ModelAnswers answers(model_count());
  for (std::size_t model = 1; model < model_count(); ++model)
    answers[model] = stand_ins_[model]->answers(images, labels);
  answers[0] = sure_margin_ > 0 ? answers[1] : std::vector<oracle::Answer>(batch.size());
  data::Rows open;
  std::vector<int> open_labels;
  for (std::size_t place = 0; place < batch.size(); ++place) {
    if (answers[0][place].margin > sure_margin_) continue;
    open.push_back(place);
    open_labels.push_back(labels[place]);
  }
  for (std::size_t place = 0; const oracle::Answer& answer :
                              stand_ins_[0]->answers(data::select(images, open), open_labels))
    answers[0][open[place++]] = answer;
  return answers;
}

/// The unedited ones come first.
ModelAnswers Runner::answers_to(std::span<const Query> batch, Mode mode) const {
  const std::size_t plain = std::ranges::count_if(batch, is_unedited);
  if (plain == 0 && mode == Mode::quick && has_stand_in()) return estimated(batch);
  const Batch all(batch, real_);
  ModelAnswers answers;
  const auto add = [&](data::ImageView images, std::size_t first) {
    ModelAnswers more;
    for (const oracle::Classifier* model : models_)
      more.push_back(model->answers(images, std::span(all.labels).subspan(first, images.count())));
    append_answers(answers, more);
  };
  if (plain > 0)
    real_.read_originals(std::span(all.rows).first(plain), add, oracle::needed_side(models_));
  if (plain < batch.size())
    add(data::edited(real_.read(std::span(all.rows).subspan(plain)),
                     std::span(all.edits).subspan(plain)),
        plain);
  return answers;
}

std::vector<oracle::Answer> Runner::shared_out(std::span<const Query> queries, std::size_t batch,
                                               Mode mode) const {
  const std::size_t batches = (queries.size() + batch - 1) / batch;
  const auto start_of = [&](int rank) {
    return std::min(queries.size(), batch * (batches * rank / ranks::count()));
  };
  const std::size_t start = start_of(ranks::index());
  const auto own = queries.subspan(start, start_of(ranks::index() + 1) - start);
  std::vector<oracle::Answer> answers(own.size() * model_count());
  parallel_chunks(own.size(), batch, [&](std::size_t first, std::size_t size) {
    const ModelAnswers some = answers_to(own.subspan(first, size), mode);
    for (std::size_t place = 0; place < size * model_count(); ++place)
      answers[first * model_count() + place] = some[place % model_count()][place / model_count()];
  });
  return ranks::gather_values(answers);
}

ModelAnswers Runner::run(std::span<const Query> queries, Mode mode, const Monitor& monitor,
                         const std::function<void(std::size_t)>& progress) {
  ModelAnswers answers(model_count(), std::vector<oracle::Answer>(queries.size()));
  const auto give = [&](std::size_t place, std::span<const oracle::Answer> own) {
    for (std::size_t model = 0; model < own.size(); ++model) answers[model][place] = own[model];
    if (is_unedited(queries[place])) unedited_[queries[place].row] = {own.begin(), own.end()};
  };
  const bool is_estimate = mode == Mode::quick && has_stand_in();
  std::vector<std::size_t> open;
  for (std::size_t place = 0; place < queries.size(); ++place) {
    const Query& query = queries[place];
    const bool is_known = is_unedited(query) && !unedited_.at(query.row).empty();
    const auto known = is_known ? std::span<const oracle::Answer>(unedited_[query.row])
                                : journal_.recall(query, is_estimate);
    known.empty() ? open.push_back(place) : give(place, known);
  }
  if (progress) progress(queries.size() - open.size());
  std::ranges::stable_partition(open, [&](std::size_t at) { return is_unedited(queries[at]); });

  // The batches depend on neither the threads nor the ranks, so neither does a model's rounding.
  const std::size_t batch =
      std::clamp<std::size_t>((open.size() + 7) / 8, (batch_size() + 3) / 4, batch_size());
  const std::size_t step = kBatchesPerReport * (oracle::is_on_gpu() ? 4 : 1) * batch *
                           ranks::count() *
                           static_cast<std::size_t>(ranks::greatest(thread_count()));
  for (std::size_t done = 0; done < open.size() && !monitor.stop_requested(); done += step) {
    const auto places = std::span(open).subspan(done, std::min(step, open.size() - done));
    std::vector<Query> part;
    for (const std::size_t place : places) part.push_back(queries[place]);
    const std::vector<oracle::Answer> all = shared_out(part, batch, mode);
    for (std::size_t i = 0; i < part.size(); ++i)
      give(places[i], std::span(all).subspan(i * model_count(), model_count()));
    queries_made_ += std::ssize(part);
    if (progress) progress(part.size());
    journal_.add(part, is_estimate, all);
  }
  for (const auto& own : answers) {
    if (std::ranges::any_of(own, &oracle::Answer::is_nan)) stand_ins_.clear();
  }
  return answers;
}

}  // namespace faultline::search
