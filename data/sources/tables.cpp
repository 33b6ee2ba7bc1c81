#include "data/sources/tables.hpp"

#include <cmath>
#include <cstring>
#include <numeric>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "data/formats/csv.hpp"
#include "data/formats/json_lines.hpp"
#include "data/sources/arrays.hpp"
#include "data/sources/headings.hpp"
#include "data/sources/picture_tables.hpp"
#include "data/sources/split_column.hpp"

namespace faultline::data {
namespace {

/// The fewest numbers in a cell that holds a whole image.
constexpr std::size_t kFewestPackedPixels = 16;
constexpr std::size_t kWideTable = 50;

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
std::size_t guess_label_column(const std::vector<PlacedRow>& rows, const std::string& file) {
  const auto label_score = [&](std::size_t column, std::size_t beside) {
    std::size_t differing = 0;
    std::set<std::string> values;
    for (const auto& [row, place] : rows) {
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
  const std::size_t last = rows[0].cells.size() - 1;
  if (last == 0)
    throw InputError(file, "its rows have one cell each",
                     "Give a row per image: its label and pixels.");
  const double lead = label_score(0, 1) - label_score(last, last - 1);
  if (std::abs(lead) < 0.05) {
    throw InputError(file, "the label could be in the first column or in the last",
                     "Add a header row that calls that column \"label\".");
  }
  return lead > 0 ? 0 : last;
}

/// The column that holds all of an image's pixels, with spaces between them, if there is one.
std::size_t packed_column(const CsvRow& row) {
  for (std::size_t column = 0; column < row.size(); ++column) {
    const std::vector<std::string> parts = split(row[column], " ");
    if (parts.size() >= kFewestPackedPixels &&
        std::ranges::all_of(parts, [](const auto& part) { return parse_number(part).has_value(); }))
      return column;
  }
  return kNoColumn;
}

/// Under a header, a column of text is no pixel, unless its heading is numbered as a pixel's is.
void skip_text_columns(const CsvRow& header, const CsvRow& row, std::set<std::size_t>& skipped,
                       Source& source) {
  for (std::size_t column = 0; column < header.size(); ++column) {
    const bool is_numbered = header[column].find_first_of("0123456789") != std::string::npos;
    if (!is_numbered && !parse_cell(row[column]) && skipped.insert(column).second)
      source.notes.push_back(
          fmt::format("The column {} holds text, and was left out.", quote(header[column])));
  }
}

void read_pixel_rows(CsvReader& csv, const CsvRow& header, CsvRow row, Split split,
                     const LoadOptions& options, Source& source) {
  const std::string& file = csv.stream().name();
  SplitColumn split_column(header, split);
  std::set<std::size_t> skipped{find_column(header, {"", "id", "index", "unnamed:0", "imageid"}),
                                split_column.position().value_or(kNoColumn)};
  skipped.erase(kNoColumn);
  std::size_t label = label_column(header);
  const std::size_t packed = packed_column(row);
  const std::size_t packed_size =
      packed == kNoColumn ? 0 : faultline::split(row[packed], " ").size();
  if (packed != kNoColumn) {
    skipped.insert(packed);
    if (label == kNoColumn && row.size() == skipped.size() + 1) {
      for (label = 0; skipped.contains(label);) ++label;
    }
  } else if (label != kNoColumn) {
    skipped.insert(label);
    skip_text_columns(header, row, skipped, source);
  }
  std::vector<PlacedRow> preview{{row, csv.place()}};
  if (label == kNoColumn && packed == kNoColumn &&
      !is_image_size(row.size() - skipped.size(), options)) {
    while (preview.size() * row.size() < 400'000 && csv.next(row))
      preview.push_back({row, csv.place()});
    label = guess_label_column(preview, file);
  }
  if (label != kNoColumn) skipped.insert(label);
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < preview[0].cells.size(); ++column) {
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

  if (packed != kNoColumn) {
    columns.resize(packed_size);
    std::iota(columns.begin(), columns.end(), 0);
  }

  std::map<std::string, std::pair<Array, Labels>> parts;
  const auto add = [&](const CsvRow& whole, const std::string& place) {
    auto& [values, labels] = parts[split_column.count(whole)];
    if (label != kNoColumn) labels.push_back(label_in(whole, label, place));
    const CsvRow unpacked = packed == kNoColumn ? CsvRow() : faultline::split(whole[packed], " ");
    if (unpacked.size() != packed_size)
      throw InputError(
          place,
          fmt::format("it has {} pixels, and the first row has {}", unpacked.size(), packed_size),
          "Give images of one size.");
    const CsvRow& cells = packed == kNoColumn ? whole : unpacked;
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
  for (const auto& [cells, place] : preview) add(cells, place);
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

bool is_header(const CsvRow& row) {
  if (packed_column(row) != kNoColumn ||
      std::ranges::any_of(row, [](const std::string& cell) { return is_picture(cell); }))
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

/// A table of pictures names their files, or is narrow and has no image among its numbers.
std::size_t picture_column(const CsvRow& header, const CsvRow& row, const LoadOptions& options) {
  const auto named =
      std::ranges::find_if(row, [](const std::string& cell) { return is_picture(cell); });
  if (named != row.end()) return named - row.begin();
  const std::size_t path = path_column(header);
  const std::size_t label = label_column(header);
  const auto heads_pixel = [](const std::string& name) { return lower(name).starts_with("pixel"); };
  if (row.size() >= kWideTable || packed_column(row) != kNoColumn ||
      std::ranges::any_of(header, heads_pixel))
    return kNoColumn;
  std::vector<double> numbers;
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (const auto number = parse_cell(row[column]); number && column != path && column != label)
      numbers.push_back(*number);
  }
  const bool is_one_hot =
      label == kNoColumn && std::ranges::all_of(numbers, [](double value) { return value <= 1; });
  return is_image_size(numbers.size(), options) && !is_one_hot ? kNoColumn : path;
}

void read_json_table(std::unique_ptr<Stream> stream, const Path& path, Split split,
                     Tables& tables) {
  std::vector<PlacedRow> rows = read_json_lines(std::move(stream));
  const CsvRow header = rows[0].cells;
  rows.erase(rows.begin());
  if (rows.empty() || path_column(header) == kNoColumn)
    throw InputError(path, "it names no pictures",
                     "Give each line a \"file_name\" and a \"label\".");
  read_picture_rows(path, header, rows, path_column(header), split, tables);
}

}  // namespace

void read_table(std::unique_ptr<Stream> stream, const Path& path, const LoadOptions& options,
                Tables& tables, Split otherwise) {
  const Split named = split_in_name(path.stem().native());
  const Split split = named == Split::whole ? otherwise : named;
  if (extension_of(path) == ".jsonl")
    return read_json_table(std::move(stream), path, split, tables);
  CsvReader csv(std::move(stream));
  CsvRow header;
  CsvRow row;
  // A title as wide as the table looks like a header, so the last one above the rows counts.
  for (int headers = 0; csv.next(row); ++headers) {
    if (headers <= 3 && is_header(row) && label_column(header) == kNoColumn &&
        path_column(header) == kNoColumn) {
      header = row;
      continue;
    }
    const std::size_t path_at = picture_column(header, row, options);
    if (path_at == kNoColumn)
      return read_pixel_rows(csv, header, row, split, options, tables.pixels);
    std::vector<PlacedRow> rows{{row, csv.place()}};
    while (csv.next(row)) {
      if (row != header) rows.push_back({row, csv.place()});
    }
    return read_picture_rows(path, header, rows, path_at, split, tables);
  }
  throw InputError(path, "the table has a header but no rows", "Give a row per image.");
}

}  // namespace faultline::data
