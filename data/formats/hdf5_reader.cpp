#include <algorithm>
#include <cstring>

#include "data/error.hpp"
#include "data/formats/hdf5.hpp"
#include "data/formats/hdf5_handle.hpp"
#include "data/limits.hpp"
#include "data/text.hpp"

namespace faultline::data {
namespace {

using hdf5::Handle;

constexpr const char* kSelfContained = "Save it again as one self-contained file.";

Handle reading_properties() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  Handle properties(H5Pcreate(H5P_FILE_ACCESS));
  // Locks fail on some network file systems, and we only read.
  H5Pset_file_locking(properties, false, true);
  return properties;
}

std::shared_ptr<Handle> open_file(const std::string& file, hid_t properties,
                                  const std::string& shown) {
  auto handle = std::make_shared<Handle>(H5Fopen(file.c_str(), H5F_ACC_RDONLY, properties));
  if (!handle->valid()) throw InputError(shown, "truncated, or not an HDF5 file", kCopyAgain);
  return handle;
}

/// Reads a dataset or an attribute; `read(type, target)` fetches it as the given memory type.
/// `most_bytes` is as much as its stored bytes can expand to.
template <class Read>
Array read_values(hid_t type, hid_t space, double most_bytes, const std::string& subject,
                  Read read) {
  std::vector<hsize_t> extents(std::max(0, H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  Array array{.shape = {extents.begin(), extents.end()}};
  if (H5Sget_simple_extent_type(space) == H5S_NULL) array.shape = {0};
  const std::size_t item = H5Tget_size(type);
  if (static_cast<double>(limits::checked_bytes(array.shape, item, subject)) > most_bytes) {
    throw InputError(subject, "its shape promises more values than the file holds", kCopyAgain);
  }
  const std::size_t count = product(array.shape);
  const auto fetch = [&](hid_t as, void* target) {
    if (count > 0 && read(as, target) < 0) {
      throw InputError(subject, "its values cannot be read",
                       "Copy the file again, or save it with gzip or no compression.");
    }
  };
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_STRING) {
    array.element.kind = Element::Kind::text;
    if (H5Tis_variable_str(type) > 0) {
      const Handle memory_type(H5Tcopy(H5T_C_S1));
      H5Tset_size(memory_type, H5T_VARIABLE);
      H5Tset_cset(memory_type, H5Tget_cset(type));
      std::vector<char*> texts(count);
      fetch(memory_type, static_cast<void*>(texts.data()));
      for (char* text : texts) {
        array.texts.push_back(text != nullptr ? as_utf8(text) : "");
        H5free_memory(text);
      }
    } else {
      std::string block(count * item, '\0');
      fetch(type, block.data());
      for (std::size_t at = 0; at < block.size(); at += item) {
        array.texts.push_back(as_utf8({&block[at], strnlen(&block[at], item)}));
      }
    }
    return array;
  }
  if (kind == H5T_FLOAT) {
    array.element = item > 4 ? Element::of<double>() : Element::of<float>();
  } else {
    const bool is_signed = kind == H5T_ENUM || H5Tget_sign(type) == H5T_SGN_2;
    array.element = {is_signed ? Element::Kind::signed_integer : Element::Kind::unsigned_integer,
                     item};
  }
  if ((kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM) ||
      !array.element.is_supported_number()) {
    throw InputError(subject, "it holds neither numbers nor text", "Save it as a plain array.");
  }
  array.bytes.resize(count * array.element.size);
  fetch(hdf5::native_type(array.element), array.bytes.data());
  return array;
}

}  // namespace

Hdf5Reader::Hdf5Reader(const Path& path) : name_(path) {
  require_file(path);
  file_ = open_file(path, reading_properties(), name_);
}

Hdf5Reader::Hdf5Reader(std::string name, std::string_view image) : name_(std::move(name)) {
  static int images_opened = 0;
  const Handle properties = reading_properties();
  H5Pset_fapl_core(properties, 1 << 20, false);
  H5Pset_file_image(properties, const_cast<char*>(image.data()), image.size());
  // The library tells files in memory apart by name, and refuses a name that exists on disk.
  file_ = open_file(fmt::format("/dev/null/image-{}", ++images_opened), properties, name_);
}

Handle Hdf5Reader::find(const std::string& path) const {
  Handle object(H5Oopen(*file_, "/", H5P_DEFAULT));
  for (std::size_t first = 0; first < path.size();) {
    const std::size_t end = std::min(path.find('/', first), path.size());
    const std::string step = path.substr(first, end - first);
    first = end + 1;
    if (step.empty()) continue;
    H5L_info_t link{};
    if (H5Lget_info(object, step.c_str(), &link, H5P_DEFAULT) < 0) return Handle(H5I_INVALID_HID);
    if (link.type != H5L_TYPE_HARD) {
      throw InputError(name_,
                       fmt::format("{} is a link, and links are never followed", quote(path)),
                       kSelfContained);
    }
    object = Handle(H5Oopen(object, step.c_str(), H5P_DEFAULT));
  }
  return object;
}

Handle Hdf5Reader::open(const std::string& path) const {
  Handle object = find(path);
  if (!object.valid()) throw InputError(name_, "it lacks " + quote(path), kCopyAgain);
  return object;
}

bool Hdf5Reader::has(const std::string& path) const { return find(path).valid(); }

bool Hdf5Reader::is_group(const std::string& path) const {
  return H5Iget_type(find(path)) == H5I_GROUP;
}

std::vector<std::string> Hdf5Reader::children(const std::string& group) const {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  H5Literate(open(group), H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names);
  std::ranges::sort(names, natural_less);
  return names;
}

Array Hdf5Reader::read(const std::string& path) const {
  const Handle dataset = open(path);
  const std::string subject = fmt::format("{}, dataset {}", name_, quote(path));
  const Handle properties(H5Dget_create_plist(dataset));
  if (!properties.valid()) throw InputError(subject, "this is not an array", kCopyAgain);
  if (H5Pget_layout(properties) == H5D_VIRTUAL || H5Pget_external_count(properties) != 0) {
    throw InputError(subject, "its values are kept in other files, which are never read",
                     kSelfContained);
  }
  hsize_t file_size = 0;
  H5Fget_filesize(*file_, &file_size);
  const auto most_bytes = static_cast<double>(file_size * limits::kDeflateRatio);
  return read_values(Handle(H5Dget_type(dataset)), Handle(H5Dget_space(dataset)), most_bytes,
                     subject, [&](hid_t type, void* target) {
                       return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, target);
                     });
}

