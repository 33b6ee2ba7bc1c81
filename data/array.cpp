#include "data/array.hpp"

#include <Eigen/Core>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

namespace faultline::data {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class T>
void convert(const std::uint8_t* source, std::span<double> out) {
  for (double& value : out) {
    T stored{};
    std::memcpy(static_cast<void*>(&stored), source, sizeof stored);
    source += sizeof stored;
    value = static_cast<double>(stored);
  }
}

template <class T1, class T2, class T4, class T8>
void convert_by_size(std::size_t size, const std::uint8_t* source, std::span<double> out) {
  switch (size) {
    case 1: convert<T1>(source, out); break;
    case 2: convert<T2>(source, out); break;
    case 4: convert<T4>(source, out); break;
    default: convert<T8>(source, out);
  }
}

}  // namespace

bool Element::is_supported_number() const {
  return kind != Kind::text && std::has_single_bit(size) && size <= 8 &&
         (kind != Kind::real || size > 1);
}

void Array::copy_to(std::span<double> out, std::size_t first) const {
  using namespace std;  // NOLINT(google-build-using-namespace): for the fixed-width names
  const uint8_t* source = bytes.data() + first * element.size;
  if (element.kind == Element::Kind::real) {
    convert_by_size<uint8_t, Eigen::half, float, double>(element.size, source, out);
  } else if (element.kind == Element::Kind::signed_integer) {
    convert_by_size<int8_t, int16_t, int32_t, int64_t>(element.size, source, out);
  } else {
    convert_by_size<uint8_t, uint16_t, uint32_t, uint64_t>(element.size, source, out);
  }
}

std::vector<double> Array::doubles() const {
  std::vector<double> values(is_text() ? 0 : size());
  copy_to(values);
  return values;
}

std::vector<float> Array::floats() const {
  if (element == Element::of<float>() && !bytes.empty()) {
    std::vector<float> values(size());
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  const std::vector<double> values = doubles();
  return {values.begin(), values.end()};
}

std::vector<int> Array::integers() const {
  std::vector<int> values;
  for (const double value : doubles()) {
    values.push_back(std::abs(value) < 2e9 ? static_cast<int>(value) : -1);
  }
  return values;
}

void Array::swap_byte_order() {
  for (std::size_t at = 0; element.size > 1 && at < bytes.size(); at += element.size) {
    std::reverse(bytes.data() + at, bytes.data() + at + element.size);
  }
}

std::size_t product(const Extents& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{});
}

}  // namespace faultline::data
