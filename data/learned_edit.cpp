#include "data/learned_edit.hpp"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>

namespace faultline::data {
namespace {

constexpr float kTopLevel = 127;
constexpr int kPixelsPerWindowStep = 128;

/// An edit's fields at an image's size.
class StretchedFields {
 public:
  StretchedFields(const LearnedEdit& edit, cv::Size size) : values_(edit.values()), size_(size) {}

  [[nodiscard]] bool has(Field field) const {
    return !values_.segment(start_of(field), kFieldArea).isZero(0);
  }
  cv::Mat1f operator[](Field field) {
    cv::Mat1f stretched;
    cv::resize(cv::Mat1f(kFieldSide, kFieldSide, &values_[start_of(field)]), stretched, size_);
    return stretched;
  }

 private:
  static Index start_of(Field field) { return static_cast<Index>(field) * kFieldArea; }

  RowVector values_;
  cv::Size size_;
};

/// Calls `change(a pixel's channels, their place in the image's values, the field there)`.
template <class Change>
void for_each_pixel(cv::Mat& image, const cv::Mat1f& field, Change change) {
  const std::size_t channels = image.channels();
  for (std::size_t pixel = 0; pixel < image.total(); ++pixel)
    change(std::span(image.ptr<float>() + pixel * channels, channels), pixel * channels,
           field[0][pixel]);
}

void displace(cv::Mat& image, StretchedFields& fields) {
  if (!fields.has(Field::across) && !fields.has(Field::down)) return;
  cv::Mat1f columns = fields[Field::across];
  cv::Mat1f rows = fields[Field::down];
  for (int y = 0; y < image.rows; ++y) {
    for (int x = 0; x < image.cols; ++x) {
      columns(y, x) = static_cast<float>(x) -
                      kMostDisplacement * static_cast<float>(image.cols) * columns(y, x);
      rows(y, x) =
          static_cast<float>(y) - kMostDisplacement * static_cast<float>(image.rows) * rows(y, x);
    }
  }
  cv::remap(image.clone(), image, columns, rows, cv::INTER_LINEAR, cv::BORDER_REPLICATE);
}

void change_lines(cv::Mat& image, StretchedFields& fields, int window) {
  if (fields.has(Field::thickness)) {
    cv::Mat wider;
    cv::Mat thinner;
    cv::dilate(image, wider, cv::Mat::ones(window, window, CV_8U));
    cv::erode(image, thinner, cv::Mat::ones(window, window, CV_8U));
    for_each_pixel(image, fields[Field::thickness], [&](auto pixel, std::size_t at, float more) {
      const float* goal = (more > 0 ? wider : thinner).ptr<float>() + at;
      for (float& value : pixel)
        value += (*goal++ - value) * more * (more > 0 ? 1 : -kMostThinning);
    });
  }
  if (!fields.has(Field::sharpness)) return;
  cv::Mat soft;
  cv::blur(image, soft, {window, window}, {-1, -1}, cv::BORDER_REPLICATE);
  for_each_pixel(image, fields[Field::sharpness], [&](auto pixel, std::size_t at, float more) {
    const float* blurred = soft.ptr<float>() + at;
    for (float& value : pixel)
      value += (value - *blurred++) * more * (more > 0 ? kMostSharpening : 1);
  });
}

void change_light_and_colour(cv::Mat& image, StretchedFields& fields) {
  const auto with = [&](Field field, auto change) {
    if (fields.has(field))
      for_each_pixel(image, fields[field],
                     [&](std::span<float> pixel, std::size_t, float more) { change(pixel, more); });
  };
  with(Field::exposure, [](auto pixel, float more) {
    const float gain = std::exp2(kMostStops * more);
    for (float& value : pixel) value *= gain;
  });
  for (float& value : std::span(image.ptr<float>(), image.total() * image.channels()))
    value = std::clamp(value, 0.0F, 1.0F);
  with(Field::midtones, [](auto pixel, float more) {
    for (float& value : pixel) value += kMostMidtones * more * value * (1 - value);
  });
  with(Field::lift, [](auto pixel, float more) {
    for (float& value : pixel) value += kMostLift * more;
  });
  if (image.channels() != 3) return;
  with(Field::saturation, [](auto pixel, float more) {
    const float grey = (pixel[0] + pixel[1] + pixel[2]) / 3;
    for (float& value : pixel) value += kMostSaturation * more * (value - grey);
  });
  for (const auto& [field, gains] :
       {std::pair(Field::warmth, kWarmthGains), std::pair(Field::tint, kTintGains)}) {
    with(field, [gain = gains](auto pixel, float more) {
      for (int channel = 0; channel < 3; ++channel) pixel[channel] *= 1 + gain[channel] * more;
    });
  }
}

}  // namespace

std::vector<Fields> field_kinds(int channels) {
  std::vector<Fields> kinds{{0, 1}, {2}, {3}, {4}, {5}, {6}};
  if (channels == 3) kinds.push_back({7, 8, 9});
  return kinds;
}

int local_window(ImageShape shape) {
  const int side = std::min(shape.height, shape.width);
  return 1 + 2 * std::max(1, (side + kPixelsPerWindowStep / 2) / kPixelsPerWindowStep);
}

LearnedEdit LearnedEdit::of(const RowVector& values) {
  const Eigen::RowVectorXd levels = (kTopLevel * values).cast<double>();
  return stored({levels.data(), kFieldValues});
}

LearnedEdit LearnedEdit::stored(std::span<const double> levels) {
  LearnedEdit edit;
  for (const double level : levels)
    edit.levels.push_back(
        static_cast<std::int8_t>(std::lround(std::fmin(std::fmax(level, -kTopLevel), kTopLevel))));
  return std::ranges::count(edit.levels, 0) == kFieldValues ? LearnedEdit() : edit;
}

RowVector LearnedEdit::values() const {
  RowVector values = RowVector::Zero(kFieldValues);
  std::ranges::copy(levels, values.begin());
  return values / kTopLevel;
}

void LearnedEdit::append_levels(std::vector<std::int8_t>& all) const {
  all.insert(all.end(), levels.begin(), levels.end());
  all.resize(all.size() + kFieldValues - levels.size());
}

void apply(const LearnedEdit& edit, ImageShape shape, std::span<std::uint8_t> pixels) {
  cv::Mat bytes(shape.height, shape.width, CV_8UC(shape.channels), pixels.data());
  cv::Mat image;
  bytes.convertTo(image, CV_32F, 1.0 / 255);
  StretchedFields fields(edit, image.size());
  displace(image, fields);
  change_lines(image, fields, local_window(shape));
  change_light_and_colour(image, fields);
  image.convertTo(bytes, CV_8U, 255);
}

}  // namespace faultline::data
