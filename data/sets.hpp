#pragma once

#include "core/random.hpp"
#include "data/images.hpp"

/// Joining, sampling and posing labelled images.
namespace faultline::data {

struct PoseRange;

/// The pixels, as a key.
std::string_view bytes_of(ImageView image);

/// The CRC-32 of the pixels.
std::uint32_t checksum_of(ImageView image);
/// Those of all the images, sorted.
std::vector<std::uint32_t> checksums_of(ImageView images);

/// Groups, columns and files are those of one data set, so they are dropped.
void append(ImageSet& set, const ImageSet& more);

/// Up to `count` different images, in random order.
ImageSet sample_of(const ImageSet& set, std::size_t count, Random random);

/// Moves a random `count` of the images out of the set.
ImageSet take_from(ImageSet& set, std::size_t count, Random random);

/// Likewise for a split: near duplicates go together, so the count may be passed a little.
ImageSet split_off(ImageSet& set, std::size_t count, Random random);

/// The first `limit` rows; or, when those miss a class, the first few of every class.
std::vector<std::size_t> limited_rows(std::span<const int> labels, std::size_t limit);

/// All the rows in a random order, in which the classes take turns while they last.
std::vector<std::size_t> rows_in_turns(std::span<const int> labels, Random random);

/// The largest sample of `set` whose classes have the shares that they have among `labels`. A class
/// that is too rare to leave a tenth of those classes' images is taken whole.
ImageSet with_class_shares(const ImageSet& set, std::span<const int> labels, Random random);

/// The rows of `images` whose exact pixels are not among the `others`.
std::vector<std::size_t> rows_absent_from(ImageView images, ImageView others);

/// How many images of `set` are also among the `others`: the same pixels, or for listed files the
/// same bytes.
std::size_t count_shared(const ImageSet& set, const ImageSet& others);

/// Each image in a random pose.
ImageSet randomly_posed(ImageSet set, const PoseRange& range, Random random);

/// The set, and then each of its images flipped left to right.
ImageSet with_mirror_images(ImageSet set);

/// Real images to learn from, and others that are kept back to calibrate on.
struct HeldOutSplit {
  ImageSet train;
  ImageSet held_out;
};

/// Keeps back a tenth of each class (a fifth of small data), and at most about 5,000 images.
/// Near duplicates stay on one side.
HeldOutSplit hold_out(const ImageSet& images, int class_count, Random random);

}  // namespace faultline::data
