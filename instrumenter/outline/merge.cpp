#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "outline/outline.hpp"

namespace pprofkit::instrument {
namespace {

using BodyPlace = std::pair<std::string, std::size_t>;

BodyPlace place_of(const Definition& definition) {
  return {definition.function.file, definition.brace};
}

// How many of the scopes name the outermost function.
std::ptrdiff_t outer_length(const std::vector<Scope>& scopes) {
  return std::ranges::find(scopes, true, &Scope::is_function) - scopes.begin() + 1;
}

bool is_outermost(const Definition& definition) {
  return outer_length(definition.scopes) == std::ssize(definition.scopes);
}

}  // namespace

std::vector<Function> merge(std::vector<Definition> outlined, std::vector<Definition> parsed) {
  std::map<BodyPlace, const Definition*> by_place;
  for (const Definition& definition : parsed) {
    by_place[place_of(definition)] = &definition;
  }
  std::map<BodyPlace, int> readings;
  std::set<std::tuple<std::string, int, std::string>> heads;
  for (const Definition& definition : outlined) {
    ++readings[place_of(definition)];
    heads.emplace(definition.function.file, definition.function.line, definition.scopes.back().name);
  }

  std::vector<Function> functions;
  // Clang knows which namespace "Engine::run" is in. The outline has counted every lambda.
  const Definition* outer = nullptr;
  for (Definition& definition : outlined) {
    const auto found = definition.brace == 0 ? by_place.end() : by_place.find(place_of(definition));
    const Definition* known = found == by_place.end() ? nullptr : found->second;
    if (is_outermost(definition)) {
      outer = known != nullptr && is_outermost(*known) ? known : nullptr;
    }
    std::vector<Scope>& scopes = definition.scopes;
    if (outer != nullptr) {
      scopes.erase(scopes.begin(), scopes.begin() + outer_length(scopes));
      scopes.insert(scopes.begin(), outer->scopes.begin(), outer->scopes.end());
    }
    Function function = known != nullptr ? known->function : definition.function;
    set_names(scopes, function);
    // Only the outline knows where a coroutine suspends.
    if (definition.function.is_coroutine()) {
      function.coroutine = definition.function.coroutine;
      function.offset = definition.function.offset;
      function.obstacle.clear();
    }
    if (definition.brace != 0 && readings[place_of(definition)] > 1) {
      function.obstacle = obstacle::included_twice;
    } else if (!definition.function.obstacle.empty()) {
      function.obstacle = definition.function.obstacle;
    }
    functions.push_back(std::move(function));
  }
  for (Definition& definition : parsed) {
    const Function& function = definition.function;
    if (definition.brace == 0 ? !heads.contains({function.file, function.line, definition.scopes.back().name})
                              : !readings.contains(place_of(definition))) {
      functions.push_back(std::move(definition.function));
    }
  }
  return functions;
}

}  // namespace pprofkit::instrument
