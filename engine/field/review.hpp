#pragma once

#include "data/image_source.hpp"
#include "engine/options.hpp"
#include "engine/runs/run_folder.hpp"

/// A person's labels of the field pictures on which the models disagree.
namespace faultline {

/// Whether `review` is of those, and not of the run's findings.
bool reviews_field(const RunFolder& folder, const ReviewOptions& options);

/// The disputed pictures, and which of them to ask about next. Throws when none is needed.
std::pair<data::Findings, data::Rows> next_disputes(const RunFolder& folder, std::size_t most);

/// Takes the labels in, and brings the run's summary, verdict and report up to date.
ReviewResult take_field_labels(const RunFolder& folder, const Path& answers);

/// Gives the summary the review that its folder holds, if any.
void add_field_review(const RunFolder& folder, RunResult& summary);

}  // namespace faultline
