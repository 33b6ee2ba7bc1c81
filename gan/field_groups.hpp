#pragma once

#include <vector>

#include "core/matrix.hpp"

namespace faultline::gan {

/// A matrix that takes centred features to ones of about unit variance, with no correlation. What a
/// picture shows moves all features together. This takes that out, and leaves the small differences
/// between features that tell cameras apart.
Matrix whitening_of(const Matrix& centred);

/// Field pictures that differ from the labelled ones in the same way.
struct FieldGroup {
  float share = 0;
  RowVector mean;  ///< Of their features.
};

/// Up to `most` groups, the largest first. The share that they leave is taken as the `sources` are.
/// A GAN alone blends several cameras into one, and uses plain pictures to make up for its errors.
/// Both matrices have a row of features for each picture, in random order.
std::vector<FieldGroup> field_groups(const Matrix& sources, const Vector& weights,
                                     const Matrix& field, int most);

}  // namespace faultline::gan
