#pragma once

#include "oracle/detection/attempts.hpp"

/// Feeding and reading a later model beside the first one.
namespace faultline::oracle {

/// A model with the ways in which it may be fed and read.
struct FittedModel {
  [[nodiscard]] const Attempt& chosen() const { return fits.attempts.at(0); }

  Model model;
  Fits fits;
};

/// Fits a candidate as its reference is fed and read, unless its card says otherwise. It notes
/// another scaling that would put it right, and another guess under which it would be worse.
void fit_in_place_of(FittedModel& reference, FittedModel& candidate, SampledData& data);

/// Fits a model in its own way, but in the first one's wherever that does as well.
void fit_beside(FittedModel& first, FittedModel& later, SampledData& data, Purpose purpose);

/// Whether the later model is the first one's network in another precision or format.
bool is_conversion(const FittedModel& first, const FittedModel& later);

}  // namespace faultline::oracle
