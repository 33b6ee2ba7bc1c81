#include "data/camera.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/fft_fftfreq.h>
#include <ATen/ops/fft_irfft2.h>
#include <ATen/ops/fft_rfft2.h>
#include <ATen/ops/fft_rfftfreq.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/replication_pad2d.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/upsample_bilinear2d.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "data/camera_tensors.hpp"
#include "data/resize.hpp"

namespace faultline::data {
namespace {

using at::Tensor;
using enum Setting;

/// Lengths are in pixels of a picture with this shorter side.
constexpr double kUnitSide = 128;
constexpr double kGaussian = -2 * std::numbers::pi * std::numbers::pi;
constexpr std::int64_t kBlock = 8;
/// JPEG's usual steps, from ITU-T T.81, annex K.
// clang-format off
constexpr std::array<float, kBlock * kBlock> kLumaSteps{
    16, 11, 10, 16, 24, 40, 51, 61,   12, 12, 14, 19, 26, 58, 60, 55,
    14, 13, 16, 24, 40, 57, 69, 56,   14, 17, 22, 29, 51, 87, 80, 62,
    18, 22, 37, 56, 68, 109, 103, 77,   24, 35, 55, 64, 81, 104, 113, 92,
    49, 64, 78, 87, 103, 121, 120, 101,   72, 92, 95, 98, 112, 100, 103, 99};
constexpr std::array<float, kBlock * kBlock> kChromaSteps{
    17, 18, 24, 47, 99, 99, 99, 99,   18, 21, 26, 66, 99, 99, 99, 99,
    24, 26, 56, 99, 99, 99, 99, 99,   47, 66, 99, 99, 99, 99, 99, 99,
    99, 99, 99, 99, 99, 99, 99, 99,   99, 99, 99, 99, 99, 99, 99, 99,
    99, 99, 99, 99, 99, 99, 99, 99,   99, 99, 99, 99, 99, 99, 99, 99};
// clang-format on

/// The value of `forward` with the gradient of `backward`.
Tensor straight_through(const Tensor& forward, const Tensor& backward) {
  return backward.requires_grad() ? backward.add(forward.sub(backward).detach()) : forward;
}

/// Slow near zero, for what is added: in a dark picture, one grey level shows.
Tensor fine(const Tensor& setting) { return setting.mul(setting.abs().mul(0.9).add(0.1)); }

std::int64_t rounded_up(std::int64_t value, std::int64_t step) {
  return (value + step - 1) / step * step;
}

Tensor resized(const Tensor& x, std::int64_t height, std::int64_t width) {
  if (x.size(2) == height && x.size(3) == width) return x;
  return height < x.size(2) ? at::_upsample_bilinear2d_aa(x, {height, width}, false)
                            : at::upsample_bilinear2d(x, {height, width}, false);
}

/// `matrix` is [N, C, C] or [C, C].
Tensor mixed(const Tensor& x, const Tensor& matrix) {
  return matrix.matmul(x.flatten(2)).view(x.sizes());
}

/// One channel or more of JPEG's blocks, with steps that are `strength` times the usual ones.
Tensor quantised(const Tensor& x, const Tensor& strength, at::ArrayRef<float> usual) {
  const Tensor wave = at::arange(kBlock, x.options());
  const Tensor waves = wave.unsqueeze(1).mul(wave.add(0.5)).mul(std::numbers::pi / kBlock).cos();
  const Tensor basis = waves.div(waves.square().sum(1, true).sqrt());
  const Tensor transform = basis.kron(basis);
  const Tensor step =
      strength.unsqueeze(4).mul(at::tensor(usual).to(x.device()).div(255)).add(1e-6);
  const Tensor blocks = x.unflatten(3, {-1, kBlock}).unflatten(2, {-1, kBlock}).transpose(3, 4);
  const Tensor levels = blocks.flatten(4).matmul(transform.t()).div(step);
  // A wave far below half a step is lost whatever is done to it, so it gets no gradient.
  const Tensor passed =
      levels.requires_grad() ? levels.mul(levels.detach().square().mul(4).clamp_max(1)) : levels;
  return straight_through(levels.round(), passed)
      .mul(step)
      .matmul(transform)
      .view(blocks.sizes())
      .transpose(3, 4)
      .reshape(x.sizes());
}

/// What JPEG's rounding adds to the pictures. Colour is rounded at half the resolution, and loses
/// the `subsampled` share of its finer detail.
Tensor jpeg_error(const Tensor& x, const Tensor& strength, const Tensor& subsampled) {
  const std::int64_t height = rounded_up(x.size(2), 2 * kBlock);
  const std::int64_t width = rounded_up(x.size(3), 2 * kBlock);
  const Tensor whole =
      at::replication_pad2d(x, {0, width - x.size(3), 0, height - x.size(2)}).sub(0.5);
  const auto luma_error = [&](const Tensor& luma) {
    return quantised(luma, strength, kLumaSteps).sub(luma);
  };
  Tensor error;
  if (x.size(1) == 1) {
    error = luma_error(whole);
  } else {
    const Tensor luma = at::tensor(at::ArrayRef(kLuma)).to(x.device());
    const Tensor colours = at::eye(3, x.options());
    const Tensor to_ycbcr = at::cat({luma, colours[2].sub(luma).mul(0.5 / (1 - kLuma[2])),
                                     colours[0].sub(luma).mul(0.5 / (1 - kLuma[0]))})
                                .view({3, 3});
    const Tensor parts = mixed(whole, to_ycbcr);
    const Tensor chroma = at::avg_pool2d(parts.slice(1, 1), 2);
    const Tensor chroma_error = quantised(chroma, strength, kChromaSteps).sub(chroma);
    error = mixed(at::cat({luma_error(parts.slice(1, 0, 1)),
                           resized(chroma_error.addcmul(chroma, subsampled), height, width)
                               .sub(parts.slice(1, 1).mul(subsampled))},
                          1),
                  to_ycbcr.inverse());
  }
  return error.slice(2, 0, x.size(2)).slice(3, 0, x.size(3));
}

/// The steps from a scene to a file.
class Exposure {
 public:
  Exposure(const Tensor& settings, const CameraView& view, std::uint64_t seed)
      : settings_(settings.view({-1, kSettingCount, 1, 1})),
        down_(view.down.to(settings.device())),
        across_(view.across.to(settings.device())),
        view_(view),
        random_(at::detail::createCPUGenerator(seed)) {}

