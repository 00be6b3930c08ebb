#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/text.hpp>

#include "run/facts.hpp"
#include "run/members.hpp"
#include "run/run.hpp"

namespace pprofkit::run {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* version_member = "format_version";

template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
template <typename T>
concept Dictionary = requires { typename T::mapped_type; };

template <typename T>
Json encode(const T& value);

struct MemberWriter {
  Json object = Json::object();

  template <typename T>
  void operator()(const char* name, const T& value) {
    object[name] = encode(value);
  }

  template <typename T>
  void operator()(const char* name, const std::optional<T>& value) {
    if (value) {
      object[name] = encode(*value);
    }
  }
};

template <typename T>
Json encode(const T& value) {
  if constexpr (std::same_as<T, Mode>) {
    return mode_name(value);
  } else if constexpr (std::same_as<T, std::string>) {
    return make_valid_utf8(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (List<T>) {
    Json list = Json::array();
    for (const auto& element : value) {
      list.push_back(encode(element));
    }
    return list;
  } else if constexpr (Dictionary<T>) {
    Json object = Json::object();
    for (const auto& [key, element] : value) {
      object[make_valid_utf8(key)] = encode(element);
    }
    return object;
  } else {
    MemberWriter writer;
    members(writer, value);
    return std::move(writer.object);
  }
}

void expect(bool holds, const char* name, const char* kind) {
  if (!holds) {
    throw Error(fmt::format("'{}' is not {}", name, kind));
  }
}

template <typename T>
void decode(const Json& json, const char* name, T& value);

// An absent member keeps its default, and an unknown one is never looked at.
struct MemberReader {
  const Json* object;

  template <typename T>
  void operator()(const char* name, T& value) const {
    const auto member = object->find(name);
    if (member == object->end() || member->is_null()) {
      return;
    }
    if constexpr (requires { value.has_value(); }) {
      decode(*member, name, value.emplace());
    } else {
      decode(*member, name, value);
    }
  }

  // A mode that a later release adds is left out, like an unknown member.
  void operator()(const char* name, std::vector<Mode>& modes) const {
    std::vector<std::string> names;
    (*this)(name, names);
    for (const std::string& text : names) {
      if (const std::optional<Mode> mode = find_mode(text)) {
        modes.push_back(*mode);
      }
    }
  }
};

template <typename T>
void decode(const Json& json, const char* name, T& value) {
  if constexpr (std::same_as<T, std::string>) {
    expect(json.is_string(), name, "text");
    json.get_to(value);
  } else if constexpr (std::same_as<T, bool>) {
    expect(json.is_boolean(), name, "true or false");
    json.get_to(value);
  } else if constexpr (std::same_as<T, double>) {
    expect(json.is_number(), name, "a number");
    json.get_to(value);
  } else if constexpr (std::is_integral_v<T>) {
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<T>(json.get<std::uint64_t>())
                          : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
    expect(fits, name, "a whole number within range");
    json.get_to(value);
  } else if constexpr (List<T>) {
    expect(json.is_array(), name, "a list");
    for (const Json& element : json) {
      decode(element, name, value.emplace_back());
    }
  } else if constexpr (Dictionary<T>) {
    expect(json.is_object(), name, "an object");
    for (auto element = json.begin(); element != json.end(); ++element) {
      decode(element.value(), name, value[element.key()]);
    }
  } else {
    expect(json.is_object(), name, "an object");
    const MemberReader reader{&json};
    members(reader, value);
  }
}

Run from_json(const std::string& text) {
  // Copying a value is recursive, so deep nesting would overflow the stack.
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 64) {
      throw Error("it is nested too deeply to be a run.json");
    }
    return true;
  };
  const Json json = Json::parse(text, limit_depth);
  if (!json.is_object() || !json.contains(version_member)) {
    throw Error(fmt::format("it has no '{}', so it is not a run.json written by pprofkit", version_member));
  }
  int version = 0;
  decode(json[version_member], version_member, version);
  if (version > format_version) {
    throw Error(fmt::format("it has format version {}, and this pprofkit reads up to {}. Upgrade pprofkit",
                            version, format_version));
  }
  Run run;
  decode(json, "run", run);
  if (!json.contains("facts")) {
    add_facts_from_old_members(run);
  }
  return run;
}

}  // namespace

std::string to_json(const Run& run) {
  MemberWriter writer;
  writer(version_member, format_version);
  const Run whole = with_facts_for_old_readers(run);
  members(writer, whole);
  return writer.object.dump(1) + "\n";
}

Run read_run(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  try {
    return from_json(text);
  } catch (const Json::parse_error& error) {
    throw Error(fmt::format("cannot read {}: it is not valid JSON at byte {}. Record again", file.string(),
                            error.byte));
  } catch (const std::exception& error) {
    throw Error(fmt::format("cannot read {}: {}", file.string(), error.what()));
  }
}

void write_run(const Run& run, const std::filesystem::path& file) {
  write_file(file, to_json(run));
}

}  // namespace pprofkit::run
