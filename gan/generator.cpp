#include "gan/generator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "data/transforms.hpp"
#include "oracle/models/own_network.hpp"

namespace faultline::gan {

Matrix conditioned(const Matrix& latents, std::span<const int> classes, int class_count,
                   const TargetEncoding& encoding) {
  const Index noise = latents.cols() - encoding.gene_count();
  Matrix input = Matrix::Zero(latents.rows(), noise + class_count + encoding.input_size());
  input.leftCols(noise) = latents.leftCols(noise);
  for (Index row = 0; row < input.rows(); ++row) {
    input(row, noise + classes[row]) = 1;
    if (encoding.input_size() == 0) continue;
    const Target target = encoding.chosen_by(latents, row, classes[row]);
    auto one_hot = input.row(row).tail(encoding.input_size());
    one_hot[Index{target.model} * encoding.classes + target.answer] = 1;
    if (encoding.neurons > 0) one_hot[encoding.answer_count() + target.neuron] = 1;
  }
  return input;
}

Matrix sample_latents(Index count, Index size, Random& random) {
  Matrix latents(count, size);
  std::generate_n(latents.data(), latents.size(), [&] { return random.normal(); });
  return latents;
}

Generator::Generator(std::string onnx, data::ImageShape shape, int class_count,
                     std::vector<int> classes, const std::string& name, TargetEncoding encoding)
    : onnx_(std::move(onnx)),
      shape_(shape),
      classes_(std::move(classes)),
      encoding_(encoding),
      session_(oracle::open_own_network(onnx_, name)),
      latent_size_(session_->input_shape()[0] - class_count - encoding.input_size() +
                   encoding.gene_count()),
      generate_([session = session_, shape, class_count, encoding](const Matrix& latents,
                                                                   std::span<const int> asked) {
        return data::from_planar(
            session->run(conditioned(latents, asked, class_count, encoding))[0], shape);
      }) {
  if (session_->input_shape().size() != 1 || latent_size() <= encoding.gene_count() ||
      classes_.empty() || std::ranges::min(classes_) < 0 ||
      std::ranges::max(classes_) >= class_count ||
      session_->run(Matrix::Zero(1, session_->input_shape()[0]))[0].cols() !=
          static_cast<Index>(shape.size())) {
    throw InputError(name, "its generator does not fit its images and classes", kCopyAgain);
  }
}

Generator::Generator(Generate generate, Name name, Index latent_size, data::ImageShape shape,
                     std::vector<int> classes)
    : shape_(shape),
      classes_(std::move(classes)),
      latent_size_(latent_size),
      generate_(std::move(generate)),
      name_(std::move(name)) {}

data::Images Generator::generate(const Matrix& latents, std::span<const int> classes) const {
  data::Images images = data::Images::blank(shape_, latents.rows());
  parallel_chunks(latents.rows(), 32, [&](std::size_t first, std::size_t size) {
    std::ranges::copy(
        generate_(latents.middleRows(static_cast<Index>(first), static_cast<Index>(size)),
                  classes.subspan(first, size))
            .pixels,
        images.writable(first).data());
  });
  return images;
}

data::ImageSet Generator::generate_set(const Matrix& latents, std::span<const int> classes) const {
  data::ImageSet set{generate(latents, classes), {classes.begin(), classes.end()}};
  if (name_) set.labels = name_(set.images);
  return set;
}

data::ImageSet Generator::sample(std::size_t count, Random& random) const {
  std::vector<int> labels(count);
  for (std::size_t i = 0; i < count; ++i) labels[i] = classes_[i % classes_.size()];
  return generate_set(sample_latents(std::ssize(labels), latent_size(), random), labels);
}

Generator Generator::only(std::vector<int> classes) const {
  Generator narrowed = *this;
  narrowed.classes_ = std::move(classes);
  return narrowed;
}

data::Images sample_grid(const Generator& generator, std::size_t count, Random random) {
  const data::ImageSet samples = generator.sample(count, random);
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return samples.labels[row]; });
  const std::size_t per_class = count / generator.classes().size();
  const bool whole_rows = count % generator.classes().size() == 0 && per_class <= 64;
  const auto columns =
      whole_rows ? per_class : static_cast<std::size_t>(std::ceil(std::sqrt(count)));
  return data::grid_of(data::select(samples.images, order), static_cast<int>(columns));
}

}  // namespace faultline::gan