  /// All blurs and sharpening are one filter.
  [[nodiscard]] Tensor through_lens(const Tensor& x) const {
    const double scale = view_.side / kUnitSide;
    const auto margin = std::llround(std::ceil(4.5 * scale));
    const std::int64_t height = rounded_up(x.size(2) + 2 * margin, 2 * kBlock);
    const std::int64_t width = rounded_up(x.size(3) + 2 * margin, 2 * kBlock);
    const Tensor fy = at::fft_fftfreq(height, 1 / scale, x.options()).unsqueeze(1);
    const Tensor fx = at::fft_rfftfreq(width, 1 / scale, x.options());
    const Tensor squared = fx.square().add(fy.square());
    const auto variance = [&](Setting setting) { return rising(setting, 0.25, 4.2); };
    const auto streak = [&](Setting setting, const Tensor& frequency) {
      // The root has no slope at zero, so a third of a pixel is added, and divided out.
      const double least = 0.01 / (scale * scale);
      return frequency.mul(variance(setting).add(least).mul(12).sqrt())
          .sinc()
          .div(frequency.mul(std::sqrt(12 * least)).sinc());
    };
    const auto unsharp = [&](Setting setting, double most, double radius) {
      return of(setting).mul(squared.mul(kGaussian * radius * radius).expm1().mul(-most)).add(1);
    };
    const Tensor filter = variance(blur)
                              .mul(squared.mul(kGaussian))
                              .sub(rising(low_resolution, 3, 7).mul(fx.pow(4).add(fy.pow(4))))
                              .clamp_min(-30)
                              .exp()
                              .mul(streak(motion_across, fx))
                              .mul(streak(motion_down, fy))
                              .mul(streak(motion_falling, fx.add(fy).div(std::numbers::sqrt2)))
                              .mul(streak(motion_rising, fx.sub(fy).div(std::numbers::sqrt2)))
                              .mul(unsharp(sharpness, 1.5, 0.7))
                              .mul(unsharp(clarity, 0.6, 2.5));
    const Tensor padded = at::replication_pad2d(
        x, {margin, width - x.size(3) - margin, margin, height - x.size(2) - margin});
    return at::fft_irfft2(at::fft_rfft2(padded).mul(filter))
        .narrow(2, margin, x.size(2))
        .narrow(3, margin, x.size(3));
  }

