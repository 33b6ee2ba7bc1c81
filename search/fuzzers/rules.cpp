#include "search/fuzzers/rules.hpp"

#include <opencv2/imgproc.hpp>

#include "data/transforms.hpp"

namespace faultline::search {
namespace {

constexpr int kPatchSide = 2;
constexpr float kSaltedShare = 0.004F;

cv::Mat matrix_of(data::ImageView image) {
  // Each core has its own batch, so OpenCV's threads would only get in the way.
  [[maybe_unused]] static const bool serial = (cv::setNumThreads(0), true);
  return {image.shape.height, image.shape.width, CV_8UC(image.shape.channels),
          const_cast<std::uint8_t*>(image.pixels.data())};
}

/// Calls `filter(source, target)`.
template <class Filter>
data::Images filtered(data::ImageView image, Filter filter) {
  data::Images result = data::Images::blank(image.shape, 1);
  cv::Mat target = matrix_of(result);
  filter(matrix_of(image), target);
  return result;
}

/// Gives `add(values, noise)`, of the pixels as floats and standard normal noise.
template <class Filter>
data::Images with_noise(data::ImageView image, Random& random, Filter add) {
  return filtered(image, [&](const cv::Mat& source, cv::Mat& target) {
    cv::Mat noise(source.size(), CV_32FC(source.channels()));
    cv::RNG(random.bits()).fill(noise, cv::RNG::NORMAL, cv::Scalar::all(0), cv::Scalar::all(1));
    cv::Mat values;
    source.convertTo(values, CV_32F);
    cv::Mat(add(values, noise)).convertTo(target, CV_8U);
  });
}

data::Images patched(data::ImageView image, Mutation rule, Random& random) {
  return filtered(image, [&](const cv::Mat& source, cv::Mat& target) {
    source.copyTo(target);
    const auto place = [&](int side) {
      return static_cast<int>(random.below(std::max(1, side - 1)));
    };
    const cv::Point corner{place(source.cols), place(source.rows)};
    cv::Mat patch =
        target(cv::Rect(corner, cv::Size(kPatchSide, kPatchSide)) & cv::Rect({}, source.size()));
    if (rule == Mutation::inverted_patch) {
      cv::bitwise_not(patch, patch);
    } else {
      patch = cv::Scalar::all(rule == Mutation::white_patch ? 255 : 0);
    }
  });
}

data::Images salted(data::ImageView image, Random& random) {
  data::Images result{image.shape, {image.pixels.begin(), image.pixels.end()}};
  for (auto left = std::lround(std::ceil(kSaltedShare * image.shape.area())); left > 0; --left) {
    const std::size_t pixel = random.below(image.shape.area());
    std::fill_n(&result.pixels[pixel * image.shape.channels], image.shape.channels,
                255 * random.below(2));
  }
  return result;
}

}  // namespace

data::Images mutated(data::ImageView image, Mutation rule, Random& random) {
  const auto in_pose = [&](const data::Pose& pose) { return data::posed(image, {&pose, 1}); };
  const auto shift = [&](int side) {
    return (static_cast<float>(random.below(6)) - 3) / static_cast<float>(side);
  };
  switch (rule) {
    case Mutation::shift:
      return in_pose({.shift_x = shift(image.shape.width), .shift_y = shift(image.shape.height)});
    case Mutation::scale: return in_pose({.zoom = random.uniform(-0.3F, 0.2F)});
    case Mutation::shear: return in_pose({.shear_x = random.uniform(-0.6F, 0.6F)});
    case Mutation::rotate: return in_pose({.rotation = random.uniform(-50, 50)});
    case Mutation::contrast: return toned(image, random.uniform(0.5F, 1.5F), 0);
    case Mutation::brightness: return toned(image, 1, random.uniform(-20, 20));
    case Mutation::blur: return blurred(image, random.below(kBlurCount - 1));
    case Mutation::erode:
    case Mutation::dilate:
      return filtered(image, [&](const cv::Mat& source, cv::Mat& target) {
        const cv::Size size{1 + static_cast<int>(random.below(3)),
                            1 + static_cast<int>(random.below(3))};
        cv::morphologyEx(source, target,
                         rule == Mutation::erode ? cv::MORPH_ERODE : cv::MORPH_DILATE,
                         cv::Mat::ones(size, CV_8U));
      });
    case Mutation::additive_noise:
      return noisy(image, std::sqrt(random.uniform(0.001F, 2)), random);
    case Mutation::multiplicative_noise:
      return with_noise(image, random,
                        [deviation = std::sqrt(random.uniform(0.001F, 1))](const cv::Mat& values,
                                                                           const cv::Mat& noise) {
                          return values + values.mul(noise, deviation);
                        });
    case Mutation::salt_and_pepper: return salted(image, random);
    default: return patched(image, rule, random);
  }
}

data::Images blurred(data::ImageView image, std::size_t blur) {
  constexpr std::array<int, kBlurCount> kSides{3, 4, 5, 3, 5, 7, 3, 5, 9, 6};
  return filtered(image, [&, side = kSides.at(blur)](const cv::Mat& source, cv::Mat& target) {
    if (blur < 3 || blur == 9) {
      cv::blur(source, target, {side, side});
    } else if (blur < 6) {
      cv::GaussianBlur(source, target, {side, side}, 0);
    } else if (blur < 8) {
      cv::medianBlur(source, target, side);
    } else {
      cv::bilateralFilter(source, target, side, 75, 75);
    }
  });
}

data::Images toned(data::ImageView image, float gain, float offset) {
  return filtered(image, [&](const cv::Mat& source, cv::Mat& target) {
    source.convertTo(target, CV_8U, gain, offset);
  });
}

data::Images noisy(data::ImageView image, float deviation, Random& random) {
  return with_noise(image, random, [&](const cv::Mat& values, const cv::Mat& noise) {
    return values + deviation * noise;
  });
}

Change::Change(data::ImageView mutant, data::ImageView source) {
  const cv::Mat a = matrix_of(mutant).reshape(1);
  const cv::Mat b = matrix_of(source).reshape(1);
  values = cv::countNonZero(a != b);
  largest = static_cast<float>(cv::norm(a, b, cv::NORM_INF) / 255);
  relative = static_cast<float>(cv::norm(a, b, cv::NORM_L2) / std::max(1.0, cv::norm(b)));
}

}  // namespace faultline::search
