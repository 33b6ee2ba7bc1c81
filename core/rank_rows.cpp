#include "core/rank_rows.hpp"

#include "core/ranks.hpp"

namespace faultline::ranks {

void take_from_first(Matrix& values) {
  if (count() == 1) return;
  const std::vector<float> first =
      values_in<float>(gather(is_first() ? bytes_of_values(values_of(values)) : "")[0]);
  values = Matrix::Map(first.data(), values.rows(),
                       std::ssize(first) / std::max<Index>(1, values.rows()));
}

}  // namespace faultline::ranks
