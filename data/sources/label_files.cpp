#include "data/sources/label_files.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/formats/csv.hpp"

namespace faultline::data {
namespace {

/// A text file may part a picture's name from its label by a space alone.
std::vector<PlacedRow> rows_in(const Path& table) {
  std::vector<PlacedRow> rows;
  if (extension_of(table) != ".txt") {
    CsvReader csv(open_stream(table));
    for (CsvRow row; csv.next(row);) rows.push_back({row, csv.place()});
    return rows;
  }
  LineReader lines(open_stream(table));
  for (std::string line; lines.next(line);) {
    CsvRow cells = split(line, "\t,;|");
    const std::size_t gap = cells.size() == 1 ? cells[0].rfind(' ') : std::string::npos;
    if (gap != std::string::npos)
      cells = {std::string(trim(cells[0].substr(0, gap))), cells[0].substr(gap + 1)};
    rows.push_back({cells, lines.place()});
  }
  return rows;
}

using PicturesByName = std::map<std::string, PictureFile*>;

/// A picture, and the other cells of its row.
struct LabelRow {
  PictureFile* file;
  CsvRow cells;
  std::string place;
};

/// The rows that name one of the pictures. Each such picture gets its `cells`.
std::vector<LabelRow> label_rows(const Path& table, const PicturesByName& pictures) {
  const auto file_name = [](const std::string& cell) {
    return cell.substr(cell.find_last_of("/\\") + 1);
  };
  std::vector<LabelRow> rows;
  CsvRow header;
  for (auto& [cells, place] : rows_in(table)) {
    const auto name = std::ranges::find_if(
        cells, [&](const std::string& cell) { return pictures.contains(file_name(cell)); });
    if (name == cells.end() && rows.empty()) header = cells;
    if (name == cells.end() || cells.size() < 2) continue;
    PictureFile* file = pictures.at(file_name(*name));
    // The label is among these, but a column that only repeats it is dropped later.
    file->cells = other_cells(header, cells, {static_cast<std::size_t>(name - cells.begin())});
    // What follows the name comes first, since a column before it often counts the rows.
    std::ranges::rotate(cells, name);
    rows.push_back({file, {cells.begin() + 1, cells.end()}, place});
  }
  return rows;
}

/// From the first column that holds only class names, or else from class numbers in the first.
void assign_labels(const std::vector<LabelRow>& rows, const std::vector<std::string>& classes) {
  const std::set<std::string> names(classes.begin(), classes.end());
  for (std::size_t column = 0; column < rows[0].cells.size(); ++column) {
    const auto names_a_class = [&](const LabelRow& row) {
      return column < row.cells.size() && names.contains(row.cells[column]);
    };
    if (!std::ranges::all_of(rows, names_a_class)) continue;
    for (const LabelRow& row : rows) row.file->label = row.cells[column];
    return;
  }
  for (const auto& [file, cells, place] : rows) {
    const int number = parse_whole(cells[0]).value_or(-1);
    file->label = number >= 0 && number < std::ssize(classes) ? classes[number] : cells[0];
    if (names.contains(file->label)) continue;
    throw InputError(
        place, fmt::format("the label {} is none of the training split's classes", quote(cells[0])),
        fmt::format("Give a class folder's name, or its number from 0 to {}.", classes.size() - 1));
  }
}

}  // namespace

bool may_hold_labels(const Path& path) {
  return is_one_of(extension_of(path), {".txt", ".csv", ".tsv"});
}

void label_from_files(const Path& folder, const std::vector<std::string>& classes,
                      const std::vector<PictureFile*>& pictures) {
  std::vector<Path> tables = list_folder(folder);
  for (const Path& entry : list_folder(folder.parent_path())) {
    if (split_in_name(entry.stem().native()) == split_in_name(folder.filename().native()))
      tables.push_back(entry);
  }
  PicturesByName by_name;
  for (PictureFile* file : pictures) {
    by_name.emplace(as_utf8(file->path.filename().native()), file);
    by_name.emplace(as_utf8(file->path.stem().native()), file);
  }
  for (const Path& table : tables) {
    if (!may_hold_labels(table) || is_sample_submission(table)) continue;
    const std::vector<LabelRow> rows = label_rows(table, by_name);
    if (!rows.empty()) return assign_labels(rows, classes);
  }
}

}  // namespace faultline::data
