#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <pprofkit/profile/builder.hpp>

#include "analysis/own_code.hpp"
#include "trace/event.hpp"

namespace pprofkit::viewer {

using profile::LabelSetId;
using profile::StringId;
using FrameId = profile::LocationId;
using StackId = std::uint32_t;

struct Frame {
  StringId name = 0;
  StringId file = 0;
  std::int64_t line = 0;
};

// The strings, frames, stacks and label sets of everything on one page, each stored once, so that the page
// can match a function across profiles, runs and the trace by its number.
class Tables {
 public:
  Tables() = default;
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;

  // Before any frame is added.
  void set_own_code(analysis::OwnCode own_code) { own_code_ = std::move(own_code); }

  StringId add_string(std::string_view text);
  FrameId add_frame(const analysis::Code& code, std::int64_t line);
  StackId add_stack(std::span<const FrameId> leaf_first);
  LabelSetId add_labels(const trace::Labels& labels);

  const profile::StringTable& strings() const { return rows_.strings; }
  const profile::LabelSets& label_sets() const { return rows_.label_sets; }
  std::size_t frame_count() const { return rows_.locations.size(); }
  Frame frame(FrameId id) const;
  std::size_t stack_count() const { return rows_.samples.size(); }
  std::span<const FrameId> stack(StackId id) const { return rows_.samples[id].stack; }

  // Whether the function is the user's own. The first frame with its name decides.
  bool is_own(StringId name) const;
  // As analysis::library_name gives it, for a function that is not.
  StringId library_of(StringId name) const;

  // A profile with no samples, whose locations are the frames.
  profile::Profile empty_profile() const;

 private:
  using Place = analysis::OwnCode::Place;

  struct Owner {
    Place place;
    StringId module;
    StringId library;
  };

  StringId add_function_name(const analysis::Code& code);

  profile::Profile rows_{.sample_types = {{"none", "count"}}};
  profile::Builder builder_{rows_};
  analysis::OwnCode own_code_;
  std::vector<std::optional<Owner>> owners_;  // By the id of a function's name.
  bool has_source_under_roots_ = false;
};

}  // namespace pprofkit::viewer
