#pragma once

#include "oracle/models/card.hpp"

namespace faultline::oracle {

/// Fills in what the card leaves open from timm's or transformers' settings beside its model.
/// A processor that is unknown, or that cannot be followed exactly, fills in no preprocessing.
void add_stated_settings(Card& card);

}  // namespace faultline::oracle
