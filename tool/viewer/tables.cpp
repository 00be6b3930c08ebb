#include "viewer/tables.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <pprofkit/profile/text.hpp>

namespace pprofkit::viewer {

StringId Tables::add_string(std::string_view text) {
  return is_valid_utf8(text) ? builder_.add_string(text) : builder_.add_string(make_valid_utf8(text));
}

StringId Tables::add_function_name(const analysis::Code& code) {
  const StringId name = add_string(code.function);
  const StringId module = add_string(code.module);
  owners_.resize(std::max<std::size_t>(owners_.size(), name + 1));
  const std::optional<Owner> known = owners_[name];
  if (known && known->module == module) {
    return name;
  }
  const Place place = own_code_.place_of(code);
  if (!known) {
    const StringId library =
        place == Place::under_roots ? profile::empty_string : add_string(analysis::library_name(code));
    owners_[name] = {place, module, library};
    has_source_under_roots_ = has_source_under_roots_ || place == Place::under_roots;
    return name;
  }
  // The page knows a function by its name, and one of the user's can have that of a helper inside libm.
  const bool is_namesake = (place == Place::system) != (known->place == Place::system) &&
                           code.module.starts_with('/') && strings()[known->module].starts_with('/');
  if (!is_namesake) {
    if (place == Place::system) {
      owners_[name] = {known->place, known->module,
                       add_string(analysis::with_library_of(code, strings()[known->library]))};
    }
    return name;
  }
  const std::string distinct =
      fmt::format("{} ({})", code.function, code.module.substr(code.module.rfind('/') + 1));
  return add_function_name({distinct, code.file, code.module});
}

FrameId Tables::add_frame(const analysis::Code& code, std::int64_t line) {
  const profile::FunctionId function =
      builder_.add_function({.name = add_function_name(code), .file = add_string(code.file)});
  return builder_.add_location({.lines = {{function, line}}});
}

bool Tables::is_own(StringId name) const {
  const std::optional<Owner> owner = name < owners_.size() ? owners_[name] : std::nullopt;
  return owner && analysis::OwnCode::is_own(owner->place, has_source_under_roots_);
}

StringId Tables::library_of(StringId name) const {
  const std::optional<Owner> owner = name < owners_.size() ? owners_[name] : std::nullopt;
  return owner && !is_own(name) ? owner->library : profile::empty_string;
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
