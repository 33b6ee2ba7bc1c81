#pragma once

#include <array>
#include <string_view>

#include "core/random.hpp"
#include "oracle/gradients/gradients.hpp"

/// How RobOT (Wang et al., ICSE 2021) rates test images, and chooses some for retraining.
namespace faultline::oracle {

enum class Measure : std::uint8_t { fol_linf, fol_l2, zol, deepgini };
inline constexpr std::array<std::string_view, 4> kMeasureNames{"fol-linf", "fol-l2", "zol",
                                                               "deepgini"};

/// A row per image and a column per `Measure`. Each image of the `set` has one of the `seeds`. It
/// is its own seed when that one is further than `epsilon` in any pixel.
Matrix measures_of(const Gradients& model, const data::ImageSet& set, data::ImageView seeds,
                   float epsilon);

enum class Selection : std::uint8_t { random, be_st, km_st, deepgini };
inline constexpr std::array<std::string_view, 4> kSelectionNames{"random", "be-st", "km-st",
                                                                 "deepgini"};

/// Up to `count` different rows of `values`, in order: at random, from both ends, equally from four
/// sections of equal width, or from the top.
std::vector<std::size_t> selected_rows(const Vector& values, Selection selection, std::size_t count,
                                       Random random);

}  // namespace faultline::oracle
