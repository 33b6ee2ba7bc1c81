#pragma once

#include <vector>

#include "data/dataset.hpp"
#include "oracle/models/card.hpp"
#include "oracle/models/network.hpp"

/// The ways in which a network might want its images, the plainest first.
namespace faultline::oracle {

/// Groups of forms that fit what the network and the card say. A later group, with more conversion,
/// is for when none of an earlier one runs.
std::vector<std::vector<InputForm>> candidate_forms(const Network::Facts& facts, const Card& card,
                                                    data::ImageShape images);

/// The size that a network gets when nothing says which it takes.
data::ImageShape usual_input(const data::Dataset& dataset);
/// The same form at the other usual sizes that the network does not rule out.
std::vector<InputForm> other_sizes(const Network::Facts& facts, const InputForm& form);
/// The centre crop of torchvision's presets. Nothing for an oblong input.
std::optional<data::Resizing> usual_crop(data::ImageShape shape);
/// The usual ways to bring a larger picture to a network's `shape`. The first is the plain one.
std::vector<std::optional<data::Resizing>> candidate_resizings(data::ImageShape shape);

/// Each class's place in an output of this width, where names settle it: those in the model's
/// settings, or ImageNet's WordNet ids. Otherwise empty.
std::vector<int> columns_by_name(const Card& card, const std::vector<std::string>& classes,
                                 Index width);

/// The usual scalings for a network's `shape`. Some use the statistics of the `training` images.
std::vector<Scaling> candidate_scalings(const Network::Facts& facts, const Card& card,
                                        data::ImageShape shape, data::ImageView training);

/// The scaling that gives a quantised input the whole numbers that stand for `real`'s values.
Scaling quantised(Scaling real, const Quantisation& input);

}  // namespace faultline::oracle
