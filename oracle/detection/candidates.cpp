#include "oracle/detection/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/limits.hpp"
#include "data/imagenet.hpp"
#include "data/transforms.hpp"

namespace faultline::oracle {
namespace {

using data::ImageShape;

constexpr std::array kUsualSides{28, 32, 48, 64, 96, 128, 224};
constexpr int kImageNetSide = 224;

Scaling imagenet_scaling() {
  return {.mean = {0.485F, 0.456F, 0.406F}, .deviation = {0.229F, 0.224F, 0.225F}};
}

/// `form` with the network's own extents, when it fits them.
std::optional<InputForm> fitted_to(const Shape& declared, InputForm form) {
  if (declared.empty()) return form;
  const auto fits = [](std::int64_t wanted, std::int64_t given) {
    return wanted < 0 || wanted == given;
  };
  if (std::ranges::equal(declared, form.tensor, fits)) return form;
  // Such as [1, 784] or [784, 1].
  if (form.tensor.size() != 1 || std::ranges::count(declared, 1) + 1 != std::ssize(declared) ||
      std::ranges::max(declared) != form.tensor[0])
    return {};
  form.tensor = declared;
  return form;
}

/// The heights and widths that a declared input could stand for.
std::vector<std::array<int, 2>> declared_sizes(const Shape& declared) {
  std::vector<std::array<int, 2>> sizes;
  const auto add = [&](std::int64_t height, std::int64_t width) {
    if (std::min(height, width) > 1 && std::max(height, width) <= limits::kImageSide)
      sizes.push_back({static_cast<int>(height), static_cast<int>(width)});
  };
  for (std::size_t axis = 0; axis + 1 < declared.size(); ++axis)
    add(declared[axis], declared[axis + 1]);
  for (const double channels : {1, 3}) {
    const std::int64_t side = std::llround(std::sqrt(
        static_cast<double>(std::max<std::int64_t>(0, declared.empty() ? 0 : declared[0])) /
        channels));
    add(side, side);
  }
  return sizes;
}

struct Statistics {
  std::vector<float> mean;
  std::vector<float> deviation;
  std::vector<float> pixel_mean;
};

/// Of pixels in [0, 1]. The means and deviations have four decimals, as people write them.
Statistics statistics_of(data::ImageView images) {
  using Bytes = Eigen::ArrayX<std::uint8_t>;
  const auto size = static_cast<Index>(images.shape.size());
  Eigen::ArrayXd means = Eigen::ArrayXd::Zero(size);
  Eigen::ArrayXd squares = means;
  for (std::size_t row = 0; row < images.count(); ++row) {
    const auto pixels = Bytes::Map(images[row].pixels.data(), size).cast<double>();
    means += pixels;
    squares += pixels.square();
  }
  means /= 255.0 * static_cast<double>(images.count());
  squares /= 255.0 * 255 * static_cast<double>(images.count());
  const auto by_channel = [&](const Eigen::ArrayXd& values) -> Eigen::ArrayXd {
    return values.reshaped(images.shape.channels, Eigen::AutoSize).rowwise().mean();
  };
  const auto rounded = [](Eigen::ArrayXd values) {
    values = (values * 1e4).round() / 1e4;
    return std::vector<float>(values.begin(), values.end());
  };
  const Eigen::ArrayXd variances = by_channel(squares) - by_channel(means).square();
  return {rounded(by_channel(means)),
          rounded(variances.max(1e-4).sqrt()),
          {means.begin(), means.end()}};
}

std::vector<float> times(std::vector<float> values, float factor) {
  for (float& value : values) value *= factor;
  return values;
}

std::vector<Scaling> usual_scalings(const Statistics& own, ImageShape shape, bool is_planar) {
  const int channels = shape.channels;
  // A ReLU network often tolerates input that is too large, but not too small, so 0..255 comes
  // late.
  std::vector<Scaling> all{
      {}, {.mean = {0.5F}, .deviation = {0.5F}}, {.mean = own.mean, .deviation = own.deviation}};
  if (channels == 1) {
    all.push_back({.mean = {0.1307F}, .deviation = {0.3081F}});  // MNIST's, which is often copied.
  } else {
    // A network for photographs nearly always began on ImageNet. Below its usual size, that goes
    // for PyTorch's planar ones; TensorFlow's mostly take -1..1.
    const bool is_usual = shape.height >= kImageNetSide || (shape.is_large() && is_planar);
    all.insert(is_usual ? all.begin() : all.end() - (shape.is_large() ? 1 : 0), imagenet_scaling());
    all.push_back({.mean = {0.4914F, 0.4822F, 0.4465F},
                   .deviation = {0.2023F, 0.1994F, 0.2010F}});  // CIFAR-10's, as usually quoted.
  }
  all.push_back({.range = 255});
  if (channels == 3)
    all.push_back({.range = 255, .mean = {123.68F, 116.779F, 103.939F}});  // Caffe's.
  all.insert(all.end(), {{.mean = {0.5F}},
                         {.mean = own.mean},
                         {.range = 255, .mean = {128}},
                         {.range = 255, .mean = times(own.mean, 255)},
                         {.pixel_mean = own.pixel_mean},
                         {.range = 255, .pixel_mean = times(own.pixel_mean, 255)}});
  return all;
}

Scaling as_bgr(Scaling scaling) {
  scaling.bgr = true;
  std::ranges::reverse(scaling.mean);
  std::ranges::reverse(scaling.deviation);
  for (std::size_t at = 0; at < scaling.pixel_mean.size(); at += 3)
    std::swap(scaling.pixel_mean[at], scaling.pixel_mean[at + 2]);
  return scaling;
}

}  // namespace

std::vector<std::vector<InputForm>> candidate_forms(const Network::Facts& facts, const Card& card,
                                                    ImageShape images) {
  std::vector<std::array<int, 2>> sizes{
      card.resize.value_or(std::array{images.height, images.width})};
  if (!card.resize && facts.survives_wrong_input) {
    std::ranges::copy(declared_sizes(facts.input), std::back_inserter(sizes));
    for (const int side : kUsualSides) sizes.push_back({side, side});
  }
  std::vector<int> channel_counts{images.channels, 4 - images.channels};
  if (card.channels) channel_counts = {card.channels == "grey" ? 1 : 3};
  std::vector<Layout> layouts{Layout::nchw, Layout::nhwc, Layout::nhw, Layout::flat,
                              Layout::flat_chw};
  if (card.layout || !facts.survives_wrong_input) layouts = {card.layout.value_or(Layout::nhwc)};
  std::vector<std::vector<InputForm>> groups;
  for (const auto& [height, width] : sizes) {
    for (const int channels : channel_counts) {
      std::vector<InputForm> group;
      for (const Layout layout : layouts) {
        const auto form = fitted_to(facts.input, InputForm::of(layout, {height, width, channels}));
        const bool repeats_flat = layout == Layout::flat_chw && channels == 1 && !card.layout;
        if (form && form->image.channels == channels && !repeats_flat) group.push_back(*form);
      }
      if (!group.empty()) groups.push_back(group);
    }
  }
  if (!facts.survives_wrong_input && !groups.empty()) groups.resize(1);
  return groups;
}

ImageShape usual_input(const data::Dataset& dataset) {
  const std::vector<ImageShape>& sizes = dataset.picture_sizes;
  const ImageShape middle = sizes.empty() ? ImageShape() : sizes[sizes.size() / 2];
  if (std::min(middle.height, middle.width) < kImageNetSide) return dataset.shape();
  return {kImageNetSide, kImageNetSide, dataset.shape().channels};
}

std::vector<InputForm> other_sizes(const Network::Facts& facts, const InputForm& form) {
  std::vector<InputForm> forms;
  for (const int side : kUsualSides) {
    const auto other =
        fitted_to(facts.input, InputForm::of(form.layout, {side, side, form.image.channels}));
    if (other && other->image != form.image) forms.push_back(*other);
  }
  return forms;
}

std::optional<data::Resizing> usual_crop(ImageShape shape) {
  if (shape.height != shape.width) return {};
  return data::Resizing{{shape.height * 8 / 7, shape.width * 8 / 7}, true};
}

std::vector<std::optional<data::Resizing>> candidate_resizings(ImageShape shape) {
  std::vector<std::optional<data::Resizing>> all{std::nullopt, data::Resizing{.antialias = false}};
  if (const auto crop = usual_crop(shape)) all.insert(all.begin() + 1, crop);
  if (shape.height < kImageNetSide)
    all.insert(all.end(), {data::Resizing{.keeps_aspect = true},
                           data::Resizing{.filter = data::Filter::nearest}});
  return all;
}

std::vector<int> columns_by_name(const Card& card, const std::vector<std::string>& classes,
                                 Index width) {
  // Numbers say nothing of an order, and models with a background class put it first.
  if (classes == data::numbered_classes(static_cast<int>(classes.size()))) return {};
  const Index extra = width - data::kImageNetClasses;
  std::multimap<std::string, int> stated;
  for (const std::string& name : card.class_names) stated.emplace(name, stated.size());
  std::vector<int> columns;
  for (const std::string& name : classes) {
    if (stated.count(name) == 1 && std::ssize(stated) == width) {
      columns.push_back(stated.find(name)->second);
    } else if (const auto place = data::imagenet_class(name); place && (extra == 0 || extra == 1)) {
      columns.push_back(*place + static_cast<int>(extra));
    } else {
      return {};
    }
  }
  return columns;
}

Scaling quantised(Scaling real, const Quantisation& input) {
  const std::size_t channels = std::max(real.mean.size(), real.deviation.size());
  real.mean.resize(channels, real.mean[0]);
  real.deviation.resize(channels, real.deviation[0]);
  // On the scale 0..255, the usual case reads as plain pixels.
  const float gain = 255 / std::exchange(real.range, 255);
  real.pixel_mean = times(real.pixel_mean, gain);
  const auto snapped_to_integer = [](float value) {
    return std::abs(value - std::round(value)) < 1e-4F ? std::round(value) + 0.0F : value;
  };
  for (std::size_t c = 0; c < channels; ++c) {
    real.deviation[c] *= gain * input.scale;
    if (std::abs(real.deviation[c] - 1) < 1e-5F) real.deviation[c] = 1;
    real.mean[c] = snapped_to_integer(gain * real.mean[c] - input.zero_point * real.deviation[c]);
  }
  return real;
}

std::vector<Scaling> candidate_scalings(const Network::Facts& facts, const Card& card,
                                        ImageShape shape, data::ImageView training) {
  std::vector<Scaling> plain;
  if (!facts.takes_integers || facts.input_quantisation) {
    // Converting is slow, so the statistics of converted images come from fewer.
    const data::ImageView some = training.slice(0, std::min<std::size_t>(training.count(), 2000));
    const auto usual =
        usual_scalings(training.shape == shape ? statistics_of(training)
                                               : statistics_of(data::converted(some, shape)),
                       shape, facts.input.empty() || facts.input[0] == 3);
    for (const Scaling& scaling : usual)
      plain.push_back(facts.input_quantisation ? quantised(scaling, *facts.input_quantisation)
                                               : scaling);
  }
  if (facts.takes_integers)
    plain.insert(plain.end(), {{.range = 255}, {.range = 255, .mean = {128}}});
  std::vector<Scaling> all;
  for (const bool bgr : {false, true}) {
    if (card.channels ? bgr != (card.channels == "bgr")
                      : bgr && std::min(shape.channels, training.shape.channels) == 1)
      continue;
    for (const Scaling& scaling : plain) {
      const Scaling ordered = bgr ? as_bgr(scaling) : scaling;
      if (std::ranges::count(all, ordered) == 0) all.push_back(ordered);
    }
  }
  return all;
}

}  // namespace faultline::oracle
