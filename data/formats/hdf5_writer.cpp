#include <fmt/format.h>

#include "core/files.hpp"
#include "core/matrix.hpp"
#include "data/array.hpp"
#include "data/formats/hdf5.hpp"
#include "data/formats/hdf5_types.hpp"

namespace faultline::data {

namespace {

/// HDF5's exceptions are no `std::exception`.
template <class Action>
auto storing(const std::string& object, Action action) {
  try {
    return action();
  } catch (const H5::Exception& error) {
    throw std::runtime_error("HDF5 cannot store " + object + ": " + error.getDetailMsg());
  }
}

H5::LinkCreatPropList with_parent_groups() {
  H5::LinkCreatPropList properties;
  properties.setCreateIntermediateGroup(true);
  return properties;
}

H5::DataSpace space_of(const Extents& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return {static_cast<int>(extents.size()), extents.data()};
}

H5::StrType text_type() {
  H5::StrType type(H5::PredType::C_S1, H5T_VARIABLE);
  type.setCset(H5T_CSET_UTF8);
  return type;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  return pointers;
}

H5::DataSet new_dataset(const H5::H5File& file, const std::string& path, const H5::DataType& type,
                        const Extents& shape, Packing packing) {
  const H5::DSetCreatPropList properties;
  H5Pset_obj_track_times(properties.getId(), false);  // So that equal contents give equal bytes.
  const std::size_t bytes = product(shape) * type.getSize();
  if (bytes > 4096 && type.getClass() != H5T_STRING) {
    std::vector<hsize_t> chunk(shape.begin(), shape.end());
    chunk[0] = std::clamp<std::size_t>((1 << 18) / (bytes / shape[0]), 1, shape[0]);
    properties.setChunk(static_cast<int>(chunk.size()), chunk.data());
    if (packing == Packing::small) {
      properties.setShuffle();
      properties.setDeflate(1);
    }
    properties.setFletcher32();
  }
  return file.createDataSet(path, type, space_of(shape), properties, H5::DSetAccPropList::DEFAULT,
                            with_parent_groups());
}

void put_dataset(const H5::H5File& file, const std::string& path, const H5::DataType& type,
                 const Extents& shape, const void* values, Packing packing) {
  storing(path, [&] {
    const H5::DataSet dataset = new_dataset(file, path, type, shape, packing);
    if (product(shape) > 0) dataset.write(values, type);
  });
}

void put_attribute(const H5::H5File& file, const std::string& group, const std::string& name,
                   const H5::DataType& type, const Extents& shape, const void* values) {
  storing(name, [&] {
    const H5::Group owner = [&] {
      try {
        return file.openGroup(group);
      } catch (const H5::Exception&) {
        return file.createGroup(group, with_parent_groups());
      }
    }();
    const H5::Attribute attribute = owner.createAttribute(name, type, space_of(shape));
    if (product(shape) > 0) attribute.write(type, values);
  });
}

}  // namespace

Hdf5Writer::Hdf5Writer(Packing packing) : packing_(packing) {
  static int files_created = 0;
  H5::Exception::dontPrint();
  file_ = storing("a new file", [] {
    const H5::FileAccPropList properties;
    properties.setCore(1 << 20, false);
    return std::make_shared<H5::H5File>(fmt::format("/dev/null/new-{}", ++files_created),
                                        H5F_ACC_TRUNC, H5::FileCreatPropList::DEFAULT, properties);
  });
}

Hdf5Writer::Hdf5Writer(Packing packing, const Path& path) : packing_(packing) {
  H5::Exception::dontPrint();
  file_ = storing("a new file", [&] {
    const H5::FileAccPropList properties;
    H5Pset_file_locking(properties.getId(), false, true);  // Network disks often have no locks.
    return std::make_shared<H5::H5File>(path, H5F_ACC_TRUNC, H5::FileCreatPropList::DEFAULT,
                                        properties);
  });
}

void Hdf5Writer::write_rows(const std::string& path, const ArrayView& rows, std::size_t first,
                            std::size_t total) {
  storing(path, [&] {
    const H5::DataType type = hdf5_type(rows.element);
    Extents whole = rows.shape;
    whole[0] = total;
    const H5::DataSet dataset =
        first == 0 ? new_dataset(*file_, path, type, whole, packing_) : file_->openDataSet(path);
    if (product(rows.shape) == 0) return;
    const std::vector<hsize_t> sizes(rows.shape.begin(), rows.shape.end());
    std::vector<hsize_t> start(sizes.size());
    start[0] = first;
    const H5::DataSpace place = dataset.getSpace();
    place.selectHyperslab(H5S_SELECT_SET, sizes.data(), start.data());
    dataset.write(rows.data, type, space_of(rows.shape), place);
  });
}

void Hdf5Writer::write(const std::string& path, const ArrayView& array) {
  put_dataset(*file_, path, hdf5_type(array.element), array.shape, array.data, packing_);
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
  put_attribute(*file_, path, name, H5::PredType::NATIVE_INT, {}, &value);
}

void Hdf5Writer::set_attribute(const std::string& path, const std::string& name, double value) {
  put_attribute(*file_, path, name, H5::PredType::NATIVE_DOUBLE, {}, &value);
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

void Hdf5Writer::flush() const {
  storing("the file", [&] { file_->flush(H5F_SCOPE_GLOBAL); });
}

std::string Hdf5Writer::bytes() const {
  flush();
  // The C++ interface has no call for a file's image.
  std::string image(std::max<ssize_t>(0, H5Fget_file_image(file_->getId(), nullptr, 0)), '\0');
  if (H5Fget_file_image(file_->getId(), image.data(), image.size()) <= 0)
    throw std::runtime_error("HDF5 cannot store the file");
  return image;
}

}  // namespace faultline::data
