#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/matrix.hpp"
#include "data/array.hpp"

namespace H5 {
class H5File;
}

namespace faultline::data {

inline constexpr std::string_view kHdf5Magic = "\x89HDF\r\n\x1a\n";

/// Reads objects by their path in the file. It follows no soft or external link, reads no external
/// or virtual storage, and loads no plug-in. Use it from one thread.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const Path& path);
  /// A file that is held in memory; `name` is for messages.
  Hdf5Reader(std::string name, std::string_view image);

  [[nodiscard]] bool has(const std::string& path) const;
  [[nodiscard]] bool is_group(const std::string& path) const;
  [[nodiscard]] std::vector<std::string> children(const std::string& group) const;
  [[nodiscard]] Array read(const std::string& path) const;
  [[nodiscard]] Matrix read_matrix(const std::string& path) const;
  [[nodiscard]] std::optional<Array> attribute(const std::string& path,
                                               const std::string& name) const;
  /// Throws unless the attribute is one number.
  [[nodiscard]] double number(const std::string& path, const std::string& name) const;
  /// Empty when the attribute is absent or is not text.
  [[nodiscard]] std::vector<std::string> texts(const std::string& path,
                                               const std::string& name) const;
  /// Throws unless this is one of our files, of the `format` and a version up to `newest`.
  void require_format(const std::string& format, int newest, const std::string& cure) const;
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::shared_ptr<H5::H5File> file_;
};

/// Builds a file in memory, so that a crash never leaves half of one. Groups are made as needed.
class Hdf5Writer {
 public:
  explicit Hdf5Writer(Packing packing = Packing::small);
  /// One that builds it on the disk instead, for a file that is too large for that.
  Hdf5Writer(Packing packing, const Path& path);

  void write(const std::string& path, const ArrayView& array);
  /// Writes the rows from `first` on, of an array that has `total` rows. The first come first.
  void write_rows(const std::string& path, const ArrayView& rows, std::size_t first,
                  std::size_t total);
  void write(const std::string& path, const Matrix& matrix);
  void write(const std::string& path, const std::vector<std::string>& texts);
  void set_attribute(const std::string& path, const std::string& name, int value);
  void set_attribute(const std::string& path, const std::string& name, double value);
  void set_attribute(const std::string& path, const std::string& name, const std::string& text);
  void set_attribute(const std::string& path, const std::string& name,
                     const std::vector<std::string>& texts);
  void set_format(const std::string& format, int version);
  void flush() const;
  /// Of one in memory.
  [[nodiscard]] std::string bytes() const;

 private:
  Packing packing_;
  std::shared_ptr<H5::H5File> file_;
};

}  // namespace faultline::data
