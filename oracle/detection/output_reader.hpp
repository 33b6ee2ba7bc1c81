#pragma once

#include <optional>
#include <span>
#include <vector>

#include "oracle/detection/attempts.hpp"
#include "oracle/detection/samples.hpp"

namespace faultline::oracle {

/// Works out what one output of a model means: its kind of scores, its threshold and its classes.
class OutputReader {
 public:
  /// Keeps references to the model and the data. `stated` is true when the scaling is no guess.
  OutputReader(const Model& model, const data::Dataset& dataset, Purpose purpose, bool stated,
               std::optional<float> imposed_cut);

  [[nodiscard]] bool fits_classes(Index width) const;
  /// Fills in the attempt's mapping and answers, from the `output` that its mapping names.
  void read(const Matrix& output, const Sample& images, Attempt& attempt) const;

  /// Those that a card or the names give, or else the classes' own numbers.
  [[nodiscard]] std::vector<int> usual_columns(Index width) const;

 private:
  [[nodiscard]] OutputKind kind_of(const Matrix& outputs) const;
  [[nodiscard]] std::vector<int> columns_for(const Matrix& logits,
                                             std::span<const int> labels) const;
  [[nodiscard]] std::optional<float> cut_for(const OutputMapping& mapping, Index width) const;

  const Card& card_;
  const Network::Facts& facts_;
  const data::Dataset& dataset_;
  Purpose purpose_;
  bool stated_;
  std::optional<float> imposed_cut_;
  std::vector<int> present_;  ///< The classes that any split has.
};

}  // namespace faultline::oracle
