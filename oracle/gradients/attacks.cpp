#include "oracle/gradients/attacks.hpp"

#include "core/parallel.hpp"
#include "data/transforms.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

Matrix loss_slopes(const Gradients& model, const Matrix& pixels, std::span<const int> labels) {
  return model.slopes(pixels, [&](const Matrix& logits) {
    Matrix weights = log_softmax(logits).array().exp();
    for (Index row = 0; row < weights.rows(); ++row) {
      // The same as p - 1, which would round to zero where the model is confident.
      weights(row, labels[row]) = 0;
      weights(row, labels[row]) = -weights.row(row).sum();
    }
    return Objective{weights};
  });
}

data::Images Attack::on(const Gradients& model, const data::ImageSet& set,
                        const Random& random) const {
  const float radius = std::floor(epsilon * 255 + 1e-3F) / 255;
  data::Images result = set.images;
  parallel_chunks(set.count(), 64, [&](std::size_t first, std::size_t size) {
    const Matrix start = data::to_planar(set.images.view().slice(first, size));
    const Matrix lowest = (start.array() - radius).max(0);
    const Matrix highest = (start.array() + radius).min(1);
    Random own = random.fork("start", first);
    Matrix pixels =
        start.unaryExpr([&](float value) { return value + own.uniform(-radius, radius); });
    for (int taken = 0; taken < steps; ++taken) {
      pixels = pixels.cwiseMax(lowest).cwiseMin(highest);
      pixels +=
          step * loss_slopes(model, pixels, std::span(set.labels).subspan(first, size)).cwiseSign();
    }
    std::ranges::copy(
        data::from_planar(pixels.cwiseMax(lowest).cwiseMin(highest), result.shape).pixels,
        result.writable(first).data());
  });
  return result;
}

}  // namespace faultline::oracle
