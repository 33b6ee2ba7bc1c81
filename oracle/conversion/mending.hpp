#pragma once

#include "core/monitor.hpp"
#include "data/results/explanation.hpp"
#include "oracle/models/model.hpp"

namespace faultline::oracle {

struct MendedFile {
  std::string onnx;  ///< Empty when no cure helped.
  std::vector<TriedCure> cures;
  double float_share = 0;
  std::string options;
  /// By node, where the options need them.
  std::map<std::string, std::vector<float>> bias_shifts;
};

/// The file that the options read those from.
inline constexpr const char* kBiasShiftsFile = "bias-shifts.json";

/// Tries the cheapest cure first, and stops once the candidate is close to the reference. Cures are
/// fitted on half of the `images`, and kept by what ONNX Runtime makes of the other half. Throws
/// unless the candidate is a quantised ONNX form of the reference.
MendedFile mend(const Model& reference, const Model& candidate, data::ImageView images,
                bool may_use_float, Monitor& monitor);

}  // namespace faultline::oracle
