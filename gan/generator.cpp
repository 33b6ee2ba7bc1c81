#include "gan/generator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/error.hpp"
#include "data/parallel.hpp"
#include "data/transforms.hpp"

namespace faultline::gan {

Matrix conditioned(const Matrix& latents, std::span<const int> classes, int class_count,
                   const Aims& aims) {
  const Index noise = latents.cols() - aims.gene_count();
  Matrix input = Matrix::Zero(latents.rows(), noise + class_count + aims.input_size());
  input.leftCols(noise) = latents.leftCols(noise);
  for (Index row = 0; row < input.rows(); ++row) {
    input(row, noise + classes[row]) = 1;
    if (aims.input_size() == 0) continue;
    for (const Index mark : aims.marks(aims.chosen_by(latents, row, classes[row])))
      input(row, noise + class_count + mark) = 1;
  }
  return input;
}

Matrix draw_latents(Index count, Index size, data::Random& random) {
  Matrix latents(count, size);
  std::generate_n(latents.data(), latents.size(), [&] { return random.normal(); });
  return latents;
}

Generator::Generator(std::string onnx, data::ImageShape shape, int class_count,
                     std::vector<int> classes, const std::string& name, Aims aims)
    : onnx_(std::move(onnx)),
      shape_(shape),
      class_count_(class_count),
      classes_(std::move(classes)),
      aims_(aims),
      session_(std::make_shared<oracle::Session>(onnx_, name)) {
  if (session_->input_shape().size() != 1 || latent_size() <= aims.gene_count() ||
      classes_.empty() || std::ranges::min(classes_) < 0 ||
      std::ranges::max(classes_) >= class_count ||
      session_->run(Matrix::Zero(1, session_->input_shape()[0]))[0].cols() !=
          static_cast<Index>(shape.size())) {
    throw InputError(name, "its generator does not fit its images and classes", kCopyAgain);
  }
}

data::Images Generator::generate(const Matrix& latents, std::span<const int> classes) const {
  data::Images images = data::Images::blank(shape_, latents.rows());
  data::parallel_chunks(latents.rows(), 32, [&](std::size_t first, std::size_t size) {
    const Matrix input =
        conditioned(latents.middleRows(static_cast<Index>(first), static_cast<Index>(size)),
                    classes.subspan(first, size), class_count_, aims_);
    std::ranges::copy(data::from_planar(session_->run(input)[0], shape_).pixels,
                      images.writable(first).data());
  });
  return images;
}

data::ImageSet Generator::sample(std::size_t count, data::Random& random) const {
  std::vector<int> labels(count);
  for (std::size_t i = 0; i < count; ++i) labels[i] = classes_[i % classes_.size()];
  return {generate(draw_latents(std::ssize(labels), latent_size(), random), labels), labels};
}

data::Images sample_grid(const Generator& generator, std::size_t count, data::Random random) {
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
