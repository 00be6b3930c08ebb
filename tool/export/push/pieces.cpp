#include "export/push/pieces.hpp"

#include <algorithm>

#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/merge.hpp>
#include <pprofkit/profile/pprof.hpp>
#include <pprofkit/profile/text.hpp>

namespace pprofkit::exports {
namespace {

using profile::Profile;

constexpr std::size_t max_depth = 1'000;
// Half of the 2 MB that the rate limiter lets through at once.
constexpr std::size_t max_piece_bytes = 1'000'000;
constexpr std::size_t max_string_bytes = 65'535;

void shorten_strings(Profile& profile) {
  const auto shorten = [&](profile::StringId& id) {
    // Repairing UTF-8 can triple a string.
    if (profile.strings[id].size() > max_string_bytes / 3) {
      id = profile.strings.intern(truncate_utf8(make_valid_utf8(profile.strings[id]), max_string_bytes));
    }
  };
  for (profile::Function& function : profile.functions) {
    shorten(function.name);
    shorten(function.system_name);
    shorten(function.file);
  }
  for (profile::Mapping& mapping : profile.mappings) {
    shorten(mapping.file);
    shorten(mapping.build_id);
  }
}

// The server would cut off the leaf end, where the cost is. The middle is usually a recursion.
void limit_depth(Profile& profile, std::size_t depth) {
  if (std::ranges::none_of(profile.samples,
                           [&](const profile::Sample& sample) { return sample.stack.size() > depth; })) {
    return;
  }
  const profile::LocationId gap = profile::Builder(profile).add_frame("(truncated)");
  profile.samples.rewrite([&](std::vector<profile::LocationId>& stack, profile::LabelSetId /*labels*/) {
    if (stack.size() > depth) {
      const auto leaf_end = stack.begin() + static_cast<std::ptrdiff_t>(depth / 2);
      *leaf_end = gap;
      stack.erase(leaf_end + 1, stack.end() - static_cast<std::ptrdiff_t>((depth - 1) / 2));
    }
    return true;
  });
}

void keep_innermost_calls(Profile& profile) {
  for (profile::Location& location : profile.locations) {
    location.lines.resize(std::min<std::size_t>(location.lines.size(), 1));
  }
}

void cut(Profile profile, std::vector<Piece>& pieces) {
  const std::size_t count = profile.samples.size();
  std::size_t parts = (count + max_samples - 1) / max_samples;
  if (parts == 1) {
    const std::int64_t time = profile.time_nanos;
    profile.time_nanos += static_cast<std::int64_t>(pieces.size()) * piece_spacing_ns;
    std::string bytes = profile::encode_pprof(profile, profile::Compression::none);
    const bool is_irreducible =
        count == 1 && profile.samples.stack_entries() <= 1 && profile.functions.size() <= 1;
    if (bytes.size() <= max_piece_bytes || is_irreducible) {
      pieces.push_back({std::move(bytes), profile.time_nanos});
      return;
    }
    profile.time_nanos = time;
    if (count == 1) {
      limit_depth(profile, std::max<std::size_t>(1, profile.samples[0].stack.size() / 2));
      keep_innermost_calls(profile);
      cut(profile::compact(profile), pieces);
      return;
    }
    parts = std::min(count, bytes.size() / max_piece_bytes + 1);
  }
  const profile::Samples all = std::move(profile.samples);
  for (std::size_t part = 0; part < parts; ++part) {
    profile.samples.clear();
    for (std::size_t index = count * part / parts; index < count * (part + 1) / parts; ++index) {
      profile.samples.push_back(all[index]);
    }
    cut(profile::compact(profile), pieces);
  }
}

}  // namespace

void limit_strings_and_depth(Profile& profile) {
  shorten_strings(profile);
  limit_depth(profile, max_depth);
}

std::vector<Piece> cut_into_pieces(Profile profile) {
  limit_strings_and_depth(profile);
  std::vector<Piece> pieces;
  cut(profile::compact(profile), pieces);
  return pieces;
}

}  // namespace pprofkit::exports
