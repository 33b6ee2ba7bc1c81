#pragma once

#include <string>

#include "data/results/field.hpp"

namespace faultline {

/// How the field differs, and whether the camera explains that.
std::string camera_sentence(const CameraInfo& camera);
/// `reason` is a clause.
std::string unexplained_sentence(const std::string& reason);

/// `allowed` is the drop that it had to exceed.
std::string field_review_sentence(const FieldReview& review, double allowed,
                                  const std::vector<std::string>& models);
/// All that is known of the field, the surest first.
std::vector<std::string> field_sentences(const FieldResult& field,
                                         const std::vector<std::string>& models);

}  // namespace faultline
