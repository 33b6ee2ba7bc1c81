#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "data/formats/hdf5.hpp"
#include "data/formats/hdf5_handle.hpp"

namespace faultline::data {
namespace {

using hdf5::Handle;

void expect(bool success, const std::string& object) {
  if (!success) throw std::runtime_error("HDF5 cannot store " + object);
}

Handle with_parent_groups() {
  Handle properties(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(properties, 1);
  return properties;
}

Handle space_of(const Extents& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return Handle(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  return pointers;
}

void put_dataset(hid_t file, const std::string& path, hid_t type, const Extents& shape,
                 const void* values, Packing packing) {
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(properties, false);
  const std::size_t bytes = product(shape) * H5Tget_size(type);
  if (bytes > 4096 && H5Tget_class(type) != H5T_STRING) {
    std::vector<hsize_t> chunk(shape.begin(), shape.end());
    chunk[0] = std::clamp<std::size_t>((1 << 18) / (bytes / shape[0]), 1, shape[0]);
    H5Pset_chunk(properties, static_cast<int>(chunk.size()), chunk.data());
    if (packing == Packing::small) {
      H5Pset_shuffle(properties);
      H5Pset_deflate(properties, 1);
    }
    H5Pset_fletcher32(properties);
  }
  const Handle dataset(H5Dcreate2(file, path.c_str(), type, space_of(shape), with_parent_groups(),
                                  properties, H5P_DEFAULT));
  expect(dataset.valid() &&
             (bytes == 0 || H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0),
         path);
}

void put_attribute(hid_t file, const std::string& path, const std::string& name, hid_t type,
                   const Extents& shape, const void* values) {
  Handle owner(H5Oopen(file, path.c_str(), H5P_DEFAULT));
  if (!owner.valid()) {
    owner = Handle(H5Gcreate2(file, path.c_str(), with_parent_groups(), H5P_DEFAULT, H5P_DEFAULT));
  }
  const Handle attribute(
      H5Acreate2(owner, name.c_str(), type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT));
  expect(attribute.valid() && (product(shape) == 0 || H5Awrite(attribute, type, values) >= 0),
         name);
}

}  // namespace

Hdf5Writer::Hdf5Writer(Packing packing) : packing_(packing) {
  static int files_created = 0;
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Handle properties(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_core(properties, 1 << 20, false);
  const std::string name = fmt::format("/dev/null/new-{}", ++files_created);
  file_ = std::make_shared<Handle>(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, properties));
  expect(file_->valid(), "a new file");
}

void Hdf5Writer::write(const std::string& path, const ArrayView& array) {
  put_dataset(*file_, path, hdf5::native_type(array.element), array.shape, array.data, packing_);
}

void Hdf5Writer::write(const std::string& path, const Matrix& matrix) {
  write(path, ArrayView(matrix.data(), {static_cast<std::size_t>(matrix.rows()),
                                        static_cast<std::size_t>(matrix.cols())}));
}

void Hdf5Writer::write(const std::string& path, const std::vector<std::string>& texts) {
  put_dataset(*file_, path, text_type(), {texts.size()},
              static_cast<const void*>(pointers_to(texts).data()), packing_);
}

void Hdf5Writer::set_attribute(const std::string& path, const std::string& name, int value) {
  put_attribute(*file_, path, name, H5T_NATIVE_INT, {}, &value);
}

void Hdf5Writer::set_attribute(const std::string& path, const std::string& name, double value) {
  put_attribute(*file_, path, name, H5T_NATIVE_DOUBLE, {}, &value);
}

void Hdf5Writer::set_attribute(const std::string& path, const std::string& name,
                               const std::string& text) {
  const char* pointer = text.c_str();
  put_attribute(*file_, path, name, text_type(), {}, static_cast<const void*>(&pointer));
}

void Hdf5Writer::set_attribute(const std::string& path, const std::string& name,
                               const std::vector<std::string>& texts) {
  put_attribute(*file_, path, name, text_type(), {texts.size()},
                static_cast<const void*>(pointers_to(texts).data()));
}

void Hdf5Writer::set_format(const std::string& format, int version) {
  set_attribute("/", "format", format);
  set_attribute("/", "format_version", version);
}

std::string Hdf5Writer::bytes() const {
  expect(H5Fflush(*file_, H5F_SCOPE_GLOBAL) >= 0, "the file");
  std::string image(std::max<ssize_t>(0, H5Fget_file_image(*file_, nullptr, 0)), '\0');
  expect(H5Fget_file_image(*file_, image.data(), image.size()) > 0, "the file");
  return image;
}

}  // namespace faultline::data