Matrix Hdf5Reader::read_matrix(const std::string& path) const {
  const Array array = read(path);
  if (array.shape.size() != 2 || array.is_text()) {
    throw InputError(name_, quote(path) + " is not a table of numbers", kCopyAgain);
  }
  Matrix matrix(array.shape[0], array.shape[1]);
  std::ranges::copy(array.floats(), matrix.data());
  return matrix;
}

std::optional<Array> Hdf5Reader::attribute(const std::string& path, const std::string& name) const {
  const Handle attribute(H5Aopen(find(path), name.c_str(), H5P_DEFAULT));
  if (!attribute.valid()) return {};
  return read_values(Handle(H5Aget_type(attribute)), Handle(H5Aget_space(attribute)),
                     limits::kTextBytes, fmt::format("{}, attribute {}", name_, quote(name)),
                     [&](hid_t type, void* target) { return H5Aread(attribute, type, target); });
}

double Hdf5Reader::number(const std::string& path, const std::string& name) const {
  const std::vector<double> values = attribute(path, name).value_or(Array{}).doubles();
  if (values.size() != 1) throw InputError(name_, "it lacks the number " + quote(name), kCopyAgain);
  return values[0];
}

std::vector<std::string> Hdf5Reader::texts(const std::string& path, const std::string& name) const {
  return attribute(path, name).value_or(Array{}).texts;
}

void Hdf5Reader::require_format(const std::string& format, int newest,
                                const std::string& cure) const {
  if (texts("/", "format") != std::vector{format}) {
    throw InputError(name_, fmt::format("this is not a {} file", format), cure);
  }
  if (const double version = number("/", "format_version"); version > newest) {
    throw InputError(
        name_,
        fmt::format("it has format version {}; this release reads up to {}", version, newest),
        "Upgrade Faultline.");
  }
}

}  // namespace faultline::data
