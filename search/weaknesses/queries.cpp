#include "search/weaknesses/queries.hpp"

#include <algorithm>

#include "data/transforms.hpp"
#include "search/tensor_edits.hpp"

namespace faultline::search {

Queries::Queries(std::vector<const oracle::Classifier*> models, const data::ImageSet& real,
                 data::ImageShape shape, bool edits_on_device)
    : models_(std::move(models)),
      real_(real),
      shape_(shape),
      scaled_(real.images.shape == shape ? 0 : real.count()),
      is_scaled_(scaled_.size()) {
  if (!edits_on_device) return;
  for (const oracle::Classifier* model : models_) {
    if (on_device_.emplace_back(model->tensor_answers(shape))) continue;
    on_device_.clear();
    return;
  }
  tensor_edits_ = std::make_shared<TensorEdits>(shape);
}

data::ImageView Queries::source(std::size_t row) const {
  if (scaled_.empty()) return real_.images[row];
  std::call_once(is_scaled_[row],
                 [&] { scaled_[row] = data::converted(real_.images[row], shape_); });
  return scaled_[row];
}

Queries::Batch Queries::batch_of(std::span<Trial* const> trials) const {
  Batch batch{{shape_, {}}};
  for (const Trial* trial : trials) {
    batch.sources.append(source(trial->row));
    batch.edits.push_back(trial->edits);
    batch.labels.push_back(real_.labels[trial->row]);
  }
  return batch;
}

Queries::Answers Queries::exact(std::span<Trial* const> trials) const {
  const auto [sources, edits, labels] = batch_of(trials);
  const data::Images images = data::edited(sources, edits);
  Answers answers;
  for (const oracle::Classifier* model : models_) answers.push_back(model->answers(images, labels));
  return answers;
}

Queries::Answers Queries::quick(std::span<Trial* const> trials) const {
  if (!tensor_edits_) return exact(trials);
  try {
    const auto [sources, edits, labels] = batch_of(trials);
    const at::Tensor pixels = tensor_edits_->edited(sources, edits);
    Answers answers;
    for (const oracle::TensorAnswers& model : on_device_) answers.push_back(model(pixels, labels));
    return answers;
  } catch (const c10::OutOfMemoryError&) {
    if (trials.size() == 1) return exact(trials);
  }
  Answers answers = quick(trials.first(trials.size() / 2));
  for (std::size_t model = 0; const auto& more : quick(trials.subspan(trials.size() / 2)))
    std::ranges::copy(more, std::back_inserter(answers[model++]));
  return answers;
}

}  // namespace faultline::search
