#include "search/runner.hpp"

#include <ATen/core/Tensor.h>
#include <c10/util/Exception.h>

#include <algorithm>

#include "core/budget.hpp"
#include "core/parallel.hpp"
#include "core/ranks.hpp"
#include "oracle/graph/runtime.hpp"
#include "search/tensor_edits.hpp"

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

void Runner::edit_on_device() {
  if (tensor_edits_) return;
  for (const oracle::Classifier* model : models_) {
    if (device_models_.emplace_back(model->tensor_answers(real_.shape()))) continue;
    device_models_.clear();
    return;
  }
  tensor_edits_ = std::make_shared<TensorEdits>(real_.shape());
}

std::vector<std::string> Runner::model_names() const {
  std::vector<std::string> names(models_.size());
  std::ranges::transform(models_, names.begin(), &oracle::Classifier::name);
  return names;
}

std::size_t Runner::batch_size() const {
  return (oracle::is_on_gpu() ? 8 : 1) *
         std::clamp<std::size_t>(kBatchValues / real_.shape().size(), 1, 64);
}

Replies Runner::ask(data::ImageView images, std::span<const int> labels) const {
  Replies replies;
  for (const oracle::Classifier* model : models_) {
    const Matrix& scores = replies.log_probabilities.emplace_back(model->log_probabilities(images));
    replies.answers.push_back(model->criterion().judge_all(scores, labels));
  }
  return replies;
}

/// A batch that does not fit the device's memory is halved.
ModelAnswers Runner::on_device(std::span<const Query> batch) const {
  try {
    const auto [rows, edits, labels] = Batch(batch, real_);
    const at::Tensor pixels = tensor_edits_->edited(real_.read(rows), edits);
    ModelAnswers answers;
    for (const oracle::TensorAnswers& model : device_models_)
      answers.push_back(model(pixels, labels));
    return answers;
  } catch (const c10::OutOfMemoryError&) {
    if (batch.size() == 1) return answers_to(batch, Pixels::exact);
  }
  ModelAnswers answers = on_device(batch.first(batch.size() / 2));
  append_answers(answers, on_device(batch.subspan(batch.size() / 2)));
  return answers;
}

/// The unedited ones come first.
ModelAnswers Runner::answers_to(std::span<const Query> batch, Pixels pixels) const {
  const std::size_t plain = std::ranges::count_if(batch, is_unedited);
  if (plain == 0 && pixels == Pixels::quick && tensor_edits_) return on_device(batch);
  const Batch all(batch, real_);
  ModelAnswers answers;
  const auto add = [&](data::ImageView images, std::size_t first) {
    ModelAnswers more;
    for (const oracle::Classifier* model : models_)
      more.push_back(model->answers(images, std::span(all.labels).subspan(first, images.count())));
    append_answers(answers, more);
  };
  if (plain > 0) real_.read_originals(std::span(all.rows).first(plain), add);
  if (plain < batch.size())
    add(data::edited(real_.read(std::span(all.rows).subspan(plain)),
                     std::span(all.edits).subspan(plain)),
        plain);
  return answers;
}

std::vector<oracle::Answer> Runner::shared_out(std::span<const Query> queries, std::size_t batch,
                                               Pixels pixels) const {
  const std::size_t batches = (queries.size() + batch - 1) / batch;
  const auto start_of = [&](int rank) {
    return std::min(queries.size(), batch * (batches * rank / ranks::count()));
  };
  const std::size_t start = start_of(ranks::index());
  const auto own = queries.subspan(start, start_of(ranks::index() + 1) - start);
  std::vector<oracle::Answer> answers(own.size() * model_count());
  parallel_chunks(own.size(), batch, [&](std::size_t first, std::size_t size) {
    const ModelAnswers some = answers_to(own.subspan(first, size), pixels);
    for (std::size_t place = 0; place < size * model_count(); ++place)
      answers[first * model_count() + place] = some[place % model_count()][place / model_count()];
  });
  return ranks::gather_values(answers);
}

ModelAnswers Runner::run(std::span<const Query> queries, Pixels pixels, const Monitor& monitor,
                         const std::function<void(std::size_t)>& progress) {
  ModelAnswers answers(model_count(), std::vector<oracle::Answer>(queries.size()));
  const auto give = [&](std::size_t place, std::span<const oracle::Answer> own) {
    for (std::size_t model = 0; model < own.size(); ++model) answers[model][place] = own[model];
    if (is_unedited(queries[place])) unedited_[queries[place].row] = {own.begin(), own.end()};
  };
  std::vector<std::size_t> open;
  for (std::size_t place = 0; place < queries.size(); ++place) {
    const Query& query = queries[place];
    const bool is_known = is_unedited(query) && !unedited_.at(query.row).empty();
    const auto known =
        is_known ? std::span<const oracle::Answer>(unedited_[query.row]) : journal_.recall(query);
    known.empty() ? open.push_back(place) : give(place, known);
  }
  if (progress) progress(queries.size() - open.size());
  std::ranges::stable_partition(open, [&](std::size_t at) { return is_unedited(queries[at]); });

  // The batches depend on neither the threads nor the ranks, so neither does a model's rounding.
  const std::size_t batch =
      std::clamp<std::size_t>((open.size() + 7) / 8, (batch_size() + 3) / 4, batch_size());
  const std::size_t step = kBatchesPerReport * batch * ranks::count() *
                           static_cast<std::size_t>(ranks::greatest(thread_count()));
  for (std::size_t done = 0; done < open.size() && !monitor.stop_requested(); done += step) {
    const Stopwatch clock;
    const auto places = std::span(open).subspan(done, std::min(step, open.size() - done));
    std::vector<Query> part;
    for (const std::size_t place : places) part.push_back(queries[place]);
    const std::vector<oracle::Answer> all = shared_out(part, batch, pixels);
    for (std::size_t i = 0; i < part.size(); ++i)
      give(places[i], std::span(all).subspan(i * model_count(), model_count()));
    queries_made_ += std::ssize(part);
    seconds_ += clock.seconds();
    if (progress) progress(part.size());
    journal_.add(part, all);
  }
  return answers;
}

}  // namespace faultline::search
