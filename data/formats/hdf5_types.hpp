#pragma once

#include <H5Cpp.h>

#include "data/array.hpp"

namespace faultline::data {

inline const H5::PredType& hdf5_type(Element element) {
  using H5::PredType;
  if (element.kind == Element::Kind::real)
    return element.size == 8 ? PredType::NATIVE_DOUBLE : PredType::NATIVE_FLOAT;
  const bool is_signed = element.kind == Element::Kind::signed_integer;
  switch (element.size) {
    case 1: return is_signed ? PredType::NATIVE_INT8 : PredType::NATIVE_UINT8;
    case 2: return is_signed ? PredType::NATIVE_INT16 : PredType::NATIVE_UINT16;
    case 4: return is_signed ? PredType::NATIVE_INT32 : PredType::NATIVE_UINT32;
    default: return is_signed ? PredType::NATIVE_INT64 : PredType::NATIVE_UINT64;
  }
}

}  // namespace faultline::data
