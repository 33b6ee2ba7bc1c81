#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/monitor.hpp"
#include "data/edits.hpp"
#include "data/image_source.hpp"
#include "oracle/models/classifier.hpp"
#include "search/answer_journal.hpp"

namespace faultline::search {

class TensorEdits;

/// For each model, its answer to each image.
using ModelAnswers = std::vector<std::vector<oracle::Answer>>;

/// What the models make of some images.
struct Replies {
  void append(const Replies& more);
  [[nodiscard]] Replies slice(Index first, Index size) const;

  std::vector<Matrix> log_probabilities;  ///< For each model, a row for each image.
  ModelAnswers answers;
};

/// Runs the tested models, for every search and measurement. It asks for each unedited image only
/// once.
class Runner {
 public:
  enum class Pixels : std::uint8_t {
    exact,  ///< Those that a replay makes.
    quick   ///< They may be made on a GPU, where they differ by rounding.
  };

  /// Keeps references to the models.
  Runner(std::vector<const oracle::Classifier*> models, data::ImageSource real);

  /// For images that a method has made itself, on this rank alone. Several threads may call it.
  [[nodiscard]] Replies ask(data::ImageView images, std::span<const int> labels) const;

  /// For real images with edits, on all threads and ranks. Every rank must make the same calls.
  /// After a stop, what was not reached is wrong. `progress` is told how many more are done.
  ModelAnswers run(std::span<const Query> queries, Pixels pixels, const Monitor& monitor,
                   const std::function<void(std::size_t)>& progress = {});

  /// From now on, answers are kept in the journal, and those that it holds are not asked for.
  void use_journal(const data::Journal& journal) { journal_ = {journal, model_count()}; }
  void save_journal() const { journal_.save(); }
  /// Makes `quick` pixels with LibTorch even without a GPU, if all the models take them there.
  void edit_on_device();

  [[nodiscard]] const data::ImageSource& real() const { return real_; }
  [[nodiscard]] std::size_t model_count() const { return models_.size(); }
  [[nodiscard]] std::vector<std::string> model_names() const;
  /// So many images keep one thread busy for a moment.
  [[nodiscard]] std::size_t batch_size() const;
  /// The queries that `run` has really made, and how long they took.
  [[nodiscard]] std::int64_t queries_made() const { return queries_made_; }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  [[nodiscard]] ModelAnswers answers_to(std::span<const Query> batch, Pixels pixels) const;
  [[nodiscard]] ModelAnswers on_device(std::span<const Query> batch) const;
  /// For each query, each model's answer. This rank makes its share of the batches.
  [[nodiscard]] std::vector<oracle::Answer> shared_out(std::span<const Query> queries,
                                                       std::size_t batch, Pixels pixels) const;

  std::vector<const oracle::Classifier*> models_;
  data::ImageSource real_;
  std::vector<oracle::TensorAnswers> device_models_;
  std::shared_ptr<const TensorEdits> tensor_edits_;  ///< Null where all edits are the CPU's.
  AnswerJournal journal_;
  std::vector<std::vector<oracle::Answer>> unedited_;  ///< By row. Empty until it is known.
  std::int64_t queries_made_ = 0;
  double seconds_ = 0;
};

}  // namespace faultline::search
