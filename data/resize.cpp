#include "data/resize.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/parallel.hpp"
#include "data/transforms.hpp"

namespace faultline::data {
namespace {

/// Pillow's fixed point.
constexpr int kWeightBits = 22;
/// Bounds the time that a picture of one very long row takes.
constexpr int kMostAddedSteps = 1 << 20;

/// The weights of consecutive input pixels in one output pixel.
struct Kernel {
  int first = 0;
  std::vector<double> weights;
};

/// How far a filter reaches to each side, in pixels.
int radius_of(const Resizing& resizing) {
  if (resizing.filter == Filter::lanczos) return resizing.antialias ? 3 : 4;
  return resizing.filter == Filter::bicubic ? 2 : 1;
}

double filter_weight(const Resizing& resizing, double x) {
  x = std::abs(x);
  if (resizing.filter == Filter::bilinear) return std::max(0.0, 1 - x);
  if (resizing.filter == Filter::lanczos) {
    const auto sinc = [](double t) {
      return t == 0 ? 1 : std::sin(std::numbers::pi * t) / (std::numbers::pi * t);
    };
    const double lobes = radius_of(resizing);
    return x < lobes ? sinc(x) * sinc(x / lobes) : 0;
  }
  const double a = resizing.antialias ? -0.5 : -0.75;
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

Kernel kernel_at(const Resizing& resizing, int from, double scale, int pixel) {
  const double centre = (pixel + 0.5) * scale;
  const double width = resizing.antialias ? std::max(scale, 1.0) : 1;
  const double reach = radius_of(resizing) * width;
  const auto begin = static_cast<int>(std::floor(centre - reach + 0.5));
  const auto end = static_cast<int>(std::floor(centre + reach + 0.5));
  Kernel kernel{std::max(0, begin), std::vector<double>(std::min(from, end) - std::max(0, begin))};
  double total = 0;
  for (int at = begin; at < end; ++at) {
    // Pillow cuts a kernel off at the edge, and the others repeat the edge.
    if (resizing.antialias && (at < 0 || at >= from)) continue;
    const double weight = filter_weight(resizing, (at + 0.5 - centre) / width);
    kernel.weights[std::clamp(at, 0, from - 1) - kernel.first] += weight;
    total += weight;
  }
  for (double& weight : kernel.weights) weight /= total;
  return kernel;
}

/// For `count` pixels from `offset` on, of a side that is resized to `size`. Many positions fall on
/// the border of two pixels, so the arithmetic must round as the library's does.
std::vector<Kernel> nearest_kernels(bool as_pillow, int from, double size, int offset, int count) {
  const double step = as_pillow ? from / size : 1 / (size / from);
  // Pillow adds steps up from the first centre. OpenCV multiplies, and takes a pixel's corner.
  double centre = step / 2;
  for (int pixel = 0; pixel < std::min(offset, kMostAddedSteps); ++pixel) centre += step;
  centre += step * std::max(0, offset - kMostAddedSteps);
  std::vector<Kernel> kernels;
  for (int pixel = offset; pixel < offset + count; ++pixel) {
    kernels.push_back(
        {std::min(from - 1, static_cast<int>(as_pillow ? centre : pixel * step)), {1}});
    centre += step;
  }
  return kernels;
}

/// Down, and across; only for the pixels that the crop keeps.
std::array<std::vector<Kernel>, 2> kernels_of(ImageShape shape, ImageShape target,
                                              const Resizing& resizing) {
  const std::array<std::int64_t, 2> from{shape.height, shape.width};
  const std::array<std::int64_t, 2> to{target.height, target.width};
  std::array<std::int64_t, 2> size{std::max<std::int64_t>(resizing.size[0], to[0]),
                                   std::max<std::int64_t>(resizing.size[1], to[1])};
  if (resizing.keeps_aspect) {
    const int exact = size[0] * from[1] >= size[1] * from[0] ? 0 : 1;
    size[1 - exact] = size[exact] * from[1 - exact] / from[exact];
  }
  std::array<std::vector<Kernel>, 2> kernels;
  for (int axis = 0; axis < 2; ++axis) {
    const double half = static_cast<double>(size[axis] - to[axis]) / 2;
    const auto offset = static_cast<int>(resizing.floors_crop ? half : std::nearbyint(half));
    if (resizing.filter == Filter::nearest) {
      kernels[axis] =
          nearest_kernels(resizing.antialias, static_cast<int>(from[axis]),
                          static_cast<double>(size[axis]), offset, static_cast<int>(to[axis]));
      continue;
    }
    const double scale = static_cast<double>(from[axis]) / static_cast<double>(size[axis]);
    for (int pixel = offset; pixel < offset + to[axis]; ++pixel)
      kernels[axis].push_back(kernel_at(resizing, static_cast<int>(from[axis]), scale, pixel));
  }
  return kernels;
}

/// Filters the rows of a picture with so many bytes in each.
std::vector<std::uint8_t> filtered_down(std::span<const std::uint8_t> pixels, std::size_t line,
                                        const std::vector<Kernel>& kernels) {
  std::vector<std::uint8_t> result(kernels.size() * line);
  std::vector<std::int32_t> sums(line);
  for (std::size_t row = 0; row < kernels.size(); ++row) {
    std::ranges::fill(sums, 1 << (kWeightBits - 1));
    const std::uint8_t* source = &pixels[kernels[row].first * line];
    for (const double real : kernels[row].weights) {
      const auto weight = static_cast<std::int32_t>(std::lround(real * (1 << kWeightBits)));
      for (std::size_t at = 0; at < line; ++at) sums[at] += weight * source[at];
      source += line;
    }
    std::ranges::transform(sums, &result[row * line], [](std::int32_t sum) {
      return static_cast<std::uint8_t>(std::clamp(sum >> kWeightBits, 0, 255));
    });
  }
  return result;
}

/// Exchanges rows and columns, so that one vectorised loop filters both ways.
std::vector<std::uint8_t> transposed_pixels(std::span<const std::uint8_t> pixels, int rows,
                                            int channels) {
  const std::size_t columns = pixels.size() / rows / channels;
  std::vector<std::uint8_t> result(pixels.size());
  std::uint8_t* target = result.data();
  for (std::size_t column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) {
      const std::uint8_t* source = &pixels[(row * columns + column) * channels];
      for (int c = 0; c < channels; ++c) *target++ = source[c];
    }
  }
  return result;
}

/// Pillow rounds and clips to bytes between its two passes. OpenCV and PyTorch do so only at the
/// end.
void filter_in_floats(ImageView image, const std::array<std::vector<Kernel>, 2>& kernels,
                      std::span<std::uint8_t> result) {
  const std::size_t channels = image.shape.channels;
  std::vector<float> line(image.shape.width * channels);
  auto target = result.begin();
  for (const Kernel& down : kernels[0]) {
    std::ranges::fill(line, 0);
    const std::uint8_t* source = &image.pixels[down.first * line.size()];
    for (const double real : down.weights) {
      const auto weight = static_cast<float>(real);
      for (float& sum : line) sum += weight * static_cast<float>(*source++);
    }
    for (const Kernel& across : kernels[1]) {
      for (std::size_t c = 0; c < channels; ++c) {
        double sum = 0;
        for (std::size_t at = 0; at < across.weights.size(); ++at)
          sum += across.weights[at] * line[(across.first + at) * channels + c];
        *target++ = to_pixel(static_cast<float>(sum));
      }
    }
  }
}

}  // namespace

std::string Resizing::describe() const {
  std::string text = keeps_aspect ? "aspect kept, centre crop" : "stretched";
  if (size[0] > 0)
    text = keeps_aspect ? fmt::format("shorter side {}, centre crop", size[0])
                        : fmt::format("stretched to {}x{}, centre crop", size[0], size[1]);
  return fmt::format("{}, {}{}", text, kFilterNames.at(static_cast<std::size_t>(filter)),
                     antialias                   ? ""
                     : filter == Filter::nearest ? " as in OpenCV"
                                                 : " without antialiasing");
}

Images resized(ImageView images, ImageShape shape, const std::optional<Resizing>& resizing) {
  if (!resizing) return converted(images, shape);
  const ImageShape own = images.shape;
  const auto kernels = kernels_of(own, shape, *resizing);
  Images result = Images::blank({shape.height, shape.width, own.channels}, images.count());
  parallel_for(images.count(), [&](std::size_t row) {
    if (!resizing->antialias) {
      filter_in_floats(images[row], kernels, result.writable(row));
      return;
    }
    const std::size_t channels = own.channels;
    const auto across =
        filtered_down(transposed_pixels(images[row].pixels, own.height, own.channels),
                      own.height * channels, kernels[1]);
    std::ranges::copy(filtered_down(transposed_pixels(across, shape.width, own.channels),
                                    shape.width * channels, kernels[0]),
                      result.writable(row).begin());
  });
  return result.shape == shape ? result : converted(result, shape);
}

std::array<Matrix, 2> resizing_filters(ImageShape from, ImageShape to,
                                       const std::optional<Resizing>& resizing) {
  const auto kernels = kernels_of(from, to, resizing.value_or(Resizing()));
  std::array<Matrix, 2> filters{Matrix::Zero(to.height, from.height),
                                Matrix::Zero(to.width, from.width)};
  for (int axis = 0; axis < 2; ++axis) {
    for (Index row = 0; const Kernel& kernel : kernels[axis])
      std::ranges::copy(kernel.weights, &filters[axis](row++, kernel.first));
  }
  return filters;
}

}  // namespace faultline::data