  Tensor lit(Tensor x) {
    const Tensor stops = bend(settings_.narrow(1, static_cast<int>(light_across), kBends))
                             .mul(1.5)
                             .add(of(exposure), 4)
                             .addcmul(of(uneven_light), random_bend(), 0.5);
    if (x.size(1) == 3) {
      const Tensor same = at::eye(3, x.options());
      const Tensor gains = cast(warmth, tint).exp2().flatten(2);
      x = mixed(x, gains.mul(same.addcmul(of(saturation).squeeze(1), same.sub(1.0 / 3))
                                 .addcmul(of(hue).squeeze(1), same.roll(1, 0).sub(same.roll(1, 1)),
                                          0.2)));
    }
    return x.mul(stops.exp2()).clamp(0, 1);
  }

  Tensor toned(Tensor x) {
    // Moved off zero, where a power has no slope.
    constexpr double kOffset = 0.004;
    const Tensor power = of(gamma).exp2();
    x = x.add(kOffset).log().mul(power).exp().sub(power.mul(std::log(kOffset)).exp());
    x = x.addcmul(of(contrast), x.sub(x.square()).mul(x.sub(0.5)), 2);
    Tensor darkest = fine(of(black)).mul(0.5);
    if (x.size(1) == 3) darkest = darkest.add(fine(cast(black_warmth, black_tint)), 0.15);
    x = darkest.addcmul(x, of(white).mul(-0.5).add(1).sub(darkest));
    return x.addcmul(fine(of(uneven_haze)).mul(random_bend()), x.sub(0.8), 0.3);
  }

  /// Noise, and then compression, with the grain of this share of the sensor's side. The five
  /// settings begin at `first`.
  Tensor recorded(const Tensor& x, double share, Setting first) {
    const auto nth = [&](int place) {
      return static_cast<Setting>(static_cast<int>(first) + place);
    };
    const auto amount = [&](int place, double unit, double growth) {
      return rising(nth(place), unit, growth);
    };
    const auto scaled = [&](std::int64_t size) {
      return std::max<std::int64_t>(
          1, std::llround(share * view_.sensor_side * static_cast<double>(size) / view_.side));
    };
    const Tensor seen = resized(x, scaled(x.size(2)), scaled(x.size(3)));
    const Tensor grey = normal({seen.size(0), 1, seen.size(2), seen.size(3)});
    const Tensor deviation =
        amount(1, 0.002, 4.6).addcmul(amount(2, 0.003, 4.6), seen.detach().clamp_min(0).sqrt());
    const Tensor grain = grey.mul(amount(0, 0.002, 4.6)).addcmul(normal(seen.sizes()), deviation);
    const Tensor added =
        grain.add(jpeg_error(seen.add(grain), amount(3, 0.1, 3.6), of(nth(4)).mul(2).clamp_max(1)));
    return x.add(resized(added, x.size(2), x.size(3)));
  }

 private:
  static constexpr int kBends = 5;

