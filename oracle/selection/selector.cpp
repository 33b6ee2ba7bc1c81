#include "oracle/selection/selector.hpp"

#include <numeric>

#include "core/error.hpp"
#include "data/sets.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/selection/features.hpp"

namespace faultline::oracle {
namespace {

std::vector<Matrix> rows_of(std::vector<Matrix> answers, const std::vector<std::size_t>& rows) {
  for (Matrix& own : answers) own = own(rows, Eigen::all).eval();
  return answers;
}

template <class Choice>
Choice read_choice(const data::Hdf5Reader& file, const std::string& name,
                   std::span<const std::string_view> names) {
  const std::vector<std::string> texts = file.texts("/", name);
  const auto found = std::ranges::find(names, texts.empty() ? "" : texts[0]);
  if (found == names.end()) throw InputError(file.name(), "it lacks its " + name, kCopyAgain);
  return static_cast<Choice>(found - names.begin());
}

}  // namespace

std::vector<std::size_t> disputed_rows(const std::vector<Matrix>& answers) {
  std::vector<std::size_t> rows;
  for (Index row = 0; row < answers[0].rows(); ++row) {
    if (std::ranges::any_of(answers, [&](const Matrix& own) {
          return answer_of(own, row) != answer_of(answers[0], row);
        }))
      rows.push_back(row);
  }
  return rows;
}

Answered Answered::of(data::ImageSet set, const std::vector<const Classifier*>& models) {
  Answered answered{std::move(set), {}};
  for (const Classifier* model : models)
    answered.answers.push_back(model->log_probabilities(answered.set.images));
  return answered;
}

Answered Answered::disputed() const {
  const std::vector<std::size_t> rows = disputed_rows(answers);
  return {set.select(rows), rows_of(answers, rows)};
}

void Answered::append(const Answered& more) {
  data::append(set, more.set);
  answers.resize(more.answers.size());
  for (std::size_t model = 0; model < answers.size(); ++model)
    append_rows(answers[model], more.answers[model]);
}

Matrix Selector::features_of(data::ImageView images, const std::vector<Matrix>& answers) const {
  const auto rows = static_cast<Index>(images.count());
  const Matrix seen = features_ == Features::outputs ? Matrix(rows, 0)
                      : backbone_                    ? backbone_->embed(images)
                                                     : image_features(images);
  const Matrix said = features_ == Features::image ? Matrix(rows, 0) : output_features(answers);
  Matrix features(rows, seen.cols() + said.cols());
  features.leftCols(seen.cols()) = seen;
  features.rightCols(said.cols()) = said;
  return features;
}

Selector Selector::learn(const Answered& examples, Features features, Target target,
                         std::vector<int> preference, const Random& random,
                         std::shared_ptr<const Backbone> backbone) {
  Selector selector;
  if (features != Features::outputs) selector.backbone_ = std::move(backbone);
  selector.features_ = features;
  selector.target_ = target;
  selector.preference_ = std::move(preference);
  const auto& [set, answers] = examples;
  if (target == Target::label) {
    selector.forest_ = Forest::grow(selector.features_of(set.images, answers), set.labels,
                                    static_cast<int>(answers[0].cols()), random);
    return selector;
  }
  // An image counts once for each model that is right; where none is, any choice will do.
  std::vector<std::size_t> rows;
  std::vector<int> right_models;
  for (const std::size_t row : disputed_rows(answers)) {
    for (int model = 0; model < std::ssize(answers); ++model) {
      if (answer_of(answers[model], static_cast<Index>(row)) != set.labels[row]) continue;
      rows.push_back(row);
      right_models.push_back(model);
    }
  }
  if (rows.empty()) {
    rows = {0};
    right_models = {selector.preference_[0]};
  }
  selector.forest_ =
      Forest::grow(selector.features_of(data::select(set.images, rows), rows_of(answers, rows)),
                   right_models, static_cast<int>(answers.size()), random);
  return selector;
}

Matrix Selector::choose(data::ImageView images, const std::vector<Matrix>& answers) const {
  Matrix chosen = answers[preference_[0]];
  const std::vector<std::size_t> rows = disputed_rows(answers);
  if (rows.empty()) return chosen;
  const Matrix votes =
      forest_.votes(features_of(data::select(images, rows), rows_of(answers, rows)));
  for (Index i = 0; i < votes.rows(); ++i) {
    const auto row = static_cast<Index>(rows[i]);
    const int trusted = std::ranges::max(preference_, {}, [&](int model) {
      const int answer = answer_of(answers[model], row);
      return answer == kNoAnswer ? -1 : votes(i, target_ == Target::model ? model : answer);
    });
    chosen.row(row) = answers[trusted].row(row);
  }
  return chosen;
}

void Selector::save(data::Hdf5Writer& file) const {
  file.set_attribute("/", "features",
                     std::string(kFeatureNames.at(static_cast<std::size_t>(features_))));
  file.set_attribute("/", "target",
                     std::string(kTargetNames.at(static_cast<std::size_t>(target_))));
  file.write("preference", preference_);
  forest_.save(file);
}

Selector Selector::load(const data::Hdf5Reader& file, data::ImageShape shape, int models,
                        int classes, std::shared_ptr<const Backbone> backbone) {
  Selector selector;
  selector.backbone_ = std::move(backbone);
  selector.features_ = read_choice<Features>(file, "features", kFeatureNames);
  selector.target_ = read_choice<Target>(file, "target", kTargetNames);
  selector.preference_ = file.read("preference").integers();
  std::vector<int> all(models);
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(selector.preference_, all))
    throw InputError(file.name(), "its order of the models is broken", kCopyAgain);
  const Matrix features = selector.features_of(
      data::Images::blank(shape, 1), std::vector<Matrix>(models, Matrix::Zero(1, classes)));
  selector.forest_ =
      Forest::load(file, features.cols(), selector.target_ == Target::model ? models : classes);
  return selector;
}

}  // namespace faultline::oracle
