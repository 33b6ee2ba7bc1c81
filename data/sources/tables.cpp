#include "data/sources/tables.hpp"

#include <cmath>
#include <cstring>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "data/formats/csv.hpp"
#include "data/sources/arrays.hpp"
#include "data/sources/split_column.hpp"

namespace faultline::data {
namespace {

constexpr std::size_t kNoColumn = -1;

std::optional<double> parse_cell(const std::string& cell) {
  if (const auto number = parse_number(cell)) return number;
  std::string decimal = cell;
  std::ranges::replace(decimal, ',', '.');
  return parse_number(decimal);
}

/// The column whose heading is the earliest of `names`, whatever its case and spacing.
std::size_t find_column(const CsvRow& header, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (std::size_t column = 0; column < header.size(); ++column) {
      std::string heading = lower(header[column]);
      std::erase_if(heading, [](char c) { return c == ' ' || c == '_' || c == '-'; });
      if (heading == name) return column;
    }
  }
  return kNoColumn;
}

std::size_t label_column(const CsvRow& header) {
  return find_column(header, {"label", "labels", "class", "classname", "target", "category", "y",
                              "classid", "digit"});
}

std::string label_in(const CsvRow& row, std::size_t column, const std::string& place) {
  if (is_missing(row[column])) {
    throw InputError(place, "the label is missing", "Fill it in, or take the row out.");
  }
  const auto number = parse_cell(row[column]);
  return number ? fmt::format("{}", *number) : row[column];
}

/// Stays one byte a value for as long as the values allow.
void append_value(Array& array, double value) {
  if (array.element == Element{}) {
    if (value >= 0 && value <= 255 && value == static_cast<int>(value)) {
      array.bytes.push_back(static_cast<std::uint8_t>(value));
      return;
    }
    const std::vector<float> floats = array.floats();
    array.element = Element::of<float>();
    const auto* first = reinterpret_cast<const std::uint8_t*>(floats.data());
    array.bytes.assign(first, first + floats.size() * sizeof(float));
  }
  const auto single = static_cast<float>(std::clamp(value, -1e30, 1e30));
  array.bytes.resize(array.bytes.size() + sizeof single);
  std::memcpy(&array.bytes[array.bytes.size() - sizeof single], &single, sizeof single);
}

bool is_image_size(std::size_t size, const LoadOptions& options) {
  if (options.flat_shape) return options.flat_shape->size() == size;
  for (std::size_t side = 2; side * side <= size; ++side) {
    if (side * side == size || side * side * 3 == size) return true;
  }
  return false;
}

/// Without a heading to say so, the label is the first or the last cell: the one that is unlike
/// the pixel beside it, since neighbouring pixels are alike.
std::size_t guess_label_column(const std::vector<CsvRow>& rows, const std::string& file) {
  const auto pixel_gap = [&](std::size_t column, std::size_t beside) {
    std::size_t differing = 0;
    std::set<std::string> values;
    for (const CsvRow& row : rows) {
      const auto value = parse_cell(row[column]);
      if (!value) return 2.0;
      if (*value != std::floor(*value)) return -1.0;
      values.insert(row[column]);
      differing += *value != parse_cell(row[beside]) ? 1 : 0;
    }
    // Many different values make a pixel, too.
    const auto count = static_cast<double>(rows.size());
    return (static_cast<double>(differing) - static_cast<double>(values.size())) / count;
  };
  const std::size_t last = rows[0].size() - 1;
  if (last == 0)
    throw InputError(file, "its rows have one cell each",
                     "Give a row per image: its label and pixels.");
  const double lead = pixel_gap(0, 1) - pixel_gap(last, last - 1);
  if (std::abs(lead) < 0.05) {
    throw InputError(file, "the label could be in the first column or in the last",
                     "Add a header row that calls that column \"label\".");
  }
  return lead > 0 ? 0 : last;
}

void read_pixel_rows(CsvReader& csv, const CsvRow& header, CsvRow row, Split split,
                     const LoadOptions& options, Source& source) {
  const std::string& file = csv.stream().name();
  SplitColumn split_column(header, split);
  std::set<std::size_t> skipped{find_column(header, {"", "id", "index", "unnamed:0", "imageid"}),
                                split_column.position().value_or(kNoColumn)};
  skipped.erase(kNoColumn);
  std::size_t label = label_column(header);
  std::vector<CsvRow> preview{row};
  std::vector<std::string> places{csv.place()};
  if (label == kNoColumn && !is_image_size(row.size() - skipped.size(), options)) {
    while (preview.size() * row.size() < 400'000 && csv.next(row)) {
      preview.push_back(row);
      places.push_back(csv.place());
    }
    label = guess_label_column(preview, file);
  }
  if (label != kNoColumn) skipped.insert(label);
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < preview[0].size(); ++column) {
    if (!skipped.contains(column)) columns.push_back(column);
  }
  // Sorting the headings, as data frames may, puts pixel10 before pixel2.
  const auto heading = [&](std::size_t column) {
    return column < header.size() ? lower(header[column]) : "";
  };
  if (std::ranges::all_of(columns, [&](std::size_t column) {
        return heading(column).starts_with("pixel") && parse_whole(heading(column).substr(5));
      }))
    std::ranges::sort(columns, natural_less, heading);

