#include "engine/runs/answer_journal.hpp"

#include <fmt/format.h>

#include "core/ranks.hpp"
#include "engine/runs/earlier_search.hpp"

namespace faultline {

data::Journal open_answer_journal(const RunFolder& folder, const RunResult& run,
                                  const SearchOptions& options, Job& job) {
  const Resuming resuming(options.output);
  const std::string fixed = identity_of(run);
  const std::string identity =
      fmt::format("{} {} {} {} {}", fixed, run.data.measuring_sha256.value_or(""), options.seed,
                  options.budget.count.value_or(0), options.budget.seconds.value_or(0));
  data::Journal journal(folder.answers(), resuming.seconds);
  if (resuming.finds(folder.answers())) journal.load();
  const std::string earlier = journal.text("identity").value_or(fixed);
  // A summary has been compared already, and tells more.
  if (!earlier.starts_with(fixed) && !exists(folder.summary()))
    resuming.give_up(folder.path, "it holds unfinished work on other models or options");
  ranks::wait_for_all();  // None is still reading when the first begins to write.
  if (earlier == identity && !has_program(run)) {
    job.say(fmt::format("Going on from {}.", folder.answers().native()));
  } else {
    journal.discard();
    journal = {folder.answers(), resuming.seconds};
    journal.put("identity", identity);
  }
  job.enable_graceful_stop();
  return journal;
}

}  // namespace faultline
