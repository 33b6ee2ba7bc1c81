#pragma once

#include "oracle/models/model.hpp"
#include "oracle/selection/selector.hpp"

/// A saved selector, which stands wherever a model does. The format is in docs/files.md.
namespace faultline::oracle {

/// Where the card of one of its models is kept.
Path member_card_path(const Path& selector, std::size_t model);
Path backbone_card_path(const Path& selector);

/// Writes the selector, and its models' cards beside it. None of them may run a command.
void save_selector(const Selector& selector, const std::vector<Model>& models,
                   data::ImageShape shape, const Path& path);

/// Throws when one of its models is gone or has changed.
std::unique_ptr<Network> open_selector(const Path& path, Trust in_members);

}  // namespace faultline::oracle
