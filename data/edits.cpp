#include "data/edits.hpp"

#include <opencv2/imgproc.hpp>

#include <cmath>
#include <numbers>

#include "core/parallel.hpp"
#include "data/formats/picture.hpp"
#include "data/transforms.hpp"

namespace faultline::data {
namespace {

constexpr std::array<EditNames, kEditCount> kEditNames{
    {{"rotate", "°", "rotated clockwise", "rotated anticlockwise"},
     {"zoom", "%", "zoomed in", "zoomed out"},
     {"shift_x", "%", "shifted right", "shifted left"},
     {"shift_y", "%", "shifted down", "shifted up"},
     {"shear", "%", "leaning right", "leaning left"},
     {"exposure", "stops", "brighter", "darker"},
     {"contrast", "%", "high in contrast", "low in contrast"},
     {"saturation", "%", "high in saturation", "low in saturation"},
     {"warmth", "%", "redder", "bluer"},
     {"haze", "%", "hazy", ""},
     {"blur", "px", "blurred", ""},
     {"noise", "%", "noisy", ""},
     {"cover", "%", "partly hidden", ""},
     {"jpeg", "%", "compressed as JPEG", ""},
     {"low_resolution", "%", "low in resolution", ""}}};

constexpr double kWhite = 255;

double share_of(const Edits& edits, Edit edit) { return edits[edit] / 100.0; }

void move_pixels(cv::Mat& image, const Edits& edits, ImageShape shape) {
  // A mirror continues a photograph without streaks, but would bring parts of a digit back in.
  cv::warpAffine(image.clone(), image, cv::Matx23d(source_map(edits, shape).data()), image.size(),
                 cv::INTER_LINEAR + cv::WARP_INVERSE_MAP,
                 image.channels() == 3 ? cv::BORDER_REFLECT : cv::BORDER_REPLICATE);
}

std::array<int, 4> draw_patch(const Edits& edits, ImageShape shape, cv::RNG& random) {
  const double side = share_of(edits, Edit::cover);
  const auto stretch = [&](int length) {
    const double centre = random.uniform(0.15, 0.85);
    const auto at = [&](double share) { return std::clamp(cvRound(share * length), 0, length); };
    return std::pair(at(centre - side / 2), at(centre + side / 2));
  };
  const auto [top, bottom] = stretch(shape.height);
  const auto [left, right] = stretch(shape.width);
  return {top, bottom, left, right};
}

void hide_patch(cv::Mat& image, std::array<int, 4> patch) {
  const auto [top, bottom, left, right] = patch;
  if (top < bottom && left < right)
    image(cv::Range(top, bottom), cv::Range(left, right)).setTo(cv::mean(image));
}

void clip(cv::Mat& image) {
  cv::threshold(image, image, kWhite, 0, cv::THRESH_TRUNC);
  cv::threshold(image, image, 0, 0, cv::THRESH_TOZERO);
}

void change_tones(cv::Mat& image, const Edits& edits) {
  using enum Edit;
  const auto stretch_from = [&](double level, double factor) {
    image.convertTo(image, -1, factor, level * (1 - factor));
    clip(image);
  };
  const auto mix_colours = [&](const cv::Matx33d& mix) {
    if (image.channels() != 3) return;
    cv::transform(image, image, mix);
    clip(image);
  };
  if (edits[exposure] != 0) stretch_from(0, std::exp2(edits[exposure]));
  if (edits[contrast] != 0)
    stretch_from(cv::mean(image.reshape(1))[0], 1 + share_of(edits, contrast));
  if (const double more = share_of(edits, saturation); more != 0)
    mix_colours(cv::Matx33d::eye() * (1 + more) - cv::Matx33d::all(more / 3));
  if (const double more = share_of(edits, warmth); more != 0)
    mix_colours(cv::Matx33d::diag({1 + more, 1, 1 - more}));
  if (edits[haze] != 0) stretch_from(kHazeGrey * kWhite, 1 - share_of(edits, haze));
}

void degrade(cv::Mat& image, const Edits& edits, cv::RNG& random) {
  using enum Edit;
  if (edits[blur] > 0) cv::GaussianBlur(image, image, {}, edits[blur], 0, cv::BORDER_REPLICATE);
  if (edits[low_resolution] > 0) {
    cv::Mat small;
    cv::resize(image, small, {kept_pixels(edits, image.cols), kept_pixels(edits, image.rows)}, 0, 0,
               cv::INTER_AREA);
    cv::resize(small, image, image.size());
  }
  if (edits[noise] > 0) {
    cv::Mat grain(image.size(), image.type());
    random.fill(grain, cv::RNG::NORMAL, cv::Scalar::all(0),
                cv::Scalar::all(kWhite * share_of(edits, noise)));
    image += grain;
  }
}

void edit_one(const Edits& edits, ImageShape shape, std::span<std::uint8_t> pixels) {
  cv::Mat bytes(shape.height, shape.width, CV_8UC(shape.channels), pixels.data());
  cv::Mat image;
  bytes.convertTo(image, CV_32F);
  cv::RNG random(edits.seed);
  if (edits.has_moves()) move_pixels(image, edits, shape);
  if (edits[Edit::cover] > 0) hide_patch(image, draw_patch(edits, shape, random));
  change_tones(image, edits);
  degrade(image, edits, random);
  image.convertTo(bytes, CV_8U);
  if (edits[Edit::jpeg] <= 0) return;
  const std::string file = encode_jpeg({shape, pixels}, 100 - cvRound(edits[Edit::jpeg]));
  std::ranges::copy(converted(decode_picture(file, "an edit"), shape).pixels, pixels.begin());
}

}  // namespace

const EditNames& names_of(Edit edit) { return kEditNames.at(static_cast<std::size_t>(edit)); }

bool Edits::has_moves() const {
  using enum Edit;
  return std::ranges::any_of(std::array{rotate, zoom, shift_x, shift_y, shear},
                             [&](Edit edit) { return (*this)[edit] != 0; });
}

std::array<double, 6> source_map(const Edits& edits, ImageShape shape) {
  using enum Edit;
  const double angle = edits[rotate] * std::numbers::pi / 180;
  const cv::Matx22d turn(std::cos(angle), std::sin(angle), -std::sin(angle), std::cos(angle));
  const cv::Matx22d back =
      turn * cv::Matx22d(1, share_of(edits, shear), 0, 1) * (1 / (1 + share_of(edits, zoom)));
  const cv::Vec2d centre((shape.width - 1) / 2.0, (shape.height - 1) / 2.0);
  const cv::Vec2d shift(share_of(edits, shift_x) * shape.width,
                        share_of(edits, shift_y) * shape.height);
  const cv::Vec2d start = centre - back * (centre + shift);
  return {back(0, 0), back(0, 1), start[0], back(1, 0), back(1, 1), start[1]};
}

std::array<int, 4> hidden_patch(const Edits& edits, ImageShape shape) {
  cv::RNG random(edits.seed);
  return draw_patch(edits, shape, random);
}

int kept_pixels(const Edits& edits, int side) {
  return std::max(1, cvRound(side * (1 - share_of(edits, Edit::low_resolution))));
}

Images edited(ImageView images, std::span<const Edits> edits) {
  // We give each core its own images.
  [[maybe_unused]] static const bool serial = (cv::setNumThreads(0), true);
  Images result = converted(images, images.shape);
  parallel_for(images.count(), [&](std::size_t row) {
    if (!edits[row].learned.is_empty())
      apply(edits[row].learned, images.shape, result.writable(row));
    apply(edits[row].own, edits[row].seed, images.shape, result.writable(row));
    if (edits[row].has_named()) edit_one(edits[row], images.shape, result.writable(row));
  });
  return result;
}

}  // namespace faultline::data
