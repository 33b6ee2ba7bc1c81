#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

#include "core/matrix.hpp"
#include "data/journal.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// All the tensors' values in one row, and back.
std::vector<float> flattened(const std::vector<at::Tensor>& tensors);
void assign(const std::vector<at::Tensor>& tensors, std::vector<float>& values);

/// Named groups of tensors, which are together the state of a training.
using TrainingState = std::map<std::string, std::vector<at::Tensor>>;
void keep(const TrainingState& state, const data::Journal& journal);
/// Overwrites the tensors with what the journal has of them, if anything.
void restore(const TrainingState& state, const data::Journal& journal);

/// A graph's weights in a journal. `restored` takes them from there, if they are.
void keep(const Graph& graph, const data::Journal& journal);
Graph restored(Graph graph, const data::Journal& journal);

/// The rows that were put in the journal under this name; none if it has no such name.
Matrix restored_rows(const data::Journal& journal, const std::string& name, Index columns);

}  // namespace faultline::oracle
