#pragma once

#include <vector>

#include "oracle/models/card.hpp"
#include "oracle/models/network.hpp"

/// The ways in which a network might want its images, the plainest first.
namespace faultline::oracle {

/// Groups of forms that fit what the network and the card say. A later group, with more conversion,
/// is for when none of an earlier one runs.
std::vector<std::vector<InputForm>> candidate_forms(const Network::Facts& facts, const Card& card,
                                                    data::ImageShape images);

/// The usual scalings for a network's `shape`. Some use the statistics of the `training` images.
std::vector<Scaling> candidate_scalings(const Network::Facts& facts, const Card& card,
                                        data::ImageShape shape, data::ImageView training);

/// The scaling that gives a quantised input the whole numbers that stand for `real`'s values.
Scaling quantised(Scaling real, const Quantisation& input);

}  // namespace faultline::oracle
