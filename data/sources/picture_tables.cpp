#include "data/sources/picture_tables.hpp"

#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/picture_reader.hpp"
#include "data/sources/headings.hpp"
#include "data/sources/split_column.hpp"

namespace faultline::data {
namespace {

/// Finds the picture that a cell names: by its path, or else by its name or stem alone, in any
/// folder below the table's.
class PictureFinder {
 public:
  PictureFinder(Path table, Split split) : table_(std::move(table)), split_(split) {}

  Path find(std::string name, const std::string& place) {
    std::ranges::replace(name, '\\', '/');
    Path direct = resolve_beside(table_, name);
    if (std::error_code error; std::filesystem::is_regular_file(direct, error)) return direct;
    if (!std::exchange(is_listed_, true))
      list(std::filesystem::absolute(table_).parent_path(), Split::whole, 0);

    std::vector<const Listed*> found;
    for (auto [at, end] = by_name_.equal_range(Path(name).filename()); at != end; ++at) {
      const std::string path = as_utf8(at->second.path.native());
      if (path.ends_with("/" + name) || path.substr(0, path.rfind('.')).ends_with("/" + name))
        found.push_back(&at->second);
    }
    // A competition numbers its training and its test pictures alike, and labels the first.
    const auto is_of_split = [&](const Listed* one) {
      return one->split == (split_ == Split::whole ? Split::train : split_);
    };
    if (std::ranges::any_of(found, is_of_split)) std::erase_if(found, std::not_fn(is_of_split));
    if (found.empty())
      throw InputError(place, "there is no picture " + quote(name),
                       "Give paths relative to the folder of the table.");
    if (found.size() > 1)
      throw InputError(
          place,
          fmt::format("{} could be {} or {}", quote(name), quote(short_name(found[0]->path)),
                      quote(short_name(found[1]->path))),
          "Give each picture's whole path from the folder of the table.");
    return found[0]->path;
  }

 private:
  struct Listed {
    Path path;
    Split split;
  };
  static constexpr int kDeepest = 4;

  void list(const Path& folder, Split split, int depth) {
    std::error_code unreadable;
    for (const Path& entry : std::filesystem::directory_iterator(folder, unreadable)) {
      const std::string name = as_utf8(entry.filename().native());
      if (name.starts_with('.') || name == "__MACOSX") continue;
      if (is_picture(entry)) {
        by_name_.emplace(name, Listed{entry, split});
        by_name_.emplace(name.substr(0, name.rfind('.')), Listed{entry, split});
      } else if (depth < kDeepest && std::filesystem::is_directory(entry, unreadable)) {
        list(entry, split == Split::whole ? split_in_name(name) : split, depth + 1);
      }
    }
  }

  Path table_;
  Split split_;
  bool is_listed_ = false;
  std::multimap<std::string, Listed> by_name_;
};

/// The columns that hold only 0 and 1, one for each class, as Roboflow writes them.
std::vector<std::size_t> one_hot_columns(const std::vector<PlacedRow>& rows,
                                         const std::set<std::size_t>& used) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < rows[0].cells.size(); ++column) {
    const auto is_0_or_1 = [&](const PlacedRow& row) {
      return parse_cell(row.cells[column]) == 0 || parse_cell(row.cells[column]) == 1;
    };
    if (!used.contains(column) && std::ranges::all_of(rows, is_0_or_1)) columns.push_back(column);
  }
  return columns;
}

std::string one_hot_class(const CsvRow& header, const PlacedRow& row,
                          const std::vector<std::size_t>& columns) {
  const auto is_marked = [&](std::size_t column) { return parse_cell(row.cells[column]) == 1; };
  if (const auto count = std::ranges::count_if(columns, is_marked); count != 1)
    throw InputError(row.place, fmt::format("it marks {} classes", count),
                     "Give each picture one class: several labels are not supported.");
  return header[*std::ranges::find_if(columns, is_marked)];
}

}  // namespace

void read_picture_rows(const Path& table, const CsvRow& header, const std::vector<PlacedRow>& rows,
                       std::size_t path_at, Split split, Tables& tables) {
  SplitColumn split_column(header, split);
  std::set<std::size_t> used{path_at};
  if (const auto position = split_column.position()) used.insert(*position);
  std::size_t label_at = label_column(header);
  const std::size_t others = rows[0].cells.size() - used.size();
  std::vector<std::size_t> one_hot;
  if (label_at == kNoColumn && others == 1) {
    for (label_at = 0; used.contains(label_at);) ++label_at;
  } else if (label_at == kNoColumn && !header.empty()) {
    one_hot = one_hot_columns(rows, used);
    if (one_hot.size() < 2) one_hot.clear();
  }
  const bool has_labels = label_at != kNoColumn || !one_hot.empty();
  // A competition's table of test pictures has no labels.
  if (!has_labels && split != Split::test && others > 0)
    throw InputError(table, "it is unclear which column holds the label",
                     "Add a header row that calls that column \"label\".");
  used.insert(label_at);
  used.insert(one_hot.begin(), one_hot.end());
  for (std::vector<std::string>& names = tables.pixels.class_names;
       const std::size_t column : one_hot) {
    if (std::ranges::count(names, header[column]) == 0) names.push_back(header[column]);
  }

  PictureFinder finder(table, split);
  std::vector<std::pair<PictureFile, std::string>> listed;
  for (const PlacedRow& row : rows) {
    PictureFile file{.path = finder.find(row.cells[path_at], row.place),
                     .cells = other_cells(header, row.cells, used)};
    if (has_labels)
      file.label = one_hot.empty() ? label_in(row.cells, label_at, row.place)
                                   : one_hot_class(header, row, one_hot);
    listed.emplace_back(std::move(file), split_column.count(row.cells));
  }
  const std::map<std::string, Split> splits = split_column.splits(tables.pixels.notes);
  for (const auto& [file, value] : listed) {
    if (splits.contains(value))
      tables.pictures.push_back({file.path, file.label, splits.at(value), file.cells});
  }
}

}  // namespace faultline::data
