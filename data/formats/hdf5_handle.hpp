#pragma once

#include <hdf5.h>

#include <utility>

#include "data/array.hpp"

/// What the HDF5 reader and writer share.
namespace faultline::data::hdf5 {

/// Owns any HDF5 identifier. A failed call gives an invalid one.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (valid()) H5Idec_ref(id_);
  }
  [[nodiscard]] bool valid() const { return id_ >= 0; }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

inline hid_t native_type(Element element) {
  if (element.kind == Element::Kind::real) {
    return element.size == 8 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
  }
  const bool is_signed = element.kind == Element::Kind::signed_integer;
  switch (element.size) {
    case 1: return is_signed ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
    case 2: return is_signed ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
    case 4: return is_signed ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
    default: return is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
  }
}

}  // namespace faultline::data::hdf5
