#include "engine/runs/answer_journal.hpp"

#include <fmt/format.h>

#include "core/ranks.hpp"
#include "engine/runs/earlier_search.hpp"

namespace faultline {

data::Journal open_answer_journal(const RunFolder& folder, const RunResult& run,
                                  const SearchOptions& options, Job& job) {
  const Resuming resuming(options.output);
  const std::string identity =
      fmt::format("{} {} {} {}", identity_of(run), options.seed, options.budget.count.value_or(0),
                  options.budget.seconds.value_or(0));
  data::Journal journal(folder.answers(), resuming.seconds);
  if (resuming.finds(folder.answers())) journal.load();
  if (journal.text("identity") == identity) {
    job.say(fmt::format("Going on from {}.", folder.answers().native()));
  } else {
    journal = {folder.answers(), resuming.seconds};
    journal.put("identity", identity);
  }
  ranks::wait_for_all();  // None is still reading when the first begins to write.
  return journal;
}

}  // namespace faultline