  std::map<std::string, std::pair<Array, Labels>> parts;
  const auto add = [&](const CsvRow& cells, const std::string& place) {
    auto& [values, labels] = parts[split_column.count(cells)];
    if (label != kNoColumn) labels.add(label_in(cells, label, place));
    for (const std::size_t column : columns) {
      const auto value = parse_cell(cells[column]);
      if (!value) {
        throw InputError(
            place, fmt::format("{} in column {} is not a number", quote(cells[column]), column + 1),
            "Give a number for every pixel, and call the label's column \"label\".");
      }
      append_value(values, *value);
    }
    values.shape = {values.size() / std::max<std::size_t>(1, columns.size()), columns.size()};
    limits::checked_bytes(values.shape, values.element.size, file);
  };
  for (std::size_t i = 0; i < preview.size(); ++i) add(preview[i], places[i]);
  while (csv.next(row)) {
    if (row != header) add(row, csv.place());
  }
  for (const auto& [value, name] : split_column.splits(source.notes)) {
    if (!parts.contains(value)) continue;
    auto& [values, labels] = parts.at(value);
    Images images = to_images(std::move(values), file, options, source);
    source.parts.push_back({name, std::move(images), std::move(labels)});
  }
}

/// Finds a listed picture, also when the table gives only its name in a usual folder, or its stem.
std::optional<Path> locate(const Path& table, std::string name) {
  std::ranges::replace(name, '\\', '/');
  for (const Path& folder : {Path(), table.stem(), Path("images"), Path("train")}) {
    for (const char* extension : {"", ".png", ".jpg", ".jpeg"}) {
      Path path = resolve_beside(table, folder / (name + extension));
      if (std::error_code error; std::filesystem::is_regular_file(path, error)) return path;
    }
  }
  return {};
}

void read_path_rows(CsvReader& csv, const Path& table, const CsvRow& header, CsvRow row,
                    std::size_t path_at, Tables& tables) {
  std::size_t label_at = label_column(header);
  if (label_at == kNoColumn && row.size() == 2) label_at = 1 - path_at;
  if (label_at == kNoColumn) {
    throw InputError(table, "it is unclear which column holds the label",
                     "Add a header row that calls that column \"label\".");
  }
  SplitColumn split_column(header, split_in_name(table.stem().native()));
  std::vector<std::pair<PictureFile, std::string>> listed;
  do {
    if (row == header) continue;
    const auto path = locate(table, row[path_at]);
    if (!path) {
      throw InputError(csv.place(), fmt::format("there is no picture {}", quote(row[path_at])),
                       "Give paths relative to the folder of the CSV file.");
    }
    listed.emplace_back(
        PictureFile{
            .path = *path,
            .label = label_in(row, label_at, csv.place()),
            .cells = other_cells(header, row,
                                 {path_at, label_at, split_column.position().value_or(kNoColumn)})},
        split_column.count(row));
  } while (csv.next(row));
  const std::map<std::string, Split> splits = split_column.splits(tables.pixels.notes);
  for (const auto& [file, value] : listed) {
    if (splits.contains(value))
      tables.pictures.push_back({file.path, file.label, splits.at(value), file.cells});
  }
}

bool is_header(const CsvRow& row) {
  if (std::ranges::any_of(row, [](const std::string& cell) { return is_picture(cell); }))
    return false;
  // pandas heads unnamed columns 0, 1, 2 and so on.
  std::size_t words = 0;
  std::size_t counting = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const auto number = parse_cell(row[i]);
    words += number ? 0 : 1;
    counting += number && i > 0 && parse_cell(row[i - 1]) == *number - 1 ? 1 : 0;
  }
  return label_column(row) != kNoColumn || 2 * words > row.size() ||
         (row.size() > 8 && counting + 3 >= row.size());
}

}  // namespace

void read_table(std::unique_ptr<Stream> stream, const Path& path, const LoadOptions& options,
                Tables& tables) {
  CsvReader csv(std::move(stream));
  CsvRow header;
  CsvRow row;
  // A title as wide as the table looks like a header, so the last one above the rows counts.
  for (int headers = 0; csv.next(row); ++headers) {
    if (headers > 3 || !is_header(row) || label_column(header) != kNoColumn) {
      std::size_t path_at =
          std::ranges::find_if(row, [](const std::string& cell) { return is_picture(cell); }) -
          row.begin();
      if (path_at == row.size() && row.size() <= 4) {
        path_at =
            find_column(header, {"path", "file", "filename", "filepath", "image", "imageid", "id"});
      }
      if (path_at < row.size()) {
        read_path_rows(csv, path, header, row, path_at, tables);
      } else {
        read_pixel_rows(csv, header, row, split_in_name(path.stem().native()), options,
                        tables.pixels);
      }
      return;
    }
    header = row;
  }
  throw InputError(path, "the table has a header but no rows", "Give a row per image.");
}

}  // namespace faultline::data
