#include "oracle/detection/data_mistakes.hpp"

#include <opencv2/core.hpp>

#include <array>

namespace faultline::oracle {
namespace {

data::Images inverted(data::Images images) {
  for (std::uint8_t& pixel : images.pixels) pixel = 255 - pixel;
  return images;
}

data::Images with_axes_exchanged(data::Images images) {
  const auto [height, width, channels] = images.shape;
  data::Images result = data::Images::blank({width, height, channels}, images.count());
  for (std::size_t row = 0; row < images.count(); ++row)
    cv::transpose(cv::Mat(height, width, CV_8UC(channels), images.writable(row).data()),
                  cv::Mat(width, height, CV_8UC(channels), result.writable(row).data()));
  return result;
}

constexpr std::array kDataMistakes{
    DataMistake{"are inverted, as dark on light is to a model that learnt light on dark",
                "Invert them, as 255 - x.", inverted},
    DataMistake{"are transposed, as EMNIST's are",
                "Exchange their rows and columns, as x.swapaxes(1, 2).", with_axes_exchanged}};

}  // namespace

std::span<const DataMistake> data_mistakes() { return kDataMistakes; }

}  // namespace faultline::oracle
