#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "data/formats/hdf5.hpp"
#include "data/formats/hdf5_types.hpp"

namespace faultline::data {
namespace {

constexpr const char* kSelfContained = "Save it again as one self-contained file.";

/// HDF5's exceptions are no `std::exception`.
template <class Action>
auto reading(const std::string& subject, Action action, const char* cause = "it cannot be read",
             const char* cure = kCopyAgain) {
  try {
    return action();
  } catch (const H5::Exception&) {
    throw InputError(subject, cause, cure);
  }
}

/// From the `image` in memory, if there is one. The C++ interface has no calls for plug-ins, locks
/// and images.
std::shared_ptr<H5::H5File> open_file(const std::string& name,
                                      std::optional<std::string_view> image) {
  static int images_opened = 0;
  H5::Exception::dontPrint();
  H5PLset_loading_state(0);
  const H5::FileAccPropList properties;
  // Locks fail on some network file systems, and we only read.
  H5Pset_file_locking(properties.getId(), false, true);
  if (image) {
    properties.setCore(1 << 20, false);
    H5Pset_file_image(properties.getId(), const_cast<char*>(image->data()), image->size());
  }
  // The library tells files in memory apart by name, and refuses a name that exists on disk.
  const std::string file = image ? fmt::format("/dev/null/image-{}", ++images_opened) : name;
  return reading(
      name,
      [&] {
        return std::make_shared<H5::H5File>(file, H5F_ACC_RDONLY, H5::FileCreatPropList::DEFAULT,
                                            properties);
      },
      "truncated, or not an HDF5 file, or one that was saved with libver=\"latest\" by a newer "
      "library");
}

/// The type of the object at `path`, if there is one. Throws at a link on the way.
std::optional<H5O_type_t> type_at(const H5::H5File& file, const std::string& name,
                                  const std::string& path) {
  return reading(name, [&]() -> std::optional<H5O_type_t> {
    H5O_type_t type = H5O_TYPE_GROUP;
    std::string reached;
    for (const Path& step : Path(path).relative_path()) {
      if (step.empty()) continue;
      reached += "/" + step.native();
      if (type != H5O_TYPE_GROUP || !file.nameExists(reached)) return {};
      if (file.getLinkInfo(reached).type != H5L_TYPE_HARD)
        throw InputError(name,
                         fmt::format("{} is a link, and links are never followed", quote(path)),
                         kSelfContained);
      type = file.childObjType(reached);
    }
    return type;
  });
}

/// Reads a dataset or an attribute; `read(type, target)` fetches it as the given memory type.
/// `most_bytes` is as much as its stored bytes can expand to.
template <class Read>
Array read_values(const H5::AbstractDs& source, double most_bytes, const std::string& subject,
                  Read read) {
  const H5::DataSpace space = source.getSpace();
  const H5::DataType type = source.getDataType();
  std::vector<hsize_t> extents(space.getSimpleExtentNdims());
  space.getSimpleExtentDims(extents.data());
  Array array{.shape = {extents.begin(), extents.end()}};
  if (space.getSimpleExtentType() == H5S_NULL) array.shape = {0};
  const std::size_t item = type.getSize();
  if (static_cast<double>(limits::checked_bytes(array.shape, item, subject)) > most_bytes) {
    throw InputError(subject, "its shape promises more values than the file holds", kCopyAgain);
  }
  const std::size_t count = product(array.shape);
  const auto fetch = [&](const H5::DataType& as, void* target) {
    if (count > 0)
      reading(
          subject, [&] { read(as, target); }, "its values cannot be read",
          "Copy the file again, or save it with gzip or no compression.");
  };
  const H5T_class_t kind = type.getClass();
  if (kind == H5T_STRING) {
    array.element.kind = Element::Kind::text;
    if (type.isVariableStr()) {
      const H5::StrType memory_type(H5::PredType::C_S1, H5T_VARIABLE);
      memory_type.setCset(source.getStrType().getCset());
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
  // Keras stores bfloat16 as opaque bytes, and names the type beside them.
  if (const auto* dataset = dynamic_cast<const H5::DataSet*>(&source);
      kind == H5T_OPAQUE && item == 2 && dataset != nullptr && dataset->attrExists("dtype")) {
    std::vector<std::uint16_t> halves(count);
    fetch(type, halves.data());
    array.element = Element::of<float>();
    for (const std::uint16_t half : halves)
      std::ranges::copy(std::bit_cast<std::array<std::uint8_t, 4>>(std::uint32_t{half} << 16U),
                        std::back_inserter(array.bytes));
    return array;
  }
  if (kind == H5T_FLOAT) {
    array.element = item > 4 ? Element::of<double>() : Element::of<float>();
  } else {
    const bool is_signed =
        kind == H5T_ENUM || (kind == H5T_INTEGER && source.getIntType().getSign() == H5T_SGN_2);
    array.element = {is_signed ? Element::Kind::signed_integer : Element::Kind::unsigned_integer,
                     item};
  }
  if ((kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM) ||
      !array.element.is_supported_number()) {
    throw InputError(subject, "it holds neither numbers nor text", "Save it as a plain array.");
  }
  array.bytes.resize(count * array.element.size);
  fetch(hdf5_type(array.element), array.bytes.data());
  return array;
}

}  // namespace

Hdf5Reader::Hdf5Reader(const Path& path) : name_(path) {
  require_file(path);
  file_ = open_file(name_, {});
}

Hdf5Reader::Hdf5Reader(std::string name, std::string_view image)
    : name_(std::move(name)), file_(open_file(name_, image)) {}

bool Hdf5Reader::has(const std::string& path) const {
  return type_at(*file_, name_, path).has_value();
}

bool Hdf5Reader::is_group(const std::string& path) const {
  return type_at(*file_, name_, path) == H5O_TYPE_GROUP;
}

std::vector<std::string> Hdf5Reader::children(const std::string& group) const {
  if (!has(group)) throw InputError(name_, "it lacks " + quote(group), kCopyAgain);
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  if (is_group(group))
    reading(name_, [&] { return file_->iterateElems("/" + group, nullptr, collect, &names); });
  std::ranges::sort(names, natural_less);
  return names;
}

Array Hdf5Reader::read(const std::string& path) const {
  const std::optional<H5O_type_t> type = type_at(*file_, name_, path);
  if (!type) throw InputError(name_, "it lacks " + quote(path), kCopyAgain);
  const std::string subject = fmt::format("{}, dataset {}", name_, quote(path));
  if (type != H5O_TYPE_DATASET) throw InputError(subject, "this is not an array", kCopyAgain);
  return reading(subject, [&] {
    const H5::DataSet dataset = file_->openDataSet(path);
    const H5::DSetCreatPropList properties = dataset.getCreatePlist();
    if (properties.getLayout() == H5D_VIRTUAL || properties.getExternalCount() != 0)
      throw InputError(subject, "its values are kept in other files, which are never read",
                       kSelfContained);
    return read_values(dataset, static_cast<double>(file_->getFileSize() * limits::kDeflateRatio),
                       subject,
                       [&](const H5::DataType& as, void* target) { dataset.read(target, as); });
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
  const std::string subject = fmt::format("{}, attribute {}", name_, quote(name));
  const auto of = [&](const H5::H5Object& owner) -> std::optional<Array> {
    if (!owner.attrExists(name)) return {};
    const H5::Attribute attribute = owner.openAttribute(name);
    return read_values(attribute, limits::kTextBytes, subject,
                       [&](const H5::DataType& as, void* target) { attribute.read(as, target); });
  };
  if (!has(path)) return {};
  return reading(subject, [&] {
    return is_group(path) ? of(file_->openGroup("/" + path)) : of(file_->openDataSet(path));
  });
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
