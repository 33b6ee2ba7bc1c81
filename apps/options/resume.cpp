#include "apps/options/resume.hpp"

#include "data/error.hpp"
#include "data/ranks.hpp"

namespace faultline::apps {
namespace {

/// With a long step or a slow disk on top, a kill still costs less than half a minute.
constexpr double kMostSecondsUnsaved = 15;

}  // namespace

Option resume_option() {
  return {"resume", "", "Go on from where the same command was stopped, or start if it never ran."};
}

Option alone_option() {
  return {"alone", "", "Under an MPI launcher, do not join the other ranks."};
}

Path journal_path(const Path& result, const std::string& stage) {
  return Path(result).concat("." + stage);
}

Resuming::Resuming(const Arguments& arguments)
    : is_asked(arguments.flag("resume")),
      may_replace(arguments.flag("force")),
      seconds(std::min(kMostSecondsUnsaved,
                       arguments.seconds("checkpoint").value_or(kMostSecondsUnsaved))) {}

void Resuming::give_up(const Path& path, const std::string& cause) const {
  if (may_replace) return;
  throw InputError(
      path, "it cannot be resumed, since " + cause,
      "Repeat the command that made it, choose another name with -o, or replace it with --force.");
}

data::Journal Resuming::open(const Path& path, const std::string& identity,
                             Console& console) const {
  data::Journal journal(path, seconds);
  if (finds(path)) {
    journal.load();
    if (journal.text("identity") == identity) {
      console.say(fmt::format("Going on from {}.", path.native()));
    } else {
      give_up(path, "the data, the models or the options have changed");
      journal = {path, seconds};
    }
  } else if (std::filesystem::exists(path) && !may_replace) {
    throw InputError(path, "it holds unfinished work",
                     "Go on with --resume, or start afresh with --force.");
  }
  data::ranks::wait_for_all();  // None is still reading when the first begins to write.
  journal.put("identity", identity);
  journal.save();
  return journal;
}

std::string labels_hash(const data::ImageSet& set) {
  return data::sha256_of_text(
      {reinterpret_cast<const char*>(set.labels.data()), std::span(set.labels).size_bytes()});
}

std::string identity_of(const data::ImageSet& set) {
  return data::sha256(set.images.pixels) + labels_hash(set);
}

}  // namespace faultline::apps
