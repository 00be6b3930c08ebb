#include "record/collect/leaf_frames.hpp"

#include <optional>

#include <re2/re2.h>
#include <pprofkit/profile/builder.hpp>
#include <pprofkit/profile/merge.hpp>

#include "analysis/own_code.hpp"

namespace pprofkit::record {
namespace {

bool is_allocator_function(std::string_view name) {
  static const RE2 pattern(
      R"((__libc_|__interceptor_|___interceptor_|je_)?(malloc|calloc|realloc|reallocarray|memalign|aligned_alloc|posix_memalign|p?valloc))"
      R"(|pprofkit::(live::)?allocated|pprofkit_close_pool_call_|(pprofkit_inserted::PoolCall::)?~PoolCall)"
      R"(|operator new(\[\])?|tc_\w+|(tcmalloc|MallocHook|__asan|__tsan|__lsan|__sanitizer)::.*)"
      R"(|\(anonymous namespace\)::do_(malloc|calloc|realloc|memalign)\w*)"
      R"(|(std|__gnu_cxx)::(\w+::)*(\w*allocator(_traits)?::allocate\w*|_M_allocate|_S_allocate)"
      R"(|__libcpp_allocate|__libcpp_operator_new|__allocate_at_least))");
  return RE2::FullMatch({name.data(), name.size()}, pattern);
}

struct Unwanted {
  bool (*function)(std::string_view name);
  bool (*module)(std::string_view path);
};

// The location without its innermost unwanted functions, or nothing if that is all it has.
std::optional<profile::LocationId> trim(profile::Builder& builder, profile::LocationId id,
                                        Unwanted unwanted) {
  const profile::Profile& profile = builder.profile();
  profile::Location location = profile.locations[id];
  if (location.mapping != profile::no_mapping &&
      unwanted.module(profile.strings[profile.mappings[location.mapping].file])) {
    return std::nullopt;
  }
  auto kept = location.lines.begin();
  while (kept != location.lines.end() && unwanted.function(profile.function_name(kept->function))) {
    ++kept;
  }
  if (kept == location.lines.begin()) {
    return id;
  }
  location.lines.erase(location.lines.begin(), kept);
  return location.lines.empty() ? std::nullopt : std::optional(builder.add_location(location));
}

void remove_leaf_frames(profile::Profile& profile, Unwanted unwanted) {
  profile::Builder builder(profile);
  std::vector<std::optional<profile::LocationId>> trimmed(profile.locations.size());
  for (profile::LocationId id = 0; id < trimmed.size(); ++id) {
    trimmed[id] = trim(builder, id, unwanted);
  }
  profile.samples.rewrite([&](std::vector<profile::LocationId>& stack, profile::LabelSetId) {
    auto leaf = stack.begin();
    while (leaf != stack.end() && !trimmed[*leaf]) {
      ++leaf;
    }
    if (leaf != stack.end()) {
      *leaf = *trimmed[*leaf];
      stack.erase(stack.begin(), leaf);
    }
    return true;
  });
  profile = profile::compact(profile);
}

}  // namespace

void remove_allocator_frames(profile::Profile& profile) {
  remove_leaf_frames(profile, {is_allocator_function, analysis::is_allocator_module});
}

bool is_locking_function(std::string_view name) {
  static const RE2 pattern(
      R"((.*::)?\w*([Mm]utex|Lock|_lock|rwlock|Guard|_guard|[Cc]ond[Vv]ar|[Cc]ondition_?[Vv]ariable)\w*::)"
      R"((~?\w*([Ll]ock|[Gg]uard)\w*|\w*[Ww]ait\w*))"
      R"(|(.*::)?\w*(mutex|rwlock|cond)_\w*(lock|wait)|std::(__\w+::)*(try_)?lock)");
  return RE2::FullMatch({name.data(), name.size()}, pattern);
}

void remove_locking_frames(profile::Profile& profile) {
  remove_leaf_frames(profile, {is_locking_function, [](std::string_view module) {
                                 return analysis::is_standard({.module = module});
                               }});
}

}  // namespace pprofkit::record
