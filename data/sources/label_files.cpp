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

class TableOfLabels {
 public:
  TableOfLabels(const std::vector<std::string>& classes, const std::vector<PictureFile*>& pictures)
      : classes_(classes), names_(classes.begin(), classes.end()) {
    for (PictureFile* file : pictures) {
      by_name_.emplace(as_utf8(file->path.filename().native()), file);
      by_name_.emplace(as_utf8(file->path.stem().native()), file);
    }
  }

  /// False when the table labels none of the pictures.
  [[nodiscard]] bool apply(const Path& table) const {
    std::vector<Entry> entries;
    CsvRow header;
    for (auto& [cells, place] : rows_in(table)) {
      const auto name =
          std::ranges::find_if(cells, [&](const auto& cell) { return picture(cell) != nullptr; });
      if (name == cells.end() && entries.empty()) header = cells;
      if (name == cells.end() || cells.size() < 2) continue;
      PictureFile* file = picture(*name);
      // The label is among these, but a column that only repeats it is dropped later.
      file->cells = other_cells(header, cells, {static_cast<std::size_t>(name - cells.begin())});
      // What follows the name comes first, since a column before it often counts the rows.
      std::ranges::rotate(cells, name);
      entries.push_back({file, {cells.begin() + 1, cells.end()}, place});
    }
    if (entries.empty()) return false;
    std::size_t column = 0;
    while (column < entries[0].cells.size() && !names_classes(entries, column)) ++column;
    for (const auto& [file, cells, place] : entries)
      file->label =
          column < entries[0].cells.size() ? cells[column] : numbered_class(cells[0], place);
    return true;
  }

 private:
  struct Entry {
    PictureFile* file;
    CsvRow cells;
    std::string place;
  };

  [[nodiscard]] PictureFile* picture(const std::string& cell) const {
    const auto found = by_name_.find(cell.substr(cell.find_last_of("/\\") + 1));
    return found == by_name_.end() ? nullptr : found->second;
  }

  [[nodiscard]] bool names_classes(const std::vector<Entry>& entries, std::size_t column) const {
    return std::ranges::all_of(entries, [&](const Entry& entry) {
      return column < entry.cells.size() && names_.contains(entry.cells[column]);
    });
  }

  [[nodiscard]] std::string numbered_class(const std::string& cell,
                                           const std::string& place) const {
    const int number = parse_whole(cell).value_or(-1);
    if (number >= 0 && number < std::ssize(classes_)) return classes_[number];
    if (names_.contains(cell)) return cell;
    throw InputError(
        place, fmt::format("the label {} is none of the training split's classes", quote(cell)),
        fmt::format("Give a class folder's name, or its number from 0 to {}.",
                    classes_.size() - 1));
  }

  const std::vector<std::string>& classes_;
  std::set<std::string> names_;
  std::map<std::string, PictureFile*> by_name_;
};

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
  const TableOfLabels labels(classes, pictures);
  for (const Path& table : tables) {
    // A competition's example of a submission labels every picture, and none rightly.
    const bool is_example =
        lower(table.filename().native()).find("submission") != std::string::npos;
    if (may_hold_labels(table) && !is_example && labels.apply(table)) return;
  }
}

}  // namespace faultline::data
