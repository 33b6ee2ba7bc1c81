#include "core/rank_rows.hpp"

#include "core/ranks.hpp"

namespace faultline::ranks {

Matrix joined_rows(Matrix own) {
  if (count() == 1) return own;
  std::string bytes;
  for (const std::string& part :
       gather({reinterpret_cast<const char*>(own.data()), values_of(own).size_bytes()}))
    bytes += part;
  Matrix all(bytes.size() / sizeof(float) / own.cols(), own.cols());
  bytes.copy(reinterpret_cast<char*>(all.data()), bytes.size());
  return all;
}

void take_from_first(Matrix& values) {
  values = joined_rows(is_first() ? std::move(values) : Matrix(0, values.cols()));
}

}  // namespace faultline::ranks