  /// [N, 1, 1, 1].
  [[nodiscard]] Tensor of(Setting setting) const {
    Tensor value = settings_.narrow(1, static_cast<int>(setting), 1);
    if (!has_one_side(setting)) return value;
    // What is random has no slope at zero, so it could never come back from below.
    return setting <= low_resolution || setting == coarse_subsampling || setting == subsampling
               ? straight_through(value.relu(), value)
               : value.abs();
  }

  /// Fine steps near zero, and a wide range.
  [[nodiscard]] Tensor rising(Setting setting, double unit, double growth) const {
    return of(setting).mul(growth).expm1().mul(unit);
  }

  /// Red against blue, and green against both, as [N, 3, 1, 1].
  [[nodiscard]] Tensor cast(Setting red, Setting green) const {
    const Tensor other = of(green).mul(-0.25);
    return at::cat({other.add(of(red)), other.mul(-2), other.sub(of(red))}, 1);
  }

  /// A quadratic surface that is 0 in the middle of the picture.
  [[nodiscard]] Tensor bend(const Tensor& weights) const {
    const std::vector<Tensor> each = weights.split(1, 1);
    return each[0]
        .addcmul(each[2], across_)
        .addcmul(each[4], down_)
        .mul(across_)
        .add(each[1].addcmul(each[3], down_).mul(down_));
  }

  Tensor random_bend() { return bend(normal({settings_.size(0), kBends, 1, 1})); }

  Tensor normal(at::IntArrayRef sizes) { return at::randn(sizes, random_).to(settings_.device()); }

  Tensor settings_;
  Tensor down_;
  Tensor across_;
  CameraView view_;
  at::Generator random_;
};

}  // namespace

bool has_one_side(Setting setting) {
  return setting <= low_resolution || setting == uneven_light || setting >= uneven_haze;
}

CameraView CameraView::whole(ImageShape shape) {
  return {at::linspace(-1, 1, shape.height).view({1, 1, -1, 1}),
          at::linspace(-1, 1, shape.width).view({1, 1, 1, -1}),
          std::min(shape.height, shape.width)};
}

Tensor photographed(const Tensor& pixels, const Tensor& settings, const CameraView& view,
                    std::uint64_t seed) {
  Exposure taking(settings, view, seed);
  Tensor x = taking.toned(taking.lit(taking.through_lens(pixels)));
  if (view.sensor_side > 0) x = taking.recorded(taking.recorded(x, 0.5, coarse_noise), 1, noise);
  x = x.clamp(0, 1);
  return straight_through(x.mul(255).round().div(255), x);
}

CameraEdit CameraEdit::stored(std::span<const double> values) {
  if (!(values[0] >= 1)) return {};
  CameraEdit edit{static_cast<int>(std::min<double>(values[0], kLargestSensorSide))};
  for (const double value : values.subspan(1, kSettingCount))
    edit.settings.push_back(static_cast<float>(std::fmin(std::fmax(value, -1), 1)));
  return edit;
}

void CameraEdit::append_values(std::vector<float>& all) const {
  all.push_back(static_cast<float>(sensor_side));
  all.insert(all.end(), settings.begin(), settings.end());
  all.resize(all.size() + kSettingCount - settings.size());
}

void apply(const CameraEdit& edit, std::uint32_t seed, ImageShape shape,
           std::span<std::uint8_t> pixels) {
  if (std::ranges::count(edit.settings, 0) == std::ssize(edit.settings)) return;
  const c10::InferenceMode no_gradients;
  const Tensor bytes =
      at::from_blob(pixels.data(), {1, shape.height, shape.width, shape.channels}, at::kByte)
          .permute({0, 3, 1, 2});
  CameraView view = CameraView::whole(shape);
  view.sensor_side = edit.sensor_side;
  bytes.copy_(photographed(bytes.contiguous().div(255), at::tensor(edit.settings), view, seed)
                  .mul(255)
                  .round());
}

}  // namespace faultline::data
