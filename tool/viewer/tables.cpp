#include "viewer/tables.hpp"

#include <algorithm>
#include <array>

#include <pprofkit/profile/text.hpp>

namespace pprofkit::viewer {

StringId Tables::add_string(std::string_view text) {
  return is_valid_utf8(text) ? builder_.add_string(text) : builder_.add_string(make_valid_utf8(text));
}

FrameId Tables::add_frame(const analysis::Code& code, std::int64_t line) {
  const StringId name_id = add_string(code.function);
  places_.resize(std::max<std::size_t>(places_.size(), name_id + 1));
  if (!places_[name_id]) {
    const Place place = own_code_.place_of(code);
    places_[name_id] = place;
    has_source_under_roots_ = has_source_under_roots_ || place == Place::under_roots;
  }
  const profile::FunctionId function =
      builder_.add_function({.name = name_id, .file = add_string(code.file)});
  return builder_.add_location({.lines = {{function, line}}});
}

bool Tables::is_own(StringId name) const {
  // Roots that hold none of the sources cannot tell them apart: the program was built in another folder.
  const Place least = has_source_under_roots_ ? Place::unknown : Place::outside_roots;
  return name < places_.size() && places_[name] >= least;
}

StackId Tables::add_stack(std::span<const FrameId> leaf_first) {
  return builder_.add_sample(leaf_first, std::array<std::int64_t, 1>{1});
}

LabelSetId Tables::add_labels(const trace::Labels& labels) {
  std::vector<profile::Label> ids;
  for (const auto& [key, value] : labels) {
    if (!value.empty()) {
      ids.push_back({.key = add_string(key), .text = add_string(value)});
    }
  }
  return builder_.add_labels(ids);
}

Frame Tables::frame(FrameId id) const {
  const profile::Line& line = rows_.locations[id].lines.front();
  const profile::Function& function = rows_.functions[line.function];
  return {function.name, function.file, line.line};
}

profile::Profile Tables::empty_profile() const {
  return {.strings = rows_.strings, .functions = rows_.functions, .locations = rows_.locations};
}

}  // namespace pprofkit::viewer
